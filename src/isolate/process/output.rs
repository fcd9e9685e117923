//! What the copy and its runs print.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
};

const LAST_LINES: usize = 8;
const LONGEST_LINE: usize = 500;

/// One of the copy's standard streams. It is a file, since a pipe could fill and block the run.
pub(super) struct Output(File);

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        File::options().read(true).append(true).create_new(true).open(path).map(Self)
    }

    pub fn writer(&self) -> io::Result<File> {
        self.0.try_clone()
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> String {
        let mut bytes = Vec::new();
        if self.0.metadata().is_ok_and(|file| file.len() > 0) {
            let _ = self.0.rewind().and_then(|()| self.0.read_to_end(&mut bytes));
            let _ = self.0.set_len(0);
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The end of `text`, indented, and without the backtraces that would crowd out the rest.
pub(super) fn last_lines(text: &str) -> String {
    let is_telling = |line: &&str| !line.trim().is_empty() && !is_of_a_backtrace(line);
    let mut lines: Vec<_> = text.lines().rev().filter(is_telling).take(LAST_LINES).collect();
    lines.reverse();
    lines.iter().map(|line| format!("\n  {line:.LONGEST_LINE$}")).collect()
}

fn is_of_a_backtrace(line: &str) -> bool {
    let is_frame = |(number, _): (&str, &str)| number.parse::<u32>().is_ok();
    let words = line.trim_start();
    line == "stack backtrace:"
        || line.starts_with("note: ") && line.contains("RUST_BACKTRACE")
        || line.starts_with(' ')
            && (words.starts_with("at ") || words.split_once(": ").is_some_and(is_frame))
}
