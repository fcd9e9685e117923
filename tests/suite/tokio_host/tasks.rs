//! Tokio's own ways to start, stop and wait for tasks work unchanged.

use std::{cell::Cell, future::pending, rc::Rc};

use interleavings::{async_wrap, settle, spawn_tokio};
use tokio::{
    sync::oneshot,
    task::{self, JoinSet, LocalSet},
    time::sleep,
};

use super::{Log, OnDrop, Passes, SECOND, Via, assert_correct, assert_passes, hosted};

#[test]
fn any_kind_of_task_can_spawn_and_join_any_other() {
    assert_correct(async |outer| {
        for inner in Via::ALL {
            let sum = outer.spawn(async move {
                let (left, right) = (inner.spawn(async { 1 }), outer.spawn(async { 2 }));
                left.await + right.await
            });
            assert_eq!(sum.await, 3);
        }
    });
}

#[test]
fn a_join_set_gives_every_result() {
    assert_correct(async |via| {
        let results = via.spawn(async {
            let sleepy = |number| async move {
                sleep(SECOND * number).await;
                number
            };
            [3, 1, 2].map(sleepy).into_iter().collect::<JoinSet<_>>().join_all().await
        });
        assert_eq!(results.await, [1, 2, 3]);
    });
}

#[test]
fn dropping_a_join_set_aborts_its_tasks() {
    hosted().passes(async || {
        let (sender, receiver) = oneshot::channel::<()>();
        let mut set = JoinSet::new();
        set.spawn(async move {
            let _sender = sender;
            pending::<()>().await
        });
        drop(set);
        assert!(receiver.await.is_err());
    });
}

#[test]
fn an_aborted_task_is_dropped_before_its_handle_says_so() {
    for via in Via::TOKIO_TASKS {
        assert_correct(async |aborter| {
            let log = Log::default();
            let (in_task, on_drop) = (log.clone(), log.clone());
            let guard = OnDrop(move || on_drop.push("dropped"));
            let victim = via.spawn_in_tokio(async move {
                let _guard = guard;
                sleep(SECOND).await;
                in_task.push("went on");
            });
            let handle = victim.abort_handle();
            aborter.detach(async move { handle.abort() });
            assert!(victim.await.unwrap_err().is_cancelled());
            assert_eq!(log.entries(), ["dropped"]);
        });
    }
}

#[test]
fn an_aborted_task_may_be_dropped_late() {
    for via in Via::TOKIO_TASKS {
        let seen = Log::default();
        hosted().passes(async || {
            let victim = via.spawn_in_tokio(pending::<()>());
            settle().await;
            victim.abort();
            task::yield_now().await;
            seen.push(victim.is_finished());
        });
        assert_eq!(seen.distinct(), 2, "{via:?}");
    }
}

#[test]
fn a_task_from_spawn_tokio_is_a_real_tokio_task() {
    hosted().passes(async || {
        let handle = spawn_tokio(async { task::id() });
        assert_eq!(handle.id(), handle.await.unwrap());
    });
}

#[tokio::test]
async fn outside_a_run_spawn_tokio_is_tokio_spawn() {
    let log = Log::default();
    let handles = [0, 1, 2].map(|number| {
        let log = log.clone();
        spawn_tokio(async move { log.push(number) })
    });
    futures::future::try_join_all(handles).await.unwrap();
    assert_eq!(log.entries(), [0, 1, 2]);
}

#[test]
fn task_locals_stay_with_their_tasks() {
    tokio::task_local!(static NAME: u32);
    assert_correct(async |via| {
        let names = [1, 2].map(|name| {
            via.spawn(NAME.scope(name, async {
                task::yield_now().await;
                async_wrap(async { NAME.get() }).await
            }))
        });
        assert_eq!(futures::future::join_all(names).await, [1, 2]);
    });
}

#[test]
fn a_local_set_runs_tasks_that_are_not_send() {
    assert_correct(async |via| {
        let (set, count) = (LocalSet::new(), Rc::new(Cell::new(0)));
        for _ in 0..2 {
            let count = Rc::clone(&count);
            set.spawn_local(async move {
                async_wrap(sleep(SECOND)).await;
                task::spawn_local(task::yield_now()).await.unwrap();
                via.spawn(sleep(SECOND)).await;
                count.set(count.get() + 1);
            });
        }
        set.await;
        assert_eq!(count.get(), 2);
    });
}

#[test]
fn a_spin_wait_between_any_kinds_of_task_ends() {
    for waiter in Via::ALL {
        for setter in Via::ALL {
            assert_passes(&hosted().runs(10), waiter, async || {
                let (sender, mut receiver) = oneshot::channel();
                let spinning = waiter.spawn(async move {
                    while receiver.try_recv().is_err() {
                        task::yield_now().await;
                    }
                });
                setter.detach(async {
                    task::yield_now().await;
                    sender.send(()).unwrap();
                });
                spinning.await;
            });
        }
    }
}

#[test]
fn ready_work_in_the_background_runs_after_the_body_returns() {
    for via in Via::ALL {
        let done = Log::default();
        let report = hosted().passes(async || {
            let done = done.clone();
            via.detach(async move {
                task::yield_now().await;
                via.spawn(async_wrap(async {})).await;
                done.push(());
            });
        });
        assert_eq!(done.entries().len() as u64, report.runs(), "{via:?}");
    }
}

#[test]
fn tasks_that_remain_are_dropped_once_and_that_is_no_failure() {
    for via in Via::ALL {
        let dropped = Log::default();
        let report = hosted().runs(3).max_steps(500).passes(async || {
            for is_spinning in [false, true] {
                let dropped = dropped.clone();
                let guard = OnDrop(move || dropped.push(()));
                via.detach(async move {
                    let _guard = guard;
                    loop {
                        if is_spinning { task::yield_now().await } else { sleep(SECOND).await }
                    }
                });
            }
        });
        assert_eq!(dropped.entries().len() as u64, 2 * report.runs(), "{via:?}");
    }
}

#[test]
fn a_destructor_may_spawn_as_the_run_is_torn_down() {
    for owner in Via::ALL {
        for spawner in Via::ALL {
            let dropped = Log::default();
            let report = hosted().runs(3).passes(async || {
                let dropped = dropped.clone();
                let mut cargo = Some(OnDrop(move || dropped.push(())));
                let guard = OnDrop(move || {
                    let cargo = cargo.take();
                    spawner.detach(async move { drop(cargo) });
                });
                owner.detach(async move {
                    let _guard = guard;
                    pending::<()>().await
                });
            });
            assert_eq!(dropped.entries().len() as u64, report.runs(), "{owner:?} {spawner:?}");
        }
    }
}
