//! The two uncounted runs with which the engine's search of a test begins.
//!
//! They show what is usual for the test, and where its lanes meet. No seed of the user's affects them.

use std::sync::Arc;

use crate::{
    executor::{RunRequest, RunResult},
    model::{Briefing, Choices, OpeningRun},
    search::{Aimer, Plan},
};

/// What the opening runs of a test have shown.
pub struct Opened {
    /// What every later run is told.
    pub briefing: Arc<Briefing>,
    /// The search, which has learned from both runs.
    pub aimer: Aimer,
    /// The first run.
    pub plain: RunResult,
}

/// Asks for the first opening run, in which every choice has its plain answer.
pub fn plain_run() -> RunRequest {
    in_the_plain_order(Briefing { opening: Some(OpeningRun::Plain), ..Briefing::default() })
}

fn in_the_plain_order(briefing: Briefing) -> RunRequest {
    let request = RunRequest::recorded(0, Plan::Replay(Choices::default()));
    RunRequest { briefing: Some(briefing.into()), measures_lengths: true, ..request }
}

/// Makes the opening run that follows `plain`, with `run`. It takes the plain order again, which
/// shows a name that the first has taken, and its tasks run side by side if they can.
pub fn finish_opening<E>(
    plain: RunResult,
    run: impl FnOnce(RunRequest) -> Result<RunResult, E>,
) -> Result<Opened, E> {
    let observed = plain.observed.as_deref();
    let task_panics = observed.map(|it| it.task_panics.clone()).unwrap_or_default();
    let mut briefing = Briefing { task_panics, ..Briefing::default() };
    let is_side_by_side = observed.is_some_and(|it| it.could_go_side_by_side);
    let opening = Some(if is_side_by_side { OpeningRun::SideBySide } else { OpeningRun::Plain });
    let second = run(in_the_plain_order(Briefing { opening, ..briefing.clone() }))?;

    // The test's tasks may need the thread-locals of the thread that drives them.
    briefing.keeps_tasks_at_home = is_side_by_side && !second.has_passed() && plain.has_passed();
    let second = second.observed.filter(|_| !briefing.keeps_tasks_at_home).unwrap_or_default();
    briefing.task_panics.extend(second.task_panics.iter().filter(|_| is_side_by_side));
    let aimer = Aimer::new(plain.lengths, plain.survey().into_iter().chain(&second.survey));
    briefing.learned = aimer.learned().clone();
    Ok(Opened { briefing: briefing.into(), aimer, plain })
}
