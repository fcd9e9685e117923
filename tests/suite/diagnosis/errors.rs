//! One race is one failure, however the text of its `Err` varies.

use std::{
    backtrace::Backtrace,
    cell::{Cell, RefCell},
    hash::{BuildHasher, RandomState},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use futures::future::join_all;
use interleavings::{Report, async_wrap, choose};

use crate::support::{explore, harness, only_failure};

async fn balance_after_deposits() -> u32 {
    let balance = Cell::new(0);
    let deposit = async |amount| {
        let seen = async_wrap(async { balance.get() }).await;
        async_wrap(async { balance.set(seen + amount) }).await;
    };
    futures::join!(deposit(10), deposit(5));
    balance.get()
}

fn random_letters() -> String {
    let bytes = RandomState::new().hash_one(0).to_le_bytes();
    bytes.iter().map(|byte| char::from(b'a' + byte % 26)).collect()
}

#[track_caller]
fn assert_one_named_race(report: &Report) {
    let failure = only_failure(report);
    assert!(failure.race().is_some() && failure.is_reproducible() == Some(true), "{report}");
    assert_eq!((failure.count(), failure.seeds()), (report.failed(), report.failing_seeds()));
}

#[test]
fn a_text_that_varies_is_one_failure() {
    let texts: [fn(u32) -> String; 6] = [
        |balance| format!("{balance} is wrong\n\nStack backtrace:\n{}", Backtrace::force_capture()),
        |_| format!("a deposit is missing from /tmp/.{}/ledger", random_letters()),
        |_| format!("request {:x} was lost", RandomState::new().hash_one(0)),
        |_| format!("{} {} {} lost", random_letters(), random_letters(), random_letters()),
        |_| random_letters(),
        |balance| if balance == 5 { "ann" } else { "bob" }.to_owned(),
    ];
    for text in texts {
        for runs in [3, 30] {
            let report =
                harness().runs(runs).explore(async || match balance_after_deposits().await {
                    15 => Ok(()),
                    balance => Err(text(balance)),
                });
            assert_one_named_race(&report.unwrap());
        }
    }
}

#[test]
fn a_text_that_spells_out_the_order_costs_no_more_than_a_panic() {
    let spellings: [fn(&[&str]) -> String; 3] = [
        |log| log.concat(),
        |log| format!("{log:?}"),
        |log| format!("after {}", log[..4].join(" then ")),
    ];
    let runs_of = |check: &(dyn Fn(&[&str]) -> Result<(), String> + Sync)| {
        let runs = AtomicU64::new(0);
        let report = explore(async || {
            runs.fetch_add(1, Relaxed);
            let log = RefCell::new(Vec::new());
            let note = async |name| async_wrap(async { log.borrow_mut().push(name) }).await;
            join_all(["ann", "bob", "cy", "di", "ed", "flo"].map(note)).await;
            if log.borrow()[0] == "ann" { Ok(()) } else { check(&log.borrow()) }
        });
        assert_one_named_race(&report);
        runs.into_inner()
    };
    for spell in spellings {
        assert!(runs_of(&|log| Err(spell(log))) <= 2 * runs_of(&|log| panic!("{}", spell(log))));
    }
}

#[test]
fn two_errors_stay_two_failures_and_neither_is_shrunk_into_the_other() {
    let report = explore(async || match balance_after_deposits().await {
        15 if choose(2) == 0 => Err("the log is wrong"),
        15 => Ok(()),
        _ => Err("the balance is wrong"),
    });
    assert_eq!(report.failures().len(), 2, "{report}");
    for failure in report.failures() {
        let is_plain = failure.schedule().unwrap().forced_choices() == 0;
        assert_eq!(is_plain, failure.message().contains("log"), "{report}");
    }
}

#[test]
fn only_the_first_ten_failures_of_a_campaign_are_diagnosed() {
    let report = explore(async || Err::<(), _>("x".repeat(choose(30))));
    let diagnosed: Vec<_> =
        report.failures().iter().map(|one| one.is_reproducible().is_some()).collect();
    assert!(
        diagnosed.len() > 20 && diagnosed[..10] == [true; 10] && !diagnosed[10..].contains(&true)
    );
}
