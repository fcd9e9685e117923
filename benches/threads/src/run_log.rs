//! A file for each test that counts all of its runs up to the first hit, whatever they were for.
//!
//! A run adds `(` as it starts, and `)` if it ends well. A deadlocked run can add nothing, so it is
//! the next run that marks a hit, with `!`. Std's clocks are virtual in a run, so the log has no
//! times: whoever watches the file takes them.

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::Path,
};

/// The variable that names the folder of the logs.
pub const FOLDER: &str = "RUN_LOGS";
/// A search has missed after this many runs.
pub const RUNS: usize = 1_000;

pub struct Run(Option<File>);

impl Run {
    /// Gives nothing if the test's search is over.
    pub fn start(test: &str) -> Option<Self> {
        let Some(folder) = env::var_os(FOLDER) else { return Some(Self(None)) };
        let path = Path::new(&folder).join(test);
        let mut file = File::options().create(true).append(true).open(&path).unwrap();
        let marks = fs::read(path).unwrap();
        if marks.ends_with(b"(") {
            file.write_all(b"!").unwrap();
            return None;
        }
        if marks.contains(&b'!') || marks.len() >= 2 * RUNS {
            return None;
        }
        file.write_all(b"(").unwrap();
        Some(Self(Some(file)))
    }

    pub fn end_well(self) {
        if let Some(mut file) = self.0 {
            file.write_all(b")").unwrap();
        }
    }
}

/// Gives the number of the run that hit, if one did.
pub fn first_hit(log: &Path) -> Option<usize> {
    let marks = fs::read_to_string(log).unwrap();
    let runs = marks.matches('(').count();
    match marks.trim_start_matches("()") {
        "(" | "(!" => Some(runs),
        "" if runs == RUNS => None,
        rest => {
            panic!("{log:?} ends in {rest:?} after {runs} runs: they overlapped or were too few")
        }
    }
}
