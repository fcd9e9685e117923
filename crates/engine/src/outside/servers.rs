//! Waits for the servers in other processes, until each request is answered or blocked by another.

use std::{
    fs::File,
    io::{self, Write},
    net::SocketAddr,
    time::{Duration, Instant},
};

use interleavings_core::{
    executor::{AskId, TaskId},
    model::Notices,
};
use rustix::{
    event::{Timespec, poll},
    net::{SocketAddrAny, SocketType, connect, socket},
};

use super::{
    conversation::{Conversation, LONGEST_WAIT_FOR_EXITS, Monitor, Session, Wait},
    relay::{Progress, Relay},
};

/// A server is first asked about a request after this long, and then ever more rarely. These times
/// decide only how soon the run learns something, and never what.
const SHORTEST_REST: Duration = Duration::from_millis(1);
const LONGEST_REST: Duration = Duration::from_millis(16);
/// To ask takes a login, and a lock is seldom held outside a transaction. So with none, it waits this long.
const TIME_FOR_THE_UNLIKELY: Duration = Duration::from_millis(25);
/// If the server cannot be asked, a request is taken to wait for a lock after this long.
const LONGEST_GUESS: Duration = Duration::from_millis(200);

/// For how long, and in what way, a run stands still for its servers.
#[derive(Clone, Copy)]
pub struct Patience {
    /// After this long the other lanes go on, in case the server waits for them and does not say so.
    pub time: Duration,
    /// Whether the run keeps pace with real time. A slow server then takes virtual time too, and is
    /// left to find its own deadlocks.
    pub keeps_pace: bool,
}

/// The engine's own connection to one server, or `None` if that could not be made.
struct Watch {
    address: SocketAddrAny,
    monitor: Option<Box<dyn Monitor>>,
}

/// What the server has said of a request that has had no answer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finding {
    AtWork,
    Blocked,
    BlockedForAWhile,
    Deadlocked,
    Unknown,
}

#[derive(Default)]
pub struct Servers {
    /// They are in the order made, so that every run looks at them in the same order.
    relays: Vec<Relay>,
    watches: Vec<Watch>,
    /// The connections that have sent requests, with the one that did so last at the end.
    senders: Vec<TaskId>,
    /// The connection whose request has been cancelled to end a deadlock, until that has happened.
    victim: Option<TaskId>,
    /// A sentence on the first deadlock in a server.
    pub deadlock: Option<String>,
    /// The connections that were in that deadlock, until the run has taken note of them.
    pub deadlocked: Vec<TaskId>,
    pub notices: Notices,
}

impl Servers {
    pub fn add(&mut self, relay: Relay) {
        self.relays.push(relay);
    }

    pub fn relays(&self) -> &[Relay] {
        &self.relays
    }

    /// The address that the test asked for, if it was connected to `front` in its place.
    pub fn behind(&self, front: &SocketAddrAny) -> Option<&SocketAddrAny> {
        Some(&self.relays.iter().find(|relay| relay.front == *front)?.address)
    }

    /// Takes in what the clients have written, and passes their closes on.
    pub fn hear_clients(&mut self, mut writer: impl FnMut() -> Option<AskId>) {
        self.relays.iter_mut().for_each(|relay| relay.hear_client(&mut writer));
    }

    /// Sends the next request of `connection`.
    pub fn send(&mut self, connection: TaskId) {
        self.senders.retain(|&other| other != connection);
        self.senders.push(connection);
        self.relays.iter_mut().filter(|relay| relay.task == connection).for_each(Relay::send);
    }

    /// Whether the run must stand still for a server before its next step.
    pub fn are_awaited(&self) -> bool {
        self.relays.iter().any(|relay| relay.progress == Progress::Awaited)
    }

    /// Has an idle run stand still again for a server that is slow, that may be about to greet its
    /// client, or that will give a wait up before the `next_timer`. Tells whether there is one.
    pub fn await_the_slow(&mut self, next_timer: Option<Duration>) -> bool {
        let is_slow = |relay: &&mut Relay| match relay.progress {
            Progress::Blocked => {
                relay.may_give_up && next_timer.is_none_or(|it| it > LONGEST_WAIT_FOR_EXITS)
            }
            progress => progress == Progress::Slow || relay.is_new(),
        };
        let slow = self.relays.iter_mut().filter(is_slow);
        slow.map(|relay| relay.progress = Progress::Awaited).count() > 0
    }

    /// Whether a server may speak at a time that the run does not choose.
    pub fn may_speak_unasked(&self) -> bool {
        self.relays.iter().any(|relay| relay.is_opaque() || relay.progress == Progress::Overdue)
    }

    /// Takes in what the servers have said unasked, or too late.
    pub fn hear_servers(&mut self) {
        self.relays.iter_mut().for_each(|relay| _ = relay.hear_server());
    }

    /// Passes the replies on.
    pub fn deliver(&mut self) {
        self.relays.iter_mut().for_each(Relay::deliver);
        self.notices.guesses_replies |= self.relays.iter().any(Relay::is_opaque);
        self.relays.retain(|relay| !relay.is_over());
    }

    /// Waits until the servers have done all that the requests so far let them do.
    pub fn settle(&mut self, patience: Patience) {
        self.await_answers(patience);
        self.relays.iter_mut().for_each(Relay::catch_up);
        if self.are_awaited() {
            self.await_answers(patience);
        }
    }

    /// A sentence for each request that still waits in its server.
    pub fn describe_blocked(&self) -> impl Iterator<Item = String> {
        let blocked = self.relays.iter().filter(|relay| relay.progress == Progress::Blocked);
        blocked.map(|relay| format!("`{}` is still waiting in the server", relay.statement.text))
    }

    /// Sends what the test has written, and closes the connections.
    pub fn close(&mut self) {
        self.relays.drain(..).for_each(Relay::abandon);
        self.watches.clear();
    }

    fn await_answers(&mut self, patience: Patience) {
        // Any request may have freed those that were blocked.
        let pending =
            |relay: &Relay| matches!(relay.progress, Progress::Awaited | Progress::Blocked);
        let started = Instant::now();
        let (mut last_news, mut rest, mut blocked_looks) = (started, SHORTEST_REST, 0);
        loop {
            let waiting =
                Vec::from_iter((0..self.relays.len()).filter(|&it| pending(&self.relays[it])));
            self.victim.take_if(|&mut task| waiting.iter().all(|&it| self.relays[it].task != task));
            if waiting.is_empty() {
                break;
            }
            let is_known = |&it: &usize| self.relays[it].progress == Progress::Blocked;
            let time = if waiting.iter().all(is_known) { Duration::ZERO } else { rest };
            if self.hear_within(&waiting, time) {
                (last_news, blocked_looks) = (Instant::now(), 0);
                if started.elapsed() < patience.time {
                    continue;
                }
            } else if blocked_looks >= waiting.len().min(2) {
                // Of two requests, one may free the other between our questions, so we asked twice.
                break;
            }
            rest = LONGEST_REST.min(rest + rest / 2);
            let findings = Vec::from_iter(
                waiting.iter().map(|&index| self.ask_about(index, started.elapsed())),
            );
            for (&index, &finding) in waiting.iter().zip(&findings) {
                self.act_on(finding, index, patience, started.elapsed());
                self.relays[index].guess_after(last_news.elapsed());
            }
            let is_blocked = |&it: &usize| self.relays[it].progress != Progress::Awaited;
            let are_all_blocked = waiting.iter().all(is_blocked);
            blocked_looks = if are_all_blocked { blocked_looks + 1 } else { 0 };
            let is_in_cycle = |&(_, &finding): &(_, &Finding)| finding == Finding::Deadlocked;
            let cycle = waiting.iter().zip(&findings).filter(is_in_cycle).map(|(&index, _)| index);
            if self.end_deadlock(Vec::from_iter(cycle), patience) {
                blocked_looks = 0;
            }
        }
    }

    /// Waits for at most `time` for news of these relays' servers, and tells whether any came.
    fn hear_within(&mut self, relays: &[usize], time: Duration) -> bool {
        let mut sockets =
            Vec::from_iter(relays.iter().map(|&index| self.relays[index].readiness()));
        // An interrupted wait is only a shorter one.
        let is_ready =
            poll(&mut sockets, Timespec::try_from(time).ok().as_ref()).is_ok_and(|n| n > 0);
        relays.iter().fold(is_ready, |news, &index| self.relays[index].hear_server() | news)
    }

    fn act_on(&mut self, finding: Finding, index: usize, patience: Patience, waited: Duration) {
        let relay = &mut self.relays[index];
        relay.may_give_up = finding == Finding::BlockedForAWhile;
        relay.progress = match finding {
            _ if relay.progress == Progress::Answered => return,
            Finding::Blocked | Finding::BlockedForAWhile => Progress::Blocked,
            Finding::Deadlocked if !patience.keeps_pace => Progress::Blocked,
            Finding::Unknown if waited >= LONGEST_GUESS => {
                self.notices.guesses_waits = true;
                Progress::Overdue
            }
            _ if waited < patience.time => Progress::Awaited,
            _ if relay.conversation.is_none() => Progress::Answered,
            _ if patience.keeps_pace => Progress::Overdue,
            _ => Progress::Slow,
        };
    }

    /// The test's other connections to the same server as `relay`.
    fn beside<'a>(&'a self, relay: &'a Relay) -> impl Iterator<Item = &'a dyn Conversation> {
        let is_beside = |it: &&Relay| it.address == relay.address && it.task != relay.task;
        self.relays.iter().filter(is_beside).filter_map(|it| it.conversation.as_deref())
    }

    /// The request of this relay has had no answer after it has `waited`.
    fn ask_about(&mut self, index: usize, waited: Duration) -> Finding {
        let relay = &self.relays[index];
        let Some(conversation) = &relay.conversation else { return Finding::AtWork };
        let is_likely = relay.progress == Progress::Blocked || waited >= TIME_FOR_THE_UNLIKELY;
        let could_wait = conversation.can_wait_alone()
            || self.beside(relay).any(|other| is_likely || other.is_in_transaction());
        let could_wait = could_wait && self.victim != Some(relay.task);
        let Some(session) = conversation.session().filter(|_| could_wait) else {
            return Finding::AtWork;
        };
        let own: Vec<Session> = self.beside(relay).filter_map(Conversation::session).collect();
        let address = &relay.address;
        let known = self.watches.iter().position(|watch| watch.address == *address);
        let watch = known.unwrap_or_else(|| {
            let server = SocketAddr::try_from(address.clone()).ok();
            let monitor = conversation.monitor(&|| dial(address), server).ok();
            self.watches.push(Watch { address: address.clone(), monitor });
            self.watches.len() - 1
        });
        let monitor = &mut self.watches[watch].monitor;
        match monitor.as_mut().map(|monitor| monitor.wait_of(session)) {
            Some(Ok(Wait::Locks(blockers))) if blockers.contains(&session) => Finding::Deadlocked,
            // Any other session ends its work whatever the run does, so the run waits for that.
            Some(Ok(Wait::Locks(blockers))) if blockers.iter().any(|it| own.contains(it)) => {
                Finding::Blocked
            }
            Some(Ok(Wait::Exits(others))) if others.iter().any(|it| own.contains(it)) => {
                Finding::BlockedForAWhile
            }
            Some(Ok(Wait::Data)) if !relay.is_closing => Finding::Blocked,
            Some(Ok(_)) => Finding::AtWork,
            Some(Err(_)) | None => {
                *monitor = None;
                Finding::Unknown
            }
        }
    }

    /// Ends the deadlock of the relays in `cycle`, if there are any, and tells whether it has.
    ///
    /// The server would do so after a second, and its victim would depend on the machine's load. Ours
    /// is the one that it mostly picks: the request that has waited longest.
    fn end_deadlock(&mut self, mut cycle: Vec<usize>, patience: Patience) -> bool {
        cycle.sort_by_key(|&it| self.senders.iter().position(|&task| task == self.relays[it].task));
        let Some(&first) = cycle.first().filter(|_| self.victim.is_none()) else { return false };
        let quoted = cycle.iter().map(|&index| format!("`{}`", self.relays[index].statement.text));
        let statements = Vec::from_iter(quoted).join(" and ");
        if self.deadlock.is_none() {
            self.deadlocked.extend(cycle.iter().map(|&index| self.relays[index].task));
        }
        self.deadlock.get_or_insert(format!(
            "the server had a deadlock, in which these waited for each other's locks: {statements}"
        ));
        let relay = &mut self.relays[first];
        let conversation = relay.conversation.as_mut().filter(|_| !patience.keeps_pace);
        let Some(cancellation) = conversation.and_then(|it| it.make_victim()) else { return false };
        // If this fails, the server still ends the deadlock in its own time.
        let _ = dial(&relay.address).and_then(|mut socket| socket.write_all(&cancellation));
        (relay.progress, self.victim) = (Progress::Awaited, Some(relay.task));
        true
    }
}

/// Makes a connection of the engine's own, which blocks.
pub fn dial(address: &SocketAddrAny) -> io::Result<File> {
    let socket = socket(address.address_family(), SocketType::STREAM, None)?;
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    connect(&socket, address)?;
    Ok(socket.into())
}
