//! The other end: a copy of the test that has come to the harness, and serves its runs.

use std::{
    cell::RefCell,
    env, fs,
    io::{self, Write},
    os::unix::process::parent_id,
    sync::Arc,
    thread,
};

use super::{
    fork::Forker,
    os,
    wire::{SERVER_VARIABLE, Setup, Wire},
};
use crate::{
    executor::{Body, install_hook},
    harness::Settings,
    report::{Findings, Place},
};

struct Server {
    client: u32,
    wire: Wire,
    setup: Setup,
}

thread_local!(static SERVER: RefCell<Option<Server>> = RefCell::new(Server::connect()));

/// In a server, gives what an earlier harness found, and never returns from the one to be served.
pub(super) fn serve_if_asked(
    settings: &Settings,
    body: &dyn Body,
) -> Option<Result<Findings, String>> {
    let mut server = SERVER.take()?;
    if !server.setup.earlier.is_empty() {
        let earlier = Arc::unwrap_or_clone(server.setup.earlier.remove(0));
        SERVER.set(Some(server));
        return Some(earlier);
    }
    // From here on it sees for itself when the client has gone, and clears up first.
    os::die_with_parent(false);
    if let Err(error) = server.serve(settings, body) {
        eprintln!("{error}");
    }
    let _ = fs::remove_dir_all(&server.setup.folder);
    os::exit_at_once(1)
}

impl Server {
    /// `None` unless the variable is meant for this thread of this process.
    fn connect() -> Option<Self> {
        let variable = env::var(SERVER_VARIABLE).ok()?;
        let mut parts = variable.splitn(3, ':');
        let (client, socket) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        if client != parent_id() || parts.next() != thread::current().name() {
            return None;
        }
        let connected =
            os::inherit(socket).map(Wire::new).and_then(|mut wire| Ok((wire.receive()?, wire)));
        let Ok((setup, wire)) = connected else { os::exit_at_once(1) };
        Some(Self { client, wire, setup })
    }

    fn serve(&mut self, settings: &Settings, body: &dyn Body) -> io::Result<()> {
        install_hook();
        os::forbid_core_dumps();
        io::stdout().flush()?;
        self.wire.send(&Place::from(settings.caller.site))?;
        let forker = Forker {
            body,
            rules: settings.rules,
            timeout: self.setup.timeout,
            scratch: self.setup.folder.join("runs"),
            client: self.client,
        };
        fs::create_dir(&forker.scratch)?;
        loop {
            let answer = forker.run(&self.wire.receive()?)?;
            self.wire.socket().write_all(&answer)?;
        }
    }
}
