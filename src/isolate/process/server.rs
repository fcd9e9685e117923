//! The copy's end: passes the test's earlier harnesses, and serves the runs of the one that asked.

use std::{
    convert::Infallible,
    fs,
    io::{self, Write},
    path::Path,
    sync::{Arc, Mutex},
    thread,
};

use interleavings_core::{
    executor::RunRequest,
    model::Place,
    process::{os, wire::Wire},
    sync::lock,
};
use rustix::process::{Resource, Rlimit, getpid, setrlimit};

use super::{
    forked::ForkedRunner,
    launch::LAUNCH,
    messages::{Arrival, Setup},
    supervise::supervise,
};
use crate::isolate::spec::{EarlierResult, RunSpec, Unavailable};

/// What the client sent, less the results of the harnesses that this copy has passed.
static SETUP: Mutex<Option<Setup>> = Mutex::new(None);

/// Gives `None` unless this process is a copy. A copy gives what came of an earlier harness, and
/// never returns from the one that it is to serve.
pub(crate) fn serve_if_copy(spec: RunSpec<'_>) -> Option<EarlierResult> {
    let args = LAUNCH.server_args.as_ref()?;
    if thread::current().name() != Some(&args.thread) {
        let thread = &args.thread;
        let reason = format!("only one thread of a test may use it, and here that is `{thread}`");
        return Some(Arc::new(Err(Unavailable::Process(reason))));
    }
    let mut wire = Wire::new(args.socket.try_clone().unwrap_or_else(die_of));
    let mut setup = lock(&SETUP);
    let setup = setup
        .get_or_insert_with(|| wire.send(&()).and_then(|()| wire.receive()).unwrap_or_else(die_of));
    if let Some(result) = setup.earlier.pop_front() {
        return Some(result);
    }
    // From here on the server notices for itself when the client has gone, and clears up first.
    os::outlive_client(true);
    let Err(error) = serve(wire, args.client, spec, setup.folder.as_ref());
    let _ = fs::remove_dir_all(&setup.folder);
    die_of(error)
}

/// The test's later code is not for a copy to run, so this ends it, with all that it has started.
fn die_of<T>(error: io::Error) -> T {
    let _ = writeln!(io::stderr(), "{error}");
    os::kill_group(getpid());
    os::exit_at_once(1)
}

fn serve(mut wire: Wire, client: u32, spec: RunSpec<'_>, folder: &Path) -> io::Result<Infallible> {
    // Runs may crash thousands of times. Only a limit of 1 stops dumps that go to a program.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(1), maximum: Some(1) });
    // Each run would otherwise print what is in the buffer again.
    io::stdout().flush()?;
    if !spec.config.shows_panics {
        // A report shows a run's output as one text, in the order that it was printed.
        os::merge_streams()?;
    }
    let runner = ForkedRunner::prepare(spec, folder);
    let arrival: Arrival = match &runner {
        Ok(_) => Ok(Place::from(spec.config.site)),
        Err(error) => Err(error.to_string()),
    };
    wire.send(&arrival)?;
    let runner = runner?;
    let mut briefing = None;
    loop {
        let mut request: RunRequest = wire.receive()?;
        request.briefing = request.briefing.or(briefing);
        let answer = supervise(&runner, &request, client)?;
        briefing = request.briefing;
        wire.send_line(&answer)?;
    }
}
