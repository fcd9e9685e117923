//! The strategy that a seed selects.

use super::{
    Choice, Event, Lengths, Question, Search, SeededRng, Strategy, Stream,
    odds::Odds,
    order::{Order, Ranker},
    portfolio::Recipe,
    queue::Queue,
    sites::{Sites, Tier},
};
use crate::model::LaneId;

/// A lane that has taken this many steps may be spinning on one that is being starved, so the run
/// turns fair.
const LONGEST_UNFAIR_LANE: u32 = 2_000;
/// Keeps counts of events within a rank.
const MOST_UNFAIR_EVENTS: u64 = 1 << 28;

pub(super) struct Seeded {
    rng: SeededRng,
    recipe: Recipe,
    /// Drawn at the first choice that needs them.
    odds: Option<Odds>,
    queue: Queue,
    ranker: Ranker,
    sites: Sites,
    unfair_events_left: u64,
}

impl Default for Seeded {
    fn default() -> Self {
        Self {
            rng: SeededRng::new(0, Stream::Choices),
            recipe: Recipe::RANDOM_WALK,
            odds: None,
            queue: Queue::default(),
            ranker: Ranker::default(),
            sites: Sites::default(),
            unfair_events_left: 0,
        }
    }
}

impl Seeded {
    #[inline]
    pub fn start(&mut self, seed: u64, search: Search, fair_after: u64) {
        self.rng = SeededRng::new(seed, Stream::Choices);
        (self.recipe, self.odds) = (Recipe::of(seed, search), None);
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
        let Recipe { order, hold, spawners_first } = self.recipe;
        if spawners_first && event.follows_spawn {
            return self.queue.add_first(lane);
        }
        let tier = hold.map_or(Tier::FREE, |hold| self.sites.tier(event, hold, &mut self.rng));
        match order {
            // These two have no need of the heap.
            Order::Walk if tier == Tier::FREE => self.queue.add_loose(lane),
            Order::Fifo if tier == Tier::FREE => self.queue.add_in_line(lane),
            _ => {
                let rank = self.ranker.rank(order, event, self.queue.last_rank(), &mut self.rng);
                self.queue.add_ranked(lane, tier.apply_to(rank));
            }
        }
    }

    #[inline(never)]
    fn add_fairly(&mut self, lane: LaneId) {
        self.unfair_events_left = 0;
        self.queue.loosen();
        self.queue.add_loose(lane);
    }

    /// A withdrawn event stays in the queue until it comes up.
    #[inline(always)]
    pub fn take(&mut self, is_ready: impl Fn(LaneId) -> bool) -> Option<LaneId> {
        loop {
            let lane = self.queue.take(&mut self.rng)?;
            if is_ready(lane) {
                return Some(lane);
            }
        }
    }

    pub fn upcoming(&self) -> impl Iterator<Item = LaneId> + Clone {
        self.queue.upcoming()
    }

    #[inline]
    pub fn roll(&mut self, choice: &Choice) -> u64 {
        let odds =
            self.odds.get_or_insert_with(|| Odds::draw(&mut self.rng, self.recipe.reads_lengths()));
        odds.roll(choice, self.ranker.lengths, &mut self.rng)
    }
}

/// Draws just as it does when it is not recorded.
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
