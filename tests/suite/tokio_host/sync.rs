//! Correct uses of tokio's channels, locks and pipes never fail.

use std::sync::Arc;

use futures::future::join_all;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, duplex},
    sync::{Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore, broadcast, mpsc, oneshot, watch},
    task::{unconstrained, yield_now},
    time::sleep,
};

use super::{Log, SECOND, Via, assert_correct};

/// Three tasks that share `state`.
async fn three<S: Send + Sync + 'static, F: Future<Output: Send> + Send + 'static>(
    via: Via,
    state: S,
    task: impl Fn(Arc<S>) -> F,
) -> Vec<F::Output> {
    let state = Arc::new(state);
    join_all((0..3).map(|_| via.spawn(task(Arc::clone(&state))))).await
}

#[test]
fn a_mutex_excludes() {
    assert_correct(async |via| {
        let mut seen = three(via, Mutex::new(0), async |count| {
            let mut count = count.lock().await;
            let seen = *count;
            yield_now().await;
            *count = seen + 1;
            seen
        })
        .await;
        seen.sort();
        assert_eq!(seen, [0, 1, 2]);
    });
}

#[test]
fn readers_never_see_half_a_write() {
    assert_correct(async |via| {
        three(via, RwLock::new(0), async |lock| {
            assert_eq!(*lock.read().await % 2, 0);
            let mut value = lock.write().await;
            *value += 1;
            yield_now().await;
            *value += 1;
        })
        .await;
    });
}

#[test]
fn a_semaphore_admits_its_permits_at_a_time() {
    assert_correct(async |via| {
        three(via, Semaphore::new(2), async |semaphore| {
            let _permit = semaphore.acquire().await.unwrap();
            sleep(SECOND).await;
        })
        .await;
        assert_eq!(interleavings::time::elapsed(), 2 * SECOND);
    });
}

#[test]
fn a_barrier_has_one_leader() {
    assert_correct(async |via| {
        let leads = three(via, Barrier::new(3), async |barrier| barrier.wait().await.is_leader());
        assert_eq!(leads.await.iter().filter(|&&leads| leads).count(), 1);
    });
}

#[test]
fn a_once_cell_is_filled_once() {
    assert_correct(async |via| {
        let fills = Log::default();
        three(via, (OnceCell::new(), fills.clone()), async |state| {
            let (cell, fills) = &*state;
            cell.get_or_init(async || {
                yield_now().await;
                fills.push(());
            })
            .await;
        })
        .await;
        assert_eq!(fills.entries().len(), 1);
    });
}

#[test]
fn a_notification_is_passed_along() {
    assert_correct(async |via| {
        let notify = Notify::new();
        notify.notify_one();
        let passed = three(via, notify, async |notify| {
            notify.notified().await;
            notify.notify_one();
        });
        assert_eq!(passed.await.len(), 3);
    });
}

#[test]
fn a_bounded_channel_keeps_its_order() {
    assert_correct(async |via| {
        let (sender, mut receiver) = mpsc::channel(2);
        via.detach(async move {
            for number in 0..8 {
                sender.send(number).await.unwrap();
            }
        });
        for number in 0..8 {
            assert_eq!(receiver.recv().await, Some(number));
        }
        assert_eq!(receiver.recv().await, None);
    });
}

#[test]
fn broadcast_and_watch_reach_every_receiver() {
    assert_correct(async |via| {
        let (news, state) = (broadcast::Sender::new(2), watch::Sender::new(0));
        let listeners = [(); 2].map(|()| {
            let (mut news, mut state) = (news.subscribe(), state.subscribe());
            via.spawn(async move {
                state.wait_for(|&state| state == 1).await.unwrap();
                news.recv().await.unwrap()
            })
        });
        via.detach(async move {
            state.send(1).unwrap();
            yield_now().await;
            news.send("hello").unwrap();
        });
        assert_eq!(join_all(listeners).await, ["hello"; 2]);
    });
}

#[test]
fn a_select_loop_loses_no_message() {
    assert_correct(async |via| {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let (_stop, mut stopped) = oneshot::channel::<()>();
        let sum = via.spawn(async move {
            let mut sum = 0;
            loop {
                tokio::select! {
                    Some(number) = receiver.recv() => sum += number,
                    _ = &mut stopped => unreachable!(),
                    () = sleep(SECOND) => return sum,
                }
            }
        });
        for number in 1..=4 {
            sender.send(number).unwrap();
            yield_now().await;
        }
        assert_eq!(sum.await, 10);
    });
}

#[test]
fn a_duplex_pipe_carries_every_byte() {
    assert_correct(async |via| {
        let (mut near, mut far) = duplex(4);
        via.detach(async move { far.write_all(b"hello, world").await.unwrap() });
        let mut text = String::new();
        near.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "hello, world");
    });
}

#[test]
fn an_unconstrained_future_is_never_made_to_yield() {
    assert_correct(async |via| {
        let lock = async {
            assert!(futures::poll!(Box::pin(unconstrained(Mutex::new(()).lock()))).is_ready());
        };
        via.spawn(lock).await;
    });
}
