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
/// Each run of an `Operations` has another scenario and makes several states, so it needs more.
const TIME_FOR_SCENARIOS: Duration = Duration::from_secs(20);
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
    /// Whether the user has asked for a time.
    is_timed: bool,
}

impl Settings {
    /// Fails if one of the `INTLV*` variables is bad.
    pub fn read(options: &Options) -> Result<Self> {
        let variables = Variables::read()?;
        let (is_exact, is_timed) = (variables.runs.is_some(), variables.time.is_some());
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
        Ok(Self { campaign, is_exact, rules, is_timed })
    }

    /// The settings for a test that checks an `Operations`.
    pub fn for_scenarios(&self) -> Self {
        let mut campaign = self.campaign.clone();
        campaign.time =
            campaign.time.map(|time| if self.is_timed { time } else { TIME_FOR_SCENARIOS });
        campaign.time_for_diagnosis = Some(2 * TIME_FOR_DIAGNOSIS);
        Self { campaign, ..*self }
    }
}
