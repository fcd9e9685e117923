//! How a seeded run answers the kinds of choice that were released first.
//!
//! They share the order's RNG stream, so one more draw here would shift every stored seed. This file
//! is frozen, and later kinds are answered in `swarm.rs`.

use super::{Choice, Lengths, SeededRng};
use crate::model::ChoiceKind;

/// A latency is this many equal parts of the maximum, or fewer.
pub const LATENCY_LEVELS: u32 = 32;

/// The answers to [`ChoiceKind::Cancel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelPoint {
    /// The future is not dropped at this await.
    NotHere,
    /// The future is dropped while it waits, as an event of its own.
    Waiting,
    /// The future is dropped when it has been woken, in place of the poll.
    Woken,
}

impl CancelPoint {
    /// Every point, at the index that is its answer.
    pub const ALL: [Self; 3] = [Self::NotHere, Self::Waiting, Self::Woken];
}

/// A probability, in 256ths.
#[derive(Clone, Copy)]
struct Chance(u32);

impl Chance {
    fn happens(self, rng: &mut SeededRng) -> bool {
        self.0 != 0 && rng.word() >> 24 < self.0
    }
}

/// The chances that a request and a reply go ahead at once. That hides a switch point, so it is
/// mostly rare. Most races need only one of a call's two delays, and are found sooner when the
/// other is left out.
const AT_ONCE: [[u32; 2]; 8] =
    [[0, 0], [0, 0], [0, 0], [0, 256], [0, 256], [32, 32], [32, 128], [128, 128]];

/// The answers 1 to 4 leave a poll 0 to 3 of tokio's budget. Leaving 0 puts a task off, and 1 lets it
/// make a single operation, so most runs keep to those.
const BUDGETS: [&[u64]; 4] = [&[1], &[1, 1, 2], &[1, 2], &[1, 2, 2, 3, 4]];

#[derive(Clone, Copy)]
pub(super) struct Odds {
    request: Chance,
    reply: Chance,
    callback: Chance,
    new_waker: Chance,
    extra_poll: Chance,
    short_io: Chance,
    budget: Chance,
    budgets: &'static [u64],
    slow: Chance,
    /// A future is cancelled at one in this many awaits. `None` goes by its lane's length.
    cancel: Option<u64>,
}

impl Odds {
    pub fn cover(kind: ChoiceKind) -> bool {
        kind <= ChoiceKind::Budget
    }

    pub fn draw(rng: &mut SeededRng, knows_lengths: bool) -> Self {
        let [request, reply] = rng.pick(&AT_ONCE).map(Chance);
        Self {
            request,
            reply,
            callback: Chance(rng.pick(&[0, 64, 128, 192])),
            new_waker: Chance(rng.pick(&[0, 64, 128, 256])),
            extra_poll: Chance(rng.pick(&[16, 64, 128, 128])),
            short_io: Chance(rng.pick(&[32, 128, 192])),
            budget: Chance(rng.pick(&[96, 160, 192, 224])),
            budgets: rng.pick(&BUDGETS),
            slow: Chance(rng.pick(&[64, 192, 256, 256])),
            cancel: (!knows_lengths).then(|| rng.pick(&[2, 3, 3, 4, 6, 12, 32, 128])),
        }
    }

    pub fn roll(&self, choice: &Choice, lengths: Lengths, rng: &mut SeededRng) -> u64 {
        let others = choice.options - 1;
        match choice.kind {
            ChoiceKind::Next | ChoiceKind::Pick | ChoiceKind::Settler => rng.below(choice.options),
            ChoiceKind::RequestAtOnce => self.request.happens(rng).into(),
            ChoiceKind::ReplyAtOnce => self.reply.happens(rng).into(),
            ChoiceKind::CallbackAtOnce => self.callback.happens(rng).into(),
            ChoiceKind::NewWaker => self.new_waker.happens(rng).into(),
            ChoiceKind::ExtraPoll => self.extra_poll.happens(rng).into(),
            ChoiceKind::Cancel => {
                let evenly = || u64::from(lengths.remaining(choice.lane, choice.key.progress)) + 3;
                // Dropping a future that never began has fewer answers, and shows less.
                let rarity = if others == 1 { 4 } else { 1 };
                let cancels = rng.one_in(rarity * self.cancel.unwrap_or_else(evenly));
                if cancels { 1 + rng.below(others) } else { 0 }
            }
            ChoiceKind::Latency if self.slow.happens(rng) => {
                if rng.one_in(4) {
                    others
                } else {
                    1 + rng.below(others)
                }
            }
            ChoiceKind::ShortIo if self.short_io.happens(rng) => {
                // Each power of two is as likely, so that a large buffer still gets tiny reads.
                let bits = rng.below(u64::from(others.ilog2()) + 2);
                1 + rng.below(others.min(1 << bits))
            }
            ChoiceKind::Budget if self.budget.happens(rng) => rng.pick(self.budgets),
            _ => 0,
        }
    }
}
