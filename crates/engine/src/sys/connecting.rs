//! The making of connections. One to a server in another process is led through a relay.

use std::{
    ffi::c_int,
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd},
};

use interleavings_core::{executor::RunKind, model::Exit, process::Sighting};
use libc::{sockaddr, socklen_t};
use rustix::{
    io::ioctl_fionbio,
    net::{self, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType, getsockname, sockopt},
};

use super::{
    faults::shut_down,
    reading::when_readable,
    real::{errno, fail, keeping_errno},
    sockets::{is_stream, noted, read_address, send_at_once},
};
use crate::{
    command::{is_serving, saw},
    outside::{Endpoint, Route, dial, is_out_of_bounds, is_this_host},
    threads::{Mode, Peer, add_relay, intercept, with_world},
};

/// Whether this process may send to `address`. Only the ordinary run may reach any host.
///
/// # Safety
///
/// `address` must be null, or valid for reads of `size` bytes.
pub unsafe fn may_reach(address: *const sockaddr, size: socklen_t) -> bool {
    // SAFETY: the same is asked of our caller.
    let address =
        unsafe { read_address(address, size) }.filter(|_| Mode::current() != Mode::Engine);
    let host =
        address.and_then(|it| SocketAddr::try_from(it).ok()).map(|it| it.ip().to_canonical());
    let Some(host) = host.filter(|&host| Mode::Engine.during(|| is_out_of_bounds(host))) else {
        return true;
    };
    saw(Sighting::OtherHost(host));
    intercept(|_| {
        with_world(|run, _| {
            run.notices().reaches_other_host = true;
            run.discard();
        })
    });
    !is_serving()
}

/// Whether the run's `socket` is about to connect to a server in another process.
fn needs_relay(socket: BorrowedFd<'_>, address: &SocketAddrAny) -> Option<bool> {
    let endpoint = Endpoint::of(address)?;
    let is_elsewhere =
        SocketAddr::try_from(address.clone()).is_ok_and(|it| !is_this_host(it.ip().to_canonical()));
    // A harness's process outlives its runs, and so may a connection.
    let is_foreign = with_world(|_, world| {
        world.kind == RunKind::Process && (is_elsewhere || !world.listeners.has(&endpoint))
    });
    Some(is_foreign? && is_stream(socket.as_raw_fd()) && net::getpeername(socket).is_err())
}

/// A relay whose server has answered, and which listens for the test's socket.
struct Opening {
    server: OwnedFd,
    address: SocketAddrAny,
    listener: OwnedFd,
    front: SocketAddrAny,
}

impl Opening {
    fn new(address: SocketAddrAny) -> io::Result<Self> {
        let server = dial(&address)?.into();
        let loopback = |ip: IpAddr| SocketAddr::new(ip, 0).into();
        let anywhere: SocketAddrAny = match SocketAddr::try_from(address.clone()).map(|it| it.ip())
        {
            Ok(IpAddr::V4(_)) => loopback(Ipv4Addr::LOCALHOST.into()),
            Ok(ip) if ip.to_canonical().is_ipv4() => {
                loopback(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into())
            }
            Ok(_) => loopback(Ipv6Addr::LOCALHOST.into()),
            // The kernel gives such a socket a name that is in no folder.
            Err(_) => SocketAddrUnix::new_unnamed().into(),
        };
        let family = address.address_family();
        let listener = net::socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        net::bind(&listener, &anywhere)?;
        net::listen(&listener, 1)?;
        Ok(Self { server, address, front: getsockname(&listener)?, listener })
    }

    /// Takes the connection that `socket` has made to the front, and no other process's.
    fn accept(self, socket: BorrowedFd<'_>) -> io::Result<Route> {
        let Self { server, address, listener, front } = self;
        let client = net::accept_with(&listener, SocketFlags::CLOEXEC)?;
        let is_ours = match SocketAddr::try_from(front.clone()) {
            Ok(_) => net::getpeername(&client)? == Some(getsockname(socket)?),
            Err(_) => sockopt::socket_peercred(&client)?.pid == rustix::process::getpid(),
        };
        is_ours.then_some(()).ok_or(io::Error::from_raw_os_error(libc::ECONNABORTED))?;
        for end in [client.as_fd(), server.as_fd()] {
            ioctl_fionbio(end, true)?;
            send_at_once(end);
        }
        Ok(Route { client, front, server, address })
    }
}

/// Connects `socket` to a relay in place of `address`. `connect` is the real call.
fn connect_through_relay(
    socket: BorrowedFd<'_>,
    address: SocketAddrAny,
    connect: impl FnOnce(&SocketAddrAny) -> io::Result<()>,
) -> io::Result<()> {
    let opening = Opening::new(address)?;
    let outcome = connect(&opening.front);
    if outcome.as_ref().is_err_and(|error| error.raw_os_error() != Some(libc::EINPROGRESS)) {
        return outcome;
    }
    let route = opening.accept(socket)?;
    with_world(|run, world| {
        if let Ok(front) = SocketAddr::try_from(route.front.clone()) {
            world.peers.add(route.client.as_raw_fd(), Peer::Listener { port: front.port() });
        }
        add_relay(run, world, route);
    });
    outcome
}

/// How one end of a connection has come to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Connected,
    Relayed,
    Accepted,
    /// It is one of a pair, which no network lies between.
    Paired,
}

/// Tells the command and the run of a new end of a connection, if `file` is one.
fn note_connection(file: RawFd, origin: Origin) {
    if Mode::current() == Mode::Engine || !is_stream(file) {
        return;
    }
    if origin != Origin::Paired {
        saw(Sighting::Connection);
    }
    // SAFETY: it has just been found to be an open socket.
    let socket = unsafe { BorrowedFd::borrow_raw(file) };
    let endpoints = || {
        let (own, other) = (getsockname(socket).ok()?, net::getpeername(socket).ok()??);
        let [own, other] = [Endpoint::of(&own)?, Endpoint::of(&other)?];
        Some(if origin == Origin::Accepted { [other, own] } else { [own, other] })
    };
    intercept(|_| {
        with_world(|run, world| {
            let has_faults = run.config.faults.are_any();
            if origin != Origin::Paired && world.kind == RunKind::Process {
                run.exits().note(Exit::Fault, has_faults);
            }
            let (connections, lane) =
                (&mut world.connections, run.lanes.key_of(run.stepping.task()));
            connections.shut_down = Some(shut_down);
            match origin {
                _ if !has_faults => {}
                Origin::Connected => {
                    _ = endpoints().map(|it| connections.connect(file, lane, Some(it)))
                }
                Origin::Relayed => connections.connect(file, lane, None),
                Origin::Accepted => connections.accept(file, endpoints()),
                Origin::Paired => connections.accept(file, None),
            }
        })
    });
}

/// Gives `file`, which `accept` has returned, once the run knows of it.
fn accepted(file: RawFd) -> RawFd {
    keeping_errno(|| note_connection(file, Origin::Accepted));
    noted(file, file)
}

stand_in! { real:
    fn connect(file: c_int, address: *const sockaddr, size: socklen_t) -> c_int {
        // SAFETY: the caller gives an address of this size.
        if !unsafe { may_reach(address, size) } {
            return fail(libc::ENETUNREACH);
        }
        let relay = |_| {
            // SAFETY: as above, and each call on the file fails if it is not open.
            let (address, socket) =
                unsafe { (read_address(address, size)?, (file >= 0).then(|| BorrowedFd::borrow_raw(file))?) };
            let connect = |front: &SocketAddrAny| match real(file, front.as_ptr().cast(), front.addr_len()) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            };
            needs_relay(socket, &address)?.then(|| connect_through_relay(socket, address, connect))
        };
        let (code, origin) = match intercept(relay).flatten() {
            None => (real(file, address, size), Origin::Connected),
            Some(Ok(())) => (0, Origin::Relayed),
            Some(Err(error)) => (fail(error.raw_os_error().unwrap_or(libc::EIO)), Origin::Relayed),
        };
        if code == 0 || errno() == libc::EINPROGRESS {
            keeping_errno(|| note_connection(file, origin));
        }
        noted(file, code)
    }

    fn accept(file: c_int, address: *mut sockaddr, size: *mut socklen_t) -> c_int {
        accepted(when_readable(file, 0, || real(file, address, size)))
    }

    fn accept4(file: c_int, address: *mut sockaddr, size: *mut socklen_t, flags: c_int) -> c_int {
        accepted(when_readable(file, 0, || real(file, address, size, flags)))
    }

    fn socketpair(family: c_int, kind: c_int, protocol: c_int, files: *mut [c_int; 2]) -> c_int {
        let code = real(family, kind, protocol, files);
        if code == 0 {
            // SAFETY: the call has just filled them in.
            unsafe { *files }.into_iter().for_each(|file| note_connection(file, Origin::Paired));
        }
        code
    }

    fn getpeername(file: c_int, result: *mut sockaddr, size: *mut socklen_t) -> c_int {
        let behind_relay = intercept(|_| {
            // SAFETY: the caller is using it, and the call fails if it is not open.
            let socket = (file >= 0).then(|| unsafe { BorrowedFd::borrow_raw(file) })?;
            let front = net::getpeername(socket).ok()??;
            with_world(|_, world| world.servers.behind(&front).cloned())?
        });
        let Some(address) = behind_relay.flatten() else { return real(file, result, size) };
        // SAFETY: the caller gives a size, and a place for that many bytes.
        unsafe {
            let room = size.replace(address.addr_len()).min(address.addr_len());
            result.cast::<u8>().copy_from(address.as_ptr().cast(), room as usize);
        }
        0
    }
}
