//! What runs share, what a harness survives, and how it fits a workflow.

#[cfg(feature = "macros")]
mod attribute;
#[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
mod entropy;
#[cfg(all(feature = "process", target_os = "linux"))]
mod process;
#[cfg(feature = "progress")]
mod progress;
#[cfg(feature = "temp-dir")]
mod temp_dir;
mod thread;
mod wake_timeout;
mod watchdog;

/// Blocks the thread, as a poll that never returns does.
fn block() -> ! {
    loop {
        std::thread::park();
    }
}

/// The value of `INTLVS` in the replay command that `text` holds.
#[track_caller]
fn replay_word(text: &str) -> &str {
    let Some((_, command)) = text.split_once("replay: INTLVS=") else {
        panic!("expected a replay command in:\n{text}")
    };
    command.split(' ').next().unwrap()
}

#[cfg(not(all(feature = "process", target_os = "linux")))]
#[test]
fn process_isolation_is_a_clear_error_where_it_is_not_built() {
    let harness = crate::support::harness().isolation(interleavings::Isolation::Process);
    let error = harness.explore(async || {}).unwrap_err();
    crate::support::assert_contains(error, "needs Linux, and the `process` feature");
}
