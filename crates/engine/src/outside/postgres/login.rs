//! Finds a login for the engine's own connection to Postgres.
//!
//! The test's own cannot be copied from the bytes that pass, since it answers a random challenge.

use std::{
    env,
    net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs},
};

use fluent_uri::{
    UriRef,
    pct_enc::{EStr, Encoder},
};

const URL_VARIABLES: [&str; 2] = ["INTLV_DATABASE_URL", "DATABASE_URL"];
const USUAL_PORT: u16 = 5432;
/// A connection to the test's own database would keep the test from dropping or copying that.
const SPARE_DATABASE: &str = "postgres";

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Login {
    pub user: String,
    pub database: String,
    pub password: Option<String>,
}

/// What the environment says of one server.
#[derive(Debug, Default, PartialEq, Eq)]
struct Setting {
    user: Option<String>,
    password: Option<String>,
    host: Option<String>,
    port: Option<u16>,
}

impl Login {
    /// The user and the database in the `parameters` of a client's first message.
    pub fn in_startup(parameters: &[u8]) -> Self {
        let text = String::from_utf8_lossy(parameters);
        let words = Vec::from_iter(text.split('\0'));
        let value = |name| Some(words.chunks_exact(2).find(|pair| pair[0] == name)?[1].to_owned());
        let user = value("user").unwrap_or_default();
        Self { database: value("database").unwrap_or_else(|| user.clone()), user, password: None }
    }

    /// The logins to try on the `server` that has had this one. It has no address if it is at a Unix
    /// socket. A password goes only to the server that it is for.
    pub fn candidates(&self, server: Option<SocketAddr>) -> Vec<Self> {
        let variable = |name| env::var(name).ok();
        let of_variables = Setting {
            user: variable("PGUSER"),
            password: variable("PGPASSWORD"),
            host: variable("PGHOST"),
            port: variable("PGPORT").and_then(|port| port.parse().ok()),
        };
        let usual_port = of_variables.port.unwrap_or(USUAL_PORT);
        let is_for_this_server = |setting: &Setting| setting.names(server, usual_port);
        let urls = URL_VARIABLES.into_iter().filter_map(variable).map(|url| Setting::parse(&url));
        let mut all = Vec::new();
        for Setting { user, password, .. } in
            urls.chain([of_variables]).filter(is_for_this_server).chain([Setting::default()])
        {
            for database in [SPARE_DATABASE, &self.database].map(str::to_owned) {
                let user = user.clone().unwrap_or_else(|| self.user.clone());
                let login = Self { user, database, password: password.clone() };
                all.extend(Some(login).filter(|login| !all.contains(login)));
            }
        }
        all
    }
}

impl Setting {
    /// Reads a URL, or libpq's other form, as in `user=ann port=5433`.
    fn parse(text: &str) -> Self {
        let mut setting = Self::default();
        let Some(url) = UriRef::parse(text.trim()).ok().filter(UriRef::has_scheme) else {
            let pairs = text.split_whitespace().filter_map(|word| word.split_once('='));
            pairs.for_each(|(name, value)| setting.set(name, value.trim_matches('\'').to_owned()));
            return setting;
        };
        if let Some(authority) = url.authority() {
            let mut parts =
                authority.userinfo().into_iter().flat_map(|both| match both.split_once(':') {
                    Some((user, password)) => vec![user, password],
                    None => vec![both],
                });
            (setting.user, setting.password) =
                (parts.next().map(decoded), parts.next().map(decoded));
            setting.host = Some(authority.host().trim_matches(['[', ']']).to_owned());
            setting.port = authority.port_to_u16().ok().flatten();
        }
        let pairs = url.query().into_iter().flat_map(|query| query.split('&'));
        for (name, value) in pairs.filter_map(|pair| pair.split_once('=')) {
            setting.set(name.as_str(), decoded(value));
        }
        setting
    }

    fn names(&self, server: Option<SocketAddr>, usual_port: u16) -> bool {
        let port = self.port.unwrap_or(usual_port);
        let server = server.unwrap_or((Ipv4Addr::LOCALHOST, port).into());
        let is_here = |ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified();
        let is_server = |ip: IpAddr| ip == server.ip() || is_here(ip) && is_here(server.ip());
        // A host that is a path, even in a URL's encoding, is the folder of a Unix socket.
        let name = self.host.as_deref().filter(|it| !it.is_empty() && !it.starts_with(['/', '%']));
        let found = || (name.unwrap_or("127.0.0.1"), port).to_socket_addrs().into_iter().flatten();
        port == server.port() && found().any(|address| is_server(address.ip()))
    }

    fn set(&mut self, name: &str, value: String) {
        match name {
            "user" => self.user = Some(value),
            "password" => self.password = Some(value),
            "host" => self.host = Some(value),
            "port" => self.port = value.parse().ok(),
            _ => {}
        }
    }
}

fn decoded<E: Encoder>(text: &EStr<E>) -> String {
    text.decode().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_read_in_each_form_that_clients_take() {
        for text in [
            "postgres://ann:p%40:w@127.0.0.1:5433/shop",
            " postgresql://[::1]:5433/shop?sslmode=disable&user=ann&password=p%40%3Aw\n",
            "postgres://ann:p%40:w@%2Frun%2Fpostgresql:5433/shop",
            "host=/run/postgresql user=ann password='p@:w' port=5433",
        ] {
            let setting = Setting::parse(text);
            assert!(setting.names("127.0.0.1:5433".parse().ok(), USUAL_PORT), "{text}");
            assert_eq!([setting.user.unwrap(), setting.password.unwrap()], ["ann", "p@:w"]);
        }
        assert_eq!(Setting::parse("sqlite::memory:"), Setting::default());
    }

    #[test]
    fn a_password_is_for_no_other_server() {
        let setting = Setting::parse("postgres://ann:hunter2@192.0.2.1/shop");
        let names = |server: &str| setting.names(server.parse().ok(), USUAL_PORT);
        assert!(names("192.0.2.1:5432"));
        assert_eq!(["192.0.2.1:5433", "127.0.0.1:5432", "a Unix socket"].map(names), [false; 3]);
    }
}
