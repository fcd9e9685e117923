//! Shrinks the scenario of an `Operations` to the fewest calls and callers.
//!
//! Taking a call away renumbers the steps that follow it, so the failing order may no longer fit. A
//! smaller scenario is therefore searched anew, with traps where the failing run was stopped.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Experimenter, RecordedRun};
use crate::{
    model::{Caller, ChoiceKind, Departure, Position, Set, Slot},
    search::{Aim, Plan, Release, ScenarioSource, SeededRng, Stream, Trap},
};

/// How many other orders are tried on each smaller scenario.
const SEARCHES: u64 = 12;

/// The choices that fill one slot: its operation, and its argument unless that is the first.
#[derive(Clone)]
struct Call {
    slot: Slot,
    choices: Vec<Departure>,
}

/// Gives the failing run with the smallest scenario that is found.
pub(super) fn shrink(experimenter: &mut Experimenter<'_>, failing: RecordedRun) -> RecordedRun {
    let mut shrinker = Shrinker { experimenter, best: failing, seed: 0 };
    shrinker.shrink();
    shrinker.best
}

struct Shrinker<'a, 'b> {
    experimenter: &'a mut Experimenter<'b>,
    best: RecordedRun,
    /// The seed of the last search.
    seed: u64,
}

/// Each pass gives `None` once the budget is spent.
impl Shrinker<'_, '_> {
    fn shrink(&mut self) -> Option<()> {
        // Most calls have nothing to do with the failure, and go without a search.
        self.remove_calls(0)?;
        self.remove_idle_cancels()?;
        self.remove_calls(SEARCHES)?;
        while self.level_the_arguments()? || self.remove_a_caller()? {
            self.remove_calls(SEARCHES)?;
        }
        self.remove_idle_cancels()
    }

    /// A run may have had a drop ready at each await, and most of those never came.
    fn remove_idle_cancels(&mut self) -> Option<()> {
        let is_cancel = |answer: &Departure| answer.position.kind == ChoiceKind::Cancel;
        for idle in self.best.answers().into_iter().filter(is_cancel) {
            let mut answers = self.best.answers();
            answers.retain(|answer| answer.position != idle.position);
            let run =
                self.experimenter.experiment(Plan::Guided { order: self.best.order(), answers })?;
            if self.is_kept(&run) {
                self.best = run;
            }
        }
        Some(())
    }

    fn remove_calls(&mut self, searches: u64) -> Option<()> {
        loop {
            let count = calls_of(&self.best).len();
            for index in (0..count).rev() {
                let mut calls = calls_of(&self.best);
                if index < calls.len() {
                    calls.remove(index);
                    self.accepts(&calls, searches)?;
                }
            }
            // A call that was needed may not be any more, such as the `push` for a `pop`.
            if calls_of(&self.best).len() >= count {
                return Some(());
            }
        }
    }

    /// Gives all the calls the argument of one, after which one that only prepared for it may go.
    fn level_the_arguments(&mut self) -> Option<bool> {
        let calls = calls_of(&self.best);
        let argument_of = |call: &Call| call.choices.get(1).map_or(0, |choice| choice.answer);
        let arguments = BTreeSet::from_iter(calls.iter().map(argument_of));
        for &argument in arguments.iter().filter(|_| arguments.len() > 1) {
            let levelled = calls.iter().map(|call| with_argument(call, argument));
            if self.accepts(&Vec::from_iter(levelled), SEARCHES / 2)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Has the calls of one caller made before those of all others, or after them.
    fn remove_a_caller(&mut self) -> Option<bool> {
        let calls = calls_of(&self.best);
        let mut callers = Vec::from_iter(calls.iter().map(|call| call.slot.caller));
        callers.dedup();
        let concurrent = callers.iter().filter(|it| it.is_concurrent());
        let moves = concurrent.flat_map(|&from| [(from, Caller::Before), (from, Caller::After)]);
        let has_two_ends = callers == [Caller::Before, Caller::After];
        for (from, to) in moves.chain(has_two_ends.then_some((Caller::Before, Caller::After))) {
            if callers.len() > 1 && self.accepts(&moved(&calls, from, to), SEARCHES / 2)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Makes a run with these `calls` the best, if one fails in the same way.
    fn accepts(&mut self, calls: &[Call], searches: u64) -> Option<bool> {
        let scenario = Vec::from_iter(calls.iter().flat_map(|call| call.choices.clone()));
        let mut answers = self.best.answers();
        answers.retain(|answer| !answer.position.kind.is_of_scenario());
        answers.extend(scenario.iter().cloned());
        let mut run =
            self.experimenter.experiment(Plan::Guided { order: self.best.order(), answers })?;
        for _ in 0..searches {
            if self.is_kept(&run) {
                break;
            }
            run = self.search(&scenario)?;
        }
        let is_kept = self.is_kept(&run);
        if is_kept {
            self.best = run;
        }
        Some(is_kept)
    }

    fn is_kept(&self, run: &RecordedRun) -> bool {
        run.trace.is_whole() && run.trace.has_history() && self.experimenter.is_same_bug(run)
    }

    fn search(&mut self, scenario: &[Departure]) -> Option<RecordedRun> {
        self.seed += 1;
        let rng = &mut SeededRng::new(self.seed, Stream::Aim);
        let departures = || self.best.trace.departures.iter();
        let mut seen = Set::default();
        let stops = departures().filter(|it| it.is_stop() && seen.insert(it.position.context));
        let mut trap = |stop: &Departure| Trap {
            contexts: vec![stop.position.context],
            skip: rng.below(3) / 2,
            stops: rng.pick(&[1, 2, 8]),
        };
        let aim = Aim {
            traps: stops.map(&mut trap).collect(),
            release: if rng.one_in(3) { Release::Oldest } else { Release::Newest },
            is_side_by_side: departures().any(|it| it.position.kind == ChoiceKind::SideBySide),
            scenario: ScenarioSource::Fixed(scenario.to_vec()),
            ..Aim::default()
        };
        let run = self.experimenter.experiment_with_seed(self.seed, Plan::Aimed(Arc::new(aim)))?;
        // The run that is kept must have the failure's own seed, which gives the test its data.
        if self.is_kept(&run) { self.experimenter.experiment(run.plan()) } else { Some(run) }
    }
}

/// The calls of a run's scenarios, in the order of their slots.
fn calls_of(run: &RecordedRun) -> Vec<Call> {
    let mut calls = BTreeMap::new();
    for choice in run.trace.departures.iter().filter(|it| it.position.kind.is_of_scenario()) {
        let slot = Slot::from_context(choice.position.context);
        let empty = || Call { slot, choices: Vec::new() };
        calls.entry((slot, choice.position.nth)).or_insert_with(empty).choices.push(choice.clone());
    }
    // An empty slot has an argument too.
    calls
        .into_values()
        .filter(|call| call.choices[0].position.kind == ChoiceKind::Operation)
        .collect()
}

fn with_argument(call: &Call, answer: u64) -> Call {
    let operation = call.choices[0].clone();
    let position = Position { kind: ChoiceKind::Argument, ..operation.position };
    let argument = Departure { position, answer, ..operation.clone() };
    Call { slot: call.slot, choices: vec![operation, argument] }
}

fn moved(calls: &[Call], from: Caller, to: Caller) -> Vec<Call> {
    let (joined, mut others): (Vec<_>, Vec<_>) =
        calls.iter().cloned().partition(|call| [from, to].contains(&call.slot.caller));
    for (mut call, index) in joined.into_iter().zip(0..=u8::MAX) {
        call.slot = Slot { caller: to, index };
        call.choices.iter_mut().for_each(|choice| choice.position.context = call.slot.context());
        others.push(call);
    }
    others
}
