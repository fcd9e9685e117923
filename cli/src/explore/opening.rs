//! The uncounted runs that open a search: the plain order, and the pilots.

use std::time::{Duration, Instant};

use interleavings_core::{
    campaign::{Loan, Pilots, Worker as _, make_pilot_runs, plain_pilot},
    executor::{RunRequest, RunResult},
    model::Fault,
};

use super::{
    limits::{Limit, MOST_STEPS},
    server::Obstacle,
    worker::Worker,
};

/// How many seeds are tried, and for how long, on a test that does not pass in the plain order.
const PROBES: u64 = 48;
const TIME_FOR_PROBES: Duration = Duration::from_secs(3);
/// Each look at a test that has not ended may take this many times as many steps as the last.
const GROWTH: u64 = 10;

/// What the ordinary run has shown, which decides what a failure in every order means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prior {
    /// It passed in this much time, so such a failure is the engine's doing.
    Passed(Duration),
    /// It failed, or proved nothing, so such a failure is the test's own.
    NotPassed,
    /// It seemed to be stuck, so a run that meets a limit has hung even if none has passed.
    Stuck,
}

/// What the opening has shown.
pub enum Opening {
    /// Some run has passed, or the last one has left the test unable to.
    Searchable(Box<Pilots>),
    /// Every run has failed, and the plain one with this.
    Broken(Box<Fault>),
    /// The plain order has passed, and has failed with this ever since.
    WearsOut(Box<Fault>),
    /// No run has ended within this limit.
    Endless(Limit),
}

/// Makes the opening runs, and gives `worker` their briefing.
pub fn open(worker: &mut Worker<'_>, prior: Prior) -> Result<Opening, Obstacle> {
    if let Some(limit) = find_an_end(worker, prior)? {
        if prior != Prior::Stuck || limit != Limit::Steps {
            return Ok(Opening::Endless(limit));
        }
        worker.maker.lessons().believes_any_hang = true;
    }
    let has_passed = worker.maker.lessons().plain_pass.is_some();
    // The first pilot is the plain order's second run, which shows a name that the first has taken.
    let pilots = make_pilots(worker)?;
    let is_spoilt = worker.maker.lessons().is_spoilt;
    Ok(match pilots.plain.fault.clone() {
        Some(fault) if has_passed && is_spoilt => Opening::WearsOut(fault),
        Some(fault) if !probe(worker)? => Opening::Broken(fault),
        _ => Opening::Searchable(pilots.into()),
    })
}

/// Makes the pilot runs, and gives `worker` their briefing.
pub fn make_pilots(worker: &mut Worker<'_>) -> Result<Pilots, Obstacle> {
    let pilots =
        Loan::during(worker, None, |runner| make_pilot_runs(&mut |request| runner.run(request)))?;
    worker.maker.lessons().briefing = pilots.briefing.clone();
    Ok(pilots)
}

/// Runs the plain order under ever higher limits, until it or another order ends. If none does, this
/// gives the limit that the last plain run has met.
fn find_an_end(worker: &mut Worker<'_>, prior: Prior) -> Result<Option<Limit>, Obstacle> {
    loop {
        let steps = worker.maker.lessons().yardstick.unmeasured.steps;
        let plain = worker.try_run(plain_pilot())?;
        if !plain.is_undecided {
            worker.maker.lessons().yardstick.unmeasured.steps = MOST_STEPS;
            return Ok(None);
        }
        let limit = if plain.steps >= steps { Limit::Steps } else { Limit::RealTime };
        // A pilot that is killed learns nothing, and takes long.
        if limit == Limit::Steps && has_overslept(&plain, prior) && steps < MOST_STEPS {
            make_pilots(worker)?;
        }
        let is_last = limit != Limit::Steps || steps >= MOST_STEPS;
        if (is_last || has_overslept(&plain, prior)) && probe(worker)? {
            return Ok(None);
        } else if is_last {
            return Ok(Some(limit));
        }
        worker.maker.lessons().yardstick.unmeasured.steps = steps * GROWTH;
    }
}

/// Whether the clock of `run` has gone on far longer than the real test does. It is then more likely
/// to be stuck beside a heartbeat than to be long, so other orders are tried before a higher limit.
fn has_overslept(run: &RunResult, prior: Prior) -> bool {
    matches!(prior, Prior::Passed(time) if run.time > time * GROWTH as u32)
}

/// Tries the first few seeds until some run has passed, and says whether there is a search to make.
fn probe(worker: &mut Worker<'_>) -> Result<bool, Obstacle> {
    let is_settled = |worker: &Worker<'_>| {
        let lessons = worker.maker.lessons();
        lessons.yardstick.is_measured() || lessons.is_spoilt
    };
    let started = Instant::now();
    for seed in (0..PROBES).take_while(|_| started.elapsed() < TIME_FOR_PROBES) {
        if is_settled(worker) {
            break;
        }
        worker.try_run(RunRequest::seeded(seed))?;
    }
    Ok(is_settled(worker))
}
