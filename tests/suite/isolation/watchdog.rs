//! A poll that never returns, in-process.

use std::{
    sync::{Arc, Mutex},
    thread::sleep,
    time::Duration,
};

use interleavings::{Harness, Isolation, Search, choose, spawn, yield_now};

use super::{block, replay_word};
use crate::support::{Child, Output, assert_contains, harness};

const LIMIT: Duration = Duration::from_millis(300);
/// For the tests in which the watchdog must stay quiet, even on a busy machine.
const ROOMY_LIMIT: Duration = Duration::from_millis(1_500);
const NO_VARIABLES: [(&str, &str); 0] = [];
const UNLUCKY: &str = "this is the run that blocks";

fn watched() -> Harness {
    Harness::new().timeout(LIMIT)
}

/// Blocks in one run of 25. Under `INTLVS`, where nothing would end it, that run fails instead.
async fn rarely_blocks() {
    yield_now().await;
    if (choose(5), choose(5)) == (3, 2) {
        assert!(std::env::var_os("INTLVS").is_none(), "{UNLUCKY}");
        block();
    }
}

#[track_caller]
fn blocked(child: &Child) -> String {
    let Output { status, text } = child.run(NO_VARIABLES);
    assert_eq!(status.code(), Some(101), "{text}");
    assert_contains(&text, "is blocked: a poll has not returned in 300ms");
    text
}

#[track_caller]
fn assert_replays_the_block(child: &Child) {
    let text = blocked(child);
    assert_contains(child.run([("INTLVS", replay_word(&text))]).text, UNLUCKY);
}

#[test]
fn a_mutex_held_across_an_await_ends_the_process_with_test_seed_task_and_command() {
    #[expect(clippy::await_holding_lock)]
    async fn hold(lock: Arc<Mutex<()>>) {
        let _guard = lock.lock().unwrap();
        yield_now().await;
    }
    let line = line!() + 3;
    let body = async || {
        let lock = Arc::default();
        let [left, right] = [(); 2].map(|()| spawn(hold(Arc::clone(&lock))));
        futures::try_join!(left, right).map(drop)
    };
    let Some(child) = Child::running(|| drop(watched().test(body))) else { return };

    let text = blocked(&child);
    let name = std::thread::current().name().unwrap().to_owned();
    assert_contains(&text, format!("test {name} is blocked"));
    assert_contains(&text, format!("the run with seed {}.", replay_word(&text)));
    assert_contains(&text, format!("the task spawned at {}:{line}", file!()));
    assert_contains(&text, format!("--exact {name}"));
}

#[test]
fn the_seed_is_that_of_the_blocked_job() {
    let Some(child) = Child::running(|| drop(watched().runs(999).jobs(3).test(rarely_blocks)))
    else {
        return;
    };
    assert_replays_the_block(&child);
}

#[test]
fn a_run_on_its_own_thread_is_watched() {
    let harness = watched().runs(999).isolation(Isolation::Thread);
    let Some(child) = Child::running(|| drop(harness.test(rarely_blocks))) else { return };
    assert_replays_the_block(&child);
}

#[test]
fn an_exhaustive_search_gives_a_schedule() {
    let harness = watched().search(Search::Exhaustive);
    let Some(child) = Child::running(|| drop(harness.test(rarely_blocks))) else { return };
    assert_replays_the_block(&child);
}

#[test]
fn a_block_in_a_nested_harness_has_the_outer_ones_limit_and_seed() {
    let body = async || {
        if choose(20) == 7 {
            harness().runs(999).test(rarely_blocks);
        }
    };
    let Some(child) = Child::running(|| drop(watched().runs(999).test(body))) else { return };
    assert_replays_the_block(&child);
}

#[test]
fn a_block_after_a_nested_harness_is_seen() {
    let body = async || {
        harness().runs(1).test(async || {});
        block()
    };
    let Some(child) = Child::running(|| drop(watched().test(body))) else { return };
    assert_contains(blocked(&child), "the body of the test");
}

#[test]
fn a_destructor_that_blocks_as_the_run_ends_is_seen() {
    struct Blocks;
    impl Drop for Blocks {
        fn drop(&mut self) {
            block()
        }
    }
    let body = async || {
        let held = Blocks;
        spawn(async move {
            let _held = held;
            std::future::pending::<()>().await;
        });
    };
    let Some(child) = Child::running(|| drop(watched().test(body))) else { return };
    blocked(&child);
}

#[cfg(feature = "tokio")]
#[test]
fn a_block_in_one_of_tokios_tasks_is_seen() {
    let body = async || tokio::spawn(async { block() }).await;
    let Some(child) = Child::running(|| drop(watched().tokio().test(body))) else { return };
    blocked(&child);
}

#[cfg(unix)]
#[test]
fn it_is_heard_when_the_poll_blocks_while_printing() {
    use std::{fmt, io::Write};

    struct Blocks;
    impl fmt::Display for Blocks {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            block()
        }
    }
    let body = async || writeln!(std::io::stderr(), "{Blocks}");
    let Some(child) = Child::running(|| drop(watched().test(body))) else { return };
    blocked(&child);
}

#[test]
fn it_is_off_under_intlvs_in_nested_harnesses_too() {
    let body = async || {
        sleep(2 * LIMIT);
        watched().runs(1).test(async || sleep(2 * LIMIT));
    };
    let Some(child) = Child::running(|| drop(watched().test(body))) else { return };
    let output = child.run([("INTLVS", "3")]);
    assert!(output.status.success(), "{}", output.text);
}

#[test]
fn long_runs_and_long_nested_campaigns_of_short_polls_raise_no_alarm() {
    let short_poll = async || sleep(ROOMY_LIMIT / 50);
    let long_run = async || {
        for _ in 0..60 {
            short_poll().await;
            yield_now().await;
        }
    };
    let long_nested_campaign = async || drop(harness().runs(60).explore(short_poll));
    let Some(child) = Child::running(|| {
        let patient = harness().timeout(ROOMY_LIMIT).runs(1);
        std::thread::scope(|scope| {
            scope.spawn(|| patient.test(long_run));
            scope.spawn(|| patient.test(long_nested_campaign));
            patient.clone().runs(60).test(short_poll);
        });
    }) else {
        return;
    };
    let output = child.run(NO_VARIABLES);
    assert!(output.status.success(), "{}", output.text);
}

#[test]
fn the_longest_limit_is_accepted() {
    assert_eq!(harness().timeout(Duration::MAX).runs(1).test(async || sleep(LIMIT)).passed(), 1);
}
