//! Asks Postgres which sessions a statement waits for, as its own isolation tester does.

use std::{
    fs::File,
    io::{self, Write},
};

use bytes::BytesMut;
use postgres_protocol::{
    authentication::{
        md5_hash,
        sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256},
    },
    message::{backend::Message, frontend},
};

use super::login::Login;
use crate::outside::conversation::{Monitor, Session, Wait, read_more};

/// Gives the session `$1`'s blockers, and theirs. The session is among them if it is in a deadlock.
const BLOCKERS: &str = "PREPARE blockers(int) AS WITH RECURSIVE chain(pid) AS (\
    SELECT unnest(pg_blocking_pids($1) || pg_safe_snapshot_blocking_pids($1)) \
    UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain) SELECT pid FROM chain";

/// Gives the sessions in the database that the session `$1` is dropping. No lock shows that wait.
const OCCUPANTS: &str = r#"PREPARE occupants(int) AS SELECT other.pid
    FROM pg_stat_activity own, pg_stat_activity other
    WHERE own.pid = $1 AND own.state = 'active' AND other.pid <> $1 AND other.datname = substring(
        own.query FROM '(?i)^\s*drop\s+database\s+(?:if\s+exists\s+)?"?([^\s";]+)"?[\s;]*$')"#;

pub struct PostgresMonitor {
    socket: File,
    received: BytesMut,
}

impl PostgresMonitor {
    pub fn log_in(socket: File, login: &Login) -> io::Result<Self> {
        let mut this = Self { socket, received: BytesMut::new() };
        let Login { user, database, password } = login;
        let password = || password.as_deref().map(str::as_bytes).ok_or(io::ErrorKind::NotFound);
        let parameters =
            [("user", &**user), ("database", database), ("application_name", "interleavings")];
        this.send(|out| frontend::startup_message(parameters, out))?;
        loop {
            match this.receive()? {
                Message::AuthenticationCleartextPassword => {
                    this.send(|out| frontend::password_message(password()?, out))?;
                }
                Message::AuthenticationMd5Password(body) => {
                    let hash = md5_hash(user.as_bytes(), password()?, body.salt());
                    this.send(|out| frontend::password_message(hash.as_bytes(), out))?;
                }
                Message::AuthenticationSasl(_) => this.answer_challenge(password()?)?,
                Message::AuthenticationOk
                | Message::AuthenticationSaslFinal(_)
                | Message::BackendKeyData(_)
                | Message::ParameterStatus(_)
                | Message::NoticeResponse(_) => {}
                Message::ReadyForQuery(_) => {
                    return this.query(&format!("{BLOCKERS}; {OCCUPANTS}")).map(|_| this);
                }
                _ => return Err(io::ErrorKind::Unsupported.into()),
            }
        }
    }

    fn answer_challenge(&mut self, password: &[u8]) -> io::Result<()> {
        let mut scram = ScramSha256::new(password, ChannelBinding::unsupported());
        self.send(|out| frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), out))?;
        let Message::AuthenticationSaslContinue(challenge) = self.receive()? else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        scram.update(challenge.data())?;
        self.send(|out| frontend::sasl_response(scram.message(), out))
    }

    /// Gives the rows of a query that has one column of numbers.
    fn query(&mut self, sql: &str) -> io::Result<Vec<Session>> {
        self.send(|out| frontend::query(sql, out))?;
        let mut rows = Vec::new();
        loop {
            match self.receive()? {
                // The value comes after its length.
                Message::DataRow(row) => rows.extend(row.buffer().get(4..).and_then(number)),
                Message::ReadyForQuery(_) => return Ok(rows),
                _ => {}
            }
        }
    }

    fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> io::Result<()> {
        let mut message = BytesMut::new();
        write(&mut message)?;
        self.socket.write_all(&message)
    }

    fn receive(&mut self) -> io::Result<Message> {
        loop {
            match Message::parse(&mut self.received)? {
                Some(Message::ErrorResponse(_)) => return Err(io::ErrorKind::InvalidInput.into()),
                Some(message) => return Ok(message),
                None => read_more(&mut self.socket, &mut self.received)?,
            }
        }
    }
}

fn number(digits: &[u8]) -> Option<Session> {
    str::from_utf8(digits).ok()?.parse().ok()
}

impl Monitor for PostgresMonitor {
    fn wait_of(&mut self, session: Session) -> io::Result<Wait> {
        let blockers = self.query(&format!("EXECUTE blockers({session})"))?;
        if !blockers.is_empty() {
            return Ok(Wait::Locks(blockers));
        }
        let occupants = self.query(&format!("EXECUTE occupants({session})"))?;
        Ok(if occupants.is_empty() { Wait::Nothing } else { Wait::Exits(occupants) })
    }
}
