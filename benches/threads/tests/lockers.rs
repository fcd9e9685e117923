//! What `src/cost.rs` runs under the command.

#[test]
fn correct() {
    thread_programs::lockers::correct();
}

#[test]
fn racy() {
    thread_programs::lockers::racy();
}
