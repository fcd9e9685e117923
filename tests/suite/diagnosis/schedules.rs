//! A schedule pins one order, in `INTLVS` and in `Harness::replay`.

use std::{cell::Cell, time::Duration};

use futures::lock::Mutex;
use interleavings::{
    Error, Harness, Outcome, Report, Schedule, async_wrap, choose, maybe_cancel, rng, spawn, test,
    yield_now,
};

use super::programs::busy;
use crate::support::{Child, assert_contains, explore, harness, lost_update, only_failure};

/// Lane 2 reads between lane 1's read and its write. Released words keep their meaning.
const LOST_UPDATE: &str = "s1-10eZNgICa61DBj";

#[track_caller]
fn replay<T: Outcome>(word: &str, body: impl AsyncFn() -> T + Sync) -> Result<Report, Error> {
    Harness::new().replay(word.parse().unwrap()).explore(body)
}

async fn two_busy_lanes() {
    futures::join!(busy(9), busy(9));
}

fn word_for(body: impl AsyncFn() + Sync) -> String {
    only_failure(&explore(body)).schedule().unwrap().to_string()
}

#[test]
fn a_released_word_replays_the_same_run() {
    let report = replay(LOST_UPDATE, lost_update).unwrap();
    assert_eq!((report.runs(), report.failing_seeds()), (1, &[][..]));
    assert_contains(only_failure(&report).message(), "left: 10");
    assert!(!report.to_string().contains("no longer fits"), "{report}");
    assert_eq!(LOST_UPDATE.parse::<Schedule>().unwrap().forced_choices(), 1);
}

/// Every run fails, with all that a schedule can decide in its message.
async fn choices_of_every_kind() {
    let cancelled = maybe_cancel(busy(2)).await.is_none();
    let task = spawn(async {});
    async_wrap(async {}).await;
    let (has_run, waited) = (task.is_finished(), interleavings::time::elapsed());
    panic!("{cancelled} {has_run} {waited:?} {} {}", choose(1_000), rng().next_u64());
}

#[test]
fn released_words_keep_every_kind_of_choice() {
    let harness = harness().latency(Duration::from_millis(80)).strict_wakers(true).diagnose(false);
    let pinned = [
        ("s1-01iiNy7Ny7hVoWSf", "false false 0ns 770 10528654854058315219"),
        ("s1-015iOWrOWrf11NtBSr", "false true 0ns 917 13246359517626681693"),
        ("s1-01U8gJIiJIic52VcEQo", "false true 12.5ms 398 1286206350535184846"),
        ("s1-01w8fEL5EL57o6Z6NFm", "false true 60ms 216 1773926418150624541"),
        ("s1-01X1jIR2IR241dRgTAt", "true false 0ns 518 5922900789320648918"),
    ];
    for (word, message) in pinned {
        let report = harness.clone().replay(word.parse().unwrap()).explore(choices_of_every_kind);
        let report = report.unwrap();
        assert_eq!(only_failure(&report).message(), message);
        assert!(!report.to_string().contains("no longer fits"), "{report}");
    }
}

#[test]
fn the_plain_order_keeps_to_a_lane_for_200_steps_and_then_takes_the_oldest() {
    let body = async || {
        let log = std::cell::RefCell::new(Vec::<(char, u32)>::new());
        let work = async |name, steps| {
            for _ in 0..steps {
                yield_now().await;
                let log = &mut *log.borrow_mut();
                match log.last_mut().filter(|(last, _)| *last == name) {
                    Some((_, count)) => *count += 1,
                    None => log.push((name, 1)),
                }
            }
        };
        futures::join!(work('a', 300), work('b', 250), work('c', 5));
        panic!("{:?}", log.take());
    };
    let plain = word_for(async || panic!("no choices"));
    let report = replay(&plain, body).unwrap();
    // Lane a's first step starts the body.
    let stretches = "[('a', 199), ('b', 200), ('c', 5), ('a', 101), ('b', 50)]";
    assert_eq!(only_failure(&report).message(), stretches);
}

#[test]
fn a_schedule_carries_the_test_data() {
    let body = async || {
        let number = rng().next_u64();
        assert!(!number.is_multiple_of(7), "{number}");
    };
    let report = harness().seed(1 << 60).explore(body).unwrap();
    let failure = only_failure(&report);
    let again = replay(&failure.schedule().unwrap().to_string(), body).unwrap();
    assert_eq!(only_failure(&again).message(), failure.message());
}

#[test]
fn a_pinned_schedule_passes_quietly_after_a_fix_that_keeps_the_steps() {
    let fixed = async || {
        let balance = Cell::new(0);
        let deposit = async |amount| {
            async_wrap(async { balance.get() }).await;
            async_wrap(async { balance.set(balance.get() + amount) }).await;
        };
        futures::join!(deposit(10), deposit(5));
        assert_eq!(balance.get(), 15);
    };
    assert_eq!(replay(LOST_UPDATE, fixed).unwrap().to_string(), "passed: 1 of 1 run passed");
}

async fn deposits_with_an_audit() {
    let (balance, audits) = (Cell::new(0), Mutex::new(0));
    let deposit = async |amount| {
        async_wrap(async { balance.get() }).await;
        async_wrap(async { balance.set(balance.get() + amount) }).cancel_safe().await;
        *audits.lock().await += 1;
    };
    futures::join!(deposit(10), deposit(5));
    assert_eq!(balance.get(), 15);
}

#[test]
fn a_pinned_schedule_passes_with_a_warning_if_only_later_steps_have_changed() {
    let pinned = || {
        Harness::new().replay(LOST_UPDATE.parse().unwrap()).test(deposits_with_an_audit);
    };
    let Some(child) = Child::running(pinned) else { return };
    let output = child.run([("INTLVR", "50")]);
    assert!(output.status.success(), "{}", output.text);
    assert_contains(output.text, "no longer fits all of the run");
}

#[test]
fn a_schedule_whose_choices_cannot_be_made_is_an_error() {
    let with_a_third_lane = async || {
        spawn(async {});
        deposits_with_an_audit().await;
    };
    let misfit = Err(Error::ScheduleDoesNotFit);
    assert_eq!(replay(LOST_UPDATE, async || ()), misfit);
    assert_eq!(replay(LOST_UPDATE, with_a_third_lane), misfit);
    assert_eq!(replay(LOST_UPDATE, two_busy_lanes), misfit);
    let picks_two = word_for(async || assert_ne!(choose(3), 2));
    assert_eq!(replay(&picks_two, async || assert_ne!(choose(4), 3)), misfit);
}

#[test]
fn a_run_that_fails_off_its_schedule_says_both() {
    let report = replay(LOST_UPDATE, async || panic!("at once")).unwrap();
    assert_contains(&report, "at once");
    assert_contains(&report, "no longer fits");
}

fn printed_schedule(text: &str) -> &str {
    let line = text.lines().find_map(|line| line.strip_prefix("schedule: "));
    line.unwrap_or_else(|| panic!("no schedule in:\n{text}")).split(' ').next().unwrap()
}

#[test]
fn a_schedule_in_the_environment_reaches_only_the_harness_that_printed_it() {
    let two_harnesses = || {
        let first = test(30, 0, two_busy_lanes);
        println!("the first made {} runs", first.runs());
        test(100, 0, async || {
            println!("the second starts");
            lost_update().await;
        });
    };
    let Some(child) = Child::running(two_harnesses) else { return };
    let search = child.run([("INTLVR", "")]).text;
    let replay = child.run([("INTLVS", printed_schedule(&search))]);
    assert!(!replay.status.success());
    assert_contains(&replay.text, "the first made 30 runs");
    assert_contains(&replay.text, "1 of 1 run failed");
    assert_eq!(replay.text.matches("the second starts").count(), 1, "it is not diagnosed");
}

#[test]
fn a_bad_schedule_in_the_environment_fails_the_test() {
    let Some(child) = Child::running(|| drop(test(100, 0, async || ()))) else { return };
    let cut_short = &LOST_UPDATE[..LOST_UPDATE.len() - 2];
    for (word, reason) in [(LOST_UPDATE, "no longer fits"), (cut_short, "cut short")] {
        let output = child.run([("INTLVS", word)]);
        assert!(!output.status.success());
        assert_contains(output.text, reason);
    }
}
