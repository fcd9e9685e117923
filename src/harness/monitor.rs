//! A thread that watches a campaign: for a poll that never returns, and for the progress bar.

use std::{
    iter, process,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use super::{Settings, campaign::Campaign, tell_user};
use crate::executor::{Heartbeat, StepStamp};

const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(100);
/// What libtest exits with when a test has failed.
const EXIT_CODE: i32 = 101;

pub(super) fn watch<T>(campaign: &Campaign<'_>, work: impl FnOnce() -> T) -> T {
    Heartbeat::resting_outer(|outer| {
        let Some(limit) = limit(campaign.settings, outer) else { return work() };
        for heartbeat in &campaign.heartbeats {
            heartbeat.limit.get_or_init(|| limit);
            if let Some(outer) = outer {
                heartbeat.outer.get_or_init(|| Arc::clone(outer));
            }
        }
        thread::scope(|scope| {
            let (hangs_up_when_done, receiver) = mpsc::channel();
            let monitor = thread::Builder::new().spawn_scoped(scope, move || {
                if let Some(message) = look_out(campaign, limit, &receiver) {
                    give_up(&message);
                }
            });
            let value = work();
            drop(hangs_up_when_done);
            // Where there are no threads, the campaign has gone unwatched.
            let _ = monitor.map(|monitor| monitor.join());
            value
        })
    })
}

/// `None` under `INTLVS`, when someone may be holding the run at a breakpoint, and inside a run's
/// own process, which has a limit on the whole run.
fn limit(settings: &Settings, outer: Option<&Arc<Heartbeat>>) -> Option<Duration> {
    match outer {
        Some(outer) => Some(settings.timeout.min(*outer.limit.get()?)),
        None => (!settings.is_single).then_some(settings.timeout),
    }
}

/// Goes on until the campaign is done, or until a worker is blocked, which it then describes.
fn look_out(campaign: &Campaign<'_>, limit: Duration, done: &Receiver<()>) -> Option<String> {
    let tick = (limit / 4).clamp(SHORTEST_TICK, LONGEST_TICK);
    let mut stalls = vec![Stall::default(); campaign.heartbeats.len()];
    #[cfg(feature = "progress")]
    let mut progress = super::progress::Progress::default();
    let mut last_tick = Instant::now();
    while done.recv_timeout(tick) == Err(RecvTimeoutError::Timeout) {
        // A much longer tick means that the whole process was suspended.
        let passed = std::mem::replace(&mut last_tick, Instant::now()).elapsed().min(2 * tick);
        for (stall, heartbeat) in stalls.iter_mut().zip(&campaign.heartbeats) {
            stall.extend(heartbeat.stamp(), passed);
            if stall.is_past(limit) {
                return Some(describe_block(heartbeat, limit, campaign.settings));
            }
        }
        #[cfg(feature = "progress")]
        if campaign.heartbeats[0].outer.get().is_none() {
            progress.update(campaign);
        }
    }
    None
}

/// How long a worker has been in one step.
#[derive(Clone, Default)]
struct Stall {
    stamp: Option<StepStamp>,
    length: Duration,
}

impl Stall {
    fn extend(&mut self, stamp: Option<StepStamp>, passed: Duration) {
        self.length = if stamp == self.stamp { self.length + passed } else { Duration::ZERO };
        self.stamp = stamp;
    }

    fn is_past(&self, limit: Duration) -> bool {
        self.stamp.is_some_and(|stamp| {
            let extra =
                if stamp.traces_awaits { Heartbeat::TIME_FOR_BACKTRACES } else { Duration::ZERO };
            self.length >= limit.saturating_add(extra)
        })
    }
}

fn describe_block(heartbeat: &Arc<Heartbeat>, limit: Duration, settings: &Settings) -> String {
    let caller = &settings.caller;
    // `INTLVS` reaches only the outermost harness.
    let outermost = iter::successors(Some(heartbeat), |heartbeat| heartbeat.outer.get())
        .last()
        .unwrap_or(heartbeat);
    let is_nested = !Arc::ptr_eq(outermost, heartbeat);
    let (seed, word) = (outermost.seed(), outermost.replay_word(caller.number));
    let mut run = match &word {
        Some(word) if *word == seed.to_string() => format!("the run with seed {seed}"),
        Some(word) => format!("the run with schedule {word}"),
        None => format!("another order, which was tried to explain why seed {seed} fails"),
    };
    if is_nested {
        run += &format!(", whose nested harness is at seed {}", heartbeat.seed());
    }
    let mut lines = vec![format!(
        "test {} is blocked: a poll has not returned in {}, in {run}.",
        caller.invocation.test,
        humantime::format_duration(limit),
    )];
    lines.extend(heartbeat.describe_step(caller.site).map(|step| format!("It is at {step}.")));
    lines.push(
        "The usual causes are a `std::sync::Mutex` held across an await, a blocking call, and a \
         loop with no await.\n\
         A poll cannot be stopped, so this process ends. `Harness::timeout` sets the limit, and \
         `Isolation::Process` survives it."
            .to_owned(),
    );
    if !caller.invocation.obeys_env && !is_nested {
        lines.push("This harness ignores INTLVS: give it the value below in its code.".to_owned());
    }
    let word = word.unwrap_or_else(|| seed.to_string());
    lines.push(format!("replay: {}", caller.invocation.replaying(&word)));
    lines.join("\n")
}

/// Nothing can stop a thread, so the alternative is a CI job that hangs in silence.
fn give_up(message: &str) -> ! {
    // The blocked poll may be in the middle of an `eprintln!`, and so hold std's lock.
    #[cfg(unix)]
    if let Ok(stderr) = std::os::fd::AsFd::as_fd(&std::io::stderr()).try_clone_to_owned() {
        let line = format!("interleavings: {message}\n");
        let _ = std::io::Write::write_all(&mut std::fs::File::from(stderr), line.as_bytes());
        process::exit(EXIT_CODE);
    }
    tell_user(message);
    process::exit(EXIT_CODE)
}
