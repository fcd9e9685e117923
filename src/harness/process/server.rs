//! The copy's end: passes the test's earlier harnesses, and serves the runs of the one that asked.

use std::{
    convert::Infallible,
    fs,
    io::{self, Write},
    path::Path,
    process,
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use super::{
    forked::Template,
    launch::Summons,
    os::{self, Pid, Signal},
    supervise::Supervisor,
    wire::{Setup, Wire},
};
use crate::{executor::Body, harness::Settings, model::Place, report::Findings};

struct Server {
    wire: Wire,
    setup: Setup,
}

static SERVER: Mutex<Option<Server>> = Mutex::new(None);

/// Gives what an earlier harness concluded. Never returns from the one to be served.
pub(super) fn pass_or_serve(
    summons: &Summons,
    settings: &Settings,
    body: &dyn Body,
) -> Result<Findings, String> {
    if thread::current().name() != Some(&summons.thread) {
        let thread = &summons.thread;
        return Err(format!("only one thread of a test may use it, and here that is `{thread}`"));
    }
    let mut server = SERVER.lock().unwrap_or_else(PoisonError::into_inner);
    let server = server.get_or_insert_with(|| Server::connect(summons).unwrap_or_else(die_of));
    if let Some(conclusion) = server.setup.earlier.pop_front() {
        return Arc::unwrap_or_clone(conclusion);
    }
    // From here on it sees for itself when the client has gone, and clears up first.
    os::outlive_client(true);
    let Err(error) = server.serve(summons.client, settings, body);
    let _ = fs::remove_dir_all(&server.setup.folder);
    die_of(error)
}

/// The test's later code is not for a copy to run, so this ends it, with all that it has started.
fn die_of<T>(error: io::Error) -> T {
    let _ = writeln!(io::stderr(), "{error}");
    Pid::from(process::id()).signal(Signal::Kill);
    os::exit_at_once(1)
}

impl Server {
    fn connect(summons: &Summons) -> io::Result<Self> {
        let mut wire = Wire::new(os::inherit(summons.socket));
        Ok(Self { setup: wire.receive()?, wire })
    }

    fn serve(
        &mut self,
        client: u32,
        settings: &Settings,
        body: &dyn Body,
    ) -> io::Result<Infallible> {
        let scratch = Path::new(&self.setup.folder).join("runs");
        fs::create_dir(&scratch)?;
        os::forbid_core_dumps();
        // Or else each run would print it again.
        io::stdout().flush()?;
        let lost_threads = os::wait_for_other_threads_to_idle();
        let template = Template::prepare(settings, body, &scratch)?;
        let supervisor = Supervisor { template, scratch: &scratch, client, lost_threads };
        self.wire.send(&Place::from(settings.caller.site))?;
        loop {
            let answer = supervisor.run(&self.wire.receive()?)?;
            self.wire.send_line(&answer)?;
        }
    }
}
