//! The state of a run's connections under `--faults`: how far each has got, and whether it is broken.
//!
//! A break is what a fault between the two ends would bring about. The end at which it is made gets
//! nothing more. The other end gets what had been sent until then.

use std::{collections::BTreeMap, ffi::c_int, mem, os::fd::RawFd};

use interleavings_core::{
    executor::{AskId, TaskId},
    model::{Cut, LaneKey, Map, mix},
};

use super::listeners::Endpoint;

/// A retry loop must end, so a run breaks no more connections than this.
const MOST_BREAKS: usize = 2;
const EXCHANGES_TOLD_APART: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BreakKind {
    Reset,
    EarlyClose,
}

/// What a task is doing with a connection when something may go wrong.
#[derive(Clone, Copy)]
pub enum Moment {
    Read,
    Write,
    Wait,
}

/// What becomes of one read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// It is made, with at most this many bytes.
    UpTo(usize),
    /// It seems to have moved this many bytes, and is not made.
    Feigned(usize),
    /// It fails with this `errno`.
    Fails(c_int),
}

/// How a socket is known to an `epoll`.
#[derive(Clone, Copy)]
pub struct Registration {
    pub epoll: RawFd,
    pub events: u32,
    pub token: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Client,
    Server,
}

#[derive(Clone, Copy)]
struct Break {
    kind: BreakKind,
    side: Side,
}

#[derive(Default)]
struct Connection {
    /// How far its client has got. It is `None` if that is not in the run, and then it never breaks.
    progress: Option<Cut>,
    /// Where a control run resets it.
    control: Option<Cut>,
    broken: Option<Break>,
    last_writer: Option<AskId>,
    /// Whether each side has had the one error that tells of a reset.
    has_been_told: [bool; 2],
    /// Its first write must stay whole, since a relay knows the protocol by that.
    is_relayed: bool,
    /// Its client's address and its server's, until the server accepts it.
    unaccepted: Option<[Endpoint; 2]>,
}

#[derive(Clone, Copy)]
struct End {
    connection: usize,
    side: Side,
    last_user: Option<TaskId>,
}

#[derive(Default)]
pub struct Connections {
    all: Vec<Connection>,
    ends: BTreeMap<RawFd, End>,
    /// How many connections each lane has made.
    made: Map<LaneKey, u64>,
    /// The connections that have been broken, in order.
    broken: Vec<usize>,
    /// The cuts that a control run is to make.
    control: Vec<Cut>,
    pub registrations: Map<RawFd, Registration>,
    /// Shuts a real socket down in both directions.
    pub shut_down: Option<fn(RawFd)>,
}

impl Connections {
    pub fn new(control: Vec<Cut>) -> Self {
        Self { control, ..Self::default() }
    }

    /// Adds a connection that `lane` has made. It has `endpoints` unless it is relayed.
    pub fn connect(&mut self, file: RawFd, lane: LaneKey, endpoints: Option<[Endpoint; 2]>) {
        let made = self.made.entry(lane).or_default();
        let connection = mix(lane.0, mem::replace(made, *made + 1));
        let new = Connection {
            progress: Some(Cut { connection, ..Cut::default() }),
            control: self.control.iter().copied().find(|cut| cut.connection == connection),
            is_relayed: endpoints.is_none(),
            unaccepted: endpoints,
            ..Connection::default()
        };
        self.all.push(new);
        self.add_end(file, self.all.len() - 1, Side::Client);
    }

    /// Adds an end that was not made by connecting. It has `endpoints` if it was accepted.
    pub fn accept(&mut self, file: RawFd, endpoints: Option<[Endpoint; 2]>) {
        let is_its = |it: &Connection| it.unaccepted.is_some() && it.unaccepted == endpoints;
        let connection = self.all.iter().position(is_its).unwrap_or(self.all.len());
        self.all.resize_with(self.all.len().max(connection + 1), Connection::default);
        self.all[connection].unaccepted = None;
        self.add_end(file, connection, Side::Server);
    }

    fn add_end(&mut self, file: RawFd, connection: usize, side: Side) {
        self.ends.insert(file, End { connection, side, last_user: None });
    }

    pub fn duplicate(&mut self, file: RawFd, copy: RawFd) {
        if let Some(&End { connection, side, .. }) = self.ends.get(&file) {
            self.add_end(copy, connection, side);
        }
    }

    pub fn close(&mut self, file: RawFd) {
        self.ends.remove(&file);
        self.registrations.remove(&file);
    }

    /// Notes that `task` uses `file`, and tells whether that is an end of a connection.
    pub fn note_use(&mut self, file: RawFd, task: TaskId) -> bool {
        self.ends.get_mut(&file).map(|end| end.last_user = Some(task)).is_some()
    }

    /// A hash that stands for this `moment` at the end `file`, in any run.
    pub fn context(&self, file: RawFd, moment: Moment) -> u64 {
        let end = self.ends[&file];
        let now = self.all[end.connection].progress.unwrap_or_default();
        let name = mix(now.connection, end.side as u64);
        // Most can go wrong while a request has no answer, so only those moments are told apart.
        match now.exchange > 0 && now.read == 0 {
            true => mix(mix(name, now.exchange.min(EXCHANGES_TOLD_APART).into()), moment as u64),
            false => name,
        }
    }

    /// In a traced run, the calls from which the client of `file`'s connection last wrote.
    pub fn last_writer(&self, file: RawFd) -> Option<AskId> {
        self.all[self.ends[&file].connection].last_writer
    }

    /// `writer` is called if `file` is the client's end of a connection.
    pub fn note_writer(&mut self, file: RawFd, writer: impl FnOnce() -> Option<AskId>) {
        if let Some(end) = self.ends.get(&file).filter(|end| end.side == Side::Client) {
            self.all[end.connection].last_writer = writer();
        }
    }

    /// The ends that `task` was the last to use, in the order in which their connections were made.
    pub fn used_by(&self, task: TaskId) -> Vec<RawFd> {
        let mut ends =
            Vec::from_iter(self.ends.iter().filter(|(_, end)| end.last_user == Some(task)));
        ends.sort_by_key(|(_, end)| (end.connection, end.side as u8));
        ends.into_iter().map(|(&file, _)| file).collect()
    }

    pub fn can_break(&self, file: RawFd) -> bool {
        let connection = &self.all[self.ends[&file].connection];
        self.broken.len() < MOST_BREAKS
            && connection.progress.is_some()
            && connection.broken.is_none()
    }

    /// Whether the next write to `file` may be cut short.
    pub fn can_shorten_write(&self, file: RawFd) -> bool {
        let connection = &self.all[self.ends[&file].connection];
        !connection.is_relayed || connection.progress.is_some_and(|cut| cut.exchange > 0)
    }

    pub fn is_control(&self) -> bool {
        !self.control.is_empty()
    }

    pub fn break_at(&mut self, file: RawFd, kind: BreakKind) {
        let End { connection, side, .. } = self.ends[&file];
        self.all[connection].broken = Some(Break { kind, side });
        self.broken.push(connection);
        self.shut_down.inspect(|shut_down| shut_down(file));
    }

    pub fn has_breaks(&self) -> bool {
        !self.broken.is_empty()
    }

    /// How far the broken connections have got.
    pub fn cuts(&self) -> Vec<Cut> {
        self.broken.iter().filter_map(|&connection| self.all[connection].progress).collect()
    }

    /// How far the client at `file` has got, and where a control run has yet to reset it.
    fn course(&self, file: RawFd) -> Option<[Cut; 2]> {
        let End { connection, side, .. } = self.ends[&file];
        let connection = &self.all[connection];
        (side == Side::Client && connection.broken.is_none()).then_some(())?;
        Some([connection.progress?, connection.control?])
    }

    /// In a control run, how many more bytes may be read from `file` before it is reset.
    pub fn bytes_before_cut(&self, file: RawFd) -> Option<usize> {
        let [now, cut] = self.course(file).filter(|[now, cut]| now.exchange >= cut.exchange)?;
        Some(cut.read.saturating_sub(now.read) as usize)
    }

    /// In a control run, whether a write to `file` must not be delivered.
    pub fn is_write_past_cut(&self, file: RawFd) -> bool {
        self.course(file).is_some_and(|[now, cut]| {
            let exchange = after_write(now, 0).exchange;
            exchange > cut.exchange || exchange == cut.exchange && cut.read == 0
        })
    }

    /// What a read gives, if the connection was broken at `file`.
    pub fn read_after_break(&mut self, file: RawFd) -> Option<Passage> {
        self.was_broken_at(file).then(|| self.read_at_end(file))
    }

    /// What a read gives that has come to the end of what was sent.
    pub fn read_at_end(&mut self, file: RawFd) -> Passage {
        if self.tells_of_reset(file) {
            Passage::Fails(libc::ECONNRESET)
        } else {
            Passage::Feigned(0)
        }
    }

    /// What a write of `length` bytes gives, if the connection was broken at `file`.
    pub fn write_after_break(&mut self, file: RawFd, length: usize) -> Option<Passage> {
        self.was_broken_at(file).then_some(())?;
        // The client of a control run must learn of the reset no sooner than it did in the first run.
        let Connection { progress, control, .. } = self.all[self.ends[&file].connection];
        let is_lost = progress.zip(control).is_some_and(|(now, cut)| {
            let next = after_write(now, 0);
            next.exchange == cut.exchange && next.written < cut.written
        });
        Some(match is_lost {
            true => Passage::Feigned(length),
            false if self.tells_of_reset(file) => Passage::Fails(libc::ECONNRESET),
            false => Passage::Fails(libc::EPIPE),
        })
    }

    pub fn count_read(&mut self, file: RawFd, count: usize) {
        self.progress_at(file).into_iter().for_each(|now| now.read += count as u64);
    }

    pub fn count_write(&mut self, file: RawFd, count: usize) {
        self.progress_at(file).into_iter().for_each(|now| *now = after_write(*now, count));
    }

    fn progress_at(&mut self, file: RawFd) -> Option<&mut Cut> {
        let end = self.ends.get(&file).filter(|end| end.side == Side::Client)?;
        self.all[end.connection].progress.as_mut()
    }

    fn was_broken_at(&self, file: RawFd) -> bool {
        let End { connection, side, .. } = self.ends[&file];
        self.all[connection].broken.is_some_and(|broken| broken.side == side)
    }

    fn tells_of_reset(&mut self, file: RawFd) -> bool {
        let End { connection, side, .. } = self.ends[&file];
        let Connection { broken, has_been_told, .. } = &mut self.all[connection];
        broken.is_some_and(|broken| broken.kind == BreakKind::Reset)
            && !mem::replace(&mut has_been_told[side as usize], true)
    }
}

/// How far a client has got once it has written `count` more bytes.
fn after_write(now: Cut, count: usize) -> Cut {
    match now.exchange == 0 || now.read > 0 {
        true => Cut { exchange: now.exchange + 1, written: count as u64, read: 0, ..now },
        false => Cut { written: now.written + count as u64, ..now },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: RawFd = 7;

    /// A client that has had one whole exchange, in a run with these `cuts`.
    fn after_an_exchange(cuts: Vec<Cut>) -> Connections {
        let mut connections = Connections::new(cuts);
        connections.connect(FILE, LaneKey(1), None);
        assert!(!connections.is_write_past_cut(FILE));
        connections.count_write(FILE, 10);
        connections.count_read(FILE, 3);
        connections
    }

    #[test]
    fn a_control_run_loses_the_request_that_had_no_answer_and_tells_its_client_no_sooner() {
        let mut first = after_an_exchange(Vec::new());
        first.count_write(FILE, 4);
        first.break_at(FILE, BreakKind::EarlyClose);
        assert_eq!(first.read_after_break(FILE), Some(Passage::Feigned(0)));

        let mut control = after_an_exchange(first.cuts());
        assert!(control.is_write_past_cut(FILE));
        control.break_at(FILE, BreakKind::Reset);
        assert_eq!(control.write_after_break(FILE, 4), Some(Passage::Feigned(4)));
        control.count_write(FILE, 4);
        assert_eq!(control.read_after_break(FILE), Some(Passage::Fails(libc::ECONNRESET)));
        assert_eq!(control.write_after_break(FILE, 1), Some(Passage::Fails(libc::EPIPE)));
    }

    #[test]
    fn a_control_run_delivers_as_much_of_a_reply_as_had_come() {
        let mut first = after_an_exchange(Vec::new());
        first.break_at(FILE, BreakKind::Reset);
        let control = after_an_exchange(first.cuts());
        assert_eq!(control.bytes_before_cut(FILE), Some(0));
        assert!(control.is_write_past_cut(FILE));
    }
}
