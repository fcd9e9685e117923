//! Makes calls one at a time, to learn what they may come to.

use std::time::Duration;

use interleavings_core::model::Caller;

use super::{
    budget::{Budget, Quota},
    caller::Venue,
    execution::{Execution, Setup},
    failed_scenario::Flaw,
    operation::Call,
    orders::{OrderSearch, Progress, Tried},
    patience::elapsed,
    record::Record,
    scenario::Script,
    subject::Subject,
};
use crate::wrap::reach::with_run;

/// A search for an order is given up after this. A real flaw shows in small scenarios too, whose
/// orders are few.
const FOR_ORDERS: Quota = Quota { steps: 8_000, time_outside_a_run: Duration::from_secs(20) };
/// A slow state gets only this many repeats, once they have had their quota.
const FEWEST_REPEATS: usize = 2;
const FOR_REPEATS: Quota = Quota { steps: 1_000, time_outside_a_run: Duration::from_secs(1) };
/// The calls of a repeat are this far apart, so that a result which measures time differs.
const GAP_IN_REPEATS: Duration = Duration::from_micros(1);
/// The repeats begin as much later as the run has lasted, but at least this much, for results that
/// count whole seconds.
const LEAST_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Judge<'a> {
    setup: &'a Setup,
    subject: &'a dyn Subject,
    venue: Venue,
    pub tried: Tried,
}

impl<'a> Judge<'a> {
    pub fn new(setup: &'a Setup, subject: &'a dyn Subject, venue: Venue) -> Self {
        Self { setup, subject, venue, tried: Tried::default() }
    }

    /// What is wrong with `history`, if no order of its calls explains it.
    pub async fn find_flaw(mut self, history: &[Record]) -> Option<Flaw> {
        let mut search = OrderSearch::new(history);
        let budget = Budget::begin(&self.setup.patience, FOR_ORDERS);
        loop {
            match search.go_on(&self.tried) {
                Progress::Needs(_) if budget.is_spent() => {
                    with_run(|run| run.note_unjudged_scenario());
                    return None;
                }
                Progress::Needs(order) => self.try_order(&order).await,
                Progress::Found => return None,
                Progress::Exhausted(nearest) => {
                    return Some(Flaw::NoOrder { nearest, orders: self.tried });
                }
            }
        }
    }

    pub async fn try_order(&mut self, order: &[Call]) {
        let execution = self.make(order, Duration::ZERO).await;
        self.tried.add(order.to_vec(), execution.records().to_vec());
    }

    /// Repeats the orders that have been tried, and gives a call whose result then differs.
    pub async fn find_unsteady_call(&self, most_repeats: usize) -> Option<Flaw> {
        self.setup.patience.pause(elapsed().max(LEAST_DELAY)).await;
        let budget = Budget::begin(&self.setup.patience, FOR_REPEATS);
        let repeats = self.tried.orders().cycle().take(most_repeats).enumerate();
        for (_, order) in
            repeats.take_while(|&(made, _)| made < FEWEST_REPEATS || !budget.is_spent())
        {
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
        let mut execution = Execution::begin(self.setup, self.subject, self.venue).await;
        for &call in order {
            execution.pause(gap).await;
            execution.start_calls(Script { caller: Caller::Before, calls: vec![call] });
            execution.wait().await;
        }
        execution.end().await;
        execution
    }
}
