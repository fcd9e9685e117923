//! The progress bar of a long campaign. `indicatif` draws it on a terminal, and nowhere else.
//!
//! The test runner prints to the same terminal, unknown to us. Redrawing a bar of several lines
//! would erase its results, so all campaigns take turns on one line, which never wraps.

use std::{
    sync::{Mutex, MutexGuard, PoisonError, atomic::Ordering::Relaxed},
    thread::{self, ThreadId},
    time::Duration,
};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};

use super::campaign::Campaign;

const QUIET_START: Duration = Duration::from_secs(2);
const SECONDS_A_TURN: u64 = 2;
const RESOLUTION: f64 = 1_000.0;

struct Line {
    bar: Option<ProgressBar>,
    /// The monitors of the campaigns that share it.
    monitors: Vec<ThreadId>,
}

fn line() -> MutexGuard<'static, Line> {
    static LINE: Mutex<Line> = Mutex::new(Line { bar: None, monitors: Vec::new() });
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One campaign's share of the line. It belongs to that campaign's monitor thread.
#[derive(Default)]
pub(super) struct Progress {
    is_shown: bool,
}

impl Progress {
    pub fn update(&mut self, campaign: &Campaign<'_>) {
        if campaign.started.elapsed() < QUIET_START {
            return;
        }
        let (mut line, us) = (line(), thread::current().id());
        let Line { bar, monitors } = &mut *line;
        if !std::mem::replace(&mut self.is_shown, true) {
            monitors.push(us);
        }
        let bar = bar.get_or_insert_with(new_bar);
        let turn = (bar.elapsed().as_secs() / SECONDS_A_TURN) as usize % monitors.len();
        if monitors[turn] == us {
            draw(bar, campaign, monitors.len() - 1);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let mut line = line();
            line.monitors.retain(|&monitor| monitor != thread::current().id());
            // The test's result is about to be printed. Any other campaign makes a new bar.
            line.bar.take().inspect(ProgressBar::finish_and_clear);
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = |template| ProgressStyle::with_template(template).expect("it is a constant");
    // A line's width of spaces moves on to a new line only if the runner is part way through one.
    let bar = ProgressBar::new(RESOLUTION as u64).with_style(style(" "));
    bar.force_draw();
    bar.with_style(style("[{bar:16}] {wide_msg}").progress_chars("=> "))
}

fn draw(bar: &ProgressBar, campaign: &Campaign<'_>, others: usize) {
    let elapsed = campaign.started.elapsed();
    let runs: u64 = campaign.heartbeats.iter().map(|heartbeat| heartbeat.runs.load(Relaxed)).sum();
    let failed: u64 =
        campaign.heartbeats.iter().map(|heartbeat| heartbeat.failed.load(Relaxed)).sum();
    let by_time =
        campaign.settings.time_budget.map_or(0.0, |budget| elapsed.div_duration_f64(budget));
    let done = (runs as f64 / campaign.share().max(1) as f64).max(by_time).min(1.0);
    let left = match Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - done) / done) {
        Ok(Duration::ZERO) => "finishing".to_owned(),
        Ok(left) => format!("{} left", HumanDuration(left)),
        Err(_) => "starting".to_owned(),
    };
    let (runs, failed) = (HumanCount(runs), HumanCount(failed));
    let test = &campaign.settings.caller.invocation.test;
    let others = if others == 0 { String::new() } else { format!(" (and {others} more)") };
    bar.set_message(format!("{runs} runs, {failed} failed, {left}: {test}{others}"));
    bar.set_position((done * RESOLUTION) as u64);
}
