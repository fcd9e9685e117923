//! `select!` follows the seed.

use futures::future::ready;
use interleavings::{Harness, Isolation};

use super::forking;
use crate::{
    isolation::replay_word,
    support::{Child, assert_contains, only_failure},
};

async fn futures_flip() -> u32 {
    let (mut left, mut right) = (ready(0), ready(1));
    futures::select! { side = left => side, side = right => side }
}

#[cfg(feature = "seeded-entropy")]
async fn tokio_flip() -> u32 {
    tokio::select! { side = ready(0) => side, side = ready(1) => side }
}

/// Fails in one run of eight, with the outcome of 32 flips.
async fn unlucky(flip: impl AsyncFn() -> u32) {
    let mut flips = 0;
    for _ in 0..32 {
        flips = flips << 1 | flip().await;
    }
    assert!(flips % 8 != 0, "the flips were {flips:x}");
}

#[track_caller]
fn assert_explored_and_replayed(harness: Harness, body: impl AsyncFn() + Sync) {
    let report = harness.clone().runs(100).seed(1_000).explore(&body).unwrap();
    let failure = only_failure(&report);
    assert!(report.passed() > 0);
    assert_eq!(failure.is_reproducible(), Some(true));
    let by_seed = harness.clone().runs(1).seed(failure.seeds()[0]);
    for replay in [by_seed, harness.replay(failure.schedule().unwrap().clone())] {
        assert_eq!(only_failure(&replay.explore(&body).unwrap()).message(), failure.message());
    }
}

#[test]
fn futures_select_is_explored_and_replays() {
    assert_explored_and_replayed(forking(), async || unlucky(futures_flip).await);
}

#[cfg(feature = "seeded-entropy")]
#[test]
fn tokio_select_is_explored_and_replays() {
    assert_explored_and_replayed(forking(), async || unlucky(tokio_flip).await);
}

#[cfg(all(feature = "seeded-entropy", feature = "tokio"))]
#[test]
fn tokio_select_replays_in_a_tokio_task() {
    let body = async || tokio::spawn(unlucky(tokio_flip)).await.unwrap();
    assert_explored_and_replayed(forking().tokio(), body);
}

#[test]
fn intlvs_gives_the_same_branches_in_another_process() {
    let body = async || {
        #[cfg(feature = "seeded-entropy")]
        unlucky(async || futures_flip().await ^ tokio_flip().await).await;
        unlucky(futures_flip).await;
    };
    let harness = Harness::new().isolation(Isolation::Process);
    let Some(child) = Child::running(|| drop(harness.test(body))) else { return };
    let text = child.run([("INTLV_JOBS", "2")]).text;
    let flips = text.lines().find(|line| line.starts_with("the flips were")).unwrap();
    assert_contains(child.run([("INTLVS", replay_word(&text))]).text, flips);
}
