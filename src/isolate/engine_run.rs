//! A run of `Harness::tokio` that the engine makes, under `cargo interleavings`.

use std::{
    io, mem,
    panic::{Location, resume_unwind},
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures::future::LocalBoxFuture;
use interleavings_core::{
    executor::{Body, Heartbeat, RunConfig, RunKind, RunRequest, RunResult},
    process::Rules,
    search::TraceSink,
};
use interleavings_protocol::hooks::{Foreign, Sink};
use serde::Serialize;

use super::{
    engine_body::run_in_tokio,
    spec::{Isolation, RunSpec},
    thread::thread_builder,
};
use crate::wrap::reach::{apart, library, polls_tasks_here};

/// Whether there is an engine, and this program's tokio has been edited to give it its runtimes.
pub(crate) fn engine_hosts_tokio() -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    let try_a_run = || {
        let config = RunConfig::new(Location::caller(), RunKind::Harness);
        let spec = RunSpec {
            body: &HostProbe,
            config,
            isolation: Isolation::Thread,
            thread_name: "interleavings-probe",
            timeout: Duration::MAX,
        };
        let result = run(spec, &Heartbeat::default(), &RunRequest::seeded(0), None);
        result.expect("the system would not start a thread").fault.is_none()
    };
    library().is_some() && apart(|| *ANSWER.get_or_init(try_a_run))
}

/// A body that fails unless the engine runs the tasks of its runtime.
struct HostProbe;

impl Body for HostProbe {
    fn start(&self) -> LocalBoxFuture<'_, Result<(), String>> {
        Box::pin(async { if polls_tasks_here() { Ok(()) } else { Err(String::new()) } })
    }
}

/// Makes one run, whose body has a new thread.
pub(super) fn run(
    spec: RunSpec<'_>,
    heartbeat: &Heartbeat,
    request: &RunRequest,
    sink: Option<TraceSink>,
) -> io::Result<RunResult> {
    let library = library().expect("a harness asks for the engine only if there is one");
    let (rules, entries) = (json(&Rules::of(&spec.config)), sink.map(from_json));
    let launched = Arc::new(library.launch(spec.config.site, &rules, &json(request), entries));
    heartbeat.describe_run(request);
    heartbeat.beat();

    #[expect(unsafe_code)]
    // SAFETY: nothing below unwinds or returns until the thread has been joined, or the engine has
    // blocked it for good. In that case it has blocked every other thread of the run too.
    let body = unsafe { mem::transmute::<&dyn Body, &'static dyn Body>(spec.body) };
    let (for_thread, seed, site) = (Arc::clone(&launched), request.seed, spec.config.site);
    let thread = thread_builder(spec.thread_name).spawn(move || {
        seed_entropy(seed);
        for_thread.run_body(&mut || run_in_tokio(body, site, &**for_thread));
    })?;
    let end = launched.wait(&mut |steps| heartbeat.resume(steps));
    if !end.is_blocked_for_good {
        // The thread may still be dropping what the test has made, and the watchdog times that.
        heartbeat.resume(1);
        thread.join().unwrap_or_else(|panic| resume_unwind(panic));
    }

    heartbeat.rest();
    let mut result: RunResult = serde_json::from_str(&end.result)?;
    result.notices.seeded_data |= cfg!(feature = "seeded-entropy");
    Ok(result)
}

/// The feature's promise holds even where the engine cannot stand in for the C library.
#[cfg_attr(not(all(feature = "seeded-entropy", target_os = "linux")), expect(unused_variables))]
fn seed_entropy(seed: u64) {
    #[cfg(all(feature = "seeded-entropy", target_os = "linux"))]
    crate::entropy::seed_thread(seed);
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("rules and requests are plain data")
}

fn from_json(mut sink: TraceSink) -> Sink {
    Foreign::new(Box::new(move |entry: &str| {
        serde_json::from_str(entry).iter().for_each(&mut sink);
    }))
}
