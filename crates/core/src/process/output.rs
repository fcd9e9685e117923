//! Collects what another process and its runs print.

use std::{
    collections::VecDeque,
    io::{self, PipeReader, PipeWriter, Read},
    mem,
    os::fd::{AsFd, BorrowedFd},
};

const READ_SIZE: usize = 1 << 16;
const LAST_LINES: usize = 8;
const LONGEST_LINE: usize = 500;

/// One of another process's standard streams. It is a pipe, so the process waits whenever it is not
/// read.
pub struct Output {
    /// The pipe, until every writer has closed it.
    pipe: Option<PipeReader>,
    /// How many bytes are kept from the start, and as many from the end.
    room: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
}

impl Output {
    /// Makes a pipe, and gives its two ends. At most `most_bytes` of what is written are kept.
    pub fn new(most_bytes: usize) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((
            Self {
                pipe: Some(reader),
                room: most_bytes / 2,
                start: Vec::new(),
                end: VecDeque::new(),
                left_out: 0,
            },
            writer,
        ))
    }

    /// The end of the pipe to wait on, until every writer has closed it.
    pub fn pipe(&self) -> Option<BorrowedFd<'_>> {
        self.pipe.as_ref().map(AsFd::as_fd)
    }

    /// Reads once from the pipe, which must be ready, and tells whether it may hold more.
    pub fn read(&mut self) -> bool {
        let mut buffer = [0; READ_SIZE];
        let Some(Ok(length @ 1..)) = self.pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) else {
            self.pipe = None;
            return false;
        };
        let (start, end) = buffer[..length].split_at(length.min(self.room - self.start.len()));
        self.start.extend(start);
        self.end.extend(end);
        let excess = self.end.len().saturating_sub(self.room);
        self.end.drain(..excess);
        self.left_out += excess;
        length == READ_SIZE
    }

    /// What has been read since the last call.
    pub fn take(&mut self) -> String {
        let mut bytes = mem::take(&mut self.start);
        if let left_out @ 1.. = mem::take(&mut self.left_out) {
            bytes.extend(format!("\n[{left_out} bytes of output are left out]\n").bytes());
        }
        bytes.extend(self.end.drain(..));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The end of `text`, indented, and without the backtraces that would crowd out the rest.
pub fn last_lines(text: &str) -> String {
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
