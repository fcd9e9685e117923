//! The progress bar of a long campaign. `indicatif` draws it on a terminal, and nowhere else.
//!
//! The test runner prints to the same terminal, unknown to us. Redrawing a bar of several lines
//! would erase its results, so all campaigns share one line, which never wraps.

use std::{
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    thread::{self, ThreadId},
    time::Duration,
};

use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use interleavings_core::{campaign::Budget, executor::Heartbeat, sync::lock};

const QUIET_START: Duration = Duration::from_secs(2);
const SECONDS_PER_CAMPAIGN: u64 = 2;
const RESOLUTION: f64 = 1_000.0;

struct Line {
    bar: Option<ProgressBar>,
    /// The watchdog threads of the campaigns that share the line.
    threads: Vec<ThreadId>,
}

static LINE: Mutex<Line> = Mutex::new(Line { bar: None, threads: Vec::new() });

/// Draws the progress of the campaign that this thread watches. The shared line shows each campaign
/// for a few seconds, so this draws nothing while it shows another.
pub(super) fn draw(test: &str, heartbeats: &[Arc<Heartbeat>], budget: Budget) {
    if budget.started.elapsed() < QUIET_START {
        return;
    }
    let (Line { bar, threads }, us) = (&mut *lock(&LINE), thread::current().id());
    threads.extend((!threads.contains(&us)).then_some(us));
    let bar = bar.get_or_insert_with(new_bar);
    if threads[(bar.elapsed().as_secs() / SECONDS_PER_CAMPAIGN) as usize % threads.len()] == us {
        let others = threads.len() - 1;
        let others = if others == 0 { String::new() } else { format!(" (and {others} more)") };
        show(bar, &format!("{test}{others}"), heartbeats, budget);
    }
}

/// Clears the line, since the test's result is about to be printed. Any other campaign makes a new
/// bar.
pub(super) fn clear() {
    let mut line = lock(&LINE);
    if line.threads.extract_if(.., |id| *id == thread::current().id()).count() > 0 {
        line.bar.take().inspect(ProgressBar::finish_and_clear);
    }
}

fn new_bar() -> ProgressBar {
    let style = |template| ProgressStyle::with_template(template).expect("it is a constant");
    // A line's width of spaces moves on to a new line only if the runner is part way through one.
    let bar = ProgressBar::new(RESOLUTION as u64).with_style(style(" "));
    bar.force_draw();
    bar.with_style(style("[{bar:16}] {wide_msg}").progress_chars("=> "))
}

fn show(bar: &ProgressBar, name: &str, heartbeats: &[Arc<Heartbeat>], budget: Budget) {
    let elapsed = budget.started.elapsed();
    let runs: u64 = heartbeats.iter().map(|heartbeat| heartbeat.runs.load(Relaxed)).sum();
    let failed: u64 = heartbeats.iter().map(|heartbeat| heartbeat.failed.load(Relaxed)).sum();
    let by_time = budget.time.map_or(0.0, |time| elapsed.div_duration_f64(time));
    let done = (runs as f64 / budget.runs.max(1) as f64).max(by_time).min(1.0);
    let left = match Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - done) / done) {
        Ok(Duration::ZERO) => "finishing".to_owned(),
        Ok(left) => format!("{} left", HumanDuration(left)),
        Err(_) => "starting".to_owned(),
    };
    let (runs, failed) = (HumanCount(runs), HumanCount(failed));
    bar.set_message(format!("{runs} runs, {failed} failed, {left}: {name}"));
    bar.set_position((done * RESOLUTION) as u64);
}
