//! Standard error, past the test runner's capture.

use std::io::{self, Write};

pub(super) fn tell_user(line: &str) {
    let line = format!("interleavings: {line}\n");
    // A blocked poll may be in the middle of an `eprintln!`, and so hold std's lock.
    #[cfg(unix)]
    if let Ok(stderr) = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned() {
        return drop(std::fs::File::from(stderr).write_all(line.as_bytes()));
    }
    let _ = io::stderr().write_all(line.as_bytes());
}
