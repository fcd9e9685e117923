//! What seeds do. Users store seeds, so a failure here means that the change must be undone: the
//! files in `golden/` may gain lines, and no line may change.

use std::{cell::Cell, fmt::Write, time::Duration};

use futures::{AsyncReadExt, SinkExt, StreamExt, channel::mpsc};
use interleavings::{
    Harness, Search, async_callback, async_wrap, async_wrap_stream, choose, defer, maybe_cancel,
    rng, settle, spawn, time, yield_now,
};

use super::{Log, logged};
use crate::support::harness;

/// A seed's remainder by this selects its strategy.
const STRATEGIES: u64 = 32;
/// Guesses at the lanes' lengths, as a harness puts them in a seed.
const LENGTHS: u64 = 0x2334_5436 << 32;

/// Every kind of event, at several sites.
pub(super) async fn mixed_program(log: Log) {
    let (sender, receiver) = mpsc::channel(0);
    let producer = |name: char| {
        let (log, mut sender) = (log.clone(), sender.clone());
        spawn(async move {
            for _ in 0..2 {
                yield_now().await;
                log.note(name);
                sender.send(name.to_ascii_uppercase()).await.unwrap();
            }
        })
    };
    let producers = ['a', 'b'].map(producer);
    drop(sender);
    let (deferred, called) = (log.clone(), log.clone());
    defer(move || deferred.note('d'));
    async_callback(move |()| called.note('c'))(());
    let call = async |request, reply| {
        async_wrap(async { log.note(request) }).await;
        log.note(reply);
        async_wrap(time::sleep(Duration::from_secs(1))).await;
        log.note(reply);
    };
    let consume = receiver.for_each(async |name| log.note(name));
    futures::join!(call('x', 'X'), call('y', 'Y'), consume);
    futures::future::join_all(producers).await;
}

async fn faulty_program(log: Log) {
    let mut polls = 0;
    let mut steps = std::pin::pin!(maybe_cancel(async {
        for step in ['a', 'b', 'c'] {
            async_wrap(async { log.note(step) }).await;
        }
    }));
    std::future::poll_fn(|cx| {
        polls += 1;
        steps.as_mut().poll(cx)
    })
    .await;
    let read = async_wrap_stream(&[0; 100][..]).read(&mut [0; 100]).await.unwrap();
    log.note(format!(" polls={polls} read={read} time={:?}", time::elapsed()));
}

/// Long enough to meet the bounds: fairness, and the creep of the clock.
async fn spinning_program(log: Log) {
    let (is_set, spins) = (Cell::new(false), Cell::new(0));
    let spin = async || {
        while !is_set.get() {
            spins.set(spins.get() + 1);
            yield_now().await;
        }
    };
    futures::join!(spin(), async {
        yield_now().await;
        log.note(spins.get());
        time::sleep(Duration::from_millis(2)).await;
        is_set.set(true);
    });
    log.note(format!(" {}", spins.get()));
}

fn assert_pinned(
    pinned: &str,
    harness: Harness,
    seeds: impl IntoIterator<Item = u64>,
    program: impl AsyncFn(Log) + Sync,
) {
    let mut actual = String::new();
    for seed in seeds {
        let logs = logged(harness.clone().runs(1).seed(seed), &program).logs;
        writeln!(actual, "{seed}: {}", logs.concat()).unwrap();
    }
    assert!(actual.lines().eq(pinned.lines()), "the seeds now give:\n{actual}");
}

#[test]
fn each_strategy_of_the_portfolio() {
    let seeds = (0..2 * STRATEGIES).chain(LENGTHS..LENGTHS + STRATEGIES).chain([u64::MAX]);
    assert_pinned(include_str!("golden/portfolio.txt"), harness(), seeds, mixed_program);
}

#[test]
fn the_random_walk() {
    let harness = harness().search(Search::Random);
    assert_pinned(include_str!("golden/random.txt"), harness, 0..16, mixed_program);
}

#[test]
fn the_odds_of_faults() {
    let harness = harness().strict_wakers(true).latency(Duration::from_millis(32));
    assert_pinned(include_str!("golden/faults.txt"), harness, 0..2 * STRATEGIES, faulty_program);
}

#[test]
fn the_bounds_of_unfairness() {
    assert_pinned(include_str!("golden/bounds.txt"), harness(), 0..8, spinning_program);
}

#[test]
fn test_data() {
    assert_pinned(include_str!("golden/data.txt"), harness(), [0, 1, 2, u64::MAX], async |log| {
        log.note(format!("{} {} {}", choose(6), choose(1 << 30), rng().next_u64()));
    });
}

#[test]
fn the_order_of_the_exhaustive_search() {
    let logged = logged(harness().search(Search::Exhaustive), async |log| {
        for name in ['a', 'b', 'c'] {
            let log = log.clone();
            defer(move || log.note(name));
        }
        settle().await;
    });
    assert_eq!(logged.logs, ["abc", "acb", "bac", "bca", "cab", "cba"]);
}
