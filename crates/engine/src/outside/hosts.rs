//! Which hosts a test may reach a thousand times.

use std::{
    net::{IpAddr, UdpSocket},
    sync::OnceLock,
};

/// It is not set in a program that the command has not started, which may reach any host.
static ALLOWED: OnceLock<Vec<IpAddr>> = OnceLock::new();

/// From here on, only this host and `hosts` are in bounds.
pub fn allow_hosts(hosts: Vec<IpAddr>) {
    ALLOWED.get_or_init(|| hosts);
}

/// Whether `host` is neither this one nor allowed.
pub fn is_out_of_bounds(host: IpAddr) -> bool {
    let host = host.to_canonical();
    ALLOWED.get().is_some_and(|allowed| !allowed.contains(&host) && !is_this_host(host))
}

/// A socket can be bound only to one of its host's addresses, or to one that stands for many hosts.
/// Connecting it sends nothing, and shows which: a host speaks to itself from the same address.
pub fn is_this_host(host: IpAddr) -> bool {
    let source = || {
        let socket = UdpSocket::bind((host, 0)).ok()?;
        socket.connect(socket.local_addr().ok()?).ok()?;
        Some(socket.local_addr().ok()?.ip())
    };
    host.is_loopback() || host.is_unspecified() || !host.is_multicast() && source() == Some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_host_and_the_allowed_ones_are_in_bounds() {
        allow_hosts(vec!["192.0.2.7".parse().unwrap()]);
        let is_out = |host: &str| is_out_of_bounds(host.parse().unwrap());
        let inside = ["127.0.0.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::ffff:192.0.2.7"];
        assert_eq!(inside.map(is_out), [false; 5]);
        assert_eq!(["192.0.2.8", "2001:db8::1", "224.0.0.251"].map(is_out), [true; 3]);
    }
}
