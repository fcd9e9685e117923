//! Sorts a test that has failed as red or as listed.

use interleavings_core::{
    campaign::Campaign,
    executor::RunRequest,
    model::{Choices, without_backtrace},
    report::Bug,
    search::Plan,
};

use super::{
    own_order::{Side, TestFunction},
    server::Obstacle,
    worker::Worker,
};

/// One assertion can fail for two reasons, so this many more runs of each failure must rely on the
/// runtime's order too.
const OTHER_RUNS: usize = 4;
/// How often a failure is shrunk anew, after its stops have been moved.
const MOST_MOVES: usize = 2;

/// The sorting of one test's failures.
pub struct Sorting<'a, 'b> {
    /// The test.
    pub test: TestFunction,
    /// What has made its search.
    pub worker: &'a mut Worker<'b>,
    /// The settings of that search.
    pub campaign: &'a Campaign,
}

impl Sorting<'_, '_> {
    /// Whether every failure only relies on the runtime's order. If not, one that shows a race is
    /// put first.
    pub fn is_listed(&mut self, bugs: &mut Vec<Bug>) -> Result<bool, Obstacle> {
        for index in 0..bugs.len() {
            if let Some(race) = self.race_in(&mut bugs[index])? {
                let Bug { count, seeds, .. } = bugs.remove(index);
                bugs.insert(0, Bug { count, seeds, ..race });
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A run of `bug` that needs more than the runtime's order rules out, if one is found.
    fn race_in(&mut self, bug: &mut Bug) -> Result<Option<Bug>, Obstacle> {
        let Some(excused) = self.excused(bug.clone())? else { return Ok(Some(bug.clone())) };
        (bug.choices, bug.diagnosis) = (excused.choices, excused.diagnosis);
        for seed in bug.seeds.iter().skip(1).take(OTHER_RUNS) {
            let choices = self.worker.maker.lessons().schedules.get(seed).cloned();
            let other = choices.map(|it| self.worker.diagnose(it, self.campaign)).transpose()?;
            if let Some(other) = other.flatten()
                && self.excused(other.clone())?.is_none()
            {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    /// A form of `bug` that only relies on the runtime's order, if it has one.
    fn excused(&mut self, mut bug: Bug) -> Result<Option<Bug>, Obstacle> {
        for _ in 0..MOST_MOVES {
            if self.test.relies_on_order(&bug) {
                break;
            }
            let choices = match self.repeat(&bug, self.test.with_stops_moved(&bug, Side::Before))? {
                None => self.repeat(&bug, self.test.with_stops_moved(&bug, Side::After))?,
                earlier => earlier,
            };
            let Some(choices) = choices else { break };
            let Some(moved) = self.worker.diagnose(choices, self.campaign)? else { break };
            bug = moved;
        }
        let is_excused = self.test.relies_on_order(&bug)
            && self.repeat(&bug, TestFunction::with_no_task_let_in(&bug))?.is_none();
        Ok(is_excused.then_some(bug))
    }

    /// The schedule of the run that follows `plan`, if there is one and it says the same as `bug`.
    fn repeat(&mut self, bug: &Bug, plan: Option<Plan>) -> Result<Option<Choices>, Obstacle> {
        let Some(plan) = plan else { return Ok(None) };
        let seed = bug.choices.as_ref().and_then(|choices| choices.data_seed).unwrap_or(0);
        let run = self.worker.maker.make(RunRequest::recorded(seed, plan))?;
        let shown = bug.diagnosis.as_ref().and_then(|it| it.other_message.as_ref());
        let message = without_backtrace(shown.unwrap_or(&bug.fault.message));
        let says_the_same = run.fault().is_some_and(|fault| {
            fault.key == bug.fault.key
                && (fault.is_hang() || without_backtrace(&fault.message) == message)
        });
        Ok(run.choices(seed).filter(|_| says_the_same))
    }
}
