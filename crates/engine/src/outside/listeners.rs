//! The sockets on which a run listens, by which it tells its own servers from those outside.

use std::{net::SocketAddr, os::fd::RawFd};

use rustix::net::{SocketAddrAny, SocketAddrUnix};

/// What is the same in all the ways to write the address of one socket on this host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Port(u16),
    /// The last part of a Unix socket's path, or its whole name if it has no path.
    Name(Vec<u8>),
}

impl Endpoint {
    pub fn of(address: &SocketAddrAny) -> Option<Self> {
        if let Ok(address) = SocketAddr::try_from(address.clone()) {
            return Some(Self::Port(address.port()));
        }
        let address = SocketAddrUnix::try_from(address.clone()).ok()?;
        #[cfg(target_os = "linux")]
        if let Some(name) = address.abstract_name() {
            return Some(Self::Name(name.to_vec()));
        }
        let name = address.path_bytes().and_then(|path| path.rsplit(|&byte| byte == b'/').next());
        Some(Self::Name(name.unwrap_or_default().to_vec()))
    }
}

struct Listener {
    file: RawFd,
    endpoint: Endpoint,
}

#[derive(Default)]
pub struct Listeners(Vec<Listener>);

impl Listeners {
    pub fn add(&mut self, file: RawFd, endpoint: Endpoint) {
        self.0.push(Listener { file, endpoint });
    }

    pub fn duplicate(&mut self, file: RawFd, copy: RawFd) {
        if let Some(listener) = self.0.iter().find(|listener| listener.file == file) {
            self.add(copy, listener.endpoint.clone());
        }
    }

    pub fn close(&mut self, file: RawFd) {
        self.0.retain(|listener| listener.file != file);
    }

    pub fn has(&self, endpoint: &Endpoint) -> bool {
        self.0.iter().any(|listener| listener.endpoint == *endpoint)
    }
}
