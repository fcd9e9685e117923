//! Properties of generated programs, all of which are correct.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::{
    FutureExt, StreamExt,
    channel::oneshot,
    future::{LocalBoxFuture, join_all, select},
    join,
    stream::{self, FuturesUnordered},
};
use interleavings::{
    Harness, async_callback, async_wrap, async_wrap_stream, choose, maybe_cancel, settle, spawn,
    time, yield_now,
};
use proptest::{collection::vec, prelude::*, sample::select as one_of, test_runner::RngSeed};

use super::{OnDrop, all_settings};
use crate::support::only_failure;

#[derive(Clone, Debug)]
enum Node {
    Leaf(Leaf),
    Around(Around, Box<Node>),
    Group(Group, Vec<Node>),
}

#[derive(Clone, Copy, Debug)]
enum Leaf {
    Nothing,
    Yield,
    Settle,
    Sleep,
    Callback,
    Stream,
}

#[derive(Clone, Copy, Debug)]
enum Around {
    Wrap,
    CancelSafe,
    Spawn,
    Detach,
    Abort,
    Cancel,
    Timeout,
    Share,
    /// Polled once, and then moved to another task.
    Move,
    Select,
}

#[derive(Clone, Copy, Debug)]
enum Group {
    Sequence,
    Join,
    Unordered,
}

fn programs() -> impl Strategy<Value = Node> {
    use {Around::*, Group::*, Leaf::*};
    let leaves = one_of(vec![Nothing, Yield, Settle, Sleep, Callback, Stream]);
    leaves.prop_map(Node::Leaf).prop_recursive(6, 40, 2, |node| {
        let arounds = vec![
            Wrap, Wrap, CancelSafe, Spawn, Detach, Abort, Cancel, Timeout, Share, Move, Select,
        ];
        prop_oneof![
            2 => (one_of(arounds), node.clone())
                .prop_map(|(around, node)| Node::Around(around, node.into())),
            1 => (one_of(vec![Sequence, Join, Unordered]), vec(node, 2..4))
                .prop_map(|(group, nodes)| Node::Group(group, nodes)),
        ]
    })
}

#[derive(Default)]
struct Observer {
    /// Futures that have been made and not dropped.
    live: AtomicI64,
    log: Mutex<Vec<String>>,
}

fn start(node: Node, path: String, observer: &Arc<Observer>) -> LocalBoxFuture<'static, ()> {
    observer.live.fetch_add(1, Relaxed);
    let (counter, observer) = (observer.clone(), observer.clone());
    let counted = OnDrop(move || _ = counter.live.fetch_sub(1, Relaxed));
    Box::pin(async move {
        let _counted = counted;
        let child = |(index, node)| start(node, format!("{path}{index}"), &observer);
        match node {
            Node::Leaf(leaf) => run_leaf(leaf).await,
            Node::Around(around, node) => run_around(around, child((0, *node))).await,
            Node::Group(group, nodes) => {
                let children = nodes.into_iter().enumerate().map(child);
                match group {
                    Group::Sequence => stream::iter(children).for_each(|child| child).await,
                    Group::Join => drop(join_all(children).await),
                    Group::Unordered => _ = FuturesUnordered::from_iter(children).count().await,
                }
            }
        }
        observer.log.lock().unwrap().push(format!("{path} at {:?}", time::elapsed()));
    })
}

async fn run_leaf(leaf: Leaf) {
    match leaf {
        Leaf::Nothing => {}
        Leaf::Yield => yield_now().await,
        Leaf::Settle => settle().await,
        Leaf::Sleep => time::sleep(Duration::from_millis(5 * choose(3) as u64)).await,
        Leaf::Callback => {
            let (sender, receiver) = oneshot::channel();
            async_callback(|()| _ = sender.send(()))(());
            receiver.await.unwrap();
        }
        Leaf::Stream => assert_eq!(async_wrap_stream(stream::iter(0..2)).count().await, 2),
    }
}

async fn run_around(around: Around, mut child: LocalBoxFuture<'static, ()>) {
    match around {
        Around::Wrap => async_wrap(child).await,
        Around::CancelSafe => async_wrap(child).cancel_safe().await,
        Around::Spawn => spawn(child).await.unwrap(),
        Around::Detach => drop(spawn(child)),
        Around::Abort => {
            let task = spawn(child);
            yield_now().await;
            task.abort();
            drop(task.await);
        }
        Around::Cancel => _ = maybe_cancel(child).await,
        Around::Timeout => _ = time::timeout(Duration::from_millis(5), child).await,
        Around::Share => {
            let shared = child.shared();
            join!(spawn(shared.clone()), shared).0.unwrap();
        }
        Around::Move => {
            if futures::poll!(&mut child).is_pending() {
                spawn(child).await.unwrap();
            }
        }
        Around::Select => drop(select(child, yield_now()).await),
    }
}

fn observe(settings: Harness, program: &Node) -> Result<Vec<String>, TestCaseError> {
    let observer = Arc::new(Observer::default());
    let report = settings.ignore_env().diagnose(false).explore(async || {
        assert_eq!(observer.live.load(Relaxed), 0, "the last run left a future behind");
        start(program.clone(), String::new(), &observer).await;
    })?;
    prop_assert_eq!(report.failed(), 0, "{}", report);
    prop_assert_eq!(observer.live.load(Relaxed), 0);
    Ok(observer.log.lock().unwrap().clone())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_correct_program_passes_and_each_of_its_futures_is_dropped_once(
        program in programs(), settings in one_of(all_settings()), seed: u32,
    ) {
        observe(settings.runs(16).seed(seed.into()), &program)?;
    }

    #[test]
    fn a_seed_gives_the_same_runs_twice(
        program in programs(), settings in one_of(all_settings()), seed: u64,
    ) {
        let settings = settings.runs(3).seed(seed);
        prop_assert_eq!(observe(settings.clone(), &program)?, observe(settings, &program)?);
    }

    #[test]
    fn a_failure_is_confirmed_by_its_repeats_and_has_a_schedule(
        program in programs(), settings in one_of(all_settings()), seed: u32,
    ) {
        let body = async || {
            let observer = Arc::new(Observer::default());
            start(program.clone(), String::new(), &observer).await;
            let log = observer.log.lock().unwrap().join(", ");
            panic!("{log}")
        };
        let settings = settings.ignore_env().runs(1).seed(seed.into());
        let report = settings.explore(body)?;
        let failure = only_failure(&report);
        prop_assert_eq!(failure.is_reproducible(), Some(true), "{}", report);
        let replayed = settings.replay(failure.schedule().unwrap().clone()).diagnose(false);
        prop_assert_eq!(replayed.explore(body)?.failed(), 1);
    }
}
