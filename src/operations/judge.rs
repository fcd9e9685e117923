//! Makes calls one at a time, to learn what they may come to.

use std::time::{Duration, Instant};

use interleavings_core::model::Caller;

use super::{
    caller::Venue,
    execution::{Execution, Setting},
    finding::Flaw,
    operation::Call,
    orders::{OrderSearch, Progress, Tried},
    record::Record,
    scenario::Script,
    subject::Subject,
};
use crate::wrap::reach::with_run;

/// A result that is a toss of a coin is all but sure to differ in this many repeats.
const MOST_REPEATS: usize = 20;
/// A slow state gets no fewer than this many, and no more once they have taken this long.
const FEWEST_REPEATS: usize = 2;
const STEPS_FOR_REPEATS: u64 = 3_000;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(1);
/// The calls of a repeat are this far apart, so that a result which measures time differs.
const GAP_IN_REPEATS: Duration = Duration::from_micros(1);
/// The repeats begin at least this much later, for results that count whole seconds.
const LEAST_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Judge<'a> {
    setting: &'a Setting,
    subject: &'a dyn Subject,
    venue: Venue,
    tried: Tried,
}

impl<'a> Judge<'a> {
    pub fn new(setting: &'a Setting, subject: &'a dyn Subject, venue: Venue) -> Self {
        Self { setting, subject, venue, tried: Tried::default() }
    }

    /// What is wrong with `history`, if no order of its calls explains it.
    pub async fn find_flaw(&mut self, history: &[Record]) -> Option<Flaw> {
        let mut search = OrderSearch::new(history);
        loop {
            match search.go_on(&self.tried) {
                Progress::Found => return None,
                Progress::Exhausted(nearest) => {
                    return Some(Flaw::NoOrder(nearest.map(|it| it.record)));
                }
                Progress::Needs(order) => {
                    let records = self.make(&order, Duration::ZERO).await.records().to_vec();
                    self.tried.add(order, records);
                }
            }
        }
    }

    /// Repeats `orders`, and gives a call whose result then differs. The check has been under way for
    /// `so_far`.
    pub async fn find_unsteady_call(
        &mut self,
        orders: &[Vec<Call>],
        so_far: Duration,
    ) -> Option<Flaw> {
        for order in orders {
            if self.tried.beginning_with(order).is_none() {
                let records = self.make(order, Duration::ZERO).await.records().to_vec();
                self.tried.add(order.clone(), records);
            }
        }
        self.setting.patience.pause(so_far.max(LEAST_DELAY)).await;
        let steps = || with_run(|run| run.steps());
        let (first_step, started) = (steps(), Instant::now());
        let has_room = || match steps().zip(first_step) {
            Some((now, first)) => now - first < STEPS_FOR_REPEATS,
            None => started.elapsed() < TIME_FOR_REPEATS,
        };
        let repeats = self.tried.orders().cycle().take(MOST_REPEATS).enumerate();
        for (_, order) in repeats.take_while(|&(made, _)| made < FEWEST_REPEATS || has_room()) {
            let again = self.make(order, GAP_IN_REPEATS).await;
            let pairs = self.tried.beginning_with(order)?.iter().zip(again.records());
            // From a call that waits on, more than one is under way, and they may race.
            let is_alone = |record: &Record| record.ended == record.began + 1;
            let mut alone = pairs.take_while(|(one, other)| is_alone(one) && is_alone(other));
            let differ = |(one, other): &(&Record, &Record)| {
                one.value().or(other.value()).is_some() && !one.gives_the_same_as(other)
            };
            if let Some((one, other)) = alone.find(differ) {
                return Some(Flaw::Unsteady([one.clone(), other.clone()]));
            }
        }
        None
    }

    /// Makes the calls of `order` on a new state, each a `gap` after the last has returned or has been
    /// found to wait.
    pub async fn make(&self, order: &[Call], gap: Duration) -> Execution<'a> {
        let mut execution = Execution::begin(self.setting, self.subject, self.venue).await;
        for &call in order {
            execution.pause(gap).await;
            execution.start_calls(Script { caller: Caller::Before, calls: vec![call] });
            execution.wait().await;
        }
        execution.end().await;
        execution
    }
}
