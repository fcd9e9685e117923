//! Pins what seeds and schedules do. Users store both, so a failure here means that the change must
//! be undone: a golden file may gain lines, and no line may change.

use std::{fmt::Write, sync::Mutex};

use interleavings::Harness;

/// Each line of `pinned` is a seed or a schedule, a colon, and what `program` then returns.
#[track_caller]
pub fn assert_pinned(pinned: &str, harness: &Harness, program: impl AsyncFn() -> String + Sync) {
    let mut actual = String::new();
    for (word, _) in pinned.lines().map(|line| line.split_once(':').unwrap()) {
        let harness = match word.parse() {
            Ok(seed) => harness.clone().runs(1).seed(seed),
            Err(_) => harness.clone().replay(word.parse().unwrap()),
        };
        let outcome = Mutex::new(String::new());
        let report = harness.explore(async || {
            let returned = program().await;
            *outcome.lock().unwrap() = returned;
        });
        let report = report.unwrap().to_string();
        assert!(report.starts_with("passed") && !report.contains("no longer fits"), "{report}");
        writeln!(actual, "{word}: {}", outcome.into_inner().unwrap()).unwrap();
    }
    assert!(!actual.is_empty() && actual.lines().eq(pinned.lines()), "they now give:\n{actual}");
}

/// A long history in one short line: its length and its FNV-1a hash.
pub fn digest(history: &str) -> String {
    let fold = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    format!("{} {:016x}", history.len(), history.bytes().fold(0xCBF2_9CE4_8422_2325, fold))
}
