//! `Operations`, in a `Harness` and in ordinary tests. The fixture `wrapped` has it under the command.

mod bugs;
mod correct;
#[cfg(feature = "files")]
mod files;
mod generated;
mod golden;
mod mistakes;
mod ordinary;
mod unsteady;

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use interleavings::{Operations, yield_now};

const NO_ORDER: &str = "no order of these calls, made one at a time, gives these results";

async fn next_in_two_steps(last: &AtomicU32) -> u32 {
    let number = last.load(SeqCst);
    yield_now().await;
    last.store(number + 1, SeqCst);
    number
}

/// Two callers can get the same number.
fn racy_numbers() -> Operations<'static, AtomicU32> {
    Operations::new(async || AtomicU32::new(0))
        .op("next", [()], async |last, ()| next_in_two_steps(last).await)
        .op("peek", [()], async |last, ()| last.load(SeqCst))
}

/// The rows of the table in a message, with one space between cells.
fn table(message: &str) -> Vec<String> {
    let rows = message.lines().filter(|line| line.starts_with("    "));
    rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect()
}
