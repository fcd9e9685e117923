//! Notes where a run panics, and keeps the messages off the terminal.
//!
//! The process has one panic hook. Ours hands every panic outside a run to the one it replaced.

use std::{
    any::Any,
    cell::{Cell, RefCell},
    io::{self, Write},
    panic::{self, PanicHookInfo},
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use super::{current::with_run, ids::HostTaskId};
use crate::model::{FailureKind, Fault, Place};

/// A payload can be caught and thrown again, so the panic that reaches us may not be the last.
const PANICS_KEPT: usize = 16;

/// What tokio panics with on a runtime that has no I/O driver, in its older and newer words.
const IO_REFUSALS: [&str; 2] = ["IO is disabled", "there is no signal driver running"];

#[derive(Clone, Copy)]
struct Watched {
    shows_panics: bool,
    seed: u64,
    /// The host's task whose code is running.
    host_task: fn() -> Option<HostTaskId>,
}

struct Seen {
    message: String,
    place: Option<Place>,
    host_task: Option<HostTaskId>,
}

thread_local! {
    static WATCHED: Cell<Option<Watched>> = const { Cell::new(None) };
    static SEEN: RefCell<Vec<Seen>> = const { RefCell::new(Vec::new()) };
}

static IO_REFUSED: AtomicUsize = AtomicUsize::new(0);

/// Our hook holds a clone, so the count tells when a later `set_hook` has thrown that away.
static IN_HOOK: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

/// Installs the panic hook that watches runs, unless that hook is already in place.
pub fn install_hook() {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = INSTALLING.lock();
    if thread::panicking() || Arc::strong_count(&IN_HOOK) > 1 {
        return;
    }
    let (in_hook, previous) = (Arc::clone(&IN_HOOK), panic::take_hook());
    panic::set_hook(Box::new(move |info| {
        let _ = &in_hook;
        let message = panic_message(info.payload());
        IO_REFUSED.fetch_add(is_io_refusal(&message).into(), Relaxed);
        if WATCHED.get().is_none_or(|watched| note(info, message, watched)) {
            previous(info);
        }
    }));
}

/// Whether the panic should be shown as well.
fn note(info: &PanicHookInfo<'_>, message: String, watched: Watched) -> bool {
    // Stable Rust gives `can_unwind` only in this form.
    let will_abort = cfg!(panic = "abort") || format!("{info:?}").contains("can_unwind: false");
    let place =
        info.location().map(|at| Place { file: at.file().to_owned().into(), line: at.line() });
    SEEN.with_borrow_mut(|seen| {
        if seen.len() == PANICS_KEPT {
            seen.remove(0);
        }
        seen.push(Seen { message, place, host_task: (watched.host_task)() });
        if will_abort {
            print_last_words("aborts", seen, watched.seed);
        }
    });
    watched.shows_panics || will_abort
}

/// Prints the seed of a run whose panic leaves no report. The text goes past libtest's capture,
/// which an abort would lose.
fn print_last_words(fate: &str, seen: &[Seen], seed: u64) {
    let word = with_run(|run| run.heartbeat.replay_word(None)).unwrap_or(Some(seed.to_string()));
    let run = match word {
        Some(word) => format!("the run with INTLVS={word}"),
        None => format!("another order, which was tried to explain why INTLVS={seed} fails,"),
    };
    let mut text = format!("interleavings: {run} {fate}, after these panics:\n");
    for Seen { message, place, .. } in seen {
        let place = place.as_ref().map(Place::to_string).unwrap_or_default();
        text += &format!("  {place}: {message}\n");
    }
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Whether `message` is that of tokio's panic on a runtime with no I/O driver.
pub fn is_io_refusal(message: &str) -> bool {
    IO_REFUSALS.iter().any(|words| message.contains(words))
}

/// How often a runtime has refused I/O, on any thread and even if the panic was caught.
pub fn io_refusals() -> usize {
    IO_REFUSED.load(Relaxed)
}

/// The text of a panic's payload, or a stand-in if the payload is not text.
pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic whose payload is not text").to_owned()
}

/// While this guard lives, the thread's panics count as a run's.
pub struct Watch {
    outer: Option<Watched>,
    outer_seen: Vec<Seen>,
    /// The harness was called while the thread was unwinding.
    began_panicking: bool,
}

impl Watch {
    /// Begins to note this thread's panics. `host_task` tells which of the host's tasks is running.
    #[inline]
    pub fn begin(shows_panics: bool, seed: u64, host_task: fn() -> Option<HostTaskId>) -> Self {
        // Another test may have set a hook since the last run.
        if Arc::strong_count(&IN_HOOK) == 1 {
            install_hook();
        }
        Self {
            outer: WATCHED.replace(Some(Watched { shows_panics, seed, host_task })),
            outer_seen: SEEN.take(),
            began_panicking: thread::panicking(),
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let watched = WATCHED.replace(self.outer);
        let seen = SEEN.replace(std::mem::take(&mut self.outer_seen));
        // The panic is leaving the executor, and the hook has kept it quiet.
        if let Some(watched) = watched.filter(|_| !seen.is_empty() && !self.began_panicking)
            && thread::panicking()
        {
            print_last_words("cannot go on", &seen, watched.seed);
        }
    }
}

/// Where this run last panicked with `message`.
pub fn place_of_panic(message: &str) -> Option<Place> {
    SEEN.with_borrow(|seen| seen.iter().rfind(|seen| seen.message == message)?.place.clone())
}

/// Takes the first panic of one of the host's tasks. The host catches those, so only the hook has
/// seen them.
pub fn take_host_panic() -> Option<Fault> {
    SEEN.with_borrow_mut(|seen| {
        let Seen { message, place, .. } =
            seen.remove(seen.iter().position(|seen| seen.host_task.is_some())?);
        Some(Fault::at(FailureKind::Panic, place, message))
    })
}

/// Forgives the running task's panics. Its poll has returned, so its own code has caught them.
pub fn forgive_host_task() {
    let task = WATCHED.get().and_then(|watched| (watched.host_task)());
    SEEN.with_borrow_mut(|seen| {
        seen.iter_mut()
            .filter(|seen| seen.host_task == task)
            .for_each(|seen| seen.host_task = None);
    });
}
