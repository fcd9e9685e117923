//! Random programs that use every wrapper. They pin more than a written one can.

use std::{rc::Rc, sync::Mutex, time::Duration};

use futures::{
    AsyncReadExt, FutureExt, StreamExt, channel::oneshot, future::LocalBoxFuture, lock,
    stream::FuturesUnordered,
};
use interleavings::{
    Harness, async_callback, async_wrap, async_wrap_stream, choose, maybe_cancel, settle, spawn,
    time, yield_now,
};

use super::Log;
use crate::support::{
    golden::{assert_pinned, digest},
    harness,
};

const MILLI: Duration = Duration::from_millis(1);

#[derive(Clone, Default)]
struct World {
    log: Log,
    lock: Rc<lock::Mutex<()>>,
}

impl World {
    fn program(&self, depth: u32) -> LocalBoxFuture<'static, ()> {
        let (world, kind) = (self.clone(), choose(if depth == 0 { 1 } else { 10 }));
        let program = async move {
            let part = || world.program(depth - 1);
            match kind {
                0 => world.leaf().await,
                1 => async_wrap(part()).await,
                2 => drop(maybe_cancel(part()).await),
                3 => drop(time::timeout(MILLI * choose(3) as u32, part()).await),
                4 => part().then(|()| part()).await,
                5 => drop(futures::join!(part(), part())),
                6 => FuturesUnordered::from_iter([part(), part()]).collect().await,
                7 => {
                    let victim = spawn(part());
                    part().await;
                    victim.abort();
                    drop(victim.await);
                }
                _ => drop(futures::join!(spawn(part()), spawn(part()))),
            }
            world.log.note(format!("{depth}/{kind} at {:?}, ", time::elapsed()));
        };
        program.boxed_local()
    }

    async fn leaf(&self) {
        match choose(6) {
            0 => yield_now().await,
            1 => time::sleep(MILLI * choose(3) as u32).await,
            2 => settle().await,
            3 => self.log.note(async_wrap_stream(&[0; 9][..]).read(&mut [0; 9]).await.unwrap()),
            4 => {
                let (sender, receiver) = oneshot::channel();
                async_callback(move |()| sender.send(()).unwrap_or(()))(());
                receiver.await.unwrap();
            }
            _ => {
                let _guard = self.lock.lock().await;
                async_wrap(async {}).await;
            }
        }
    }
}

async fn history() -> String {
    let world = World::default();
    futures::join!(world.program(4), world.program(4));
    digest(&world.log.0.take())
}

fn with_faults() -> Harness {
    harness().strict_wakers(true).latency(2 * MILLI)
}

#[test]
fn seeds_and_schedules_keep_their_meaning() {
    assert_pinned(include_str!("golden/generated.txt"), &harness(), history);
    assert_pinned(include_str!("golden/generated_with_faults.txt"), &with_faults(), history);
}

#[test]
fn a_recorded_run_agrees_with_an_unrecorded_one() {
    for seed in 0..200 {
        let histories = Mutex::new(Vec::new());
        let harness = if seed % 3 == 0 { with_faults() } else { harness() };
        // Failing on purpose has the diagnosis repeat the run, with recording on.
        let report = harness.runs(1).seed(seed).explore(async || {
            let history = history().await;
            histories.lock().unwrap().push(history);
            Err::<(), _>("the end")
        });
        assert_eq!(report.unwrap().failures()[0].is_reproducible(), Some(true), "seed {seed}");
        let histories = histories.into_inner().unwrap();
        assert_eq!(histories[0], histories[1], "seed {seed}");
    }
}
