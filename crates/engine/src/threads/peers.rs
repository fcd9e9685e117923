//! What the run knows of who may write to its files, so that its clock does not outrun them.

use std::{
    mem,
    net::{IpAddr, SocketAddr},
    os::fd::RawFd,
    time::Duration,
};

use interleavings_core::model::Set;
use rustix::{
    io::Errno,
    process::{WaitId, WaitIdOptions, waitid},
};

/// What a socket turns out to be.
pub enum Peer {
    Listener {
        port: u16,
    },
    Connection {
        ports: [u16; 2],
        is_loopback: bool,
    },
    Datagrams {
        port: u16,
        /// Where it sends them, if that is known.
        to: Option<SocketAddr>,
    },
    /// Its other end is in this process.
    Own,
    Foreign,
}

#[derive(Default)]
pub struct Peers {
    pub has_sockets: bool,
    /// The TCP connections that are open.
    pub connections: Vec<RawFd>,
    /// Tells whether the system still holds data for these connections that it is free to send.
    pub is_sending: Option<fn(&[RawFd]) -> bool>,
    /// A signal may still be on its way to a handler, for this much real time.
    pub signal_delay: Duration,
    /// The run has waited for a child process, or has connected to a server in another process.
    pub has_had_outsider: bool,
    listening_ports: Set<u16>,
    datagram_ports: Set<u16>,
    has_foreign_socket: bool,
    /// A file has been written to or closed since the run last looked at what is ready.
    has_news: bool,
}

impl Peers {
    pub fn add(&mut self, file: RawFd, peer: Peer) {
        (self.has_sockets, self.has_news) = (true, true);
        match peer {
            Peer::Listener { port } => drop(self.listening_ports.insert(port)),
            Peer::Connection { ports, is_loopback } => {
                let is_own = ports.iter().any(|port| self.listening_ports.contains(port));
                self.has_foreign_socket |= !(is_own && is_loopback);
                self.connections.push(file);
            }
            Peer::Datagrams { port, to } => {
                self.datagram_ports.insert(port);
                let is_here = |ip: IpAddr| ip.is_loopback() || ip.is_unspecified();
                self.has_foreign_socket |= to.is_some_and(|to| {
                    !(is_here(to.ip().to_canonical()) && self.datagram_ports.contains(&to.port()))
                });
            }
            Peer::Own => {}
            Peer::Foreign => self.has_foreign_socket = true,
        }
    }

    pub fn close(&mut self, file: RawFd) {
        self.connections.retain(|&open| open != file);
        self.note_news();
    }

    pub fn note_news(&mut self) {
        self.has_news = true;
    }

    pub fn take_news(&mut self) -> bool {
        mem::take(&mut self.has_news)
    }

    pub fn is_sending(&self) -> bool {
        self.is_sending.is_some_and(|is_sending| is_sending(&self.connections))
    }

    /// Whether the run has dealt with another process at any time.
    pub fn has_met_outsiders(&self) -> bool {
        self.has_had_outsider || self.reach_outside()
    }

    /// Whether something that is not in the run may act at any time.
    pub fn reach_outside(&self) -> bool {
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let has_child = || !matches!(waitid(WaitId::All, only_look), Err(Errno::CHILD));
        self.has_foreign_socket || has_child()
    }
}
