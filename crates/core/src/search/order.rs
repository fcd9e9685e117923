//! The ways to order ready events. Each gives an event a rank, and the lowest rank runs first.

use super::{Event, Lengths, SeededRng};

/// The highest rank. The bit above it is for holding a site back.
const LAST: u32 = u32::MAX >> 1;
/// Random priorities are below this.
const PAUSED: u32 = 1 << 30;
/// A lane under [`Order::Priority`] gets a new priority at one step in this many.
const PRIORITY_CHANGE_ODDS: u64 = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Order {
    /// Any ready event, with equal odds.
    #[default]
    Walk,
    /// A fresh random priority for each event, so an unlucky one waits long: basic POS (Yuan, Yang
    /// and Gu, "Partial Order Aware Concurrency Sampling", CAV 2018).
    Pos,
    /// A random priority for each lane, which changes at random steps: after PCT (Burckhardt et
    /// al., "A Randomized Scheduler with Probabilistic Guarantees of Finding Bugs", ASPLOS 2010).
    Priority,
    /// One after another, the lanes run to a random point of their length and pause, and then they
    /// finish in reverse. So each runs wholly inside a window of the one before it.
    Nested,
    /// A walk weighted by each lane's remaining steps, which makes all orders about as likely: URW
    /// (Zhao et al., "Selectively Uniform Concurrency Testing", ASPLOS 2025).
    Balanced,
    /// The oldest event, so lanes go in lockstep, as on most real executors.
    Fifo,
    /// The newest event, so a lane runs until it blocks and late tasks overtake early ones.
    Lifo,
}

/// What the orders remember during a run.
#[derive(Default)]
pub(super) struct Ranker {
    pub lengths: Lengths,
    priorities: Vec<u32>,
    events: u32,
}

impl Ranker {
    pub fn start(&mut self, lengths: Lengths) {
        self.priorities.clear();
        (self.lengths, self.events) = (lengths, 0);
    }

    /// Ranks `event` under `order`. `last_rank` is the rank of the last event to run.
    #[inline(always)]
    pub fn rank(
        &mut self,
        order: Order,
        event: &Event,
        last_rank: u32,
        rng: &mut SeededRng,
    ) -> u32 {
        self.events += 1;
        let (lane, progress) = (event.lane, event.key.progress);
        match order {
            Order::Walk | Order::Pos => rng.word() % PAUSED,
            Order::Priority => {
                let priority = self.priority(event, rng);
                if rng.one_in(PRIORITY_CHANGE_ODDS) {
                    *priority = rng.word() % PAUSED;
                }
                *priority
            }
            Order::Nested => {
                let (remaining, now) = (self.lengths.remaining(lane, progress), self.events);
                let priority = self.priority(event, rng);
                if *priority < PAUSED && progress > 0 && rng.one_in(remaining.into()) {
                    *priority = LAST - now;
                }
                *priority
            }
            // The first of several exponential waits to end is a weighted draw among them.
            Order::Balanced => {
                let wait = exponential(rng) / self.lengths.remaining(lane, progress);
                last_rank.wrapping_add(wait) & LAST
            }
            Order::Fifo => self.events,
            Order::Lifo => LAST - self.events,
        }
    }

    #[inline]
    fn priority(&mut self, event: &Event, rng: &mut SeededRng) -> &mut u32 {
        let lane = event.lane.index();
        if self.priorities.len() <= lane {
            self.draw_priorities(lane + 1, rng);
        }
        &mut self.priorities[lane]
    }

    #[cold]
    fn draw_priorities(&mut self, lanes: usize, rng: &mut SeededRng) {
        self.priorities.resize_with(lanes, || rng.word() % PAUSED);
    }
}

/// About `-log2(uniform)`, in 2^-16ths. It uses no floats, whose logarithm varies by platform.
#[inline]
fn exponential(rng: &mut SeededRng) -> u32 {
    let word = rng.word() | 1;
    let whole = word.leading_zeros();
    let fraction = word << whole << 1 >> 16;
    ((whole + 1) << 16) - fraction
}
