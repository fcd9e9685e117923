//! The start, the end and the joining of threads.

use std::{
    ffi::{c_int, c_void},
    ptr,
    sync::{Arc, Mutex, OnceLock},
};

use interleavings_core::{process::Sighting, sync::lock};
use libc::{pthread_attr_t, pthread_key_t, pthread_t};

use super::memory::forget_stack;
use crate::{
    command::saw,
    threads::{
        Launch, Mode, Newcomer, Reason, Waited, after_spawn, block, enter, exit_thread, intercept,
        with_world, yield_thread,
    },
};

/// The C library calls the destructors of a thread's keys in this many rounds.
const DESTRUCTOR_ROUNDS: usize = 4;

/// It may unwind, since `pthread_exit` ends a thread in that way.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// Gives the run that the test's thread is to begin, or `None` if the engine only watches.
pub type BeforeTest = Box<dyn FnOnce() -> Option<Arc<Launch>> + Send>;

/// Is called when the process starts its next thread, which libtest does for its one test.
pub static BEFORE_TEST: Mutex<Option<BeforeTest>> = Mutex::new(None);

enum Entrance {
    Body(Arc<Launch>),
    Newcomer(Newcomer),
}

struct Start {
    routine: Routine,
    argument: *mut c_void,
    entrance: Entrance,
}

/// It has nothing left to drop while the routine runs, so `pthread_exit` may unwind through it.
unsafe extern "C-unwind" fn start_in_run(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for this one call.
    let Start { routine, argument, entrance } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    match entrance {
        Entrance::Body(launch) => drop(launch.begin_here()),
        Entrance::Newcomer(newcomer) => newcomer.arrive(),
    }
    await_round(1);
    // SAFETY: this is the call that the thread was started for.
    unsafe { routine(argument) }
}

/// A thread keeps its turn through its destructors. Those of keys come after Rust's, and a key that
/// is set again by its own destructor has another round, so ours comes last of all.
fn await_round(round: usize) {
    static KEY: OnceLock<pthread_key_t> = OnceLock::new();
    extern "C" fn destructor(round: *mut c_void) {
        match round.addr() {
            DESTRUCTOR_ROUNDS => {
                forget_stack();
                enter(exit_thread);
            }
            round => await_round(round + 1),
        }
    }
    let create = || {
        let mut key = 0;
        // SAFETY: it is given a place for the key.
        let error = unsafe { libc::pthread_key_create(&raw mut key, Some(destructor)) };
        assert_eq!(error, 0, "no key is left");
        key
    };
    let key = *Mode::Engine.during(|| KEY.get_or_init(create));
    // SAFETY: the key exists, and its value is only a number.
    unsafe { libc::pthread_setspecific(key, ptr::without_provenance(round)) };
}

stand_in! { real:
    fn pthread_create(
        handle: *mut pthread_t,
        attributes: *const pthread_attr_t,
        routine: Routine,
        argument: *mut c_void,
    ) -> c_int {
        let create = |entrance| {
            let start = Box::into_raw(Box::new(Start { routine, argument, entrance }));
            real(handle, attributes, start_in_run, start.cast())
        };
        let error = intercept(|mode| {
            let newcomer = with_world(Newcomer::announce)?;
            let (id, error) = (newcomer.id, create(Entrance::Newcomer(newcomer)));
            with_world(|run, world| match error {
                // SAFETY: the call has written the handle.
                0 => drop(world.roster.handles.insert(unsafe { *handle } as usize, id)),
                _ => Newcomer::withdraw(id, run, world),
            });
            if mode == Mode::User {
                after_spawn();
            }
            Some(error)
        });
        if let Some(error) = error.flatten() {
            return error;
        }
        let before_test = Mode::Engine.during(|| lock(&BEFORE_TEST).take());
        match before_test.map(|prepare| Mode::Engine.during(prepare)) {
            None => saw(Sighting::Overlap),
            Some(None) => {}
            Some(Some(launch)) => {
                let error = create(Entrance::Body(Arc::clone(&launch)));
                // Libtest's own thread is not in the run, so it must not go on beside that.
                (error == 0).then(|| launch.wait(|_| ()));
                return error;
            }
        }
        real(handle, attributes, routine, argument)
    }

    fn pthread_join(handle: pthread_t, result: *mut *mut c_void) -> c_int {
        intercept(|_| {
            let running = with_world(|_, world| {
                let thread = world.roster.handles.remove(&(handle as usize))?;
                (thread != world.holder && !world.roster[thread].has_exited).then_some(thread)
            });
            running?.map(|thread| {
                block(Reason::Roster(Box::new(move |roster| roster[thread].has_exited)), None)
            })
        });
        real(handle, result)
    }

    fn sched_yield() -> c_int {
        if intercept(|_| yield_thread()).is_some_and(|waited| waited != Waited::Released) {
            0
        } else {
            real()
        }
    }
}
