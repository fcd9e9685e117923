//! The uncounted runs that open a search: the plain order, and others if that does not pass.

use std::time::{Duration, Instant};

use interleavings_core::{
    campaign::{Opened, Worker as _, finish_opening, plain_run},
    executor::{RunRequest, RunResult},
    model::Fault,
    search::Aimer,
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
    Searchable(Box<Opened>),
    /// Every run has failed, and the plain one with this.
    Broken(Box<Opened>, Box<Fault>),
    /// The plain order has passed, and has failed with this ever since.
    WearsOut(Box<Fault>),
    /// No run has ended within this limit.
    Endless(Limit),
}

/// What the first runs in the plain order have come to.
enum Start {
    /// This one has ended.
    Ended(Box<RunResult>),
    /// None has, but a run in another order has.
    EndsOtherwise,
    /// The last one has met this limit.
    Endless(Limit),
}

/// Makes the opening runs, and gives `worker` their briefing.
pub fn open(worker: &mut Worker<'_>, prior: Prior) -> Result<Opening, Obstacle> {
    let plain = match find_an_end(worker, prior)? {
        Start::Ended(plain) => *plain,
        Start::EndsOtherwise => worker.try_run(plain_run())?,
        Start::Endless(Limit::Steps) if prior == Prior::Stuck => {
            worker.maker.lessons().believes_any_hang = true;
            worker.try_run(plain_run())?
        }
        Start::Endless(limit) => return Ok(Opening::Endless(limit)),
    };
    let opened = Box::new(brief(worker, plain)?);
    let lessons = worker.maker.lessons();
    let worn_out =
        lessons.witnesses.last().filter(|_| lessons.is_spoilt && opened.plain.has_passed());
    if let Some(witness) = worn_out {
        return Ok(Opening::WearsOut(witness.fault.clone().into()));
    }
    drop(lessons);
    Ok(match opened.plain.fault.clone() {
        Some(fault) if !probe(worker, opened.aimer.clone())? => Opening::Broken(opened, fault),
        _ => Opening::Searchable(opened),
    })
}

/// Makes the opening run that follows `plain`, and gives `worker` their briefing.
fn brief(worker: &mut Worker<'_>, plain: RunResult) -> Result<Opened, Obstacle> {
    let opened = finish_opening(plain, |request| worker.try_run(request))?;
    worker.maker.lessons().briefing = opened.briefing.clone();
    Ok(opened)
}

/// Runs the plain order under ever higher limits, until it or another order ends.
fn find_an_end(worker: &mut Worker<'_>, prior: Prior) -> Result<Start, Obstacle> {
    loop {
        let steps = worker.maker.lessons().yardstick.unmeasured.steps;
        let plain = worker.try_run(plain_run())?;
        if !plain.is_undecided {
            worker.maker.lessons().yardstick.unmeasured.steps = MOST_STEPS;
            return Ok(Start::Ended(plain.into()));
        }
        let limit = if plain.steps >= steps { Limit::Steps } else { Limit::RealTime };
        let is_last = limit != Limit::Steps || steps >= MOST_STEPS;
        if is_last || has_overslept(&plain, prior) {
            // A second run that is killed shows nothing, and takes long.
            let aimer = match is_last {
                true => Aimer::new(plain.lengths, plain.survey()),
                false => brief(worker, plain)?.aimer,
            };
            if probe(worker, aimer)? {
                return Ok(Start::EndsOtherwise);
            }
        }
        if is_last {
            return Ok(Start::Endless(limit));
        }
        worker.maker.lessons().yardstick.unmeasured.steps = steps * GROWTH;
    }
}

/// Whether the clock of `run` has gone on far longer than the real test does. It is then more likely
/// to be stuck beside a heartbeat than to be long, so other orders are tried before a higher limit.
fn has_overslept(run: &RunResult, prior: Prior) -> bool {
    matches!(prior, Prior::Passed(time) if run.time > time * GROWTH as u32)
}

/// Makes the first few runs of a search until some run has passed, and says whether there is a search to make.
fn probe(worker: &mut Worker<'_>, mut aimer: Aimer) -> Result<bool, Obstacle> {
    let is_settled = |worker: &Worker<'_>| {
        let lessons = worker.maker.lessons();
        lessons.yardstick.is_measured() || lessons.is_spoilt
    };
    let started = Instant::now();
    for seed in (0..PROBES).take_while(|_| started.elapsed() < TIME_FOR_PROBES) {
        if is_settled(worker) {
            break;
        }
        let request = RunRequest::aimed(seed, aimer.next_aim(seed));
        aimer.learn(worker.try_run(request)?.survey());
    }
    Ok(is_settled(worker))
}
