//! Hands the run from thread to thread, so that a poll can stay suspended on a stack of its own.
//!
//! Every thread runs the executor's loop, but only the one that holds the run gets anywhere. The
//! body, and whatever else may not move, is polled on the *home* thread, where the run began. Other
//! tasks are polled on *workers*, and stay on one until a poll is suspended there.

use std::{
    cell::RefCell,
    sync::{Arc, Condvar, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use crate::{
    executor::{Handover, Suspension, TaskId, TaskKind, Work, abandon, current},
    sync::lock,
};

/// When the run is over, suspended polls get this many chances to finish.
const LAST_RESUMPTIONS: usize = 1_000;
/// How often a thread whose poll is suspended looks at how the run is doing.
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// Where a thread waits for the run.
#[derive(Default)]
pub(super) struct Seat {
    slot: Mutex<Slot>,
    filled: Condvar,
}

#[derive(Default)]
enum Slot {
    #[default]
    Empty,
    Run(Handover),
    Dismissed,
}

thread_local!(static SEAT: RefCell<Option<Arc<Seat>>> = const { RefCell::new(None) });

impl Seat {
    fn of_this_thread() -> Arc<Self> {
        SEAT.with_borrow(Clone::clone).expect("a thread takes its seat before its first step")
    }

    pub fn take(self: &Arc<Self>) {
        SEAT.set(Some(Arc::clone(self)));
    }

    fn fill(&self, slot: Slot) {
        *lock(&self.slot) = slot;
        self.filled.notify_one();
    }

    /// A worker that is no longer needed is told that the run is over, without the run.
    pub fn wait(&self) -> Work {
        let slot = self.filled.wait_while(lock(&self.slot), |slot| matches!(slot, Slot::Empty));
        match std::mem::take(&mut *slot.unwrap_or_else(PoisonError::into_inner)) {
            Slot::Run(handover) => handover.accept(),
            Slot::Empty | Slot::Dismissed => Work::Over,
        }
    }

    fn is_filled_within(&self, time: Duration) -> bool {
        let is_empty = |slot: &mut Slot| matches!(slot, Slot::Empty);
        let wait = self.filled.wait_timeout_while(lock(&self.slot), time, is_empty);
        !wait.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }
}

/// Where the tasks that may move are polled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Placement {
    Home,
    AnyWorker,
    /// Each on another of this many workers, as far as they go, so that they share no memory by
    /// chance: each thread has its own stack, and its own part of the heap.
    Spread(usize),
}

impl Placement {
    fn is_at_home(self) -> fn(TaskKind) -> bool {
        match self {
            Self::Home => |kind| !matches!(kind, TaskKind::Thread | TaskKind::HostQueue),
            _ => |kind| matches!(kind, TaskKind::Body | TaskKind::Spawned | TaskKind::Callback),
        }
    }
}

struct Parked {
    seat: Arc<Seat>,
    suspension: Suspension,
}

#[derive(Default)]
struct Seats {
    /// All the workers, in order of creation.
    workers: Vec<Arc<Seat>>,
    suspended: Vec<Parked>,
    last_resumptions: usize,
}

type StartWorker = Box<dyn Fn(Arc<Seat>, usize) + Send + Sync>;

pub(super) struct Relay {
    home: Arc<Seat>,
    placement: Placement,
    seats: Mutex<Seats>,
    start_worker: OnceLock<StartWorker>,
}

impl Relay {
    /// This thread is home.
    pub fn new(placement: Placement) -> Self {
        let home = Arc::<Seat>::default();
        home.take();
        Self { home, placement, seats: Mutex::default(), start_worker: OnceLock::new() }
    }

    /// `start` is given the new worker's seat and its number.
    pub fn start_workers_with(&self, start: impl Fn(Arc<Seat>, usize) + Send + Sync + 'static) {
        self.start_worker.get_or_init(|| Box::new(start));
    }

    pub fn has_moved_tasks(&self) -> bool {
        self.placement != Placement::Home && !lock(&self.seats).workers.is_empty()
    }

    pub fn has_suspended(&self) -> bool {
        !lock(&self.seats).suspended.is_empty()
    }

    /// Passes `work` to the thread that must do it, and gives the next work for this one.
    pub fn route(&self, work: Work) -> Work {
        let work = if matches!(work, Work::Over) { self.last_resumption() } else { work };
        let (task, kind) =
            current(|run| (run.stepping.task(), run.tasks[run.stepping.task()].kind));
        let here = Seat::of_this_thread();
        let seat = match work {
            Work::Resume => self.seat_of_suspended(task),
            Work::Over => Arc::clone(&self.home),
            Work::Nothing | Work::Creep | Work::Idle => return work,
            _ if self.placement.is_at_home()(kind) => Arc::clone(&self.home),
            _ if kind == TaskKind::Thread => return work,
            _ => match self.placement {
                Placement::Spread(count) => self.free_worker(task.index() % count),
                _ if Arc::ptr_eq(&here, &self.home) => self.free_worker(0),
                _ => return work,
            },
        };
        if Arc::ptr_eq(&seat, &here) {
            return work;
        }
        seat.fill(Slot::Run(Handover::new(work)));
        here.wait()
    }

    /// Lets the run go on without this thread, until the lane of `suspension` is chosen.
    /// Meanwhile, it calls `look` now and then.
    pub fn suspend(&self, suspension: Suspension, mut look: Option<&mut dyn FnMut()>) {
        let here = Seat::of_this_thread();
        if Arc::ptr_eq(&here, &self.home) {
            current(|run| run.suspensions.keep_waiting(self.placement.is_at_home()));
        }
        lock(&self.seats).suspended.push(Parked { seat: Arc::clone(&here), suspension });
        self.free_worker(0).fill(Slot::Run(Handover::new(Work::Nothing)));
        while let Some(look) = look.as_mut().filter(|_| !here.is_filled_within(LOOK_EVERY)) {
            look();
        }
        if matches!(here.wait(), Work::Over) {
            self.dismiss_workers();
            abandon();
        }
        let mut seats = lock(&self.seats);
        let mut own = seats.suspended.extract_if(.., |parked| Arc::ptr_eq(&parked.seat, &here));
        let parked = own.next().expect("it was added above");
        current(|run| {
            if Arc::ptr_eq(&here, &self.home) {
                run.suspensions.keep_waiting(|_| false);
            }
            parked.suspension.end(run);
        });
    }

    /// Those whose polls are still suspended are blocked for good, and stay so.
    pub fn dismiss_workers(&self) {
        let seats = lock(&self.seats);
        let free = seats.workers.iter().filter(|seat| seats.is_free(seat));
        free.for_each(|seat| seat.fill(Slot::Dismissed));
    }

    /// A poll that is suspended may hold a lock that a destructor needs, so it goes on if it can.
    fn last_resumption(&self) -> Work {
        let seats = &mut *lock(&self.seats);
        current(|run| {
            run.end();
            seats.last_resumptions += 1;
            let mut able = seats.suspended.iter().filter(|parked| parked.suspension.can_end(run));
            match able.next().filter(|_| seats.last_resumptions <= LAST_RESUMPTIONS) {
                Some(parked) => parked.suspension.choose(run),
                None => Work::Over,
            }
        })
    }

    fn seat_of_suspended(&self, task: TaskId) -> Arc<Seat> {
        let seats = lock(&self.seats);
        let parked = seats.suspended.iter().find(|parked| parked.suspension.task() == task);
        Arc::clone(&parked.expect("only a suspended poll is resumed").seat)
    }

    /// The first from number `from` on that has no suspended poll.
    fn free_worker(&self, from: usize) -> Arc<Seat> {
        let mut seats = lock(&self.seats);
        loop {
            if let Some(seat) = seats.workers.iter().skip(from).find(|seat| seats.is_free(seat)) {
                return Arc::clone(seat);
            }
            let seat = Arc::<Seat>::default();
            let start = self.start_worker.get().expect("it is set before the first step");
            start(Arc::clone(&seat), seats.workers.len());
            seats.workers.push(seat);
        }
    }
}

impl Seats {
    fn is_free(&self, seat: &Arc<Seat>) -> bool {
        self.suspended.iter().all(|parked| !Arc::ptr_eq(&parked.seat, seat))
    }
}
