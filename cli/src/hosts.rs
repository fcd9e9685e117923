//! The hosts that `--allow-host` names.

use std::net::{IpAddr, ToSocketAddrs};

use anyhow::{Context, Result};
use fluent_uri::UriRef;

/// The host in a name, an address, either of those with a port, or a URL. Replay commands repeat it,
/// so a URL's login must go no further than this.
pub fn name_in(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    if text.parse::<IpAddr>().is_ok() {
        return Ok(text.to_owned());
    }
    let url = if text.contains("://") { text.to_owned() } else { format!("//{text}") };
    let host = UriRef::parse(&*url).ok().and_then(|url| url.authority()).map(|it| it.host());
    let host = host.map(|host| host.trim_matches(['[', ']'])).filter(|host| !host.is_empty());
    host.map(str::to_owned).ok_or("it must be a host's name or address, such as `db` or `10.0.0.5`")
}

/// Looks `host` up.
pub fn addresses_of(host: &str) -> Result<Vec<IpAddr>> {
    let found = (host, 0).to_socket_addrs();
    let found =
        found.with_context(|| format!("cannot look up {host:?}, which --allow-host names"))?;
    Ok(found.map(|address| address.ip().to_canonical()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_found_in_what_people_paste() {
        for text in ["db", " db ", "db:5432", "postgres://ann:hunter2@db:5432/shop"] {
            assert_eq!(name_in(text).unwrap(), "db");
        }
        for text in ["2001:db8::1", "[2001:db8::1]", "[2001:db8::1]:6379"] {
            assert_eq!(name_in(text).unwrap(), "2001:db8::1");
        }
        assert!(name_in("two words").is_err());
    }
}
