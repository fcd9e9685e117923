//! Jobs, shards, time budgets, and the limits that bound a campaign's memory.

use std::{
    collections::HashSet,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use interleavings::{Harness, choose};

use crate::support::{Child, assert_contains, harness, lost_update};

async fn two_bugs() {
    assert_ne!(choose(9), 0);
    lost_update().await;
}

#[test]
fn the_report_is_the_same_with_any_number_of_jobs() {
    for runs in [1, 3, 1_001] {
        let report = |jobs| harness().runs(runs).jobs(jobs).explore(two_bugs).unwrap();
        for jobs in [2, 3, 16] {
            assert_eq!(report(jobs), report(1), "{runs} runs on {jobs} jobs");
        }
    }
}

#[test]
fn each_job_has_a_thread() {
    let threads = Mutex::new(HashSet::new());
    let body = async || _ = threads.lock().unwrap().insert(thread::current().id());
    harness().jobs(3).explore(body).unwrap();
    assert!(threads.lock().unwrap().len() >= 3);
}

#[test]
fn the_shards_together_try_the_seeds_of_the_whole() {
    let print_seeds = || {
        let failing = async || {
            lost_update().await;
            Err::<(), _>("so that the seed is listed")
        };
        panic!("seeds={:?}", Harness::new().explore(failing).unwrap().failing_seeds());
    };
    let Some(child) = Child::running(print_seeds) else { return };
    let seeds = |runs: &str, shard: &str| -> Vec<u64> {
        let text = child.run([("INTLVR", runs), ("INTLV_SHARD", shard), ("INTLV_JOBS", "2")]).text;
        let list = text.lines().find_map(|line| line.strip_prefix("seeds="));
        serde_json::from_str(list.expect(&text)).unwrap()
    };
    for (runs, count) in [("101", 2), ("101", 7), ("3", 5), ("1", 2)] {
        let mut whole = seeds(runs, "");
        let shards = (1..=count).flat_map(|nth| seeds(runs, &format!("{nth}/{count}")));
        let mut shared: Vec<_> = shards.collect();
        whole.sort_unstable();
        shared.sort_unstable();
        assert_eq!(whole.len().to_string(), runs);
        assert_eq!(shared, whole, "{runs} runs in {count} shards");
    }
}

#[test]
fn a_time_budget_ends_a_campaign_after_at_least_one_run() {
    for jobs in [1, 2] {
        let harness = harness().jobs(jobs).time_budget(Duration::from_nanos(1));
        assert_eq!(harness.explore(async || {}).unwrap().runs(), 1);
    }
}

#[test]
fn a_time_budget_stops_at_the_runs_if_those_were_set() {
    for jobs in [1, 2] {
        let harness = harness().jobs(jobs).time_budget(Duration::from_secs(3_600)).runs(250);
        assert_eq!(harness.explore(async || {}).unwrap().runs(), 250);
    }
}

#[test]
fn a_time_budget_counts_every_run_that_it_makes() {
    for jobs in [1, 3] {
        let made = AtomicU64::new(0);
        let harness = harness().jobs(jobs).time_budget(Duration::from_millis(30));
        let report = harness.explore(async || _ = made.fetch_add(1, Relaxed)).unwrap();
        assert_eq!(report.runs(), made.into_inner());
    }
}

#[test]
fn counts_stay_exact_past_the_seeds_and_bugs_that_are_kept() {
    let letter = || char::from(b'a' + choose(26) as u8);
    let failing = async || Err::<(), _>([letter(), letter()]);
    let report = harness().runs(10_050).diagnose(false).explore(failing).unwrap();
    assert_eq!(report.failed(), 10_050);
    assert_eq!((report.failing_seeds().len(), report.failures().len()), (10_000, 100));
    assert_contains(report, "failed in yet other ways");
}
