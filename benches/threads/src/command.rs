//! How the command is called.

use std::process::{Command, Stdio};

/// The tests get this program's profile, so that both sides of a comparison have the same one.
pub fn explore(runs: usize, jobs: usize, arguments: &str) -> Command {
    let profile = if cfg!(debug_assertions) { "" } else { "--release" };
    let words = format!("interleavings test --runs {runs} --jobs {jobs} {profile} {arguments}");
    let mut cargo = Command::new("cargo");
    cargo.args(words.split_whitespace()).current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.env("RUST_BACKTRACE", "0").stdout(Stdio::null()).stderr(Stdio::piped());
    cargo
}
