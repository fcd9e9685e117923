//! When an aimed run drops the futures that may be cancelled.
//!
//! A call to a server waits only once, while much happens at the other end. So a drop is put off for
//! some steps, and comes at any point of that work and not just at its start.

use super::{CancelPoint, Choice, Event, SeededRng, Stream, plain::PlainOrder};
use crate::model::{ChoiceKind, LaneId};

/// A run drops a future at one in so many of its awaits. Some drop hardly any, since a call that is
/// dropped shows no other bug.
const RARITIES: [u64; 6] = [2, 3, 5, 10, 40, 1_000];
/// A drop is put off for fewer steps than one of these.
const LONGEST_DELAYS: [u64; 6] = [4, 16, 40, 40, 80, 200];
/// One in so many runs of a scenario drop its calls by the count of steps alone.
const RUNS_BY_STEPS: u64 = 3;

pub(super) struct Cancels {
    rng: SeededRng,
    rarity: u64,
    /// Whether every await has a drop ready, so that the long ones get most of them.
    goes_by_steps: bool,
    ready: Vec<Event>,
    /// For how many more steps the drops that are ready are put off.
    delay: Option<u64>,
}

impl Cancels {
    pub fn new(seed: u64) -> Self {
        let mut rng = SeededRng::new(seed, Stream::Kind(ChoiceKind::Cancel));
        Self {
            rarity: rng.pick(&RARITIES),
            rng,
            goes_by_steps: false,
            ready: Vec::new(),
            delay: None,
        }
    }

    /// The run has come to a scenario, whose calls go on if they are woken before their drop.
    pub fn begin_scenario(&mut self) {
        self.goes_by_steps = self.rng.one_in(RUNS_BY_STEPS);
    }

    pub fn answer(&mut self, choice: &Choice) -> u64 {
        // Dropping a future that never began has fewer answers, and shows less.
        let has_begun = choice.options == CancelPoint::ALL.len() as u64;
        let point = match self.rng.one_in(self.rarity * if has_begun { 1 } else { 4 }) {
            _ if self.goes_by_steps => CancelPoint::Waiting,
            false => CancelPoint::NotHere,
            true if has_begun && self.rng.one_in(2) => CancelPoint::Woken,
            true => CancelPoint::Waiting,
        };
        point as u64
    }

    pub fn put_off(&mut self, event: Event) {
        self.ready.push(event);
    }

    /// Counts a step, and gives the lane of a drop whose time has come.
    pub fn take_due(&mut self, plain: &PlainOrder) -> Option<LaneId> {
        self.ready.retain(|event| plain.has_event(event));
        self.ready.first()?;
        let delay = self.delay.unwrap_or_else(|| {
            let longest = self.rng.pick(&LONGEST_DELAYS);
            self.rng.below(longest)
        });
        self.delay = delay.checked_sub(1);
        self.delay.is_none().then(|| self.take_any())?
    }

    /// Gives the lane of any drop, for a step in which nothing else is free to run.
    pub fn take_any(&mut self) -> Option<LaneId> {
        let index = (!self.ready.is_empty()).then(|| self.rng.below(self.ready.len() as u64))?;
        Some(self.ready.swap_remove(index as usize).lane)
    }
}
