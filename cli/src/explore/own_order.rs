//! Tells a failure that only shows a test relying on the order of its current-thread runtime.
//!
//! That runtime polls its tasks first in, first out, and never while the test's body is running. A
//! test may count on this in its own lines. The code that it calls may not, since that will run on
//! other runtimes too.

use std::path::PathBuf;

use interleavings_core::{
    model::{
        Action, Arrival, Birth, Chain, ChoiceKind, Departure, FailureKind, Fault, LaneKey,
        Observed, Place, Step, Trace,
    },
    report::Bug,
    search::Plan,
    source::{function_at, is_named_for_tests},
};

const BODY: LaneKey = LaneKey(0);

/// Where the body is.
#[derive(PartialEq)]
enum Progress {
    /// It is at a line of the test function, or at the start of a call that has done nothing yet.
    BetweenCalls,
    /// It is in a call that has begun to act, be that the program's, std's or tokio's.
    Midway {
        /// Where a stop would have come before that.
        before: Option<Arrival>,
        /// Where a stop would have come between this call and the next.
        after: Option<Arrival>,
    },
}

/// The end of a call to which a stop is moved.
#[derive(Clone, Copy)]
pub enum Side {
    Before,
    After,
}

/// The function of a test that has only current-thread runtimes.
pub struct TestFunction {
    workspace: PathBuf,
    place: Place,
    name: String,
}

impl TestFunction {
    /// The test at `place`, of which its first run has `observed` this. `None` if it has no order to rely on.
    pub fn at(place: Place, observed: &Observed) -> Option<Self> {
        (observed.has_current_thread_runtime && !observed.has_multi_thread_runtime).then_some(())?;
        let workspace = place.workspace()?;
        let name = function_at(&workspace.join(&*place.file), place.line)?;
        Some(Self { workspace, place, name })
    }

    /// Whether `bug` needs no departure but those that the test may rule out. In doubt, it is false.
    pub fn relies_on_order(&self, bug: &Bug) -> bool {
        let Some(diagnosis) = bug.diagnosis.as_ref().filter(|it| it.divergence.is_none()) else {
            return false;
        };
        let trace = &diagnosis.failing;
        let is_tokios = |step: &Step| {
            matches!(step.action, Action::Start | Action::Wake | Action::Resume | Action::Yield)
        };
        let is_excused = |departure: &Departure| match departure.position.kind {
            ChoiceKind::SideBySide => true,
            ChoiceKind::Next => self.reorders_own_polls(departure, trace),
            ChoiceKind::Preempt | ChoiceKind::ForcedYield => {
                self.lets_tasks_in(departure, trace) || self.puts_off_an_end(departure, trace)
            }
            _ => false,
        };
        self.is_the_tests(&bug.fault)
            && trace.is_whole()
            && trace.steps.iter().all(is_tokios)
            && trace
                .departures
                .iter()
                .any(|it| it.position.kind == ChoiceKind::Next || is_pause(it))
            && trace.departures.iter().all(is_excused)
    }

    /// A panic or a crash in the program is a bug whoever chose the order, and so is a deadlock of
    /// blocking locks.
    fn is_the_tests(&self, fault: &Fault) -> bool {
        let is_test_code = |place: &Place| {
            self.contains(place)
                || is_named_for_tests(&place.file)
                || self.function_at(place).is_some_and(|name| is_named_for_tests(&name))
        };
        match fault.key.kind {
            FailureKind::Panic => fault.key.places.iter().all(is_test_code),
            kind => kind == FailureKind::Error || fault.is_hang() && !fault.has_blocked_poll,
        }
    }

    /// Whether a switch is between the body and tasks that the test function has spawned, or only
    /// decides which tasks run while the body is held.
    fn reorders_own_polls(&self, switch: &Departure, trace: &Trace) -> bool {
        let Some(passed_over) = switch.passed_over else { return false };
        let births =
            [switch.lane, passed_over].map(|lane| trace.births.iter().find(|it| it.lane == lane));
        let [Some(chosen), Some(other)] = births else { return false };
        let is_own = |birth: &Birth| birth.lane == BODY || self.contains(&birth.place);
        let is_about_body = [switch.lane, passed_over].contains(&BODY);
        !(chosen.is_thread || other.is_thread)
            && (is_own(chosen) && is_own(other)
                || is_about_body && is_body_held(trace, switch.steps_before))
    }

    /// A plan for the run of `bug` in which each stop of the body comes on one `side` of its call. If
    /// that fails in the same way, the stop did not have to be in the call.
    pub fn with_stops_moved(&self, bug: &Bug, side: Side) -> Option<Plan> {
        let trace = &bug.diagnosis.as_ref()?.failing;
        let mut answers = trace.departures.clone();
        answers.retain(|it| it.position.kind != ChoiceKind::Next);
        let mut has_moved = false;
        for stop in answers.iter_mut().filter(|it| it.position.kind == ChoiceKind::Preempt) {
            let place = match (self.progress_at(stop, trace), side) {
                (Some(Progress::Midway { before, .. }), Side::Before) => before,
                (Some(Progress::Midway { after, .. }), Side::After) => after,
                _ => None,
            };
            if let Some(Arrival { context, nth }) = place {
                (stop.position.context, stop.position.nth, has_moved) = (context, nth, true);
            }
        }
        let order = trace.steps.iter().map(|step| step.key).collect();
        has_moved.then_some(Plan::Guided { order, answers })
    }

    /// A plan for the run of `bug` in which the body goes on at once after each of its forced yields.
    /// If that fails in the same way, it is the body's own branches that race, whatever ran meanwhile.
    pub fn with_no_task_let_in(bug: &Bug) -> Option<Plan> {
        let trace = &bug.diagnosis.as_ref()?.failing;
        let mut order = Vec::from_iter(trace.steps.iter().map(|step| step.key));
        let mut answers = trace.departures.clone();
        answers.retain(|it| it.position.kind != ChoiceKind::Next);
        let is_yield = |it: &&Departure| it.position.kind == ChoiceKind::ForcedYield;
        answers.iter().find(is_yield)?;
        for resumed in answers.iter().filter(is_yield).map(|it| it.position.key) {
            let at = order.iter().position(|&step| step == resumed)?;
            let paused = order[..at].iter().rposition(|step| step.lane == resumed.lane)?;
            order[paused + 1..=at].rotate_right(1);
        }
        Some(Plan::Guided { order, answers })
    }

    /// Whether a pause holds the body between the calls that it makes, while only tasks run.
    fn lets_tasks_in(&self, pause: &Departure, trace: &Trace) -> bool {
        let later = trace.steps[pause.steps_before..].iter();
        let meanwhile = Vec::from_iter(later.take_while(|step| step.key.lane != BODY));
        // With no task in between, it has let only the branches of a `join!` overlap.
        !meanwhile.is_empty()
            && meanwhile.iter().all(|step| !step.is_thread)
            && self.progress_at(pause, trace) == Some(Progress::BetweenCalls)
    }

    /// Whether a stop holds a task of the test function's own that has nothing left to do but end.
    fn puts_off_an_end(&self, stop: &Departure, trace: &Trace) -> bool {
        let birth = trace.births.iter().find(|birth| birth.lane == stop.lane);
        let is_own =
            birth.is_some_and(|it| it.lane != BODY && !it.is_thread && self.contains(&it.place));
        let rest =
            trace.steps[stop.steps_before..].iter().filter(|step| step.key.lane == stop.lane);
        let only_ends = |Step { route, .. }: &Step| {
            route.acts.as_ref().is_some_and(Vec::is_empty) && route.waits.is_empty()
        };
        stop.is_stop() && is_own && matches!(Vec::from_iter(rest)[..], [last] if only_ends(last))
    }

    /// How far the body had got when it was paused. `None` if that is unknown, or a task was paused.
    fn progress_at(&self, pause: &Departure, trace: &Trace) -> Option<Progress> {
        let step = trace.steps[..pause.steps_before].last().filter(|step| step.key.lane == BODY)?;
        let calls = &pause.chain.as_ref()?.calls;
        let line = &calls.iter().find(|call| self.contains(&call.place))?.place;
        let is_in_call = |chain: &Chain| chain.calls.iter().any(|call| call.place == *line);
        let is_direct = calls[0].place == *line;
        // A lock is taken before tokio yields, so a yield is never sure to come first in a call.
        if pause.position.kind != ChoiceKind::Preempt {
            let midway = Progress::Midway { before: None, after: None };
            return Some(if is_direct { Progress::BetweenCalls } else { midway });
        }
        let acts = step.route.acts.as_ref()?;
        let first_act = acts.iter().find(|act| is_in_call(&act.chain));
        let has_waited = !is_direct && step.route.from.iter().any(is_in_call);
        if first_act.is_none() && !has_waited {
            return Some(Progress::BetweenCalls);
        }
        let resumed = trace.steps[pause.steps_before..].iter().find(|step| step.key.lane == BODY);
        let later_acts = resumed.and_then(|step| step.route.acts.as_deref()).unwrap_or_default();
        let next_call = later_acts.iter().find(|act| !is_in_call(&act.chain));
        let after = next_call.and_then(|act| act.stop);
        let before = first_act.filter(|_| !has_waited).and_then(|act| act.stop);
        Some(Progress::Midway { before, after })
    }

    fn contains(&self, place: &Place) -> bool {
        place.file == self.place.file && self.function_at(place).as_ref() == Some(&self.name)
    }

    fn function_at(&self, place: &Place) -> Option<String> {
        function_at(&self.workspace.join(&*place.file), place.line)
    }
}

fn is_pause(departure: &Departure) -> bool {
    matches!(departure.position.kind, ChoiceKind::Preempt | ChoiceKind::ForcedYield)
}

/// Whether the last of the body's first `steps` steps has ended in a pause.
fn is_body_held(trace: &Trace, steps: usize) -> bool {
    let last = trace.steps[..steps].iter().rposition(|step| step.key.lane == BODY);
    trace.departures.iter().any(|it| is_pause(it) && Some(it.steps_before) == last.map(|at| at + 1))
}
