//! A thread that watches a campaign for a poll that never returns, and draws its progress.

use std::{
    iter,
    mem::replace,
    process,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use interleavings_core::{
    campaign::Budget,
    executor::{Heartbeat, StepStamp},
};

use super::{caller::Caller, stderr::tell_user};

const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(100);
/// What libtest exits with when a test has failed.
const EXIT_CODE: i32 = 101;

pub(super) struct Watchdog<'a> {
    pub caller: &'a Caller,
    pub heartbeats: &'a [Arc<Heartbeat>],
    #[cfg_attr(not(feature = "progress"), expect(dead_code))]
    pub budget: Budget,
    pub timeout: Duration,
    /// `INTLVS` asks for one run.
    pub is_single: bool,
}

impl Watchdog<'_> {
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        interleavings_core::executor::resting_outer_run(|outer| {
            let Some(limit) = self.limit(outer) else { return work() };
            for heartbeat in self.heartbeats {
                heartbeat.limit.get_or_init(|| limit);
                if let Some(outer) = outer {
                    heartbeat.outer.get_or_init(|| Arc::clone(outer));
                }
            }
            thread::scope(|scope| {
                let (hangs_up_when_done, done) = mpsc::channel();
                let look = move || {
                    let blocked = self.look_until(&done, limit);
                    #[cfg(feature = "progress")]
                    super::progress::clear();
                    if let Some(heartbeat) = blocked {
                        tell_user(&describe_block(heartbeat, limit, self.caller));
                        // Nothing can stop a thread, and a job must not hang in silence.
                        process::exit(EXIT_CODE);
                    }
                };
                let thread = thread::Builder::new().spawn_scoped(scope, look);
                let value = work();
                drop(hangs_up_when_done);
                // Where there are no threads, the campaign has gone unwatched.
                let _ = thread.map(|thread| thread.join());
                value
            })
        })
    }

    /// How long a poll may take. There is no limit under `INTLVS`, when someone may be holding the
    /// run at a breakpoint, or inside a run's own process, which has a limit on the whole run.
    fn limit(&self, outer: Option<&Arc<Heartbeat>>) -> Option<Duration> {
        match outer {
            Some(outer) => Some(self.timeout.min(*outer.limit.get()?)),
            None => (!self.is_single).then_some(self.timeout),
        }
    }

    /// Gives the heartbeat of a worker that is blocked.
    fn look_until(&self, done: &Receiver<()>, limit: Duration) -> Option<&Arc<Heartbeat>> {
        let tick = (limit / 4).clamp(SHORTEST_TICK, LONGEST_TICK);
        // This holds each worker's step, and how long the worker has been in it.
        let mut stalls = vec![(None, Duration::ZERO); self.heartbeats.len()];
        let mut last_tick = Instant::now();
        while done.recv_timeout(tick) == Err(RecvTimeoutError::Timeout) {
            // A much longer tick means that the whole process was suspended.
            let passed = replace(&mut last_tick, Instant::now()).elapsed().min(2 * tick);
            for ((last, length), heartbeat) in stalls.iter_mut().zip(self.heartbeats) {
                let stamp = heartbeat.stamp();
                *length =
                    if replace(last, stamp) == stamp { *length + passed } else { Duration::ZERO };
                if stamp.is_some_and(|stamp| *length >= limit_for(stamp, limit)) {
                    return Some(heartbeat);
                }
            }
            #[cfg(feature = "progress")]
            if self.heartbeats[0].outer.get().is_none() {
                super::progress::draw(&self.caller.invocation.test, self.heartbeats, self.budget);
            }
        }
        None
    }
}

fn limit_for(stamp: StepStamp, limit: Duration) -> Duration {
    if stamp.traces_awaits { limit.saturating_add(Heartbeat::TIME_FOR_BACKTRACES) } else { limit }
}

fn describe_block(heartbeat: &Arc<Heartbeat>, limit: Duration, caller: &Caller) -> String {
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
    let invocation = caller.invocation_with_command();
    lines.extend(invocation.caveat().map(str::to_owned));
    lines.push(format!("replay: {}", invocation.replaying(&word)));
    lines.join("\n")
}
