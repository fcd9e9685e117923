//! What the processes say to each other: one JSON value a line. They are of one release, so the
//! format is not versioned.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Write},
    os::unix::{net::UnixStream, prelude::*},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

/// Gives `message` as one line of JSON, with its line break.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

/// One end of a socket that carries messages.
pub struct Wire {
    socket: BufReader<UnixStream>,
    /// What had come of the next line when the last wait ran out.
    partial: Vec<u8>,
}

impl AsFd for Wire {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.get_ref().as_fd()
    }
}

impl Wire {
    /// Takes over `socket`.
    pub fn new(socket: UnixStream) -> Self {
        Self { socket: BufReader::new(socket), partial: Vec::new() }
    }

    /// Has receiving fail with `WouldBlock` after a wait of `limit`.
    pub fn wait_at_most(&self, limit: Duration) -> io::Result<()> {
        self.socket.get_ref().set_read_timeout(Some(limit))
    }

    /// Sends `message` as one line.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.send_line(&encode(message)?)
    }

    /// Sends a line that is encoded already, and that ends with its line break.
    pub fn send_line(&mut self, line: &[u8]) -> io::Result<()> {
        self.socket.get_ref().write_all(line)
    }

    /// Waits for the next line, and decodes it.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.receive_line()?)?)
    }

    /// Waits for the next line. This fails with `UnexpectedEof` once the other end has gone.
    pub fn receive_line(&mut self) -> io::Result<Vec<u8>> {
        self.socket.read_until(b'\n', &mut self.partial)?;
        if !self.partial.ends_with(b"\n") {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(std::mem::take(&mut self.partial))
    }
}
