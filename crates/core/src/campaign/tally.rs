//! Counts runs and groups their failures, in bounded memory.

use crate::{
    diagnose::{Bugs, Origin},
    executor::{RunResult, Runner},
    model::{Choices, Map, Set},
    report::{Bug, Findings, Summary},
    search::Plan,
};

const MAX_SEEDS: usize = 10_000;

#[derive(Default)]
pub(super) struct Tally {
    pub summary: Summary,
    first_pass: Option<Origin>,
    orders: Set<u64>,
    bugs: Bugs,
}

impl Tally {
    pub fn runs(&self) -> u64 {
        self.summary.runs
    }

    #[inline]
    pub fn add_seeded(&mut self, seed: u64, plan: &Plan, result: &mut RunResult) {
        if result.fault.is_some() {
            keep_seed(&mut self.summary.failing_seeds, seed);
        }
        if let Some(bug) = self.add(seed, plan, result) {
            keep_seed(&mut bug.seeds, seed);
        }
    }

    /// Counts a run that `plan` steered, whose seed gave only its data.
    pub fn add_scripted(&mut self, seed: u64, plan: Plan, mut result: RunResult) {
        let choices = result.fault.as_ref().and_then(|_| result.choices(seed));
        if let Some(bug) = self.add(seed, &plan, &mut result).filter(|bug| bug.count == 1) {
            bug.choices = choices.filter(Choices::is_printable);
        }
    }

    /// Counts a run, and gives its bug if it failed and there is room for another. The result is only
    /// borrowed, since each move of it slows a short run.
    #[inline]
    fn add(&mut self, seed: u64, plan: &Plan, result: &mut RunResult) -> Option<&mut Bug> {
        self.summary.runs += 1;
        self.summary.notices.merge(result.notices);
        if let Some(conditions) = &result.conditions {
            self.summary.conditions.merge(conditions);
        }
        if let Some(exits) = &result.exits {
            self.summary.exits.merge(exits);
        }
        let is_new = match self.orders.len() as u64 {
            ..Summary::MAX_ORDERS => self.orders.insert(result.order),
            _ => !self.orders.contains(&result.order),
        };
        if is_new {
            self.summary.last_new_order = self.summary.runs;
        }
        let origin =
            || Origin { seed, plan: plan.clone(), order: result.order, steps: result.steps };
        let Some(fault) = result.fault.take() else {
            match result.is_undecided {
                true => self.summary.undecided += 1,
                false => _ = self.first_pass.get_or_insert_with(origin),
            }
            return None;
        };
        self.summary.failed += 1;
        self.bugs.add(*fault, origin())
    }

    pub fn diagnose(&mut self, runner: &mut dyn Runner) {
        self.bugs.diagnose(runner, self.first_pass.as_ref());
    }

    pub fn finish(mut self) -> Findings {
        self.summary.distinct_orders = self.orders.len() as u64;
        let mut bugs = self.bugs.finish();
        let ranks: Map<u64, usize> = self.summary.failing_seeds.iter().copied().zip(0..).collect();
        for bug in &mut bugs {
            // The seeds of errors that were joined are not yet in run order.
            bug.seeds.sort_by_key(|seed| ranks.get(seed).unwrap_or(&usize::MAX));
            bug.seeds.truncate(MAX_SEEDS);
        }
        Findings { summary: self.summary, bugs }
    }
}

fn keep_seed(seeds: &mut Vec<u64>, seed: u64) {
    if seeds.len() < MAX_SEEDS {
        seeds.push(seed);
    }
}
