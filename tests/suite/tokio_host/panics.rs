//! Tokio catches its tasks' panics, and the run fails all the same.

use std::{future::pending, panic::catch_unwind};

use interleavings::FailureKind;
use tokio::task::{LocalSet, spawn_local, yield_now};

use super::{OnDrop, Via, assert_passes, certain_failure, hosted};
use crate::support::assert_contains;

const FAILS_AT: u32 = line!() + 2;
fn fail() {
    panic!("out of cheese");
}

#[track_caller]
fn assert_is_that_panic(failure: &interleavings::Failure) {
    assert_eq!((failure.kind(), failure.message()), (FailureKind::Panic, "out of cheese"));
    assert_contains(failure, format!("panic at {}:{FAILS_AT}", file!()));
}

#[test]
fn a_panic_in_a_task_that_nothing_awaits_fails_the_run() {
    for via in Via::ALL {
        assert_is_that_panic(&certain_failure(hosted(), async || via.detach(async { fail() })));
    }
}

#[test]
fn the_panic_is_reported_and_not_what_follows_from_it() {
    for via in Via::ALL {
        let body = async || {
            via.spawn(async {
                yield_now().await;
                fail();
            })
            .await
        };
        assert_is_that_panic(&certain_failure(hosted(), body));
    }
}

#[test]
fn a_panic_in_a_local_set_fails_the_run() {
    let body = async || {
        let _ = LocalSet::new().run_until(async { spawn_local(async { fail() }).await }).await;
    };
    assert_is_that_panic(&certain_failure(hosted(), body));
}

#[test]
fn a_panic_that_the_handle_reports_fails_the_run_with_advice() {
    for via in Via::TOKIO_TASKS {
        let body = async || drop(via.spawn_in_tokio(async { fail() }).await);
        assert_contains(certain_failure(hosted(), body), "use `allow_task_panics`");
    }
}

#[test]
fn allow_task_panics_sends_the_panic_to_the_handle() {
    for via in Via::TOKIO_TASKS {
        assert_passes(&hosted().allow_task_panics(true), via, async || {
            let payload = via.spawn_in_tokio(async { fail() }).await.unwrap_err().into_panic();
            assert_eq!(payload.downcast_ref(), Some(&"out of cheese"));
        });
    }
}

#[test]
fn allow_task_panics_does_not_excuse_the_body() {
    let failure = certain_failure(hosted().allow_task_panics(true), async || fail());
    assert_is_that_panic(&failure);
}

#[test]
fn a_panic_that_a_shuffled_task_catches_is_no_failure() {
    for via in [Via::Spawn, Via::SpawnTokio] {
        assert_passes(&hosted(), via, async || {
            assert!(via.spawn(async { catch_unwind(fail) }).await.is_err());
        });
    }
}

#[test]
fn a_panic_that_one_of_tokios_own_tasks_catches_needs_allow_task_panics() {
    let body = async || assert!(Via::Tokio.spawn(async { catch_unwind(fail) }).await.is_err());
    assert_is_that_panic(&certain_failure(hosted(), body));
    assert_passes(&hosted().allow_task_panics(true), Via::Tokio, body);
}

#[test]
fn a_destructor_that_panics_at_teardown_fails_the_run_and_not_the_process() {
    for via in Via::ALL {
        let failure = certain_failure(hosted(), async || {
            for _ in 0..2 {
                let guard = OnDrop(fail);
                via.detach(async move {
                    let _guard = guard;
                    pending::<()>().await
                });
            }
        });
        assert_is_that_panic(&failure);
        assert_contains(failure, "as the remaining tasks were dropped");
    }
}

#[test]
fn a_destructor_that_panics_after_a_failure_does_not_hide_it() {
    for via in Via::ALL {
        assert_is_that_panic(&certain_failure(hosted(), async || {
            let guard = OnDrop(|| panic!("a later panic"));
            via.detach(async move {
                let _guard = guard;
                pending::<()>().await
            });
            fail();
        }));
    }
}
