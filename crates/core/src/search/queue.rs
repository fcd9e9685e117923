//! The ready lanes of a seeded run. Every operation is O(log n) or better.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
};

use super::SeededRng;
use crate::model::LaneId;

/// A rank and a lane in one number, so that comparing takes no branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Ranked(u64);

impl Ranked {
    fn new(rank: u32, lane: LaneId) -> Self {
        Self(u64::from(rank) << 32 | u64::from(lane.0))
    }

    fn rank(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn lane(self) -> LaneId {
        LaneId(self.0 as u32)
    }
}

/// Gives out the lanes that are in line first, then the loose ones at random, and then the lowest
/// rank.
#[derive(Default)]
pub(super) struct Queue {
    line: VecDeque<LaneId>,
    loose: Vec<LaneId>,
    ranked: BinaryHeap<Reverse<Ranked>>,
    /// The newest ranked lane is kept out of the heap, since most steps add one event and it is
    /// often the next to run.
    newest: Option<Ranked>,
    last_rank: u32,
}

impl Queue {
    #[inline]
    pub fn clear(&mut self) {
        self.line.clear();
        self.loose.clear();
        self.ranked.clear();
        (self.newest, self.last_rank) = (None, 0);
    }

    #[inline]
    pub fn add_first(&mut self, lane: LaneId) {
        self.line.push_front(lane);
    }

    #[inline]
    pub fn add_in_line(&mut self, lane: LaneId) {
        self.line.push_back(lane);
    }

    #[inline]
    pub fn add_loose(&mut self, lane: LaneId) {
        self.loose.push(lane);
    }

    #[inline]
    pub fn add_ranked(&mut self, lane: LaneId, rank: u32) {
        if let Some(older) = self.newest.replace(Ranked::new(rank, lane)) {
            self.ranked.push(Reverse(older));
        }
    }

    /// The rank of the last ranked lane that was taken.
    pub fn last_rank(&self) -> u32 {
        self.last_rank
    }

    #[inline(always)]
    pub fn take(&mut self, rng: &mut SeededRng) -> Option<LaneId> {
        match self.loose.len() {
            _ if !self.line.is_empty() => self.line.pop_front(),
            0 => self.take_ranked(),
            1 => self.loose.pop(),
            count => Some(self.loose.swap_remove(rng.below(count as u64) as usize)),
        }
    }

    #[inline(always)]
    fn take_ranked(&mut self) -> Option<LaneId> {
        let best = match self.newest.take() {
            None => self.ranked.pop()?.0,
            Some(newest) => match self.ranked.peek_mut() {
                Some(mut top) if top.0 < newest => std::mem::replace(&mut top.0, newest),
                _ => newest,
            },
        };
        self.last_rank = best.rank();
        Some(best.lane())
    }

    /// Makes every lane a loose one.
    pub fn loosen(&mut self) {
        self.loose.extend(self.line.drain(..));
        while let Some(lane) = self.take_ranked() {
            self.loose.push(lane);
        }
    }
}
