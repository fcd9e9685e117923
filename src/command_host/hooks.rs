//! What the edited tokio calls.

use std::{
    cell::RefCell,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
    task::{Context, Poll},
    thread,
    time::Duration,
};

use tokio::__interleavings::{Branch, Hooks, Job, Pause, Runnable, Scheduler, TaskInfo};

use super::{
    blocking::run_in_turns,
    mode::Mode,
    operations::Yields,
    poll::PollState,
    shared::{Arrival, Shared, with_shared},
    tasks::is_users,
    thread::Thread,
    threads::NewThread,
};
use crate::{
    executor::{
        Flavor, Gate, Here, HostTaskId, Passage, Run, Stop, Wait, Watch, current, panic_message,
        place_of_panic, take_host_panic, waker_of, with_run,
    },
    model::{Action, ChoiceKind, Exit, FailureKind, Fault, Place, Site},
};

thread_local!(pub(super) static YIELDS: RefCell<Arc<Yields>> = RefCell::default());

type PollFn<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// Does our own `work` if this thread is in a poll of a run's.
fn in_poll<T>(work: impl FnOnce(&Shared, &mut Run) -> T) -> Option<T> {
    with_shared(|shared, mode| with_run(|run| (mode == Mode::Poll).then(|| work(shared, run))))??
}

pub(super) struct TokioHooks;

impl Hooks for TokioHooks {
    fn poll_task(&self, task: &mut TaskInfo, cx: &mut Context<'_>, poll: PollFn<'_>) -> Poll<()> {
        if task.is_in_local_set && Mode::current() == Mode::Poll {
            return poll_in_local_set(task, cx, poll);
        }
        let waker = with_shared(|shared, mode| {
            let stepping = with_run(|run| run.stepping.task()).filter(|_| mode.is_stepping())?;
            let is_ours = shared.tasks.arrive(stepping, task, cx.waker());
            is_ours.then(|| current(|run| waker_of(run, stepping)))
        });
        let Some(waker) = waker.flatten() else { return poll(cx) };
        current(|run| run.stepping.begin_polling(&waker));
        PollState::begin(task.site, None);
        let outcome = poll_watched(task.site, &mut Context::from_waker(&waker), poll);
        PollState::update(|poll| poll.has_returned = true);
        outcome
    }

    fn operation(&self, cx: &Context<'_>) -> Poll<()> {
        let is_forced = in_poll(|shared, run| {
            YIELDS.with_borrow(|yields| yields.is_forced(shared, run, cx.waker()))
        });
        if is_forced != Some(true) {
            return Poll::Ready(());
        }
        Mode::Off.during(|| cx.waker().wake_by_ref());
        Poll::Pending
    }

    fn yield_now(&self, cx: &Context<'_>) -> Option<Pause> {
        let pause = in_poll(|shared, run| {
            matches!(shared.flavor?, Flavor::CurrentThread | Flavor::Local).then_some(())?;
            YIELDS.with_borrow(|yields| yields.yield_now(run, cx.waker()))
        });
        Some(Box::pin(pause??))
    }

    fn branches(&self, is_entering: bool) {
        PollState::update(|poll| {
            poll.branchings =
                poll.branchings.saturating_add_signed(if is_entering { 1 } else { -1 });
        });
    }

    fn first_branch(&self, count: u32, site: Site) -> Option<u32> {
        in_poll(|shared, run| {
            if count > 1 && shared.briefing.pilot.is_some() {
                run.observed().has_choices = true;
            }
            run.choose(ChoiceKind::Select, count.into(), site) as u32
        })
    }

    fn branch_waits(&self, branch: Branch) -> bool {
        let Branch { select, index, .. } = branch;
        in_poll(|_, run| {
            note_branch(run, branch, index, false);
            run.note_calls(Here::BranchWaits { select, index });
        });
        // Otherwise a later branch could win over one that was ready, even in a biased `select!`.
        Mode::current() == Mode::Poll && PollState::get().is_yielding()
    }

    fn branch_wins(&self, branch: Branch) {
        let Branch { select, index, lines } = branch;
        in_poll(|_, run| {
            (0..lines.len()).for_each(|other| note_branch(run, branch, other, other == index));
            run.note_calls(Here::BranchWins { select, index, line: lines[index] });
        });
    }

    fn wake_group(&self, count: u32) -> Option<u32> {
        in_poll(|_, run| run.choose_rarely(ChoiceKind::WakeGroup, count.into(), Some(1), 0) as u32)
    }

    fn timeout(&self, site: Site, has_fired: bool) {
        if is_users(site) {
            in_poll(|_, run| run.exits().note(Exit::Timeout(site.into()), has_fired));
        }
    }

    fn clock_advanced(&self, by: Duration) {
        with_shared(|shared, mode| mode.is_stepping().then(|| shared.clock.advance(by)));
    }

    fn listens_for_signal(&self) {
        with_shared(|shared, _| shared.expect_signal());
    }
}

fn note_branch(run: &mut Run, Branch { select, lines, .. }: Branch, index: usize, has_won: bool) {
    if is_users(select) {
        run.exits().note(Exit::Branch { select: select.into(), line: lines[index] }, has_won);
    }
}

/// A `LocalSet` polls its tasks inside its owner's poll, so each is a gate in that task.
fn poll_in_local_set(task: &mut TaskInfo, cx: &mut Context<'_>, poll: PollFn<'_>) -> Poll<()> {
    let site = task.site;
    let gate = task.state.get_or_insert_with(|| Box::new(Gate::default()));
    let gate: &mut Gate = gate.downcast_mut().expect("it was made above");
    let stop = Stop { is_aside: true, ..Stop::new(Action::Start, Wait::Turn, site) };
    if Mode::Off.during(|| gate.pass(cx, &stop)) == Passage::Held {
        return Poll::Pending;
    }
    gate.poll_behind(cx, |cx| {
        let owner = PollState::begin(site, Some(cx.waker()));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| poll_watched(site, cx, poll)));
        owner.restore();
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// Tokio catches a task's panic, so this is our only chance to see it.
fn poll_watched(origin: Site, cx: &mut Context<'_>, poll: PollFn<'_>) -> Poll<()> {
    let polled = panic::catch_unwind(AssertUnwindSafe(|| Mode::Poll.during(|| poll(cx))));
    polled.unwrap_or_else(|payload| {
        with_shared(|shared, mode| {
            if PollState::get().forced_to_yield.is_some() {
                return current(Run::discard);
            }
            let (message, origin) = (panic_message(&*payload), Place::from(origin));
            let note = format!("in the task spawned at {origin}");
            let place = place_of_panic(&message).unwrap_or(origin);
            let mut fault = Fault::at(FailureKind::Panic, [place], message);
            fault.notes.push(note);
            shared.announce(Arrival::Panic(fault), mode);
        });
        panic::resume_unwind(payload)
    })
}

pub(super) struct RunScheduler(pub Arc<Shared>);

impl Scheduler for RunScheduler {
    fn schedule(&self, task: Runnable) {
        let mode = Mode::current();
        PollState::update(|poll| poll.has_acted = true);
        Mode::Off.during(|| self.0.announce(Arrival::Task(task), mode));
    }

    fn spawn_blocking(&self, job: Job) {
        let (mode, thread, site) = (Mode::current(), Arc::<Thread>::default(), Some(job.site));
        let (shared, own) = (Arc::clone(&self.0), Arc::clone(&thread));
        let start = Box::new(move |has_turns| match has_turns {
            true => start_job(shared, own, job),
            false => (job.run)(job.is_mandatory),
        });
        PollState::update(|poll| poll.has_acted = true);
        let job = NewThread { thread, site, job: Some(start) };
        Mode::Off.during(|| self.0.announce(Arrival::Thread(job), mode));
    }

    fn is_multi_thread(&self) -> bool {
        self.0.flavor == Some(Flavor::MultiThread)
    }
}

fn start_job(shared: Arc<Shared>, thread: Arc<Thread>, job: Job) {
    let seed = shared.next_thread_seed();
    let work = move || {
        let _watch = Watch::begin(shared.shows_panics, shared.seed, || Some(HostTaskId(0)));
        run_in_turns(&shared, &thread, seed, || {
            (job.run)(true);
            for mut fault in std::iter::from_fn(take_host_panic) {
                fault.notes.push(format!("in the blocking job from {}", Place::from(job.site)));
                Mode::Off.during(|| shared.announce(Arrival::Panic(fault), Mode::Thread));
            }
        });
    };
    let builder = thread::Builder::new().name("tokio-blocking".to_owned());
    builder.spawn(work).expect("the system would not start a thread for a blocking job");
}
