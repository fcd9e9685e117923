//! Where a `#[tokio::test]` comes in, and how its result goes back to libtest.

use std::{cell::Cell, panic, sync::Arc};

use super::{
    hosting::Test,
    policy::{Conclusion, Policy},
    record::{Verdict, record},
    turns::{Activity, Turn},
};
use crate::{
    executor::{Body, Flavor, TokioTest},
    harness::{
        caller::Caller, command_env::CommandOptions, memory::TestMemory, settings::Settings,
    },
    isolate::{Unavailable, serve_if_copy},
    model::{ChoiceKind, Site},
    report::{Findings, Report},
};

const SKIPPED: &str = "`skip` in [package.metadata.interleavings] names it";
const PASSES_ONLY_ONCE: &str = "it passes only once, so it may leave a file or other state behind";

const NEED_THREADS: [ChoiceKind; 3] =
    [ChoiceKind::Next, ChoiceKind::ForcedYield, ChoiceKind::Preempt];
const NEEDS_THREADS: &str = "this test has a current-thread runtime, and this order of its tasks needs \
    a multi-thread one. If the code never runs on one, `skip` can leave the test out.";

thread_local! {
    /// This thread is running a test the ordinary way, and that one may call another.
    static IS_IN_ORDINARY_TEST: Cell<bool> = const { Cell::new(false) };
}

/// What is left for the test's own thread to do.
enum Ending {
    Pass,
    Fail(String),
    RunOrdinary {
        reason: String,
    },
    /// This process is a copy, on its way to a later harness.
    PassThrough,
}

/// Explores a test, and ends as libtest expects of a test that has passed or failed.
pub fn test<R>(test: Test<R>) -> R {
    let options = CommandOptions::current().filter(|_| !IS_IN_ORDINARY_TEST.get());
    let Some(options) = options else { return (test.function)() };
    let name = Caller::identify(test.site, false).invocation.test;
    let record = |verdict: Verdict| record(options, &name, test.site, &verdict);
    match explore(options, &name, test.site, test.tokio, &test) {
        Ending::Pass => match (test.should_panic, test.output.pass) {
            (Some(expected), _) => panic::resume_unwind(Box::new(expected)),
            (None, Some(pass)) => pass(),
            (None, None) => run_ordinary(&test, || record(failed_on_ordinary_tokio())),
        },
        Ending::Fail(text) => {
            eprintln!("{text}");
            match (test.should_panic, test.output.pass) {
                // Such a test fails by returning.
                (Some(_), Some(pass)) => pass(),
                _ => panic::resume_unwind(Box::new(text)),
            }
        }
        Ending::RunOrdinary { reason } => {
            record(Verdict::NotExplored { reason });
            run_ordinary(&test, || record(failed_on_ordinary_tokio()))
        }
        Ending::PassThrough => run_ordinary(&test, || ()),
    }
}

fn failed_on_ordinary_tokio() -> Verdict {
    Verdict::failed("it fails on ordinary tokio, as it would under `cargo test`")
}

fn run_ordinary<R>(test: &Test<R>, on_failure: impl FnOnce()) -> R {
    let turn = Turn::wait_for(Activity::Ordinary);
    IS_IN_ORDINARY_TEST.set(true);
    let result = panic::catch_unwind(test.function);
    IS_IN_ORDINARY_TEST.set(false);
    drop(turn);
    let has_failed = match &result {
        Ok(value) => test.should_panic.is_some() || (test.output.has_failed)(value),
        Err(payload) => !test.expects(&**payload),
    };
    if has_failed {
        on_failure();
    }
    result.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

/// Not generic, so that it is compiled once and not for each test.
fn explore(
    options: &CommandOptions,
    name: &str,
    site: Site,
    tokio: TokioTest,
    body: &dyn Body,
) -> Ending {
    if options.skips(name) {
        return Ending::RunOrdinary { reason: SKIPPED.to_owned() };
    }
    let record = |verdict: Verdict| record(options, name, site, &verdict);
    let refuse = |problem: String| {
        record(Verdict::failed(&problem));
        Ending::Fail(problem)
    };
    let mut policy = match Policy::new(options, site, tokio, body) {
        Ok(policy) => policy,
        Err(error) => return refuse(error.to_string()),
    };
    if serve_if_copy(policy.settings.spec(body)).is_some() {
        return Ending::PassThrough;
    }
    record(Verdict::failed("it did not finish"));
    let conclusion = policy.conclude();
    // A copy that is started for a later harness on this thread must not stop here.
    let passed = Arc::new(Err(Unavailable::Process(String::new())));
    TestMemory::with(|memory| memory.process_results.push(passed));
    match conclusion {
        Conclusion::CannotHost(reason) => Ending::RunOrdinary { reason },
        Conclusion::PassesOnlyOnce => {
            record(Verdict::NotExplored { reason: PASSES_ONLY_ONCE.to_owned() });
            Ending::Pass
        }
        Conclusion::Explored(findings) => {
            let report = report(&policy.settings, tokio, *findings);
            if let Err(error) = policy.settings.check_pass(&report.summary) {
                return refuse(error.to_string());
            }
            let warnings = report.summary.warnings().join(" ");
            if policy.settings.harness.deny_warnings && report.failed() == 0 && !warnings.is_empty()
            {
                return refuse(format!(
                    "warnings are denied, and this pass proves little: {warnings}"
                ));
            }
            record(Verdict::of(&report));
            if report.failed() == 0 { Ending::Pass } else { Ending::Fail(report.to_string()) }
        }
    }
}

fn report(settings: &Settings, tokio: TokioTest, mut findings: Findings) -> Report {
    for bug in findings.bugs.iter_mut().filter(|_| tokio.flavor != Flavor::MultiThread) {
        // The plain order is that of a current-thread runtime.
        let mut departures = bug.diagnosis.iter().flat_map(|found| &found.failing.departures);
        if departures.any(|departure| NEED_THREADS.contains(&departure.position.kind)) {
            bug.fault.notes.push(NEEDS_THREADS.to_owned());
        }
    }
    if findings.summary.failed > 0 {
        findings.summary.invocation = settings.caller.invocation_with_command();
    }
    #[cfg(feature = "files")]
    let findings = crate::harness::files::write(settings.out.as_deref(), findings);
    Report::new(findings)
}
