//! Spawning, joining and aborting.

use std::{
    cell::{Cell, RefCell},
    future::pending,
    rc::Rc,
};

use futures::{
    FutureExt,
    future::join_all,
    task::{LocalSpawnExt, SpawnExt},
};
use interleavings::{Spawner, settle, spawn, yield_now};

use super::{OnDrop, never_fails, outcomes, place};
use crate::support::{assert_contains, explore, harness, only_failure};

#[test]
fn tasks_run_in_every_order() {
    let orders = outcomes(async || {
        let log = Rc::new(RefCell::new(Vec::new()));
        join_all((0..4).map(|id| {
            let log = log.clone();
            spawn(async move { log.borrow_mut().push(id) })
        }))
        .await;
        log.take()
    });
    assert_eq!(orders.len(), 24);
}

#[test]
fn a_task_does_not_start_inside_spawn_and_goes_on_without_its_handle() {
    never_fails(async || {
        let ran = Rc::new(Cell::new(false));
        let flag = ran.clone();
        drop(spawn(async move { flag.set(true) }));
        assert!(!ran.get());
        settle().await;
        assert!(ran.get());
    });
}

#[test]
fn an_aborted_task_is_dropped_before_its_handle_returns() {
    never_fails(async || {
        let held = Rc::new(());
        let copy = held.clone();
        let task = spawn(pending::<()>().map(move |()| drop(copy)));
        yield_now().await;
        task.abort();
        assert!(task.await.unwrap_err().is_cancelled());
        assert_eq!(Rc::strong_count(&held), 1);
    });
}

#[test]
fn an_abort_races_with_the_end_of_the_task() {
    let results = outcomes(async || {
        let task = spawn(async { 7 });
        yield_now().await;
        let was_finished = task.is_finished();
        task.abort();
        (was_finished, task.await.ok())
    });
    assert_eq!(results, [(false, None), (true, Some(7))].into());
}

#[test]
fn a_spawner_serves_both_of_the_spawn_traits() {
    never_fails(async || {
        let local = Rc::new(3);
        let left = Spawner::new().spawn_local_with_handle(async move { *local }).unwrap();
        let right = Spawner::default().spawn_with_handle(async { 4 }).unwrap();
        assert_eq!(left.await + right.await, 7);
    });
}

#[test]
fn a_panic_in_a_task_fails_the_run_even_if_its_handle_is_checked() {
    let line = line!() + 1;
    let report = explore(async || drop(spawn(async { panic!("out of stock") }).await));
    assert_eq!((report.failed(), only_failure(&report).message()), (100, "out of stock"));
    assert_contains(&report, format!("in the task spawned at {}", place(line)));
}

#[test]
fn an_allowed_panic_goes_to_the_handle_and_no_further() {
    let allowing = harness().allow_task_panics(true);
    let report = allowing.explore(async || {
        spawn(async { panic!("nobody is listening") });
        let error = spawn(async { std::panic::panic_any(7_u8) }).await.unwrap_err();
        assert!(error.is_panic() && !error.is_cancelled());
        assert_eq!(error.into_panic().downcast_ref(), Some(&7_u8));
    });
    assert_eq!(report.unwrap().failed(), 0);
    assert_eq!(allowing.explore(async || panic!("in the body")).unwrap().failed(), 100);
    let in_callback = async || interleavings::defer(|| panic!("in a callback"));
    assert_eq!(allowing.explore(in_callback).unwrap().failed(), 100);
}

#[test]
fn a_panic_that_is_thrown_again_keeps_its_place() {
    let line = line!() + 2;
    let report = harness().allow_task_panics(true).explore(async || {
        let error = spawn(async { panic!("out of stock") }).await.unwrap_err();
        std::panic::resume_unwind(error.into_panic())
    });
    assert_contains(only_failure(&report.unwrap()), format!("panic at {}", place(line)));
}

#[test]
fn a_destructor_may_spawn_at_any_time() {
    never_fails(async || {
        let spawns = || OnDrop(|| drop(spawn(yield_now())));
        let (in_task, _in_body) = (spawns(), spawns());
        spawn(pending::<()>().map(move |()| drop(in_task)));
        yield_now().await;
    });
}

#[test]
fn a_settle_that_is_dropped_and_made_again_returns_once() {
    use futures::FutureExt;
    super::never_fails(async || {
        let quitters: Vec<_> = (0..3).map(|_| spawn(interleavings::settle())).collect();
        assert!(interleavings::settle().now_or_never().is_none());
        let worker = spawn(interleavings::yield_now());
        quitters.iter().for_each(|quitter| quitter.abort());
        interleavings::settle().await;
        assert!(worker.is_finished() && quitters.iter().all(|quitter| quitter.is_finished()));
        interleavings::time::sleep(super::SECOND).await;
        assert_eq!(interleavings::time::elapsed(), super::SECOND);
    });
}
