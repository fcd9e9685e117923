//! The strategy that a seed selects.

use super::{
    Choice, Event, Lengths, Question, Search, SeededRng, Strategy, Stream,
    odds::Odds,
    order::{Order, Ranker},
    portfolio::Recipe,
    queue::Queue,
    scenarios::Scenarios,
    sites::{Sites, Tier},
    swarm::Swarm,
};
use crate::model::LaneId;

/// A lane that has taken this many steps may be spinning on one that is being starved, so the run
/// turns fair.
const LONGEST_UNFAIR_LANE: u32 = 2_000;
/// This bound keeps a count of events small enough to be a rank.
const MOST_UNFAIR_EVENTS: u64 = 1 << 28;

#[derive(Default)]
pub(super) struct Seeded {
    seed: u64,
    rng: SeededRng,
    recipe: Recipe,
    /// The run's odds, which are drawn at the first choice that needs them.
    odds: Option<Odds>,
    swarms: Vec<Swarm>,
    scenarios: Option<Box<Scenarios>>,
    queue: Queue,
    ranker: Ranker,
    sites: Sites,
    unfair_events_left: u64,
}

impl Seeded {
    #[inline]
    pub fn start(&mut self, seed: u64, search: Search, fair_after: u64) {
        self.rng = SeededRng::new(seed, Stream::Choices);
        (self.seed, self.recipe, self.odds) = (seed, Recipe::of(seed, search), None);
        self.swarms.clear();
        self.scenarios = None;
        self.unfair_events_left = fair_after.min(MOST_UNFAIR_EVENTS);
        self.queue.clear();
        self.ranker.start(Lengths::in_seed(seed));
        self.sites.start();
    }

    #[inline(always)]
    pub fn add(&mut self, event: &Event) {
        let lane = event.lane;
        if self.unfair_events_left == 0 || event.key.progress > LONGEST_UNFAIR_LANE {
            return self.add_fairly(lane);
        }
        self.unfair_events_left -= 1;
        let Recipe { order, ref hold, spawners_first } = self.recipe;
        if spawners_first && event.follows_spawn {
            return self.queue.add_first(lane);
        }
        let tier = match hold {
            Some(hold) => self.sites.tier(event, hold, &mut self.rng),
            None => Tier::FREE,
        };
        match order {
            // These two orders have no need of the heap.
            Order::Walk if tier == Tier::FREE => self.queue.add_loose(lane),
            Order::Fifo if tier == Tier::FREE => self.queue.add_in_line(lane),
            _ => {
                let rank = self.ranker.rank(order, event, self.queue.last_rank(), &mut self.rng);
                self.queue.add_ranked(lane, tier.apply_to(rank));
            }
        }
    }

    fn add_fairly(&mut self, lane: LaneId) {
        self.unfair_events_left = 0;
        self.queue.loosen();
        self.queue.add_loose(lane);
    }

    /// Takes the next ready lane. A withdrawn event stays in the queue until it comes up.
    #[inline(always)]
    pub fn take(&mut self, is_ready: impl Fn(LaneId) -> bool) -> Option<LaneId> {
        loop {
            let lane = self.queue.take(&mut self.rng)?;
            if is_ready(lane) {
                return Some(lane);
            }
        }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Has the run's callers make the calls that they would with this other `seed`.
    pub fn borrow_scenario(&mut self, seed: u64) {
        self.scenarios = Some(Scenarios::new(self.seed, seed).into());
    }

    pub fn roll(&mut self, choice: &Choice) -> u64 {
        self.roll_as(choice, self.unfair_events_left == 0)
    }

    /// Answers `choice` as a run does that `is_fair`, or as one that is not.
    pub fn roll_as(&mut self, choice: &Choice, is_fair: bool) -> u64 {
        if choice.kind.is_of_scenario() {
            return self
                .scenarios
                .get_or_insert_with(|| Scenarios::new(self.seed, self.seed).into())
                .roll(choice);
        }
        if !Odds::cover(choice.kind) {
            let known = self.swarms.iter().position(|swarm| swarm.kind == choice.kind);
            let index = known.unwrap_or(self.swarms.len());
            self.swarms.extend(known.is_none().then(|| Swarm::new(self.seed, choice.kind)));
            return self.swarms[index].roll(choice, is_fair);
        }
        let odds =
            self.odds.get_or_insert_with(|| Odds::draw(&mut self.rng, self.recipe.reads_lengths()));
        odds.roll(choice, self.ranker.lengths, &mut self.rng)
    }
}

/// A recorded run draws just as it does when it is not recorded.
impl Strategy for Seeded {
    fn ready(&mut self, event: &Event) {
        self.add(event);
    }

    fn nothing_ready(&mut self) {
        self.take(|_| false);
    }

    fn next(&mut self, question: Question<'_>) -> Option<LaneId> {
        self.take(|lane| question.plain.is_ready(lane))
    }

    fn answer(&mut self, _: Question<'_>, choice: &Choice) -> Option<u64> {
        Some(self.roll(choice))
    }
}

#[cfg(test)]
mod tests {
    use std::panic::Location;

    use super::*;
    use crate::model::{Action, ChoiceKind, StepKey};

    /// The order and the released answers, and how many of the new kind's were not plain.
    fn draws(seed: u64, asks_new_kind: bool) -> (Vec<u64>, u64) {
        let (mut seeded, site, key) = (Seeded::default(), Location::caller(), StepKey::default());
        seeded.start(seed, Search::Portfolio, 1_000);
        let (mut released, mut departures) = (Vec::new(), 0);
        for lane in (0..100).map(LaneId) {
            let choice = |kind| Choice {
                kind,
                options: 2,
                rarity: Some(1),
                context: 0,
                object: 0,
                lane,
                key,
                site,
            };
            departures += if asks_new_kind { seeded.roll(&choice(ChoiceKind::Example)) } else { 0 };
            let action = Action::Yield;
            seeded.add(&Event {
                lane,
                key,
                action,
                site,
                origin: site,
                follows_spawn: false,
                gives_way: false,
            });
            released.push(seeded.roll(&choice(ChoiceKind::Pick)));
        }
        released.extend(std::iter::from_fn(|| seeded.take(|_| true)).map(|lane| u64::from(lane.0)));
        (released, departures)
    }

    #[test]
    fn a_new_kind_of_choice_has_odds_for_each_run_and_shifts_no_other_draw() {
        assert!((0..64).all(|seed| draws(seed, true).0 == draws(seed, false).0));
        let (rare, common): (Vec<_>, Vec<_>) =
            (0..64).map(|seed| draws(seed, true).1).partition(|&count| count < 50);
        assert!(rare.len() > 16 && rare.iter().all(|count| (1..25).contains(count)), "{rare:?}");
        assert!(common.len() > 16 && common.iter().all(|&count| count > 75), "{common:?}");
    }
}
