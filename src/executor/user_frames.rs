//! Takes backtraces, and picks out of them the lines that the user would know.

use std::{
    cell::RefCell,
    fs,
    path::{Path, PathBuf},
    ptr,
    rc::Rc,
};

use super::function_names::function_at;
use crate::model::{Call, Chain, Dependency, End, Map, Place, Site};

/// Deeper stacks lose their outer frames.
const MAX_FRAMES: usize = 1_000;
/// The folders of the standard library and of what it is built from.
const STD_FOLDERS: [&str; 3] = ["/rustc/", "/rustlib/", "/rust/deps/"];
/// The folders in which Cargo keeps other people's code.
const CARGO_FOLDERS: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
/// `cargo vendor` puts this in each crate that it copies.
const VENDOR_MARK: &str = ".cargo-checksum.json";
/// Async code is made of these crates, so a line in one says nothing about the program.
const PLUMBING: [&str; 14] = [
    "atomic-waker",
    "backtrace",
    "futures",
    "futures-channel",
    "futures-core",
    "futures-executor",
    "futures-task",
    "futures-util",
    "interleavings",
    "lock_api",
    "parking_lot",
    "parking_lot_core",
    "tokio",
    "tracing",
];

/// Return addresses, innermost first. They are quick to take, and slow to turn into lines.
pub(super) struct Stack(Vec<usize>);

impl Stack {
    pub fn here() -> Self {
        let mut addresses = Vec::new();
        let note = |frame: &backtrace::Frame| {
            addresses.push(frame.ip().addr());
            addresses.len() < MAX_FRAMES
        };
        #[cfg(not(interleavings_preempt))]
        backtrace::trace(note);
        #[cfg(interleavings_preempt)]
        #[expect(unsafe_code, reason = "the crate's lock would count among the poll's operations")]
        // SAFETY: this is Linux, whose unwinder needs no lock.
        unsafe {
            backtrace::trace_unsynchronized(note)
        };
        Self(addresses)
    }
}

enum Frame {
    Call(Call),
    /// Where tokio's `timeout` polls its timer.
    Deadline,
}

pub(super) struct UserFrames {
    /// What the paths in panics and call sites are relative to.
    workspace: Option<PathBuf>,
    /// The harness and the test that called it, which are no part of a chain.
    outside: Stack,
    /// An address has a frame for each function that was inlined there.
    known: RefCell<Map<usize, Rc<[Frame]>>>,
}

impl UserFrames {
    /// Must be called by the executor, outside any poll.
    pub fn new(test: Site) -> Self {
        let workspace = Place::from(test).workspace();
        Self { workspace, outside: Stack::here(), known: RefCell::default() }
    }

    /// `None` without debug info, or if the stack has only plumbing.
    pub fn chain(&self, Stack(stack): &Stack) -> Option<Chain> {
        let pairs = stack.iter().rev().zip(self.outside.0.iter().rev());
        let inside = &stack[..stack.len() - pairs.take_while(|(one, other)| one == other).count()];
        let (mut calls, mut end) = (Vec::<Call>::new(), End::Other);
        for &address in inside {
            for frame in &*self.frames_at(address) {
                match frame {
                    Frame::Deadline if calls.is_empty() => end = End::Timeout,
                    Frame::Call(call) if adds_to(&calls, call) => calls.push(call.clone()),
                    _ => {}
                }
            }
        }
        // Of the dependencies, the one that the user called says most, and then the innermost.
        let own = calls.iter().position(|call| call.dependency.is_none());
        if let Some(called @ 2..) = own.map(|own| own.saturating_sub(1)) {
            calls.drain(1..called);
        }
        let lead = calls.iter().position(|call| call.dependency.is_none()).unwrap_or(0);
        (!calls.is_empty()).then_some(Chain { calls, lead, end })
    }

    fn frames_at(&self, address: usize) -> Rc<[Frame]> {
        let resolve = || {
            let mut frames = Vec::new();
            backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
                frames.extend(self.frame(symbol));
            });
            frames.into()
        };
        Rc::clone(self.known.borrow_mut().entry(address).or_insert_with(resolve))
    }

    fn frame(&self, symbol: &backtrace::Symbol) -> Option<Frame> {
        let (path, line) = (symbol.filename()?, symbol.lineno()?);
        let name = symbol.name().map(|name| format!("{name:#}")).unwrap_or_default();
        let with_slashes = path.to_str()?.replace('\\', "/");
        let is_in = |folders: &[&str]| folders.iter().any(|folder| with_slashes.contains(folder));
        let is_ours = path.starts_with(concat!(env!("CARGO_MANIFEST_DIR"), "/src"));
        if is_ours || is_in(&STD_FOLDERS) || path.extension()? != "rs" {
            return None;
        }
        let dependency = dependency_of(path, is_in(&CARGO_FOLDERS));
        if dependency.as_ref().is_some_and(|dependency| PLUMBING.contains(&&*dependency.name)) {
            let polls_timer = name.contains("poll_delay") || name.contains("closure");
            return (path.ends_with("time/timeout.rs") && polls_timer).then_some(Frame::Deadline);
        }
        let function = function_at(path, line).unwrap_or_default();
        let relative = self.workspace.as_ref().and_then(|root| path.strip_prefix(root).ok());
        let file = relative.unwrap_or(path).display().to_string().into();
        Some(Frame::Call(Call { place: Place { file, line }, function, dependency }))
    }
}

/// Each dependency gives its innermost line, and those that call the user's code give none.
fn adds_to(calls: &[Call], call: &Call) -> bool {
    match &call.dependency {
        None => calls.last().is_none_or(|last| last.place != call.place),
        Some(new) => calls
            .iter()
            .all(|call| call.dependency.as_ref().is_some_and(|known| known.name != new.name)),
    }
}

fn dependency_of(file: &Path, is_cargos: bool) -> Option<Dependency> {
    let mark = if is_cargos { "Cargo.toml" } else { VENDOR_MARK };
    let root = file.ancestors().find(|folder| folder.join(mark).exists());
    let manifest = root.and_then(|root| fs::read_to_string(root.join("Cargo.toml")).ok());
    let package = manifest.as_deref().and_then(|text| text.split("[package]").nth(1));
    let field = |key: &str| {
        let values = package?.lines().filter_map(|line| line.split_once('='));
        let value = values.into_iter().find(|(name, _)| name.trim() == key)?.1;
        Some(value.split('"').nth(1)?.to_owned())
    };
    let file = root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file);
    (is_cargos || root.is_some()).then(|| Dependency {
        name: field("name").unwrap_or_default(),
        version: field("version").unwrap_or_default(),
        file: file.display().to_string(),
    })
}
