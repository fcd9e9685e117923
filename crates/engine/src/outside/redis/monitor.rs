//! Asks Redis whether a command is blocked.

use std::{
    fs::File,
    io::{self, Write},
};

use bytes::BytesMut;

use super::frames::{command, size_of_first};
use crate::outside::conversation::{Monitor, Session, Wait, read_more};

pub struct RedisMonitor(File);

impl RedisMonitor {
    /// `login` is the command with which the test has logged in to this same server.
    pub fn log_in(socket: File, login: Option<&[u8]>) -> io::Result<Self> {
        let mut this = Self(socket);
        login.map(|login| this.call(login)).transpose()?;
        Ok(this)
    }

    fn call(&mut self, request: &[u8]) -> io::Result<BytesMut> {
        self.0.write_all(request)?;
        let mut reply = BytesMut::new();
        while size_of_first(&reply).map_err(|_| io::ErrorKind::InvalidData)?.is_none() {
            read_more(&mut self.0, &mut reply)?;
        }
        if reply.starts_with(b"-") {
            Err(io::ErrorKind::PermissionDenied.into())
        } else {
            Ok(reply)
        }
    }
}

impl Monitor for RedisMonitor {
    fn wait_of(&mut self, session: Session) -> io::Result<Wait> {
        let list = self.call(&command(&["CLIENT", "LIST", "ID", &session.to_string()]))?;
        let list = String::from_utf8_lossy(&list);
        let flags = list.split_whitespace().find_map(|field| field.strip_prefix("flags="));
        Ok(if flags.is_some_and(|flags| flags.contains('b')) { Wait::Data } else { Wait::Nothing })
    }
}
