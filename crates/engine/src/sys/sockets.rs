//! Tells the run who is at the other end of each socket.

use std::{
    ffi::c_int,
    net::SocketAddr,
    os::fd::{BorrowedFd, RawFd},
};

use libc::{sockaddr, socklen_t};
use rustix::{
    io::ioctl_fionread,
    net::{AddressFamily, SocketAddrAny, SocketType, getpeername, getsockname, sockopt},
    process::getpid,
};

use super::{polling::note_news, real::keeping_errno};
use crate::{
    outside::Endpoint,
    threads::{Peer, intercept, with_world},
};

pub fn is_stream(file: RawFd) -> bool {
    // SAFETY: the caller is using it, and the call fails if it is not open.
    file >= 0
        && sockopt::socket_type(unsafe { BorrowedFd::borrow_raw(file) }) == Ok(SocketType::STREAM)
}

/// Gives `code`, once the run knows what `file` has become.
pub fn noted(file: RawFd, code: c_int) -> c_int {
    let note = |_| {
        // SAFETY: the caller is using it, and each call on it fails if it is not open.
        let peer = peer_of(unsafe { BorrowedFd::borrow_raw(file) })?;
        with_world(|_, world| {
            world.peers.add(file, peer);
            world.peers.is_sending = Some(is_sending);
        })
    };
    if file >= 0 {
        keeping_errno(|| intercept(note));
    }
    code
}

/// Tells the run of a datagram that `file` has sent to the address at `to`.
///
/// # Safety
///
/// `to` must be null, or valid for reads of `size` bytes.
pub unsafe fn note_destination(file: RawFd, to: *const sockaddr, size: socklen_t) {
    let note = |_| {
        // SAFETY: the caller is using the file, and the rest is asked of our caller.
        let (socket, to) = unsafe { (BorrowedFd::borrow_raw(file), read_address(to, size)?) };
        let port = SocketAddr::try_from(getsockname(socket).ok()?).ok()?.port();
        let peer = Peer::Datagrams { port, to: to.try_into().ok() };
        with_world(|_, world| world.peers.add(file, peer))
    };
    if file >= 0 && !to.is_null() {
        keeping_errno(|| intercept(note));
    }
}

/// # Safety
///
/// `address` must be null, or valid for reads of `size` bytes.
pub unsafe fn read_address(address: *const sockaddr, size: socklen_t) -> Option<SocketAddrAny> {
    let sizes = size_of::<libc::sa_family_t>()..=size_of::<libc::sockaddr_storage>();
    // SAFETY: the same is asked of our caller, and the size has been checked.
    (!address.is_null() && sizes.contains(&(size as usize)))
        .then(|| unsafe { SocketAddrAny::read(address.cast(), size) })
}

/// Has what is written to a TCP socket sent at once. Under Nagle's algorithm a second small write
/// waits 40 ms of real time, and some kinds of congestion control send by the real clock too.
pub fn send_at_once(socket: BorrowedFd<'_>) {
    // A Unix socket has neither option, and neither delay.
    let _ = sockopt::set_tcp_nodelay(socket, true);
    let _ = sockopt::set_tcp_congestion(socket, "reno");
}

fn peer_of(socket: BorrowedFd<'_>) -> Option<Peer> {
    if sockopt::socket_domain(socket).ok()? == AddressFamily::UNIX {
        let is_foreign = sockopt::socket_peercred(socket).is_ok_and(|peer| peer.pid != getpid());
        return Some(if is_foreign { Peer::Foreign } else { Peer::Own });
    }
    let is_loopback = |address: SocketAddr| address.ip().to_canonical().is_loopback();
    let own = SocketAddr::try_from(getsockname(socket).ok()?).ok()?;
    let peer = getpeername(socket).ok().flatten().and_then(|peer| SocketAddr::try_from(peer).ok());
    if sockopt::socket_type(socket).ok()? != SocketType::STREAM {
        return Some(Peer::Datagrams { port: own.port(), to: peer });
    }
    send_at_once(socket);
    Some(match peer {
        _ if sockopt::socket_acceptconn(socket) == Ok(true) => Peer::Listener { port: own.port() },
        Some(peer) => {
            Peer::Connection { ports: [own.port(), peer.port()], is_loopback: is_loopback(peer) }
        }
        // On the loopback network, a connection is made or refused by now.
        None if is_loopback(own) || own.ip().is_unspecified() => Peer::Own,
        None => Peer::Foreign,
    })
}

/// Whether the system holds data that it is free to send, as it may for some milliseconds.
fn is_sending(connections: &[RawFd]) -> bool {
    let has_unsent = |&file: &RawFd| {
        let mut count: c_int = 0;
        // SAFETY: this request writes one integer, and fails on a file that is not open.
        unsafe { libc::ioctl(file, libc::SIOCOUTQNSD as _, &raw mut count) };
        count > 0
    };
    let has_unread = |&file: &RawFd| {
        // SAFETY: closing a connection takes it off the list.
        ioctl_fionread(unsafe { BorrowedFd::borrow_raw(file) }).is_ok_and(|count| count > 0)
    };
    connections.iter().any(has_unsent) && !connections.iter().any(has_unread)
}

stand_in! { real:
    fn bind(file: c_int, address: *const sockaddr, size: socklen_t) -> c_int {
        let code = real(file, address, size);
        // A stream has no peer until it listens or connects.
        if keeping_errno(|| intercept(|_| is_stream(file))) == Some(false) { noted(file, code) } else { code }
    }

    fn listen(file: c_int, backlog: c_int) -> c_int {
        let code = real(file, backlog);
        if code == 0 {
            intercept(|_| {
                // SAFETY: the call has just found it open.
                let address = getsockname(unsafe { BorrowedFd::borrow_raw(file) }).ok()?;
                let endpoint = Endpoint::of(&address)?;
                with_world(|_, world| world.listeners.add(file, endpoint))
            });
        }
        noted(file, code)
    }

    fn shutdown(file: c_int, how: c_int) -> c_int {
        note_news();
        real(file, how)
    }
}
