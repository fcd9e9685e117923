//! The strategy that a seed selects.

use super::{
    Choice, Dice, Event, EventId, Lengths, Purpose, Question, Search, Strategy,
    odds::Odds,
    order::{Order, RANK_BITS, Ranker},
    portfolio::Recipe,
    queue::Queue,
    sites::Sites,
};
use crate::report::LaneId;

/// A lane that has taken this many steps may be spinning on one that is being starved, so the run
/// turns fair.
const LONGEST_UNFAIR_LANE: u32 = 2_000;

pub(super) struct Seeded {
    dice: Dice,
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
            dice: Dice::new(0, Purpose::Choices),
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
        self.dice = Dice::new(seed, Purpose::Choices);
        (self.recipe, self.odds) = (Recipe::of(seed, search), None);
        self.unfair_events_left = fair_after;
        self.queue.clear();
        self.ranker.start(Lengths::in_seed(seed));
        self.sites.start();
    }

    #[inline]
    pub fn add(&mut self, event: &Event) {
        if self.unfair_events_left == 0 || event.moment.progress > LONGEST_UNFAIR_LANE {
            self.unfair_events_left = 0;
            self.queue.loosen();
            return self.queue.add_loose(event.id);
        }
        self.unfair_events_left -= 1;
        let Recipe { order, hold, spawners_first } = self.recipe;
        if spawners_first && event.follows_spawn {
            return self.queue.add_urgent(event.id);
        }
        let tier = hold.map_or(0, |hold| self.sites.tier(event, hold, &mut self.dice));
        if order == Order::Walk && tier == 0 {
            return self.queue.add_loose(event.id);
        }
        let rank = self.ranker.rank(order, event, self.queue.last_rank(), &mut self.dice);
        self.queue.add_ranked(event.id, u64::from(tier) << RANK_BITS | rank);
    }

    /// Withdrawn events stay in the queue until they come up.
    #[inline]
    pub fn take(&mut self, is_ready: impl Fn(EventId) -> bool) -> Option<LaneId> {
        loop {
            let id = self.queue.take(&mut self.dice)?;
            if is_ready(id) {
                return Some(id.lane);
            }
        }
    }

    #[inline]
    pub fn roll(&mut self, choice: &Choice) -> u64 {
        let odds = self
            .odds
            .get_or_insert_with(|| Odds::draw(&mut self.dice, self.recipe.reads_lengths()));
        odds.roll(choice, self.ranker.lengths, &mut self.dice)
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
        self.take(|id| question.plain.holds(id))
    }

    fn answer(&mut self, _: Question<'_>, choice: &Choice) -> Option<u64> {
        Some(self.roll(choice))
    }
}
