//! Chains of calls in the user's program. Only the traced repeat of a run has them.

use std::fmt;

use super::Place;

/// One line in a chain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Call {
    /// The file and line of the call.
    pub place: Place,
    /// The function that the line is in, after its file's stem, modules and type. It is empty if
    /// unknown.
    pub function: String,
    /// The crate that the line is in, unless it is the user's own code.
    pub dependency: Option<Dependency>,
}

/// Someone else's crate, and a file in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Dependency {
    /// The crate's name.
    pub name: String,
    /// The crate's version.
    pub version: String,
    /// The call's file, from the crate's root.
    pub file: String,
}

impl Call {
    /// The function's name with only its type, such as `Ledger::credit` or `flush`.
    pub fn short_function(&self) -> &str {
        let starts = self.function.rmatch_indices("::").map(|(at, _)| at + 2).chain([0]);
        let mut tails = starts.map(|start| &self.function[start..]);
        let last = tails.next().unwrap_or_default();
        tails.next().filter(|path| path.starts_with(char::is_uppercase)).unwrap_or(last)
    }

    /// The file as reports show it, after the crate's name and version if it is a dependency's.
    pub fn file(&self) -> String {
        match &self.dependency {
            Some(Dependency { name, version, file }) => format!("{name} {version} {file}"),
            None => self.place.file.to_string(),
        }
    }
}

impl Dependency {
    /// Cargo unpacks a crate in `registry/src/<index>/<name>-<version>`.
    fn in_registry(path: &str) -> Option<Self> {
        let path = path.replace('\\', "/");
        let (_index, rest) = path.split_once("/registry/src/")?.1.split_once('/')?;
        let (folder, file) = rest.split_once('/')?;
        let name = folder.split_once('.')?.0.rsplit_once('-')?.0;
        let version = folder[name.len() + 1..].to_owned();
        Some(Self { name: name.to_owned(), version, file: file.to_owned() })
    }
}

impl From<Place> for Call {
    fn from(place: Place) -> Self {
        Self { dependency: Dependency::in_registry(&place.file), place, function: String::new() }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.place.line)
    }
}

/// What the innermost of the user's calls waits on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum End {
    /// The request or the reply of a wrap.
    Wrap,
    /// The timer of a timeout.
    Timeout,
    /// Anything else, such as a channel or a lock.
    Other,
}

/// The user's lines on the stack, and those of the dependencies that the last of them called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Chain {
    /// The calls, innermost first. There is always at least one.
    pub calls: Vec<Call>,
    /// The index of the call that the user would edit.
    pub lead: usize,
    /// What the chain waits on.
    pub end: End,
}

impl Chain {
    /// The call that the user would edit, which reports name first.
    pub fn lead(&self) -> &Call {
        &self.calls[self.lead]
    }

    /// What the lead went through: the innermost of the user's lines, and then the dependencies.
    pub fn vias(&self) -> impl Iterator<Item = &Call> {
        let inner = &self.calls[..self.lead];
        let own = inner.iter().position(|call| call.dependency.is_none());
        inner[..own.map_or(inner.len(), |own| own + 1)].iter().rev()
    }

    /// The callers of the lead, from the nearest outwards, with one line for each function.
    pub fn callers(&self) -> impl Iterator<Item = &Call> {
        let pairs = self.calls[self.lead..].windows(2);
        pairs.filter(|pair| pair[0].function != pair[1].function).map(|pair| &pair[1])
    }

    /// The same chain, without the lines in other crates. It must have one of the user's.
    #[must_use]
    pub(crate) fn without_dependencies(mut self) -> Self {
        self.calls.retain(|call| call.dependency.is_none());
        Self { lead: 0, ..self }
    }

    /// Whether any of the calls is the user's.
    pub fn has_own_lines(&self) -> bool {
        self.own_places().next().is_some()
    }

    /// The user's lines, innermost first.
    pub fn own_places(&self) -> impl Iterator<Item = &Place> {
        self.calls.iter().filter(|call| call.dependency.is_none()).map(|call| &call.place)
    }
}

impl From<Place> for Chain {
    fn from(place: Place) -> Self {
        Self { calls: vec![place.into()], lead: 0, end: End::Other }
    }
}

/// A chain shows as `src/ledger.rs:16 via tests/mock.rs:9`.
impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.lead())?;
        self.vias().try_for_each(|call| write!(f, " via {call}"))
    }
}

/// How a step reached beyond its own task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Access {
    /// The step read shared memory.
    Read,
    /// The step wrote to shared memory.
    Write,
    /// The step woke another task, as a send or an unlock does.
    Wake,
}

/// One occasion on which a step reached beyond its own task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Touch {
    /// What the step did.
    pub access: Access,
    /// Stands for an address, within one run. A wake-up has none.
    pub object: Option<usize>,
    /// Whether the other step of the race touches the same object, and one of the two writes.
    pub is_contested: bool,
    /// The calls that led to the touch.
    pub chain: Chain,
}

/// Anything that a step did which another lane could notice: a touch, a spawn or a write to a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Act {
    /// The calls that led to it.
    pub chain: Chain,
    /// Where the step could have been stopped just before it.
    pub stop: Option<Arrival>,
}

/// One of a step's arrivals at a place at which it can be stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Arrival {
    /// A hash of the calls that lead to the place.
    pub context: u64,
    /// How often the step has come there before.
    pub nth: u32,
}

/// The end of a `select!`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Selection {
    /// The line of the `select!`.
    pub select: Place,
    /// The line of the branch that won.
    pub line: u32,
}

/// A request that a step sent to a server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Sent {
    /// Its statement, as a report may show it.
    pub text: String,
    /// Whether another connection could tell that it was made. A login has no such effect.
    pub has_effect: bool,
    /// Whether it came to wait for a lock in a deadlock.
    pub is_deadlocked: bool,
}

/// A future of the user's that was dropped before its end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Dropped {
    /// The awaits that it had come to. They leave out the callers that went on.
    pub wait: Chain,
    /// What dropped it.
    pub by: Dropper,
}

/// What can drop a future midway.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Dropper {
    /// The timeout at this line fired.
    Timeout(Place),
    /// Another branch of the `select!` at this line won.
    Select(Place),
    /// Its task was aborted, from this line if that is known.
    Abort(Option<Place>),
    /// Its task ended, having found a connection closed.
    Disconnect,
    /// Its task, which another crate had spawned, ended for some other reason.
    EndOfTask,
}

/// Where a step was in the program, from its start to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Route {
    /// For a step that has none of the user's lines, the call that gave its task the work.
    pub on_behalf_of: Option<Chain>,
    /// What the step sent to a server.
    pub statement: Option<Sent>,
    /// The wait that the step went on from.
    pub from: Option<Chain>,
    /// The calls that spawned its task, if the spawn's own line is in another crate.
    pub spawned: Option<Chain>,
    /// Where the step reached beyond its own task, in order.
    pub touches: Vec<Touch>,
    /// All of the step's acts, in order. It is `None` if they are too many, or were not watched.
    pub acts: Option<Vec<Act>>,
    /// The waits that the step came to. A `select!` or a `join!` has several.
    pub waits: Vec<Chain>,
    /// The `select!`s that ended in the step.
    pub selections: Vec<Selection>,
    /// The futures that the step dropped midway.
    pub drops: Vec<Dropped>,
}

impl Route {
    /// The chain that says most about the step.
    pub fn focus(&self) -> Option<&Chain> {
        let contested = self.touches.iter().find(|touch| touch.is_contested);
        let touched = || self.touches.first().map(|touch| &touch.chain);
        let focus = self.on_behalf_of.as_ref().or(contested.map(|touch| &touch.chain));
        focus.or(self.from.as_ref()).or_else(touched).or(self.waits.first())
    }

    pub(crate) fn chains_mut(&mut self) -> impl Iterator<Item = &mut Chain> {
        let touches = self.touches.iter_mut().map(|touch| &mut touch.chain);
        self.from
            .iter_mut()
            .chain(&mut self.spawned)
            .chain(touches)
            .chain(&mut self.waits)
            .chain(&mut self.on_behalf_of)
    }

    /// Whether the step has come to any of the user's lines.
    pub(crate) fn has_own_lines(&self) -> bool {
        let touched = self.touches.iter().map(|touch| &touch.chain);
        self.from.iter().chain(touched).chain(&self.waits).any(Chain::has_own_lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_in_the_registry_is_named_by_crate_and_version() {
        let named =
            |file: &'static str| Call::from(Place { file: file.into(), line: 7 }).to_string();
        let file = "/home/.cargo/registry/src/index-1/md-5-0.11.0-rc.2/src/lib.rs";
        assert_eq!(named(file), "md-5 0.11.0-rc.2 src/lib.rs:7");
        assert_eq!(named("registry/src/lib.rs"), "registry/src/lib.rs:7");
    }
}
