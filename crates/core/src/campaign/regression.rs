//! Looks for an old failure near its schedule, in code that may have changed since.
//!
//! A schedule names each forced choice by its number, and each lane by its own. An edit adds or
//! removes choices and lanes, and so shifts the numbers that come after it. A neighbour of the
//! schedule is a guess at those shifts.

use std::iter;

use crate::{
    executor::{RunRequest, RunResult},
    model::{Choices, Forced, Set, mix},
    search::Plan,
};

use super::workers::Worker;

/// The search near one schedule is limited by counts, which are the same on any machine.
const MOST_NEIGHBOURS: usize = 1_000;
const MOST_STEPS: u64 = 500_000;
/// A short schedule has few neighbours, and then most guesses are repeats.
const MOST_GUESSES: usize = 20 * MOST_NEIGHBOURS;
/// Every single shift up to this size comes before the random guesses.
const SURE_SHIFT: i64 = 8;

/// A failing run, and what repeats it.
pub struct Relapse {
    /// The seed of its data.
    pub seed: u64,
    /// Its own schedule.
    pub plan: Plan,
    /// What came of it.
    pub result: RunResult,
}

/// Tries `schedule` and its neighbours, up to the first failure. The schedule itself is tried even
/// if `is_out_of_time`.
pub fn search_near<W: Worker>(
    schedule: &Choices,
    worker: &mut W,
    is_out_of_time: impl Fn() -> bool,
) -> Result<Option<Relapse>, W::Error> {
    let seed = schedule.data_seed.unwrap_or(0);
    let mut replay = |forced: Vec<Forced>| {
        let choices = Choices { forced, ..schedule.clone() };
        let result = worker.try_run(RunRequest::recorded(seed, Plan::Replay(choices.clone())))?;
        Ok((choices, result))
    };
    let (mut choices, mut result) = replay(schedule.forced.clone())?;
    let mut guesser = Guesser::new(schedule, &result);
    let mut tried = Set::from_iter([schedule.forced.clone()]);
    let guesses = single_shifts(&schedule.forced).chain(iter::repeat_with(|| guesser.guess()));
    let new = guesses.take(MOST_GUESSES).flatten().filter(|guess| tried.insert(guess.clone()));
    let (mut neighbours, mut steps) = (new.take(MOST_NEIGHBOURS), 0);
    while result.fault.is_none() {
        steps += result.steps;
        let Some(next) = neighbours.next().filter(|_| steps < MOST_STEPS && !is_out_of_time())
        else {
            return Ok(None);
        };
        (choices, result) = replay(next)?;
    }
    // The run's own schedule fits the code as it is now, where the guess may not.
    Ok(Some(Relapse { seed, plan: Plan::Replay(result.choices(seed).unwrap_or(choices)), result }))
}

/// The effect of one small edit, before any one of the forced choices.
fn single_shifts(forced: &[Forced]) -> impl Iterator<Item = Option<Vec<Forced>>> {
    let sizes = (1..=SURE_SHIFT).flat_map(|size| [size, -size]);
    let shifts = sizes.flat_map(|size| (0..forced.len()).map(move |at| (at, size)));
    shifts
        .map(|(at, size)| shifted(forced, |nth| if nth == at { size } else { 0 }))
        .take(MOST_NEIGHBOURS / 2)
}

/// Puts `added(n)` more choices just before forced choice `n`. `None` if there are too few to remove.
fn shifted(forced: &[Forced], mut added: impl FnMut(usize) -> i64) -> Option<Vec<Forced>> {
    let mut shift = 0_i64;
    let moved = forced.iter().enumerate().map(|(nth, one)| {
        shift = shift.saturating_add(added(nth));
        Some(Forced { index: one.index.checked_add_signed(shift)?, ..*one })
    });
    moved.collect::<Option<Vec<_>>>().filter(|moved| moved.is_sorted_by(|a, b| a.index < b.index))
}

/// Makes random guesses, in which small edits are likelier than large ones.
struct Guesser<'a> {
    forced: &'a [Forced],
    /// How many more choices a run has now than the failing one had.
    growth: i64,
    last_lane: u64,
    state: u64,
}

impl<'a> Guesser<'a> {
    fn new(schedule: &'a Choices, now: &RunResult) -> Self {
        let trace = now.trace.as_deref();
        let lengths = trace.and_then(|trace| trace.last_choice).zip(schedule.last_choice);
        let growth = lengths.map_or(0, |(now, then)| now.index.wrapping_sub(then.index) as i64);
        let lanes = trace.into_iter().flat_map(|trace| &trace.steps).map(|step| step.lane.0);
        let last_lane = u64::from(lanes.max().unwrap_or(0));
        Self { forced: &schedule.forced, growth, last_lane, state: 0 }
    }

    fn below(&mut self, count: u64) -> u64 {
        self.state += 1;
        mix(mix(0, self.state), 0) % count.max(1)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize]
    }

    fn any_gap(&mut self) -> usize {
        self.below(self.forced.len() as u64) as usize
    }

    fn guess(&mut self) -> Option<Vec<Forced>> {
        let mut added = vec![0_i64; self.forced.len()];
        for _ in 0..self.pick(&[0, 0, 1, 1, 1, 2, 2, 3]) {
            let gap = self.any_gap();
            *added.get_mut(gap)? += self.pick(&[1, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2]);
        }
        // One larger edit, most likely in the setup, may account for the rest of the growth. A run
        // that passes goes on for longer than one that fails, so the rest is only a bound.
        let rest = self.growth.saturating_sub(added.iter().sum());
        let near = rest.saturating_sub(self.pick(&[0, 0, 0, 1, 1, 2, 2, 3, 4, 5, -1, -2]));
        let part = (self.below(rest.unsigned_abs()) as i64).saturating_mul(rest.signum());
        let (anywhere, size) = (self.any_gap(), self.pick(&[0, 0, near, near, near, part]));
        let large = added.get_mut(self.pick(&[0, 0, 0, anywhere]))?;
        *large = large.saturating_add(size);
        let mut guess = shifted(self.forced, |gap| added[gap])?;
        self.renumber_lanes(&mut guess)?;
        Some(guess)
    }

    /// A schedule does not say which of its answers are lanes, so this takes any that could be.
    fn renumber_lanes(&mut self, guess: &mut [Forced]) -> Option<()> {
        let mut lanes = Vec::from_iter(guess.iter_mut().map(|one| &mut one.answer));
        lanes.retain(|lane| (1..=self.last_lane + 1).contains(lane));
        let Some(highest) = lanes.iter().map(|lane| **lane).max() else { return Some(()) };
        // The lanes beyond those that the schedule names may be new ones, made before them.
        let beyond = self.last_lane as i64 - highest as i64;
        let some = self.below(beyond.unsigned_abs()) as i64;
        let added = self.pick(&[0, 0, 0, 0, beyond, beyond, beyond, beyond - 1, some, 1]);
        let some_lane = *lanes[self.below(lanes.len() as u64) as usize];
        let first = self.pick(&[1, 1, 1, some_lane]);
        for lane in lanes.into_iter().filter(|lane| **lane >= first) {
            *lane = lane.checked_add_signed(added)?;
        }
        Some(())
    }
}
