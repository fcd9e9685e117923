//! One scenario, from its first call to its verdict.

use std::{cell::Cell, time::Duration};

use interleavings_core::executor::lacks_tokio;

use super::{
    caller::Venue,
    execution::{Execution, Setup},
    failed_scenario::{FailedScenario, Flaw},
    judge::Judge,
    operation::Call,
    patience::Look,
    picker::Picker,
    record::Record,
    scenario::Scenario,
    subject::Subject,
};
use crate::wrap::reach::{in_run, with_run};

/// A result that is a toss of a coin is all but sure to differ in this many repeats.
const REPEATS: usize = 20;
/// A virtual clock stands still, so a result that tells the time could pass for steady. A scenario
/// with no more calls than this is therefore repeated even if it has passed.
const FEW_CALLS: usize = 4;

/// Tries scenarios on the code under test.
pub(super) struct Trials<'a> {
    pub setup: Setup,
    pub code: &'a dyn Subject,
    pub model: Option<&'a dyn Subject>,
    pub venue: Cell<Venue>,
}

impl Trials<'_> {
    /// Gives what is wrong with `scenario`, if anything. Outside a run, `seed` chooses the drops.
    pub async fn find_flaw(
        &self,
        scenario: &Scenario,
        seed: Option<u64>,
    ) -> Option<FailedScenario> {
        let failed = self.try_once(scenario, seed).await?;
        if self.venue.get() == Venue::Branches || !self.needs_its_task(&failed.records).await {
            return Some(failed);
        }
        self.venue.set(Venue::Branches);
        self.try_once(scenario, seed).await
    }

    /// Gives `failed` as it is, unless repeats show that the code's results vary by themselves.
    pub async fn vet(&self, failed: FailedScenario) -> FailedScenario {
        let Flaw::NoOrder { ref orders, .. } = failed.flaw else { return failed };
        let mut judge = self.judge_by_code();
        match self.model {
            Some(_) => judge.try_order(orders.first()).await,
            None => judge.tried = orders.clone(),
        }
        let unsteady = judge.find_unsteady_call(REPEATS).await;
        FailedScenario { flaw: unsteady.unwrap_or(failed.flaw), ..failed }
    }

    /// Whether each operation, called once on a thread of its own, is plain code that never awaits.
    pub async fn is_all_blocking(&self) -> bool {
        let calls =
            (0..self.setup.operations.len()).map(|operation| Call { operation, argument: 0 });
        let judge = Judge::new(&self.setup, self.code, Venue::Threads);
        let execution = judge.make(&Vec::from_iter(calls), Duration::ZERO).await;
        !execution.has_awaited() && !has_panic(execution.records())
    }

    async fn try_once(&self, scenario: &Scenario, seed: Option<u64>) -> Option<FailedScenario> {
        let patience = &self.setup.patience;
        patience.begin_look(Look::First);
        let mut execution = self.execute(scenario, seed).await;
        let _off_record = OffRecord::begin();
        // Two states may get in each other's way, so this one is kept only if it may have more to show.
        if !patience.was_hasty() || !execution.records().iter().any(Record::waits) {
            execution.end().await;
        }
        let mut flaw = self.judge(execution.records()).await;
        if flaw.is_some() && patience.was_hasty() {
            patience.begin_look(Look::Long);
            let calls_ended = execution.calls_ended();
            execution.wait().await;
            if in_run() && execution.calls_ended() == calls_ended {
                patience.begin_look(Look::Second);
            }
            flaw = self.judge(execution.records()).await;
        }
        patience.begin_look(Look::First);
        execution.end().await;
        let records = execution.records().to_vec();
        if flaw.is_none() && in_run() && (1..=FEW_CALLS).contains(&records.len()) {
            let mut judge = self.judge_by_code();
            let returned = records.iter().filter(|record| record.value().is_some());
            judge.try_order(&Vec::from_iter(returned.map(|record| record.call))).await;
            flaw = judge.find_unsteady_call(1).await;
        }
        Some(FailedScenario { flaw: flaw?, records })
    }

    async fn execute(&self, scenario: &Scenario, seed: Option<u64>) -> Execution<'_> {
        let site = self.setup.site;
        let off_record = OffRecord::begin();
        let mut execution = Execution::begin(&self.setup, self.code, self.venue.get()).await;
        drop(off_record);
        let (picker, mut numbers) = (Picker::new(site, seed), 0..);
        for stage in scenario.stages() {
            for (script, number) in stage.iter().zip(&mut numbers) {
                execution.start_caller(script.clone(), Some(picker.for_caller(number)));
            }
            execution.wait().await;
            // Later calls could wake a call that should not be waiting, and so hide that it did. But
            // with several waiting, they show whether each gets its wake-up.
            let waiting = execution.records().iter().filter(|record| record.waits()).count();
            if stage[0].caller.is_concurrent() && waiting == 1 {
                break;
            }
        }
        // Calls that all seem to wait would otherwise pass, although nothing has been checked.
        if !execution.records().is_empty() {
            let has_result = execution.records().iter().any(|record| !record.waits());
            with_run(|run| run.note_condition("a call of an operation returns", has_result, site));
        }
        execution
    }

    async fn judge(&self, history: &[Record]) -> Option<Flaw> {
        let panics = history.iter().enumerate().filter_map(|(at, it)| Some((at, it.panic()?)));
        if let Some((index, message)) = panics.min_by_key(|&(index, _)| history[index].ended) {
            return Some(Flaw::Panic { index, message: message.to_owned() });
        }
        let by_model = self.model.map(|model| Judge::new(&self.setup, model, Venue::Branches));
        by_model.unwrap_or_else(|| self.judge_by_code()).find_flaw(history).await
    }

    fn judge_by_code(&self) -> Judge<'_> {
        Judge::new(&self.setup, self.code, self.venue.get())
    }

    /// Whether a call has panicked only because its thread lacks what the checking task has, such as a
    /// runtime, a `LocalSet` or a thread-local.
    async fn needs_its_task(&self, records: &[Record]) -> bool {
        let Some(first) = records.iter().position(|record| record.panic().is_some()) else {
            return false;
        };
        let _off_record = OffRecord::begin();
        let order = records[..=first].iter().filter(|it| !it.waits()).map(|record| record.call);
        let order = Vec::from_iter(order);
        let panics_in = async |venue| {
            let judge = Judge::new(&self.setup, self.code, venue);
            has_panic(judge.make(&order, Duration::ZERO).await.records())
        };
        records.iter().filter_map(Record::panic).any(lacks_tokio)
            || panics_in(Venue::Threads).await && !panics_in(Venue::Branches).await
    }
}

fn has_panic(records: &[Record]) -> bool {
    records.iter().any(|record| record.panic().is_some())
}

/// While this lives, the run's steps are neither explored nor shown in a report.
struct OffRecord;

impl OffRecord {
    fn begin() -> Self {
        with_run(|run| run.set_off_record(true));
        Self
    }
}

impl Drop for OffRecord {
    fn drop(&mut self) {
        with_run(|run| run.set_off_record(false));
    }
}
