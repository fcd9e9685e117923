//! What the run knows of the files that tokio waits on, so that the clock does not outrun them.

use crate::model::Set;

#[derive(Default)]
pub(super) struct Sockets {
    /// Something that is not the run's own may send at any time, so time must pass for real.
    pub reach_outside: bool,
    /// The descriptors of the TCP connections that are open.
    pub connections: Vec<i32>,
    listening_ports: Set<u16>,
}

/// What a file that tokio waits on turns out to be.
pub(super) enum Registered {
    Listener {
        port: u16,
    },
    Connection {
        ports: [u16; 2],
        is_loopback: bool,
    },
    /// A datagram socket, or a Unix socket whose peer is in this process.
    Own,
    Foreign,
}

impl Sockets {
    pub fn add(&mut self, file: i32, kind: &Registered) {
        match *kind {
            Registered::Listener { port } => drop(self.listening_ports.insert(port)),
            Registered::Connection { ports, is_loopback } => {
                let is_own = ports.iter().any(|port| self.listening_ports.contains(port));
                self.reach_outside |= !(is_own && is_loopback);
                self.connections.push(file);
            }
            Registered::Own => {}
            Registered::Foreign => self.reach_outside = true,
        }
    }

    pub fn remove(&mut self, file: i32) {
        self.connections.retain(|&open| open != file);
    }
}
