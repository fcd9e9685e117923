//! The check in an ordinary test, where nothing repeats it and nothing chooses the order.

use std::time::{Duration, Instant};

use super::{
    caller::Venue,
    failed_scenario::FailedScenario,
    picker::Picker,
    scenario::{Scenario, Size},
    trial::Trials,
};

/// So many scenarios are tried, or as few as the second number once the time is up.
const MOST_SCENARIOS: u64 = 300;
const FEWEST_SCENARIOS: u64 = 10;
const TIME: Duration = Duration::from_secs(2);

/// Tries some scenarios, which are the same each time, and shrinks the first that fails.
pub(super) async fn find_flaw(trials: &Trials<'_>, size: Size) -> Option<FailedScenario> {
    // Async code may need the test's runtime, and blocking code can overlap only on threads.
    trials.venue.set(if trials.is_all_blocking().await { Venue::Threads } else { Venue::Branches });
    let (setup, started) = (&trials.setup, Instant::now());
    let has_time = |&seed: &u64| seed < FEWEST_SCENARIOS || started.elapsed() < TIME;
    for seed in (0..MOST_SCENARIOS).take_while(has_time) {
        let picker = &mut Picker::new(setup.site, Some(seed));
        let scenario = Scenario::choose(&setup.operations, size, picker);
        if let Some(failed) = trials.find_flaw(&scenario, Some(seed)).await {
            return Some(shrink(trials, scenario, seed, failed).await);
        }
    }
    None
}

async fn shrink(
    trials: &Trials<'_>,
    scenario: Scenario,
    seed: u64,
    mut failed: FailedScenario,
) -> FailedScenario {
    let (mut untried, started) = (scenario.smaller().into_iter(), Instant::now());
    while let Some(smaller) = untried.next().filter(|_| started.elapsed() < TIME) {
        if let Some(again) = trials.find_flaw(&smaller, Some(seed)).await {
            (failed, untried) = (again, smaller.smaller().into_iter());
        }
    }
    failed
}
