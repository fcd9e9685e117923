//! `Harness::regression`: a rare bug is found, fixed, and put back after other edits.

use std::{cell::Cell, rc::Rc};

use futures::lock::Mutex;
use interleavings::{Error, Harness, async_wrap, choose, spawn, yield_now};

use crate::support::{Child, harness, only_failure};

/// What a search of the first version printed, in which 8 of 300,000 runs failed.
const PINNED: &str = "s1-00pYK7GOu8241420132Ls";

/// The ways in which the program differs from its first version.
#[derive(Clone, Copy, Debug)]
struct Edits {
    has_lock: bool,
    /// Concurrent calls, and calls of `choose`, before the tasks start.
    setup_calls: u32,
    setup_choices: u32,
    /// Awaits that were added to the start of each task, or taken from it.
    writer_prelude: i32,
    reader_prelude: i32,
    /// Awaits that were added between the writer's first and second stores.
    logging: i32,
    /// The awaits of an unrelated task, which is spawned first.
    background: i32,
}

async fn work(awaits: i32) {
    for _ in 0..awaits {
        yield_now().await;
    }
}

/// The reader goes wrong only if each of its loads falls between two given stores of the writer's.
async fn migration(edits: Edits) {
    futures::future::join_all((0..edits.setup_calls).map(|_| async_wrap(async {}))).await;
    (0..edits.setup_choices).for_each(|_| _ = choose(2));
    let background = (edits.background > 0).then(|| spawn(work(edits.background)));
    let shared = Rc::new((Cell::new(0), Mutex::new(())));
    let (for_writer, for_reader) = (Rc::clone(&shared), shared);
    let writer = spawn(async move {
        let (phase, lock) = &*for_writer;
        work(6 + edits.writer_prelude).await;
        let _guard = if edits.has_lock { Some(lock.lock().await) } else { None };
        for next in 1..=12 {
            phase.set(next);
            work(1 + if next == 3 { edits.logging } else { 0 }).await;
        }
    });
    let reader = spawn(async move {
        let (phase, lock) = &*for_reader;
        work(4 + edits.reader_prelude).await;
        let _guard = if edits.has_lock { Some(lock.lock().await) } else { None };
        let mut seen = Vec::new();
        for _ in 0..3 {
            seen.push(phase.get());
            yield_now().await;
        }
        assert_ne!(seen, [2, 7, 11]);
    });
    futures::future::try_join_all([writer, reader].into_iter().chain(background)).await.unwrap();
}

fn guarded() -> Harness {
    harness().regression(PINNED.parse().unwrap())
}

const FIRST: Edits = Edits {
    has_lock: false,
    setup_calls: 0,
    setup_choices: 0,
    writer_prelude: 0,
    reader_prelude: 0,
    logging: 0,
    background: 0,
};

#[test]
fn a_rare_bug_that_is_fixed_passes_and_is_caught_when_it_is_put_back() {
    let fixed = Edits { has_lock: true, ..FIRST };
    let pinned = harness().replay(PINNED.parse().unwrap());
    assert_eq!(pinned.explore(|| migration(FIRST)).unwrap().failed(), 1);
    assert_eq!(pinned.explore(|| migration(fixed)), Err(Error::ScheduleDoesNotFit));
    assert_eq!(guarded().deny_warnings(true).test(|| migration(fixed)).runs(), 100);

    let put_back = Edits { setup_calls: 2, background: 3, ..FIRST };
    assert_eq!(harness().runs(2_000).explore(|| migration(put_back)).unwrap().failed(), 0);
    assert_eq!(pinned.explore(|| migration(put_back)), Err(Error::ScheduleDoesNotFit));
    let report = guarded().explore(|| migration(put_back)).unwrap();
    assert_eq!((report.runs(), report.failed()), (101, 1));

    let failure = only_failure(&report);
    assert!(failure.race().is_some());
    let again = harness().replay(failure.schedule().unwrap().clone());
    assert_eq!(again.explore(|| migration(put_back)).unwrap().failed(), 1);
}

#[test]
fn it_follows_each_kind_of_edit_and_gives_a_schedule_that_fits() {
    let cases = [
        Edits { setup_calls: 15, ..FIRST },
        Edits { setup_choices: 40, ..FIRST },
        Edits { writer_prelude: 1, ..FIRST },
        Edits { writer_prelude: -2, ..FIRST },
        Edits { reader_prelude: 2, ..FIRST },
        Edits { logging: 1, ..FIRST },
        Edits { background: 3, ..FIRST },
        Edits { writer_prelude: 1, logging: 1, ..FIRST },
    ];
    for edits in cases {
        let report = guarded().runs(1).diagnose(false).explore(|| migration(edits)).unwrap();
        assert_eq!(report.failed(), 1, "{edits:?}");
        let again = harness().replay(only_failure(&report).schedule().unwrap().clone());
        assert_eq!(again.explore(|| migration(edits)).unwrap().failed(), 1);
    }
}

/// Has `choose` give 4,242.
const LARGE_CHOICE: &str = "s1-001TP1TP10VH4VGo";

#[test]
fn it_may_be_given_several_times_and_changes_no_seeded_run() {
    let body = async || match choose(10_000) {
        4_242 => panic!("rare"),
        size => assert!(size % 10 != 9),
    };
    let plain = harness().explore(body).unwrap();
    let guarded =
        guarded().regression(LARGE_CHOICE.parse().unwrap()).jobs(2).explore(body).unwrap();
    assert_eq!(guarded.failing_seeds(), plain.failing_seeds());
    assert_eq!(guarded.failures().last().unwrap().message(), "rare");
}

#[test]
fn intlvs_and_later_shards_leave_it_out() {
    let harness = Harness::new().regression(LARGE_CHOICE.parse().unwrap());
    let body = async || assert_ne!(choose(10_000), 4_242);
    let Some(child) = Child::running(|| drop(harness.test(body))) else { return };
    let passes = |variable| child.run([variable]).status.success();
    let variables = [("INTLV_SHARD", "1/2"), ("INTLV_SHARD", "2/2"), ("INTLVS", "3")];
    assert_eq!(variables.map(passes), [false, true, true]);
}

#[cfg(feature = "macros")]
#[interleavings::async_test(ignore_env, regression = PINNED.parse().unwrap(), regression = LARGE_CHOICE.parse().unwrap())]
#[should_panic = "4242"]
async fn the_attribute_takes_it_several_times() {
    assert_ne!(choose(10_000), 4_242);
}
