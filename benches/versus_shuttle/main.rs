//! Compares the default settings with shuttle: runs to find a bug, and time per run.
//!
//! `cargo bench -p interleavings-benches --bench versus_shuttle` does both. Add `-- search` or
//! `-- speed` for one.

mod dialect;
mod held_out;
mod search;
mod speed;
mod table;
#[path = "../support/timing.rs"]
mod timing;
mod tuned;

fn main() {
    let is_named = |part| std::env::args().any(|argument| argument == part);
    if !is_named("speed") {
        search::compare("runs per hit, tuned", tuned::PROGRAMS);
        search::compare("runs per hit, held out", held_out::PROGRAMS);
    }
    if !is_named("search") {
        speed::compare();
    }
}
