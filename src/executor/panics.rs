//! Catches panics in a run, and keeps their messages off the terminal.
//!
//! The process has one panic hook. Ours hands every panic outside a run to the one it replaced.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    io::{self, Write},
    panic::{self, AssertUnwindSafe, PanicHookInfo},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use super::{Ending, Join, Run, TaskKind, run::current};
use crate::model::{FailureKind, Fault, Place};

/// A payload can be caught and thrown again, so the panic that reaches us may not be the last.
const PANICS_KEPT: usize = 16;

/// The messages with which std aborts. Stable Rust has no other way to tell that it will.
const ABORT_MESSAGES: [&str; 2] =
    ["panic in a destructor during cleanup", "panic in a function that cannot unwind"];

const NO_PLACE: &str = "the line given is where its task began. The panic's own is not known: it \
    came from `resume_unwind`, or another panic hook had replaced the harness's.";

const TOKIO_IS_MISSING: &str = "there is no reactor running";
const TURN_ON_TOKIO: &str = "this code needs a tokio runtime: turn on the `tokio` feature of \
    interleavings, and add `.tokio()` to the `Harness`";

#[derive(Clone, Copy)]
struct Watched {
    shows_panics: bool,
    seed: u64,
}

pub(super) struct Seen {
    message: String,
    place: Option<Place>,
    #[cfg(feature = "tokio")]
    tokio_task: Option<tokio::task::Id>,
}

thread_local! {
    static WATCHED: Cell<Option<Watched>> = const { Cell::new(None) };
    static SEEN: RefCell<Vec<Seen>> = const { RefCell::new(Vec::new()) };
}

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

/// Lives in our hook, and so learns when a later `set_hook` has thrown that away.
struct Installed;

impl Drop for Installed {
    fn drop(&mut self) {
        IS_INSTALLED.store(false, SeqCst);
    }
}

pub(crate) fn install_hook() {
    static INSTALLING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _one_at_a_time = INSTALLING.lock();
    if thread::panicking() || IS_INSTALLED.swap(true, SeqCst) {
        return;
    }
    let (previous, installed) = (panic::take_hook(), Installed);
    panic::set_hook(Box::new(move |info| {
        let _ = &installed;
        if WATCHED.get().is_none_or(|watched| note(info, watched)) {
            previous(info);
        }
    }));
}

/// Whether the panic should be shown as well.
fn note(info: &PanicHookInfo<'_>, watched: Watched) -> bool {
    let message = panic_message(info.payload());
    let will_abort = ABORT_MESSAGES.contains(&message.as_str());
    let place =
        info.location().map(|at| Place { file: at.file().to_owned().into(), line: at.line() });
    SEEN.with_borrow_mut(|seen| {
        if will_abort {
            print_last_words(seen, watched.seed);
        }
        if seen.len() == PANICS_KEPT {
            seen.remove(0);
        }
        seen.push(Seen {
            message,
            place,
            #[cfg(feature = "tokio")]
            tokio_task: tokio::task::try_id(),
        });
    });
    watched.shows_panics || will_abort
}

/// There will be no report, so this is the only chance to give the seed.
fn print_last_words(seen: &[Seen], seed: u64) {
    let mut text =
        format!("interleavings: the run with INTLVS={seed} aborts, after these panics:\n");
    for Seen { message, place, .. } in seen {
        let place = place.as_ref().map(Place::to_string).unwrap_or_default();
        text += &format!("  {place}: {message}\n");
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic whose payload is not text").to_owned()
}

/// While it lives, this thread's panics are a run's.
pub(super) struct Watch {
    outer: Option<Watched>,
    outer_seen: Vec<Seen>,
}

impl Watch {
    #[inline]
    pub fn begin(shows_panics: bool, seed: u64) -> Self {
        // Another test may have set a hook since the last run.
        if !IS_INSTALLED.load(SeqCst) {
            install_hook();
        }
        Self {
            outer: WATCHED.replace(Some(Watched { shows_panics, seed })),
            outer_seen: SEEN.take(),
        }
    }
}

impl Drop for Watch {
    #[inline]
    fn drop(&mut self) {
        WATCHED.replace(self.outer);
        SEEN.with_borrow_mut(|seen| std::mem::swap(seen, &mut self.outer_seen));
    }
}

/// Runs the user's code. A panic fails the run, and gives `None`.
#[inline]
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(fail_with).ok()
}

#[cold]
fn fail_with(payload: Box<dyn Any + Send>) {
    let message = panic_message(&*payload);
    let place =
        SEEN.with_borrow(|seen| seen.iter().rfind(|seen| seen.message == message)?.place.clone());
    let unwanted = current(|run| {
        if run.config.allow_task_panics && run.task(run.stepping.task).kind == TaskKind::Spawned {
            return run.end_stepping_task(Ending::Panicked(payload));
        }
        run.fail_with_panic(message, place);
        Join::Ended(Ending::Panicked(payload))
    });
    // Even a payload's destructor can panic.
    if let Err(second) = panic::catch_unwind(AssertUnwindSafe(|| unwanted.dispose())) {
        std::mem::forget(second);
    }
}

impl Run {
    fn fail_with_panic(&mut self, message: String, place: Option<Place>) {
        let task = self.task(self.stepping.task);
        let origin = Place::from(task.site);
        let note = match task.kind {
            TaskKind::Spawned => Some(format!("in the task spawned at {origin}")),
            TaskKind::Callback => Some(format!("in the callback from {origin}")),
            _ => None,
        };
        let unplaced = place.is_none().then_some(NO_PLACE);
        let advice = message.contains(TOKIO_IS_MISSING).then_some(TURN_ON_TOKIO);
        let mut fault = Fault::at(FailureKind::Panic, [place.unwrap_or(origin)], message);
        fault.notes.extend(note);
        fault.notes.extend(unplaced.into_iter().chain(advice).map(str::to_owned));
        self.fail(fault);
    }
}

/// Tokio catches its tasks' panics, so only the hook has seen them.
#[cfg(feature = "tokio")]
pub(super) fn take_tokio_panic() -> Option<Fault> {
    SEEN.with_borrow_mut(|seen| {
        let Seen { message, place, .. } =
            seen.remove(seen.iter().position(|seen| seen.tokio_task.is_some())?);
        let mut fault = Fault::at(FailureKind::Panic, place, message);
        let note =
            "in one of tokio's tasks. If the code handles this panic, use `allow_task_panics`.";
        fault.notes.push(note.to_owned());
        Some(fault)
    })
}

/// The task's poll has returned, so its own code caught whatever panics it had.
#[cfg(feature = "tokio")]
pub(super) fn forgive_tokio_task(task: Option<tokio::task::Id>) {
    SEEN.with_borrow_mut(|seen| {
        seen.iter_mut()
            .filter(|seen| seen.tokio_task == task)
            .for_each(|seen| seen.tokio_task = None);
    });
}
