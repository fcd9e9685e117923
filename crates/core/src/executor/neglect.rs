//! Finds, in a traced run, the futures that could go on but are no longer polled.
//!
//! Such a future keeps what it holds. If that is a lock or a place in line for one, others wait for
//! good, and nothing in their own code shows why.

use std::sync::Arc;

use interleavings_protocol::hooks::FutureEvent;

use crate::{
    model::{Call, Chain, LaneId, Map, Neglect},
    source::{Stack, UserFrames},
};

/// The most stacks that one run takes for its futures.
const MOST_STACKS: usize = 5_000;

/// What the engine has seen of the futures.
#[derive(Clone, Copy)]
pub enum FutureNews {
    /// Something has happened to one of them.
    Of {
        /// Where the future is.
        address: usize,
        /// What has happened.
        event: FutureEvent,
    },
    /// The code has come to one of tokio's operations.
    Operation {
        /// Whether it is made to yield there, and so wakes itself.
        is_forced: bool,
    },
    /// No lane is ready.
    AllIdle,
}

/// Where a future's last poll was made, and how far it got.
struct LastPoll {
    number: usize,
    lane: LaneId,
    outer: Arc<Stack>,
    inner: Arc<Stack>,
}

#[derive(Default)]
struct Followed {
    last_poll: Option<LastPoll>,
    is_woken: bool,
    /// It has been woken, and the run has since had nothing to do.
    is_neglected: bool,
}

#[derive(Default)]
pub(super) struct Futures {
    live: Map<usize, Followed>,
    dropped_in_neglect: Vec<Followed>,
    /// The innermost stack of the poll that is under way, and whether it was made to yield there.
    innermost: Option<Arc<Stack>>,
    has_yielded: bool,
    stacks_taken: usize,
}

impl Futures {
    /// `lane` is the one that is stepping, if its poll takes stacks.
    pub fn note(&mut self, news: FutureNews, lane: Option<LaneId>) {
        let lane = lane.filter(|_| self.stacks_taken < MOST_STACKS);
        match news {
            FutureNews::Of { address, event } => self.note_event(address, event, lane),
            FutureNews::Operation { is_forced } => {
                (self.innermost, self.has_yielded) = (lane.map(|_| self.stack()), is_forced);
            }
            FutureNews::AllIdle => {
                self.live.values_mut().for_each(|future| future.is_neglected = future.is_woken);
            }
        }
    }

    /// The futures that were neglected to the end, with one for each line at which they wait.
    pub fn neglected(&self, frames: &UserFrames) -> Vec<Neglect> {
        let all = self.live.values().chain(&self.dropped_in_neglect);
        let polls = all.filter(|it| it.is_neglected).filter_map(|it| it.last_poll.as_ref());
        let mut polls = Vec::from_iter(polls);
        // Of a future and one inside it, the outer one's poll ends later, and says who has made it.
        polls.sort_by_key(|poll| usize::MAX - poll.number);
        let mut found = Vec::<Neglect>::new();
        for neglect in polls.into_iter().filter_map(|poll| poll.describe(frames)) {
            found.extend(Some(neglect).filter(|it| found.iter().all(|own| own.wait != it.wait)));
        }
        found
    }

    fn note_event(&mut self, address: usize, event: FutureEvent, lane: Option<LaneId>) {
        match event {
            FutureEvent::Polled => {
                self.live.insert(address, Followed::default());
                (self.innermost, self.has_yielded) = (None, false);
            }
            FutureEvent::Left => {
                let last_poll = lane.map(|lane| {
                    let outer = self.stack();
                    let inner = Arc::clone(self.innermost.get_or_insert_with(|| outer.clone()));
                    LastPoll { number: self.stacks_taken, lane, outer, inner }
                });
                let future = self.live.entry(address).or_default();
                (future.last_poll, future.is_woken) =
                    (last_poll, future.is_woken || self.has_yielded);
            }
            FutureEvent::Woken => _ = self.live.entry(address).and_modify(|it| it.is_woken = true),
            FutureEvent::Dropped => {
                self.dropped_in_neglect
                    .extend(self.live.remove(&address).filter(|it| it.is_neglected));
            }
        }
    }

    fn stack(&mut self) -> Arc<Stack> {
        self.stacks_taken += 1;
        Arc::new(Stack::here())
    }
}

impl LastPoll {
    fn describe(&self, frames: &UserFrames) -> Option<Neglect> {
        let own_calls = |Chain { calls, .. }| {
            Vec::from_iter(calls.into_iter().filter(|call: &Call| call.dependency.is_none()))
        };
        let wait = own_calls(frames.chain(&self.inner)?).into_iter().next()?;
        let callers = own_calls(frames.chain(&self.outer)?);
        let poller = callers.first().filter(|&first| *first != wait).or(callers.last())?.clone();
        Some(Neglect { wait, lane: self.lane, poller })
    }
}
