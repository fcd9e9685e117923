//! What one call of a harness learns for the next, about waiting for real threads.

use std::{future::pending, sync::Mutex, thread, time::Duration};

use futures::channel::oneshot;
use interleavings::Report;

use crate::support::harness;

/// Not `#[track_caller]`, so that every call has the same site.
fn run_once(body: impl AsyncFn() + Sync) -> Report {
    harness().runs(1).diagnose(false).explore(body).unwrap()
}

#[test]
fn a_deadlock_in_one_body_does_not_cut_short_another_ones_wait() {
    // A busy machine may keep the thread past any wait, so there are several tries.
    let has_waited = (0..20).any(|_| {
        let tries = thread::spawn(|| {
            assert_eq!(run_once(async || pending().await).failed(), 1);
            run_once(async || {
                let (reply, answer) = oneshot::channel();
                thread::spawn(move || {
                    thread::sleep(Duration::from_millis(20));
                    reply.send(())
                });
                answer.await.unwrap();
            })
        });
        tries.join().unwrap().passed() == 1
    });
    assert!(has_waited);
}

#[test]
fn a_body_that_has_waited_in_vain_does_not_wait_in_a_later_call() {
    let replies = Mutex::new(Vec::new());
    let body = async || {
        let (reply, answer) = oneshot::channel();
        replies.lock().unwrap().push(reply);
        answer.await.unwrap()
    };
    // Each call but the first would pass, if it waited for this thread.
    let answer_late = || {
        thread::sleep(Duration::from_millis(100));
        replies.lock().unwrap().pop().map(|reply: oneshot::Sender<()>| reply.send(()))
    };
    let failures = (0..6).map(|call| {
        thread::scope(|scope| {
            if call > 0 {
                scope.spawn(answer_late);
            }
            run_once(body).failed()
        })
    });
    assert!(failures.sum::<u64>() > 1);
}
