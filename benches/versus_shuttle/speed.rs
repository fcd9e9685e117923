//! Time per run, on workloads that are nearly all scheduling. `LocalPool` explores nothing, and
//! shows what a plain executor costs.

use std::{cell::RefCell, future::poll_fn, task::Poll};

use futures::{
    FutureExt, SinkExt, StreamExt,
    channel::mpsc,
    executor::{LocalPool, LocalSpawner},
    task::LocalSpawnExt,
};
use interleavings::Harness;

use crate::{table::Table, timing::best_of};

trait Executor: 'static {
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()>;
    fn pause() -> impl Future<Output = ()>;
}

struct Ours;

impl Executor for Ours {
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()> {
        interleavings::spawn(task).map(Result::unwrap)
    }

    fn pause() -> impl Future<Output = ()> {
        interleavings::yield_now()
    }
}

struct Shuttle;

impl Executor for Shuttle {
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()> {
        shuttle::future::spawn_local(task).map(Result::unwrap)
    }

    fn pause() -> impl Future<Output = ()> {
        shuttle::future::yield_now()
    }
}

struct Pool;

thread_local!(static POOL: RefCell<Option<LocalSpawner>> = const { RefCell::new(None) });

impl Pool {
    fn run(body: impl Future<Output = ()>) {
        let mut pool = LocalPool::new();
        POOL.set(Some(pool.spawner()));
        pool.run_until(body);
    }
}

impl Executor for Pool {
    fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = ()> {
        POOL.with_borrow(|pool| pool.as_ref().unwrap().spawn_local_with_handle(task).unwrap())
    }

    fn pause() -> impl Future<Output = ()> {
        let mut answers = [Poll::Pending, Poll::Ready(())].into_iter();
        poll_fn(move |cx| {
            let answer = answers.next().unwrap();
            if answer.is_pending() {
                cx.waker().wake_by_ref();
            }
            answer
        })
    }
}

#[derive(Clone, Copy)]
enum Workload {
    Pauses { tasks: usize, each: usize },
    Channel { senders: usize, each: usize },
}

impl Workload {
    async fn run<E: Executor>(self) {
        match self {
            Self::Pauses { tasks, each } => {
                let task = move || async move {
                    for _ in 0..each {
                        E::pause().await;
                    }
                };
                for handle in Vec::from_iter((0..tasks).map(|_| E::spawn(task()))) {
                    handle.await;
                }
            }
            Self::Channel { senders, each } => {
                let (sender, receiver) = mpsc::channel(1);
                let send = |mut sender: mpsc::Sender<usize>| async move {
                    for message in 0..each {
                        sender.send(message).await.unwrap();
                    }
                };
                let senders = vec![sender; senders].into_iter();
                let handles: Vec<_> = senders.map(|sender| E::spawn(send(sender))).collect();
                receiver.count().await;
                for handle in handles {
                    handle.await;
                }
            }
        }
    }

    /// Microseconds per run.
    fn time(self, runs: usize) -> [f64; 3] {
        let harness = Harness::new().ignore_env().runs(runs as u64);
        let times = best_of([
            &|| assert_eq!(harness.explore(|| self.run::<Ours>()).unwrap().failed(), 0),
            &|| {
                shuttle::check_random(
                    move || shuttle::future::block_on(self.run::<Shuttle>()),
                    runs,
                )
            },
            &|| (0..runs).for_each(|_| Pool::run(self.run::<Pool>())),
        ]);
        times.map(|time| time.as_secs_f64() * 1e6 / runs as f64)
    }
}

pub fn compare() {
    let mut table = Table::new("µs per run", ["ours", "shuttle", "LocalPool"]);
    table.add("2 tasks, 1 yield each", Workload::Pauses { tasks: 2, each: 1 }.time(32_000));
    table.add("10 tasks, 100 yields each", Workload::Pauses { tasks: 10, each: 100 }.time(640));
    table.add("1,000 tasks, 3 yields each", Workload::Pauses { tasks: 1000, each: 3 }.time(96));
    table.add("4 senders, 50 messages each", Workload::Channel { senders: 4, each: 50 }.time(1600));
    let [ours, shuttle, pool] = table.finish();
    println!(
        "{:.1} times shuttle's speed, in {:.2} of LocalPool's time\n",
        shuttle / ours,
        ours / pool
    );
}
