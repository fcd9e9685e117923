//! Counts runs and groups their failures, in bounded memory.

use super::settings::Settings;
use crate::{
    diagnose::Origin,
    executor::RunResult,
    model::{Choices, Set},
    report::{Bug, Findings, Summary},
    strategy::Plan,
};

const MAX_SEEDS: usize = 10_000;
const MAX_BUGS: usize = 100;

pub(super) struct Tally {
    pub summary: Summary,
    pub passing_seed: Option<u64>,
    orders: Set<u64>,
    bugs: Vec<Bug>,
    /// One for each bug.
    origins: Vec<Origin>,
}

impl Tally {
    pub fn new(settings: &Settings) -> Self {
        let summary = Summary {
            invocation: settings.caller.invocation.clone(),
            random_base: settings.is_seed_random.then_some(settings.harness.seed),
            ..Summary::default()
        };
        Self {
            summary,
            passing_seed: None,
            orders: Set::default(),
            bugs: Vec::new(),
            origins: Vec::new(),
        }
    }

    pub fn runs(&self) -> u64 {
        self.summary.runs
    }

    pub fn add_seeded(&mut self, seed: u64, result: RunResult) {
        self.count(&result);
        if result.fault.is_none() {
            self.passing_seed.get_or_insert(seed);
            return;
        }
        keep_seed(&mut self.summary.failing_seeds, seed);
        if let Some(bug) = self.add_failure(seed, Plan::Seeded, result) {
            keep_seed(&mut bug.seeds, seed);
        }
    }

    /// For a run that `plan` steered, whose seed gave only its data.
    pub fn add_scripted(&mut self, seed: u64, plan: Plan, result: RunResult) {
        self.count(&result);
        if result.fault.is_some() {
            let choices = result.choices(seed).filter(Choices::is_printable);
            if let Some(bug) = self.add_failure(seed, plan, result).filter(|bug| bug.count == 1) {
                bug.choices = choices;
            }
        }
    }

    fn count(&mut self, result: &RunResult) {
        self.summary.runs += 1;
        self.summary.notices.merge(result.notices);
        if (self.orders.len() as u64) < Summary::MAX_ORDERS {
            self.orders.insert(result.order);
        }
    }

    /// `None` if there is no room for another bug.
    fn add_failure(&mut self, seed: u64, plan: Plan, result: RunResult) -> Option<&mut Bug> {
        let fault = *result.fault?;
        self.summary.failed += 1;
        let known = self.bugs.iter().position(|bug| bug.fault.key == fault.key);
        let index = known.unwrap_or(self.bugs.len());
        if known.is_none() && index < MAX_BUGS {
            self.origins.push(Origin { seed, plan, order: result.order, steps: result.steps });
            self.bugs.push(Bug {
                fault,
                count: 0,
                seeds: Vec::new(),
                choices: None,
                diagnosis: None,
            });
        }
        let bug = self.bugs.get_mut(index)?;
        bug.count += 1;
        Some(bug)
    }

    pub fn bugs_mut(&mut self) -> impl Iterator<Item = (&mut Bug, &Origin)> {
        self.bugs.iter_mut().zip(&self.origins)
    }

    pub fn finish(mut self) -> Findings {
        self.summary.distinct_orders = self.orders.len() as u64;
        Findings { summary: self.summary, bugs: self.bugs }
    }
}

fn keep_seed(seeds: &mut Vec<u64>, seed: u64) {
    if seeds.len() < MAX_SEEDS {
        seeds.push(seed);
    }
}
