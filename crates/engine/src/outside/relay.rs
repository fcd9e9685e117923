//! One connection of the test's to a server in another process, with the engine in the middle.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, ErrorKind, Read, Write},
    os::fd::OwnedFd,
    time::Duration,
};

use bytes::{Buf, BytesMut};
use interleavings_core::executor::{AskId, TaskId};
use rustix::{
    event::{PollFd, PollFlags},
    net::{Shutdown, SocketAddrAny, shutdown},
};

use super::{
    conversation::{Conversation, Request},
    postgres::Postgres,
    redis::Redis,
    statement::Statement,
};

/// A stream that never pauses must not fill the memory, so a relay takes no more while it holds this
/// many bytes that it could pass on.
const MOST_BYTES_HELD: usize = 4 << 20;
/// In a protocol that is not known, a request that has no reply after this long is taken to have
/// none. The next one is given half as long, down to the second time.
const LONGEST_SILENCE: Duration = Duration::from_millis(100);
const SHORTEST_SILENCE: Duration = Duration::from_millis(1);
/// A reply in such a protocol is taken to have ended after a pause of this length.
const PAUSE: Duration = Duration::from_millis(3);

/// The two sockets of a relay, neither of which blocks.
pub struct Route {
    /// The other end of the test's socket.
    pub client: OwnedFd,
    /// The address to which the test's socket is really connected.
    pub front: SocketAddrAny,
    pub server: OwnedFd,
    /// The address that the test asked for.
    pub address: SocketAddrAny,
}

/// What has become of the last request that was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Answered,
    /// The run stands still for it.
    Awaited,
    /// The server has said that it waits for another request, which may be yet to come.
    Blocked,
    /// It has taken long, although the server is at work on it. The lanes go on, but not the clock.
    Slow,
    /// It has taken long, and nothing tells why. The clock goes on too, in pace with real time.
    Overdue,
}

/// A request that has yet to be sent.
pub struct Held {
    request: Request,
    /// In a traced run, the calls that wrote it.
    writer: Option<AskId>,
}

pub struct Relay {
    /// The task whose steps send its requests.
    pub task: TaskId,
    pub address: SocketAddrAny,
    pub(super) front: SocketAddrAny,
    client: File,
    server: File,
    /// `None` until the first bytes have passed, and for good if the protocol is not known.
    pub(super) conversation: Option<Box<dyn Conversation>>,
    has_begun: bool,

    /// The client's bytes go through these three, and the server's through the next two.
    written: BytesMut,
    held: VecDeque<Held>,
    unsent: BytesMut,
    received: BytesMut,
    replies: BytesMut,

    pub(super) progress: Progress,
    /// Whether the server will end the request's wait by itself, if nothing else does.
    pub(super) may_give_up: bool,
    /// The statement that was last sent.
    pub(super) statement: Statement,
    /// How long the server may say nothing, if the protocol is not known.
    silence: Duration,
    has_heard: bool,
    has_client_closed: bool,
    /// The client's close has been passed on.
    pub(super) is_closing: bool,
    has_server_closed: bool,
}

impl Relay {
    pub fn new(task: TaskId, Route { client, front, server, address }: Route) -> Self {
        Self {
            task,
            address,
            front,
            client: client.into(),
            server: server.into(),
            conversation: None,
            has_begun: false,
            written: BytesMut::new(),
            held: VecDeque::new(),
            unsent: BytesMut::new(),
            received: BytesMut::new(),
            replies: BytesMut::new(),
            progress: Progress::Answered,
            may_give_up: false,
            statement: Statement::private("(no statement)"),
            silence: LONGEST_SILENCE,
            has_heard: false,
            has_client_closed: false,
            is_closing: false,
            has_server_closed: false,
        }
    }

    /// The statement of the request that can be sent now, if there is one.
    pub fn next_statement(&self) -> Option<&Statement> {
        let next = self.held.front().filter(|_| self.progress == Progress::Answered)?;
        Some(&next.request.statement)
    }

    /// The calls that wrote that request.
    pub fn next_writer(&self) -> Option<AskId> {
        self.held.front()?.writer
    }

    /// Whether bytes have passed in a protocol that is not known.
    pub(super) fn is_opaque(&self) -> bool {
        self.has_begun && self.conversation.is_none()
    }

    /// Whether it has only been made, so that the server may be the first to speak.
    pub(super) fn is_new(&self) -> bool {
        !self.has_begun && !self.has_client_closed && self.silence == LONGEST_SILENCE
    }

    pub(super) fn is_over(&self) -> bool {
        self.has_server_closed && self.replies.is_empty()
    }

    /// Takes in what the client has written. `writer` is called if that completes a request.
    pub(super) fn hear_client(&mut self, mut writer: impl FnMut() -> Option<AskId>) {
        let bytes_held: usize = self.held.iter().map(|held| held.request.bytes.len()).sum();
        if !self.has_client_closed && bytes_held < MOST_BYTES_HELD {
            self.has_client_closed = drain(&mut self.client, &mut self.written).is_err();
        }
        if !self.has_begun && !self.written.is_empty() {
            self.has_begun = true;
            self.conversation = recognise(&self.written);
        }
        while let Some(request) = self.take_request() {
            match self.held.back_mut() {
                // Nothing shows that the last write was a whole request.
                Some(last) if self.conversation.is_none() => {
                    last.request.bytes.unsplit(request.bytes)
                }
                _ => self.held.push_back(Held { request, writer: writer() }),
            }
        }
        // A close is never held for its own sake, since a server may wait for it and not say so.
        if self.has_client_closed && self.held.is_empty() && !self.is_closing {
            self.unsent.extend_from_slice(&self.written.split());
            (self.is_closing, self.progress, self.has_heard) = (true, Progress::Awaited, false);
            self.flush();
        }
    }

    fn take_request(&mut self) -> Option<Request> {
        (!self.written.is_empty()).then_some(())?;
        if let Some(Ok(request)) =
            self.conversation.as_mut().map(|it| it.take_request(&mut self.written))
        {
            return request;
        }
        self.conversation = None;
        let statement = Statement::new("(a request in another protocol)", None);
        Some(Request { bytes: self.written.split(), statement })
    }

    /// Sends the first request that is held.
    pub(super) fn send(&mut self) {
        let Some(Held { request: Request { bytes, statement }, .. }) = self.held.pop_front() else {
            return;
        };
        self.statement = statement;
        let bytes = match &mut self.conversation {
            Some(conversation) => conversation.begin(bytes),
            None => bytes,
        };
        self.begin(&bytes);
    }

    /// Has a subscriber wait for all that has been published so far.
    pub(super) fn catch_up(&mut self) {
        let conversation =
            self.conversation.as_mut().filter(|_| self.progress == Progress::Answered);
        if let Some(request) = conversation.and_then(|it| it.begin_catching_up()) {
            self.begin(&request);
        }
    }

    fn begin(&mut self, request: &[u8]) {
        self.unsent.extend_from_slice(request);
        (self.progress, self.has_heard) = (Progress::Awaited, false);
        self.flush();
    }

    /// Sends all that is held and waits for nothing, as a run does at its end.
    pub(super) fn abandon(mut self) {
        self.hear_client(|| None);
        self.held.drain(..).for_each(|held| self.unsent.unsplit(held.request.bytes));
        self.flush();
    }

    /// Sends what it can, and takes in what the server has said. Tells whether that was anything.
    pub(super) fn hear_server(&mut self) -> bool {
        self.flush();
        let before = self.received.len();
        let was_open = !self.has_server_closed;
        if was_open && self.has_room() {
            self.has_server_closed = drain(&mut self.server, &mut self.received).is_err();
        }
        let has_news = self.received.len() > before || was_open && self.has_server_closed;
        (self.has_heard, self.has_begun) =
            (self.has_heard || has_news, self.has_begun || !self.received.is_empty());
        let Self { conversation, received, replies, .. } = self;
        conversation.take_if(|it| it.take_replies(received, replies).is_err());
        if conversation.is_none() || self.has_server_closed {
            replies.extend_from_slice(&received.split());
        }
        let is_answered = match &self.conversation {
            Some(conversation) => {
                conversation.is_answered() && self.unsent.is_empty() && !self.is_closing
            }
            None => !self.has_room(),
        };
        if is_answered || self.has_server_closed {
            self.progress = Progress::Answered;
        }
        has_news
    }

    /// The general rule: after a pause of `quiet`, the reply has ended or there is none.
    pub(super) fn guess_after(&mut self, quiet: Duration) {
        if self.conversation.is_none() && quiet >= if self.has_heard { PAUSE } else { self.silence }
        {
            self.progress = Progress::Answered;
            self.silence = if self.has_heard {
                LONGEST_SILENCE
            } else {
                SHORTEST_SILENCE.max(self.silence / 2)
            };
        }
    }

    /// Gives the client what it has room for.
    pub(super) fn deliver(&mut self) {
        pour(&mut self.replies, &mut self.client);
    }

    /// What to wait on for news of the server.
    pub(super) fn readiness(&self) -> PollFd<'_> {
        let to_send = if self.unsent.is_empty() { PollFlags::empty() } else { PollFlags::OUT };
        PollFd::new(&self.server, PollFlags::IN | to_send)
    }

    /// A reply in a known protocol has an end, so all of it is taken.
    fn has_room(&self) -> bool {
        self.conversation.is_some() || self.replies.len() < MOST_BYTES_HELD
    }

    fn flush(&mut self) {
        pour(&mut self.unsent, &mut self.server);
        if self.is_closing && self.unsent.is_empty() {
            // If the server has gone, the next read tells.
            let _ = shutdown(&self.server, Shutdown::Write);
        }
    }
}

fn recognise(first_bytes: &[u8]) -> Option<Box<dyn Conversation>> {
    if Postgres::is_spoken_in(first_bytes) {
        return Some(Box::<Postgres>::default());
    }
    Redis::is_spoken_in(first_bytes).then(|| Box::<Redis>::default() as _)
}

/// Reads what `socket` has, within a bound. It fails once nothing more will come.
fn drain(socket: &mut File, buffer: &mut BytesMut) -> io::Result<()> {
    let (mut bytes, end) = ([0; 16 << 10], buffer.len() + 4 * MOST_BYTES_HELD);
    while buffer.len() < end {
        match socket.read(&mut bytes) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => buffer.extend_from_slice(&bytes[..count]),
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Writes what `socket` has room for. What it will never take is thrown away.
fn pour(buffer: &mut BytesMut, socket: &mut File) {
    while !buffer.is_empty() {
        match socket.write(buffer) {
            Ok(count) => buffer.advance(count),
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(_) => buffer.clear(),
        }
    }
}
