//! Lends a run to the test function, for when that comes to start its runtime.
//!
//! An attribute that sets a time limit has that happen on a thread of its own.

#![expect(unsafe_code)]

use std::{
    any::Any,
    cell::Cell,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, ThreadId},
};

use futures::{FutureExt, future::LocalBoxFuture};

use crate::sync::lock;

/// What the test function did with the run that it was lent.
pub(super) enum Hosting {
    Once,
    /// It did not make the run, or went on to start a runtime of its own.
    Escaped,
    /// It panicked while the run went on. A time limit is real, and the run may only have been slow.
    GaveUp,
}

/// Unwinds the test function when the run has ended before its future did.
pub(super) struct Abandoned;

/// How far the test function has come with its run.
enum Stage {
    Outside,
    Waiting {
        make_run: &'static mut dyn FnMut(),
        should_panic: bool,
    },
    Made,
    /// The function went on to start a runtime of its own.
    Escaped,
}

// SAFETY: `make_run` has touched no thread's state before it is called, and the thread that lent it
// does not go on until the stage is unlocked.
unsafe impl Send for Stage {}

/// It is locked while the run is being made. On Linux, a run has the process to itself.
fn with_stage<T>(work: impl FnOnce(&Mutex<Stage>) -> T) -> T {
    static OF_PROCESS: Mutex<Stage> = Mutex::new(Stage::Outside);
    thread_local!(static OF_THREAD: Mutex<Stage> = const { Mutex::new(Stage::Outside) });
    if cfg!(target_os = "linux") { work(&OF_PROCESS) } else { OF_THREAD.with(work) }
}

thread_local!(static FUTURE: Cell<Option<LocalBoxFuture<'static, ()>>> = const { Cell::new(None) });

/// Empties a static that holds a borrowed value, even on a panic.
struct OnExit(fn());

impl Drop for OnExit {
    fn drop(&mut self) {
        self.0();
    }
}

/// Whether a run is waiting for the test's future.
pub fn is_hosted() -> bool {
    with_stage(|stage| {
        let Ok(mut stage) = stage.try_lock() else { return false };
        if matches!(*stage, Stage::Made) {
            *stage = Stage::Escaped;
        }
        matches!(*stage, Stage::Waiting { .. })
    })
}

/// Makes the run that is waiting, in place of tokio's `block_on`.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let (future, mut output) = (Box::pin(future), None);
    let future = Box::pin(async { output = Some(future.await) });
    if let Some(payload) = with_stage(|stage| make_run(&mut lock(stage), future)) {
        panic::resume_unwind(payload);
    }
    output.unwrap_or_else(|| panic::resume_unwind(Box::new(Abandoned)))
}

/// Gives the future's panic, if the test expects one.
fn make_run(stage: &mut Stage, future: LocalBoxFuture<'_, ()>) -> Option<Box<dyn Any + Send>> {
    let Stage::Waiting { make_run, should_panic } = mem::replace(stage, Stage::Made) else {
        unreachable!("the expansion asks `is_hosted` first");
    };
    let mut caught = None;
    // A panic that is expected must not fail the run, and goes on its way afterwards.
    let future = match should_panic {
        true => {
            async { caught = AssertUnwindSafe(future).catch_unwind().await.err() }.boxed_local()
        }
        false => future,
    };
    {
        let _clear = OnExit(|| drop(FUTURE.take()));
        // SAFETY: a run never outlives its call, so the future is dropped or leaked by the end of
        // this block, and nothing uses it after its borrows end.
        FUTURE.set(Some(unsafe {
            mem::transmute::<LocalBoxFuture<'_, ()>, LocalBoxFuture<'static, ()>>(future)
        }));
        make_run();
    }
    caught
}

/// The future of the run that this thread is making.
pub(super) fn take_future() -> LocalBoxFuture<'static, ()> {
    FUTURE.take().expect("a run starts only in `block_on`")
}

/// Has [`block_on`] call `make_run`, for as long as `call_test` lasts.
pub(super) fn lend_run(
    mut make_run: impl FnMut(),
    should_panic: bool,
    call_test: impl FnOnce(),
) -> Hosting {
    let caller = thread::current().id();
    let make_run: &mut dyn FnMut() = &mut || {
        if thread::current().id() != caller {
            watch_for_giving_up(caller);
        }
        make_run();
    };
    let _clear = OnExit(|| with_stage(|stage| *lock(stage) = Stage::Outside));
    // SAFETY: the stage gives the reference up before this function returns.
    let make_run =
        unsafe { mem::transmute::<&mut dyn FnMut(), &'static mut dyn FnMut()>(make_run) };
    with_stage(|stage| *lock(stage) = Stage::Waiting { make_run, should_panic });
    call_test();
    match with_stage(|stage| matches!(*lock(stage), Stage::Made)) {
        _ if HAS_GIVEN_UP.load(SeqCst) => Hosting::GaveUp,
        true => Hosting::Once,
        false => Hosting::Escaped,
    }
}

static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);

fn watch_for_giving_up(caller: ThreadId) {
    let show = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let is_in_run = || with_stage(|stage| stage.try_lock().is_err());
        match thread::current().id() == caller && is_in_run() {
            true => HAS_GIVEN_UP.store(true, SeqCst),
            false => show(info),
        }
    }));
}
