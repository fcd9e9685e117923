//! What the processes say to each other: one JSON value a line. They are the same binary, so the
//! format is not versioned.

use std::{
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Earlier;

/// Tells a new copy of the test that it is a server: `client's pid:socket:test's thread`.
pub(super) const SERVER_VARIABLE: &str = "INTLV_INTERNAL_SERVER";

/// The client's first message. The server answers with the place of its harness.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub earlier: Earlier,
    pub timeout: Duration,
    pub shows_panics: bool,
    /// The client's folder, which the server removes if the client is killed.
    pub folder: PathBuf,
}

pub(super) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub(super) struct Wire(BufReader<UnixStream>);

impl Wire {
    pub fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub fn socket(&self) -> &UnixStream {
        self.0.get_ref()
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.socket().write_all(&encode(message)?)
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line)?;
        Ok(serde_json::from_slice(&line)?)
    }
}
