//! How many runs the command gives a test, and what each run's settings are.

use std::{panic::Location, time::Duration};

use anyhow::Result;
use interleavings_core::{
    campaign::{Campaign, Variables},
    executor::{RunConfig, RunKind},
    process::Rules,
};
use interleavings_protocol::Options;

const RUNS: u64 = 1_000;
const TIME: Duration = Duration::from_secs(3);
/// A test gets this many runs however slow it is.
const LEAST_RUNS: u64 = 2;
const TIME_FOR_DIAGNOSIS: Duration = Duration::from_secs(20);

/// What the options and the environment ask of every test.
pub struct Settings {
    /// The search of a test that has more than one order.
    pub campaign: Campaign,
    /// Whether the user has asked for a number of runs.
    pub is_exact: bool,
    /// The settings of each run.
    pub rules: Rules,
}

impl Settings {
    /// Fails if one of the `INTLV*` variables is bad.
    pub fn read(options: &Options) -> Result<Self> {
        let variables = Variables::read()?;
        let is_exact = variables.runs.is_some();
        let usual = Campaign {
            runs: Some(RUNS),
            time: (!is_exact).then_some(TIME),
            least_runs: LEAST_RUNS,
            may_end_early: !is_exact,
            time_for_diagnosis: Some(TIME_FOR_DIAGNOSIS),
            ..Campaign::default()
        };
        let campaign = usual.obeying(variables);
        let rules = Rules {
            latency: options.latency.unwrap_or_default(),
            faults: options.faults,
            shows_panics: campaign.is_single,
            ..Rules::of(&RunConfig::new(Location::caller(), RunKind::Process))
        };
        Ok(Self { campaign, is_exact, rules })
    }
}
