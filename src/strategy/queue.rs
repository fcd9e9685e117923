//! The ready events of a seeded run. Every operation is O(log n) or better.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{Dice, EventId};
use crate::report::LaneId;

/// A rank and an event in one number, so that comparing takes no branch and has no ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(Reverse<u128>);

impl Ranked {
    #[inline]
    fn new(rank: u64, id: EventId) -> Self {
        let id = u64::from(id.ticket) << 32 | u64::from(id.lane.0);
        Self(Reverse(u128::from(rank) << 64 | u128::from(id)))
    }

    #[inline]
    fn rank(self) -> u64 {
        (self.0.0 >> 64) as u64
    }

    #[inline]
    fn id(self) -> EventId {
        EventId { lane: LaneId(self.0.0 as u32), ticket: (self.0.0 >> 32) as u32 }
    }
}

/// Gives out an urgent event first, then any loose one at random, then the lowest rank.
#[derive(Default)]
pub(super) struct Queue {
    urgent: Option<EventId>,
    loose: Vec<EventId>,
    ranked: BinaryHeap<Ranked>,
    /// Kept out of the heap, since most steps add one event and it is often the next to run.
    newest: Option<Ranked>,
    last_rank: u64,
}

impl Queue {
    #[inline]
    pub fn clear(&mut self) {
        self.loose.clear();
        self.ranked.clear();
        (self.urgent, self.newest, self.last_rank) = (None, None, 0);
    }

    #[inline]
    pub fn add_urgent(&mut self, id: EventId) {
        self.loose.extend(self.urgent.replace(id));
    }

    #[inline]
    pub fn add_loose(&mut self, id: EventId) {
        self.loose.push(id);
    }

    #[inline]
    pub fn add_ranked(&mut self, id: EventId, rank: u64) {
        if let Some(older) = self.newest.replace(Ranked::new(rank, id)) {
            self.ranked.push(older);
        }
    }

    /// The rank of the last ranked event that was taken.
    #[inline]
    pub fn last_rank(&self) -> u64 {
        self.last_rank
    }

    #[inline]
    pub fn take(&mut self, dice: &mut Dice) -> Option<EventId> {
        if self.urgent.is_some() {
            return self.urgent.take();
        }
        match self.loose.len() {
            0 => self.take_ranked(),
            1 => self.loose.pop(),
            count => Some(self.loose.swap_remove(dice.below(count as u64) as usize)),
        }
    }

    #[inline]
    fn take_ranked(&mut self) -> Option<EventId> {
        let best = match self.newest.take() {
            None => self.ranked.pop()?,
            Some(newest) => match self.ranked.peek_mut() {
                Some(mut top) if *top > newest => std::mem::replace(&mut *top, newest),
                _ => newest,
            },
        };
        self.last_rank = best.rank();
        Some(best.id())
    }

    /// Makes every ranked event a loose one.
    #[inline]
    pub fn loosen(&mut self) {
        while let Some(id) = self.take_ranked() {
            self.loose.push(id);
        }
    }
}
