//! Tells where Redis's reply to a command ends.

use std::{collections::VecDeque, fs::File, io, net::SocketAddr};

use bytes::BytesMut;

use super::{
    frames::{Words, command, size_of_first},
    monitor::RedisMonitor,
};
use crate::outside::conversation::{Conversation, Monitor, Request, Session, Unintelligible};

#[rustfmt::skip]
const BLOCKING: [&str; 12] = [
    "BLPOP", "BRPOP", "BRPOPLPUSH", "BLMOVE", "BLMPOP", "BZPOPMIN", "BZPOPMAX", "BZMPOP", "XREAD",
    "XREADGROUP", "WAIT", "WAITAOF",
];
const PUBLISHED: [&str; 3] = ["MESSAGE", "PMESSAGE", "SMESSAGE"];
const PUSH_TAG: u8 = b'>';
/// Our own `PING`s carry this, and the server gives it back.
const ECHO: &str = "interleavings has caught up";

/// A reply that the server owes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owed {
    /// One frame, for the client.
    Reply,
    /// The connection's number, for us.
    Session,
    /// Our echo, after any number of frames for the client.
    Echo,
}

/// One connection to Redis.
#[derive(Default)]
pub struct Redis {
    owed: VecDeque<Owed>,
    /// The command with which the client has logged in.
    login: Option<BytesMut>,
    session: Option<Session>,
    may_block: bool,
    /// Between `MULTI` and `EXEC` a command is only queued, and so would one of ours be.
    is_queuing: bool,
    has_subscribed: bool,
}

impl Redis {
    pub fn is_spoken_in(first_bytes: &[u8]) -> bool {
        let Some(rest) = first_bytes.strip_prefix(b"*") else { return false };
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        digits > 0 && rest[digits..].starts_with(b"\r\n$")
    }

    /// Notes the next frame from the server, and tells whether it is for the client.
    fn note(&mut self, frame: &[u8]) -> bool {
        let is_published =
            self.has_subscribed && PUBLISHED.contains(&&*Words::of(frame).keyword(0));
        let is_echo = frame.ends_with(format!("{ECHO}\r\n").as_bytes());
        let owed = match self.owed.front() {
            Some(Owed::Echo) if !is_echo && !frame.starts_with(b"-NO") => None,
            _ if is_published || frame[0] == PUSH_TAG => None,
            _ => self.owed.pop_front(),
        };
        if owed == Some(Owed::Session) {
            self.session = str::from_utf8(&frame[1..]).ok().and_then(|it| it.trim().parse().ok());
        }
        matches!(owed, None | Some(Owed::Reply))
    }
}

impl Conversation for Redis {
    fn take_request(&mut self, written: &mut BytesMut) -> Result<Option<Request>, Unintelligible> {
        let Some(size) = size_of_first(written)? else { return Ok(None) };
        let words = Words::of(&written[..size]);
        // After these, replies no longer go one to a command.
        match [&*words.keyword(0), &*words.keyword(1)] {
            ["" | "MONITOR" | "SYNC" | "PSYNC", _] | ["CLIENT", "REPLY"] => Err(Unintelligible),
            _ => Ok(Some(Request { statement: words.statement(), bytes: written.split_to(size) })),
        }
    }

    fn begin(&mut self, mut request: BytesMut) -> BytesMut {
        let words = Words::of(&request);
        let name = words.keyword(0);
        match &*name {
            "AUTH" | "HELLO" if words.has("AUTH") => self.login = Some(request.clone()),
            "MULTI" => self.is_queuing = true,
            "EXEC" | "DISCARD" | "RESET" => self.is_queuing = false,
            _ => {}
        }
        self.may_block = BLOCKING.contains(&&*name) && !self.is_queuing;
        if self.may_block && self.session.is_none() {
            self.owed.push_back(Owed::Session);
            request = command(&["CLIENT", "ID"]).into_iter().chain(request).collect();
        }
        // Each channel has a reply of its own, and only the server knows how many there are.
        if name.ends_with("SUBSCRIBE") && !self.is_queuing {
            self.has_subscribed = true;
            request.extend(self.begin_catching_up().unwrap_or_default());
        } else {
            self.owed.push_back(Owed::Reply);
        }
        request
    }

    fn take_replies(
        &mut self,
        received: &mut BytesMut,
        replies: &mut BytesMut,
    ) -> Result<(), Unintelligible> {
        while let Some(size) = size_of_first(received)? {
            let frame = received.split_to(size);
            if self.note(&frame) {
                replies.extend_from_slice(&frame);
            }
        }
        Ok(())
    }

    fn is_answered(&self) -> bool {
        self.owed.is_empty()
    }

    fn begin_catching_up(&mut self) -> Option<BytesMut> {
        (self.has_subscribed && !self.is_queuing).then(|| {
            self.owed.push_back(Owed::Echo);
            self.may_block = false;
            command(&["PING", ECHO])
        })
    }

    fn session(&self) -> Option<Session> {
        self.session.filter(|_| self.may_block)
    }

    fn is_in_transaction(&self) -> bool {
        false
    }

    fn can_wait_alone(&self) -> bool {
        true
    }

    fn monitor(
        &self,
        connect: &dyn Fn() -> io::Result<File>,
        _: Option<SocketAddr>,
    ) -> io::Result<Box<dyn Monitor>> {
        Ok(Box::new(RedisMonitor::log_in(connect()?, self.login.as_deref())?))
    }

    fn make_victim(&mut self) -> Option<BytesMut> {
        None
    }
}
