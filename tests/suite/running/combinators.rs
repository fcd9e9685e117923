//! Correct programs, written with other crates' combinators, pass under all settings.

use std::{cell::Cell, pin::pin, rc::Rc};

use futures::{
    FutureExt, SinkExt, StreamExt, TryStreamExt,
    channel::{mpsc, oneshot},
    future::{self, join_all, select_all, try_join_all},
    join, select_biased,
    stream::{self, FuturesOrdered, FuturesUnordered},
};
use interleavings::{async_wrap, async_wrap_stream, maybe_cancel, settle, spawn, time, yield_now};
use tokio::sync::{Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore, broadcast, watch};

use super::{SECOND, never_fails};

async fn remote<T>(value: T) -> T {
    async_wrap(async { value }).await
}

#[test]
fn join_all_on_both_sides_of_its_change_of_method() {
    never_fails(async || {
        for count in [3, 31] {
            assert!(join_all((0..count).map(remote)).await.into_iter().eq(0..count));
        }
    });
}

#[test]
fn try_join_all_drops_the_rest_after_an_error() {
    never_fails(async || {
        let calls = (0..31).map(|id| remote(if id == 9 { Err(id) } else { Ok(()) }));
        assert_eq!(try_join_all(calls).await, Err(9));
        assert_eq!(remote(1).await, 1);
    });
}

#[test]
fn sets_of_futures_inside_each_other() {
    never_fails(async || {
        let group = |base| {
            let calls: FuturesOrdered<_> = (base..base + 2).map(remote).collect();
            async_wrap(calls.collect::<Vec<_>>())
        };
        let groups: FuturesUnordered<_> = [0, 2, 4].map(group).into_iter().collect();
        assert_eq!(groups.concat().await.iter().sum::<i32>(), 15);
    });
}

#[test]
fn buffered_streams_whose_consumer_is_slow() {
    never_fails(async || {
        let calls = || async_wrap_stream(stream::iter(0..5)).map(remote);
        let slowly = async |sum, item| time::sleep(SECOND).map(|()| sum + item).await;
        assert_eq!(calls().buffer_unordered(3).fold(0, slowly).await, 10);
        assert_eq!(calls().buffered(3).then(remote).collect::<Vec<_>>().await, [0, 1, 2, 3, 4]);
        let each = calls().map(Ok).try_for_each_concurrent(2, |call| call.map(|_| Ok::<_, ()>(())));
        assert_eq!(each.await, Ok(()));
    });
}

#[test]
fn flattened_and_merged_streams() {
    never_fails(async || {
        let pair = |base| async_wrap_stream(stream::iter([base, base + 1]));
        let flat = async_wrap_stream(stream::iter([0, 2, 4])).map(pair).flatten_unordered(None);
        assert_eq!(flat.count().await, 6);
        assert_eq!(stream::select_all([0, 2].map(pair)).count().await, 4);
        assert_eq!(pair(0).zip(pair(2)).collect::<Vec<_>>().await, [(0, 2), (1, 3)]);
    });
}

#[test]
fn select_loops() {
    never_fails(async || {
        let mut items = async_wrap_stream(stream::iter(1..4).fuse());
        let (mut call, mut sum) = (pin!(async_wrap(async { 10 })), 0);
        loop {
            select_biased! {
                value = call => sum += value,
                item = items.select_next_some() => sum += item,
                complete => break,
            }
        }
        assert_eq!(sum, 16);

        let mut calls: Vec<_> = (0..3).map(|id| remote(id).boxed()).collect();
        while !calls.is_empty() {
            let value;
            (value, _, calls) = select_all(calls).await;
            sum += value;
        }
        assert_eq!(sum, 19);
    });
}

#[test]
fn a_shared_future_that_several_tasks_poll_and_one_abandons() {
    never_fails(async || {
        let nested = async_wrap(async { join!(remote(3), time::sleep(SECOND), remote(4)) });
        let call = nested.map(|(left, (), right)| left + right).shared();
        spawn(maybe_cancel(call.clone()));
        let tasks = [spawn(call.clone()), spawn(async_wrap(call.clone()))];
        assert_eq!(try_join_all(tasks).await.unwrap(), [7, 7]);
    });
}

#[test]
fn locks_guard_what_they_should_even_when_holders_are_cancelled() {
    never_fails(async || {
        let (mutex, rw, other) = (Mutex::new(()), RwLock::new(()), futures::lock::Mutex::new(()));
        let counts = [(); 3].map(|()| Cell::new(0));
        let add = async |count: &Cell<u32>| count.set(remote(count.get()).await + 1);
        let work = async || {
            let guard = async_wrap(mutex.lock()).await;
            add(&counts[0]).await;
            let guard = (rw.write().await, drop(guard));
            add(&counts[1]).await;
            let _guard = (async_wrap(other.lock()).await, drop(guard));
            add(&counts[2]).await;
        };
        let (finished, (), ()) = join!(maybe_cancel(work()), work(), work());
        assert!(counts.iter().all(|count| count.get() >= 2 + u32::from(finished.is_some())));
    });
}

#[test]
fn tokios_semaphore_barrier_notify_and_once_cell() {
    never_fails(async || {
        let (permits, inside, barrier) = (Semaphore::new(2), Cell::new(0), Barrier::new(3));
        let (done, cell) = (Notify::new(), OnceCell::new());
        let workers = (0..3).map(async |id| {
            let permit = async_wrap(permits.acquire()).await;
            inside.set(inside.get() + 1);
            let first = *cell.get_or_init(|| remote(id)).await;
            assert!(inside.replace(inside.get() - 1) <= 2);
            drop(permit);
            if async_wrap(barrier.wait()).await.is_leader() {
                done.notify_one();
            }
            first
        });
        let (firsts, ()) = join!(join_all(workers), async_wrap(done.notified()));
        assert_eq!(firsts, [firsts[0]; 3]);
    });
}

#[test]
fn a_pipeline_of_four_crates_channels() {
    never_fails(async || {
        let (mut a_in, a_out) = mpsc::channel(0);
        let (b_in, mut b_out) = tokio::sync::mpsc::channel(1);
        let (c_in, c_out) = async_channel::bounded(1);
        let (d_in, mut d_out) = broadcast::channel(4);
        let (total_in, mut total) = watch::channel(0);
        spawn(async move { a_in.send_all(&mut stream::iter(1..4).map(Ok)).await });
        spawn(async_wrap_stream(a_out).for_each(move |item| {
            let b_in = b_in.clone();
            async move { async_wrap(b_in.send(item)).await.unwrap() }
        }));
        spawn(async move {
            while let Some(item) = async_wrap(b_out.recv()).await {
                c_in.send(item).await.unwrap();
            }
        });
        for (c_out, d_in) in [(c_out.clone(), d_in.clone()), (c_out, d_in)] {
            spawn(async move {
                while let Ok(item) = async_wrap(c_out.recv()).await {
                    d_in.send(item).unwrap();
                }
            });
        }
        spawn(async move {
            while let Ok(item) = d_out.recv().await {
                total_in.send_modify(|total| *total += item);
            }
        });
        total.wait_for(|&total| total == 6).await.map(drop)
    });
}

#[test]
fn abortable_futures_and_remote_handles() {
    never_fails(async || {
        let (stuck, handle) = future::abortable(async_wrap(future::pending::<()>()));
        assert!(join!(stuck, async_wrap(async { handle.abort() })).0.is_err());
        let (work, result) = remote(7).remote_handle();
        spawn(work);
        assert_eq!(result.await, 7);
    });
}

#[test]
fn a_timeout_that_is_long_enough_never_fires() {
    never_fails(async || {
        let (sender, receiver) = oneshot::channel();
        spawn(async { sender.send(join_all((0..3).map(remote)).await) });
        time::timeout(2 * SECOND, time::timeout(SECOND, async_wrap(receiver))).await.map(|inner| {
            assert_eq!(inner, Ok(Ok(vec![0, 1, 2])));
        })
    });
}

#[test]
fn settling_inside_a_wrap_and_a_set_of_futures() {
    never_fails(async || {
        let ran = Rc::new(Cell::new(false));
        let flag = ran.clone();
        spawn(yield_now().map(move |()| flag.set(true)));
        let settlers = (0..2).map(|_| async_wrap(settle().map(|()| assert!(ran.get()))));
        settlers.collect::<FuturesUnordered<_>>().count().await;
    });
}
