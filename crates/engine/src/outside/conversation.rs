//! What a relay needs to know of a protocol.

use std::{fs::File, io, net::SocketAddr, time::Duration};

use bytes::BytesMut;

use super::statement::Statement;

/// The server's number for one connection.
pub type Session = i64;

/// How long Postgres waits for the sessions of a database that it is to drop.
pub const LONGEST_WAIT_FOR_EXITS: Duration = Duration::from_secs(5);

/// The least that a client can send and then wait for.
pub struct Request {
    pub bytes: BytesMut,
    pub statement: Statement,
}

/// The bytes are not in the protocol, or not in the part of it that can be followed.
#[derive(Debug)]
pub struct Unintelligible;

/// One connection, in a protocol that the engine knows.
pub trait Conversation: Send {
    /// Takes the first request out of what the client has `written`, if all of it is there.
    fn take_request(&mut self, written: &mut BytesMut) -> Result<Option<Request>, Unintelligible>;

    /// Notes that `request` is sent now, and gives the bytes to send.
    fn begin(&mut self, request: BytesMut) -> BytesMut;

    /// Moves the whole messages that were `received` to `replies`, except those that are ours.
    fn take_replies(
        &mut self,
        received: &mut BytesMut,
        replies: &mut BytesMut,
    ) -> Result<(), Unintelligible>;

    /// Whether the server has said all that it will to the last request.
    fn is_answered(&self) -> bool;

    /// For a subscriber, begins a request of our own. Once that is answered, all that was published
    /// before it has come.
    fn begin_catching_up(&mut self) -> Option<BytesMut>;

    /// The server's number for the connection, if the last request is one that could have to wait.
    fn session(&self) -> Option<Session>;

    /// Whether it is likely to hold locks.
    fn is_in_transaction(&self) -> bool;

    /// Whether the last request could wait even if the test has no other connection.
    fn can_wait_alone(&self) -> bool;

    /// Logs in on a new connection to the same server, which has that address unless it is at a Unix socket.
    fn monitor(
        &self,
        connect: &dyn Fn() -> io::Result<File>,
        server: Option<SocketAddr>,
    ) -> io::Result<Box<dyn Monitor>>;

    /// Has the last request end as the victim of a deadlock does. Gives the bytes that see to that
    /// when they are sent on a new connection.
    fn make_victim(&mut self) -> Option<BytesMut>;
}

/// A connection of the engine's own, on which it asks a server about the test's.
pub trait Monitor: Send {
    fn wait_of(&mut self, session: Session) -> io::Result<Wait>;
}

/// What keeps a server from answering a request.
#[derive(Debug, PartialEq, Eq)]
pub enum Wait {
    /// The server is at work on it.
    Nothing,
    /// It waits for some client to add data.
    Data,
    /// It waits for these sessions, to which a chain of locks leads from it.
    Locks(Vec<Session>),
    /// It waits for these sessions to end, and gives up after [`LONGEST_WAIT_FOR_EXITS`].
    Exits(Vec<Session>),
}

/// Reads once from a socket that blocks, and fails at its end.
pub fn read_more(socket: &mut File, buffer: &mut BytesMut) -> io::Result<()> {
    let mut bytes = [0; 4096];
    match io::Read::read(socket, &mut bytes) {
        Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
        Ok(count) => buffer.extend_from_slice(&bytes[..count]),
        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
