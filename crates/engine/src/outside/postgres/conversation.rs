//! Tells where Postgres's reply to a request ends.

use std::{fs::File, io, net::SocketAddr};

use bytes::BytesMut;
use postgres_protocol::message::{backend::*, frontend};

use super::{
    login::Login,
    monitor::PostgresMonitor,
    requests::{Frame, Greeting, Requests},
};
use crate::outside::conversation::{Conversation, Monitor, Request, Session, Unintelligible};

/// Each `Parse`, `Bind`, `Close`, `Describe` and `Execute` that succeeds is answered by one of these.
const COMPLETIONS: [u8; 8] = [
    PARSE_COMPLETE_TAG,
    BIND_COMPLETE_TAG,
    CLOSE_COMPLETE_TAG,
    ROW_DESCRIPTION_TAG,
    NO_DATA_TAG,
    COMMAND_COMPLETE_TAG,
    EMPTY_QUERY_RESPONSE_TAG,
    PORTAL_SUSPENDED_TAG,
];
const COPY_BOTH_RESPONSE_TAG: u8 = b'W';
/// The codes of the two messages of a login that ask nothing of the client.
const LOGIN_GOES_ON: [[u8; 4]; 2] = [[0, 0, 0, 0], [0, 0, 0, 12]];
const CANCELLED: &[u8] = b"C57014";
const DEADLOCK_FIELDS: &[u8] = b"SERROR\0VERROR\0C40P01\0Mdeadlock detected\0\0";

/// What ends the reply to the last request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum End {
    /// It has ended, or there is none.
    #[default]
    Reached,
    OneByte,
    /// `ReadyForQuery`, or a question of the server's.
    Ready,
    /// The same, for a request of our own.
    OurReady,
    /// After a `Flush`, the last of the completions that are owed, or an error.
    Completions,
    /// The server closes the connection.
    Close,
}

/// One connection to Postgres.
#[derive(Default)]
pub struct Postgres {
    requests: Requests,
    end: End,
    login: Option<Login>,
    /// The session's process number and its secret, as the server gave them.
    key: Vec<u8>,
    completions_owed: usize,
    /// After an error, the server skips all that comes before the next `Sync`.
    is_skipping: bool,
    /// The server has said that it is ready, and has been sent nothing since.
    is_ready: bool,
    /// A `Query` is under way, which answers by itself when its `COPY` ends.
    is_in_simple_query: bool,
    is_in_transaction: bool,
    is_listening: bool,
    is_victim: bool,
}

impl Postgres {
    pub fn is_spoken_in(first_bytes: &[u8]) -> bool {
        Greeting::of(first_bytes).is_some()
    }

    fn end_of(&mut self, request: &[u8]) -> End {
        let tags = || Frame::all_of(request).map(|frame| frame.tag);
        self.completions_owed += tags().filter(|tag| b"PBCDE".contains(tag)).count();
        let last = tags().last().unwrap_or_default();
        self.is_in_simple_query |= last == b'Q';
        match last {
            b'S' | b'Q' | b'F' | b'p' => End::Ready,
            b'c' | b'f' if self.is_in_simple_query => End::Ready,
            b'H' if self.completions_owed > 0 && !self.is_skipping => End::Completions,
            _ => End::Reached,
        }
    }

    fn note(&mut self, Frame { tag, body }: Frame<'_>) -> Result<(), Unintelligible> {
        let has_ended = match tag {
            READY_FOR_QUERY_TAG => {
                (self.is_ready, self.completions_owed) = (true, 0);
                self.is_in_transaction = body != b"I";
                (self.is_skipping, self.is_in_simple_query, self.is_victim) = Default::default();
                true
            }
            AUTHENTICATION_TAG => !LOGIN_GOES_ON.iter().any(|code| body.starts_with(code)),
            COPY_IN_RESPONSE_TAG => true,
            COPY_BOTH_RESPONSE_TAG => return Err(Unintelligible),
            BACKEND_KEY_DATA_TAG => {
                self.key = body.to_vec();
                false
            }
            ERROR_RESPONSE_TAG => {
                self.is_skipping = true;
                self.end == End::Completions
            }
            _ if COMPLETIONS.contains(&tag) => {
                self.is_listening |= tag == COMMAND_COMPLETE_TAG && body.starts_with(b"LISTEN");
                self.completions_owed = self.completions_owed.saturating_sub(1);
                self.end == End::Completions && self.completions_owed == 0
            }
            _ => false,
        };
        if has_ended {
            self.end = End::Reached;
        }
        Ok(())
    }
}

impl Conversation for Postgres {
    fn take_request(&mut self, written: &mut BytesMut) -> Result<Option<Request>, Unintelligible> {
        self.requests.take(written)
    }

    fn begin(&mut self, request: BytesMut) -> BytesMut {
        self.is_ready = false;
        self.end = match Greeting::of(&request) {
            Some(Greeting::Encryption) => End::OneByte,
            Some(Greeting::Cancel) => End::Close,
            Some(Greeting::Startup) => {
                self.login = Some(Login::in_startup(&request[8..]));
                End::Ready
            }
            None => self.end_of(&request),
        };
        request
    }

    fn take_replies(
        &mut self,
        received: &mut BytesMut,
        replies: &mut BytesMut,
    ) -> Result<(), Unintelligible> {
        if self.end == End::OneByte && !received.is_empty() {
            (received[0] == b'N').then_some(()).ok_or(Unintelligible)?;
            replies.extend_from_slice(&received.split_to(1));
            self.end = End::Reached;
        }
        while let Some(frame) = Frame::first_of(received)? {
            let is_ours = self.end == End::OurReady && frame.tag == READY_FOR_QUERY_TAG;
            let is_our_cancel = self.is_victim
                && frame.tag == ERROR_RESPONSE_TAG
                && frame.body.split(|&byte| byte == 0).any(|field| field == CANCELLED);
            self.note(frame)?;
            let message = received.split_to(frame.size());
            if is_our_cancel {
                let length = (4 + DEADLOCK_FIELDS.len() as u32).to_be_bytes();
                replies.extend([&[ERROR_RESPONSE_TAG][..], &length, DEADLOCK_FIELDS].concat());
            } else if !is_ours {
                replies.extend_from_slice(&message);
            }
        }
        Ok(())
    }

    fn is_answered(&self) -> bool {
        self.end == End::Reached
    }

    fn begin_catching_up(&mut self) -> Option<BytesMut> {
        (self.is_listening && self.is_ready).then(|| {
            let mut request = BytesMut::new();
            frontend::sync(&mut request);
            (self.end, self.is_ready) = (End::OurReady, false);
            request
        })
    }

    fn session(&self) -> Option<Session> {
        Some(i32::from_be_bytes(*self.key.first_chunk()?).into())
    }

    fn is_in_transaction(&self) -> bool {
        self.is_in_transaction || !self.is_ready
    }

    fn can_wait_alone(&self) -> bool {
        false
    }

    fn monitor(
        &self,
        connect: &dyn Fn() -> io::Result<File>,
        server: Option<SocketAddr>,
    ) -> io::Result<Box<dyn Monitor>> {
        let own = self.login.as_ref().ok_or(io::ErrorKind::NotConnected)?;
        let mut logins = own.candidates(server).into_iter();
        let monitor =
            logins.find_map(|login| PostgresMonitor::log_in(connect().ok()?, &login).ok());
        Ok(Box::new(monitor.ok_or(io::ErrorKind::PermissionDenied)?))
    }

    fn make_victim(&mut self) -> Option<BytesMut> {
        self.is_victim = true;
        Some(Greeting::cancel(&self.key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(all: &[(u8, &[u8])]) -> BytesMut {
        let framed = |&(tag, body): &(u8, &[u8])| {
            [&[tag][..], &(4 + body.len() as u32).to_be_bytes(), body].concat()
        };
        all.iter().flat_map(framed).collect()
    }

    fn tags(tags: &[u8]) -> BytesMut {
        messages(&Vec::from_iter(tags.iter().map(|&tag| (tag, &b"\0\0\0\0"[..]))))
    }

    fn started() -> Postgres {
        let (mut postgres, mut written) = (Postgres::default(), BytesMut::new());
        frontend::startup_message([("user", "ann")], &mut written).unwrap();
        let request = postgres.take_request(&mut written).unwrap().unwrap();
        assert_eq!(request.statement.text, "(a login)");
        postgres
    }

    /// Sends `request`, and checks that only the last byte of `reply` ends it.
    fn exchange(postgres: &mut Postgres, request: &[u8], reply: &[u8]) {
        postgres.begin(tags(request));
        let (mut received, mut replies) = (BytesMut::new(), BytesMut::new());
        for byte in tags(reply) {
            assert!(!postgres.is_answered(), "{request:?} {reply:?}");
            received.extend([byte]);
            postgres.take_replies(&mut received, &mut replies).unwrap();
        }
        assert!(postgres.is_answered() && replies == tags(reply), "{request:?} {reply:?}");
    }

    #[test]
    fn a_pipeline_is_cut_at_each_sync_and_shows_no_bound_value() {
        let mut written = messages(&[
            (b'P', b"s1\0SELECT $1\0\0\0"),
            (b'S', b""),
            (b'B', b"\0s1\0hunter2"),
            (b'E', b"\0\0\0\0\0"),
            (b'S', b""),
            (b'p', b"hunter2\0"),
            (b'B', b"\0s1\0"),
        ]);
        let mut postgres = started();
        let requests = std::iter::from_fn(|| postgres.take_request(&mut written).unwrap());
        let texts = Vec::from_iter(requests.map(|request| request.statement.text));
        assert_eq!(texts, ["(prepare) SELECT $1", "SELECT $1", "(a login)"]);
    }

    #[test]
    fn each_kind_of_reply_ends_where_the_server_falls_silent() {
        let postgres = &mut started();
        exchange(postgres, b"Q", b"TDCTDCZ");
        exchange(postgres, b"PBDEH", b"12TDDC");
        exchange(postgres, b"PBH", b"E");
        exchange(postgres, b"PH", b"");
        exchange(postgres, b"S", b"Z");
        exchange(postgres, b"Q", b"G");
        exchange(postgres, b"dd", b"");
        exchange(postgres, b"c", b"CZ");
        exchange(postgres, b"BES", b"2G");
        exchange(postgres, b"c", b"");
        exchange(postgres, b"S", b"CZ");
    }
}
