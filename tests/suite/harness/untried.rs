//! What a pass says of the cases and the orders that it did not try.

use std::time::Duration;

use interleavings::{Error, Harness, async_wrap, choose, sometimes, time, yield_now};

use crate::support::{Child, assert_contains, explore, harness, lost_update};

async fn pays_with_a_timeout() {
    let reply = time::timeout(Duration::from_secs(1), async_wrap(async {})).await;
    sometimes(reply.is_err(), "the payment times out");
}

#[test]
fn a_condition_that_is_never_true_fails_the_campaign_and_names_its_line() {
    let error = harness().explore(pays_with_a_timeout).unwrap_err();
    assert!(matches!(error, Error::NeverTrue { runs: 100, .. }));
    assert_contains(error, format!("\"the payment times out\" at {}:11", file!()));
    assert!(harness().latency(Duration::from_secs(2)).explore(pays_with_a_timeout).is_ok());
}

#[test]
fn one_true_call_of_a_label_is_enough_with_any_jobs_and_isolation() {
    let body = async || {
        sometimes(choose(10) == 7, "rare");
        sometimes(false, "rare");
        sometimes(false, "never");
    };
    let mut harnesses = vec![harness(), harness().jobs(2)];
    #[cfg(all(feature = "process", target_os = "linux"))]
    harnesses.push(harness().isolation(interleavings::Isolation::Process));
    harnesses.push(harness().search(interleavings::Search::Exhaustive));
    for harness in harnesses {
        let Err(Error::NeverTrue { conditions, .. }) = harness.explore(body) else { panic!() };
        assert!(matches!(&conditions[..], [only] if only.starts_with("\"never\"")));
    }
}

#[test]
fn a_failure_is_not_hidden_by_it() {
    let report = explore(async || {
        sometimes(false, "never");
        lost_update().await;
    });
    assert_contains(&report, "race: ");
    assert_contains(&report, "In no run was this true: \"never\"");
}

#[test]
fn it_does_not_reach_past_its_own_harness() {
    sometimes(false, "outside");
    let report = explore(async || assert!(harness().runs(2).explore(pays_with_a_timeout).is_err()));
    assert_eq!(report.passed(), 100);
}

#[test]
fn a_replay_or_a_shard_is_too_little_to_judge_it() {
    let Some(child) = Child::running(|| drop(Harness::new().test(pays_with_a_timeout))) else {
        return;
    };
    let passes = |variable| child.run([variable]).status.success();
    assert_eq!(
        [("INTLVS", "3"), ("INTLV_SHARD", "1/2"), ("INTLVR", "5")].map(passes),
        [true, true, false]
    );
}

#[test]
fn a_pass_says_whether_new_orders_were_still_turning_up() {
    let yielding = async |times| {
        let task = async || {
            for _ in 0..times {
                yield_now().await;
            }
        };
        futures::join!(task(), task());
    };
    assert_contains(explore(|| yielding(1)), "No new order turned up after run ");
    assert_contains(explore(|| yielding(20)), "New orders were still turning up at run ");
    for report in [explore(|| yielding(0)), explore(lost_update)] {
        assert!(!report.to_string().contains("more runs would"), "{report}");
    }
}
