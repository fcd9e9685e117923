//! The progress bar of a long campaign. `indicatif` draws it on a terminal, and nowhere else.

use std::{
    sync::{LazyLock, atomic::Ordering::Relaxed},
    time::Duration,
};

use indicatif::{HumanCount, HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use super::campaign::Campaign;

const QUIET_START: Duration = Duration::from_secs(2);
const RESOLUTION: f64 = 1_000.0;

/// Tests that run side by side get a line each.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

#[derive(Default)]
pub(super) struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn update(&mut self, campaign: &Campaign<'_>) {
        let elapsed = campaign.started.elapsed();
        if elapsed < QUIET_START {
            return;
        }
        let runs: u64 = campaign.pulses.iter().map(|pulse| pulse.runs.load(Relaxed)).sum();
        let failed: u64 = campaign.pulses.iter().map(|pulse| pulse.failed.load(Relaxed)).sum();
        let by_time =
            campaign.settings.time_budget.map_or(0.0, |budget| elapsed.div_duration_f64(budget));
        let done = (runs as f64 / campaign.share().max(1) as f64).max(by_time).min(1.0);
        let left = match Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - done) / done) {
            Ok(Duration::ZERO) => "finishing".to_owned(),
            Ok(left) => format!("{} left", HumanDuration(left)),
            Err(_) => "starting".to_owned(),
        };
        let bar = self.0.get_or_insert_with(|| new_bar(&campaign.settings.caller.invocation.test));
        bar.set_message(format!(
            "{} runs, {} failed, {left}",
            HumanCount(runs),
            HumanCount(failed)
        ));
        bar.set_position((done * RESOLUTION) as u64);
    }
}

fn new_bar(test: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{prefix} [{wide_bar}] {msg}").expect("it is a constant");
    let bar = BARS.add(ProgressBar::new(RESOLUTION as u64));
    bar.with_style(style.progress_chars("=> ")).with_prefix(test.to_owned())
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
            BARS.remove(bar);
        }
    }
}
