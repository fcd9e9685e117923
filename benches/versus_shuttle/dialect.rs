//! What the racy programs are written in. It runs under either tool, and gives both the same
//! scheduling points: one before each access to a [`Shared`], and one after each spawn.

use std::{
    cell::Cell,
    rc::Rc,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use futures::{FutureExt, future::LocalBoxFuture};
use shuttle::sync::atomic::AtomicU8;

pub static IS_UNDER_SHUTTLE: AtomicBool = AtomicBool::new(false);
static WAS_HIT: AtomicBool = AtomicBool::new(false);

pub type Task = LocalBoxFuture<'static, ()>;

pub struct Program {
    pub name: &'static str,
    pub start: fn() -> Task,
}

macro_rules! programs {
    ($($call:expr),* $(,)?) => {
        &[$(Program { name: stringify!($call), start: || Box::pin($call) }),*]
    };
}

/// Spawns a block, which gets clones of the variables before the `;`.
macro_rules! start {
    ($($variable:ident),*; $block:block) => {{
        $(let $variable = $variable.clone();)*
        $crate::dialect::spawn(async move $block).await
    }};
}

pub(crate) use {programs, start};

/// Notes that this run has hit the bug. The run goes on, since shuttle would stop at a panic.
pub fn hit() {
    WAS_HIT.store(true, Relaxed);
}

pub fn take_hit() -> bool {
    WAS_HIT.swap(false, Relaxed)
}

#[track_caller]
pub fn spawn(task: impl Future<Output = ()> + 'static) -> impl Future<Output = Task> {
    let (handle, point) = if IS_UNDER_SHUTTLE.load(Relaxed) {
        (shuttle::future::spawn_local(task).map(Result::unwrap).boxed_local(), None)
    } else {
        let handle = interleavings::spawn(task).map(Result::unwrap).boxed_local();
        (handle, Some(interleavings::yield_now()))
    };
    futures::future::OptionFuture::from(point).map(|_| handle)
}

pub async fn finish(tasks: impl IntoIterator<Item = Task>) {
    for task in tasks {
        task.await;
    }
}

/// Steps that touch nothing of another task's.
pub async fn busy(steps: i64) {
    let private = Shared::new(0);
    for _ in 0..steps {
        private.add(1).await;
    }
}

/// A number that tasks share. Each access gives the value from before it.
#[derive(Clone)]
pub struct Shared {
    value: Rc<Cell<i64>>,
    /// A yield would do as the scheduling point, but shuttle's PCT demotes a task that yields.
    shuttle_point: Option<Rc<AtomicU8>>,
}

impl Shared {
    pub fn new(value: i64) -> Self {
        let shuttle_point = IS_UNDER_SHUTTLE.load(Relaxed).then(Rc::default);
        Self { value: Rc::new(Cell::new(value)), shuttle_point }
    }

    #[track_caller]
    pub fn load(&self) -> impl Future<Output = i64> {
        self.add(0)
    }

    #[track_caller]
    pub fn store(&self, value: i64) -> impl Future<Output = i64> {
        self.access(move |_| value)
    }

    #[track_caller]
    pub fn add(&self, amount: i64) -> impl Future<Output = i64> {
        self.access(move |before| before + amount)
    }

    #[track_caller]
    fn access(&self, change: impl FnOnce(i64) -> i64) -> impl Future<Output = i64> {
        let our_point = interleavings::yield_now();
        async move {
            match &self.shuttle_point {
                Some(point) => point.store(0, std::sync::atomic::Ordering::SeqCst),
                None => our_point.await,
            }
            self.value.replace(change(self.value.get()))
        }
    }
}
