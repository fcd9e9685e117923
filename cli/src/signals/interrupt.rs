//! Catches the signals that ask this process to end.

use std::{
    fs, io, process,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use rustix::process::Signal;
use signal_hook::{flag, iterator::Signals, low_level::emulate_default_handler};

/// The number of the signal that has come, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Has a new thread call `action` at the first such signal, which no longer ends the process.
pub fn on_interrupt(action: impl FnOnce(Signal) + Send + 'static) -> io::Result<()> {
    let hangup = (!may_ignore_hangups()).then_some(Signal::HUP);
    let caught = [Signal::INT, Signal::QUIT, Signal::TERM].into_iter().chain(hangup);
    let numbers = Vec::from_iter(caught.map(Signal::as_raw));
    // The handler itself takes note, since the same signal may end a child before the thread wakes.
    for &number in &numbers {
        flag::register_usize(number, RECEIVED.clone(), number as usize)?;
    }
    let mut signals = Signals::new(numbers)?;
    let watch = move || {
        let first = || signals.forever().next().and_then(Signal::from_named_raw);
        interruption().or_else(first).map(action)
    };
    thread::Builder::new().spawn(watch).map(drop)
}

/// The signal that has come since [`on_interrupt`], if any.
pub fn interruption() -> Option<Signal> {
    Signal::from_named_raw(RECEIVED.load(Ordering::SeqCst) as i32)
}

/// Never returns once a signal has come, since what the caller has seen may be that signal's work.
pub fn stop_if_interrupted() {
    while interruption().is_some() {
        thread::park();
    }
}

/// Ends this process as if `signal` had not been caught, so that a shell's script stops too.
pub fn die_by(signal: Signal) -> ! {
    let _ = emulate_default_handler(signal.as_raw());
    process::exit(128 + signal.as_raw())
}

/// To catch a hangup would undo `nohup`. Only Linux can tell whether that is in use.
fn may_ignore_hangups() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_none_or(|mask| mask & (1 << (Signal::HUP.as_raw() - 1)) != 0)
}
