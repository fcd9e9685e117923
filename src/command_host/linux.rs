//! The functions of the C library that a test binary gets from us. All of this host's dealings with
//! raw memory are here. Outside a run's threads, each only calls the real one.

#![expect(unsafe_code)]

use std::{
    ffi::{CStr, c_int, c_long, c_void},
    mem::{self, ManuallyDrop},
    net::{SocketAddr, TcpStream},
    os::fd::FromRawFd,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use libc::{clockid_t, cpu_set_t, epoll_event, pid_t, pthread_attr_t, pthread_t, timespec};

use super::{
    blocking::{block, is_released, run_in_turns},
    futex::{self, Blockage, Futex, Outcome},
    mode::Mode,
    poll::PollState,
    shared::{Arrival, Shared, with_shared},
    sockets::Registered,
    thread::Thread,
    threads::NewThread,
};
use crate::{
    executor::syscall::{self, Syscall},
    sync::lock,
};

/// Defines a function of the C library's. In its body, `real` is the one that it stands in for.
macro_rules! interpose {
    ($real:ident = fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty $body:block) => {
        /// # Safety
        ///
        /// As for the C library's.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $output {
            static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            let real = find(&REAL, concat!(stringify!($name), "\0"));
            // SAFETY: the C library's function of this name has this signature.
            let real: unsafe extern "C" fn($($type),*) -> $output = unsafe { mem::transmute(real) };
            // SAFETY: the caller has vouched for these arguments.
            let $real = |$($argument: $type),*| unsafe { real($($argument),*) };
            $body
        }
    };
}

fn find(cache: &AtomicPtr<c_void>, name: &str) -> *mut c_void {
    if cache.load(Relaxed).is_null() {
        let name = CStr::from_bytes_with_nul(name.as_bytes()).expect("it ends with a nul");
        // SAFETY: the name is a C string.
        cache.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
    assert!(!cache.load(Relaxed).is_null(), "the C library must be linked dynamically");
    cache.load(Relaxed)
}

pub(super) fn install() {
    syscall::HOOK.get_or_init(|| on_syscall);
}

#[cfg(interleavings_preempt)]
pub(super) fn report_atomics_to(hook: extern "C" fn(usize, u8, u8, u64)) {
    unsafe extern "C" {
        safe static __interleavings_atomic_hook: AtomicPtr<()>;
    }
    __interleavings_atomic_hook.store(hook as *mut (), Relaxed);
}

fn duration(time: timespec) -> Duration {
    Duration::new(time.tv_sec.max(0) as u64, time.tv_nsec as u32)
}

/// What `clock` reads in the run, if it is one that tells the time.
fn virtual_time(shared: &Shared, clock: clockid_t) -> Option<Duration> {
    use libc::{CLOCK_BOOTTIME, CLOCK_MONOTONIC, CLOCK_REALTIME};
    use libc::{CLOCK_MONOTONIC_COARSE, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE};

    let clock = match clock {
        CLOCK_REALTIME | CLOCK_REALTIME_COARSE => CLOCK_REALTIME,
        CLOCK_MONOTONIC | CLOCK_MONOTONIC_COARSE | CLOCK_MONOTONIC_RAW | CLOCK_BOOTTIME => {
            CLOCK_MONOTONIC
        }
        _ => return None,
    };
    let origin = *lock(&shared.origins).entry(clock).or_insert_with(|| {
        let mut now = timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `now` is a place for the result.
        unsafe { clock_gettime(clock, &raw mut now) };
        // The next whole second, so that no run crosses one sooner than another.
        match clock {
            CLOCK_REALTIME => Duration::from_secs(duration(now).as_secs() + 1),
            _ => duration(now),
        }
    });
    Some(origin.saturating_add(shared.clock.reading()))
}

/// Does `work` for the run, unless this thread has been released from it or is in the allocator.
fn for_run<T>(work: impl FnOnce(&Arc<Shared>, Mode) -> Option<T>) -> Option<T> {
    with_shared(|shared, mode| {
        let is_exempt = PollState::get().is_in_allocator || (mode == Mode::Thread && is_released());
        if is_exempt { None } else { work(shared, mode) }
    })?
}

interpose!(real = fn clock_gettime(clock: clockid_t, result: *mut timespec) -> c_int {
    let time = for_run(|shared, mode| {
        if mode != Mode::Driver {
            shared.clock.tick();
        }
        virtual_time(shared, clock)
    });
    let Some(time) = time else { return real(clock, result) };
    let (tv_sec, tv_nsec) = (time.as_secs().min(i64::MAX as u64) as _, time.subsec_nanos() as _);
    // SAFETY: the caller gives a place for the result.
    unsafe { result.write(timespec { tv_sec, tv_nsec }) };
    0
});

/// False if the caller must sleep for real. `deadline_on` is the clock that `time` is a reading of.
fn sleep(time: *const timespec, deadline_on: Option<clockid_t>) -> bool {
    let slept = for_run(|shared, mode| {
        let timeout = Some(time_left(shared, time, deadline_on)?);
        block(shared, mode, Blockage { futex: None, timeout })
    });
    slept.is_some()
}

/// `time` comes straight from the caller of a function that reads it, and may be null.
fn time_left(shared: &Shared, time: *const timespec, on: Option<clockid_t>) -> Option<Duration> {
    // SAFETY: see above.
    let time = duration(*unsafe { time.as_ref() }?);
    Some(time.saturating_sub(on.map_or(Some(Duration::ZERO), |on| virtual_time(shared, on))?))
}

interpose!(real = fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int {
    if sleep(time, None) { 0 } else { real(time, left) }
});

interpose!(real = fn clock_nanosleep(
    clock: clockid_t,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec
) -> c_int {
    let deadline_on = (flags & libc::TIMER_ABSTIME != 0).then_some(clock);
    if sleep(time, deadline_on) { 0 } else { real(clock, flags, time, left) }
});

interpose!(real = fn sched_yield() -> c_int {
    for_run(|shared, mode| block(shared, mode, Blockage::default())).map_or_else(real, |_| 0)
});

/// Keeps this thread, and those that it starts, on the processor that it is on. They take turns,
/// and waking a thread on another processor costs several times as much.
pub(super) fn stay_on_this_processor() {
    // SAFETY: a set is plain bits, and each call is given the set's true size.
    unsafe {
        let (mut allowed, mut here) = mem::zeroed::<(cpu_set_t, cpu_set_t)>();
        let Ok(processor) = usize::try_from(libc::sched_getcpu()) else { return };
        if sched_getaffinity(0, size_of::<cpu_set_t>(), &raw mut allowed) == 0 {
            PROCESSORS.get_or_init(|| allowed);
            libc::CPU_SET(processor, &mut here);
            libc::sched_setaffinity(0, size_of::<cpu_set_t>(), &raw const here);
        }
    }
}

/// Those that the process had before, by which the test's code sizes its pools and shards.
static PROCESSORS: OnceLock<cpu_set_t> = OnceLock::new();

interpose!(real = fn sched_getaffinity(thread: pid_t, size: usize, set: *mut cpu_set_t) -> c_int {
    let code = real(thread, size, set);
    if let (0, 0, Some(allowed)) = (code, thread, PROCESSORS.get()) {
        let length = size.min(size_of::<cpu_set_t>());
        // SAFETY: the caller gives `size` bytes for the result.
        unsafe { set.cast::<u8>().copy_from(std::ptr::from_ref(allowed).cast(), length) };
    }
    code
});

fn on_syscall(call: Syscall) -> Option<c_long> {
    let [address, operation, value, time, ..] = call.args;
    let operation = Some(operation as c_int).filter(|_| call.number == libc::SYS_futex)?;
    let is_realtime = operation & libc::FUTEX_CLOCK_REALTIME != 0;
    let clock = if is_realtime { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
    let deadline_on = match operation & libc::FUTEX_CMD_MASK {
        libc::FUTEX_WAIT => None,
        libc::FUTEX_WAIT_BITSET => Some(clock),
        libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET => return wake(call),
        _ => return None,
    };
    // SAFETY: the caller waits on this word, and so keeps it alive until we return.
    let word = unsafe { AtomicU32::from_ptr(address as *mut u32) };
    let futex = Futex { word, expected: value as u32 };
    let was_virtual = Mode::current() == Mode::Thread && !is_released();
    let outcome = for_run(|shared, mode| {
        let timeout = time_left(shared, time as *const timespec, deadline_on);
        match futex.has_changed() {
            true => Some(Outcome::Woken),
            false => block(shared, mode, Blockage { futex: Some(futex), timeout }),
        }
    });
    // A thread that has just been released must work its deadline out anew.
    if outcome.or(was_virtual.then_some(Outcome::Woken))? == Outcome::Woken {
        return Some(0);
    }
    // SAFETY: the C library keeps an `errno` for each thread.
    unsafe { *libc::__errno_location() = libc::ETIMEDOUT };
    Some(-1)
}

/// Any thread may wake those that wait in a run, and may have others to wake as well.
fn wake(mut call: Syscall) -> Option<c_long> {
    let most = call.args[2] as c_int as usize;
    let woken = Mode::Off.during(|| futex::wake(call.args[0] as usize, most));
    call.args[2] = (most - woken) as c_long;
    // SAFETY: it is the caller's call, for fewer threads.
    let others = (woken > 0).then(|| if woken < most { unsafe { syscall::real(call) } } else { 0 });
    Some(woken as c_long + others?.max(0))
}

type Routine = extern "C" fn(*mut c_void) -> *mut c_void;

struct Start {
    routine: Routine,
    argument: *mut c_void,
    shared: Arc<Shared>,
    thread: Arc<Thread>,
    seed: u64,
}

extern "C" fn start_in_turns(start: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made this box for this one call.
    let start = unsafe { Box::from_raw(start.cast::<Start>()) };
    run_in_turns(&start.shared, &start.thread, start.seed, || (start.routine)(start.argument))
}

interpose!(real = fn pthread_create(
    handle: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void
) -> c_int {
    let error = for_run(|shared, mode| {
        let (thread, seed) = (Arc::<Thread>::default(), shared.next_thread_seed());
        let start = Start { routine, argument, shared: Arc::clone(shared), thread: Arc::clone(&thread), seed };
        let error = real(handle, attributes, start_in_turns, Box::into_raw(Box::new(start)).cast());
        if error == 0 {
            // SAFETY: the call has written the handle.
            lock(&shared.joinable).insert(unsafe { *handle } as usize, Arc::clone(&thread));
            shared.announce(Arrival::Thread(NewThread { thread, site: None, job: None }), mode);
        }
        Some(error)
    });
    error.unwrap_or_else(|| real(handle, attributes, routine, argument))
});

interpose!(real = fn pthread_join(handle: pthread_t, result: *mut *mut c_void) -> c_int {
    for_run(|shared, mode| {
        let thread = lock(&shared.joinable).remove(&(handle as usize))?;
        // SAFETY: `thread` keeps the word alive for as long as we wait on it.
        let word = unsafe { AtomicU32::from_ptr(thread.has_exited.as_ptr()) };
        let futex = Futex { word, expected: 0 };
        while !futex.has_changed() {
            block(shared, mode, Blockage { futex: Some(futex), timeout: None })?;
        }
        Some(())
    });
    real(handle, result)
});

interpose!(real = fn epoll_ctl(
    epoll: c_int,
    operation: c_int,
    file: c_int,
    event: *mut epoll_event
) -> c_int {
    for_run(|shared, mode| {
        match operation {
            libc::EPOLL_CTL_ADD if mode != Mode::Driver => shared.add_file(file, &inspect(file)),
            libc::EPOLL_CTL_DEL => lock(&shared.sockets).remove(file),
            _ => {}
        }
        Some(())
    });
    real(epoll, operation, file, event)
});

/// Also turns Nagle's algorithm off, under which a second small write waits 40 ms of real time.
fn inspect(file: c_int) -> Registered {
    // SAFETY: the caller is registering this descriptor, so it is open, and it is not closed here.
    let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(file) });
    let is_loopback = |address: SocketAddr| address.ip().to_canonical().is_loopback();
    match (socket_option(file, libc::SO_DOMAIN), socket_option(file, libc::SO_TYPE)) {
        // The first field of the peer's credentials is its process, or 0 if there is no peer.
        (Some(libc::AF_UNIX), _) => match socket_option(file, libc::SO_PEERCRED) {
            Some(peer) if peer != 0 && peer as u32 != std::process::id() => Registered::Foreign,
            _ => Registered::Own,
        },
        (Some(_), Some(libc::SOCK_STREAM)) => {
            let _ = socket.set_nodelay(true);
            match (socket.local_addr(), socket.peer_addr()) {
                (Ok(own), _) if socket_option(file, libc::SO_ACCEPTCONN) == Some(1) => {
                    Registered::Listener { port: own.port() }
                }
                (Ok(own), Ok(peer)) => {
                    let (ports, is_loopback) = ([own.port(), peer.port()], is_loopback(peer));
                    Registered::Connection { ports, is_loopback }
                }
                // On the loopback network, a connection is made or refused by now.
                (Ok(own), Err(_)) if is_loopback(own) || own.ip().is_unspecified() => {
                    Registered::Own
                }
                _ => Registered::Foreign,
            }
        }
        (Some(_), _) => Registered::Own,
        (None, _) => Registered::Foreign,
    }
}

fn socket_option(file: c_int, option: c_int) -> Option<c_int> {
    let (mut value, mut length) = (0 as c_int, size_of::<c_int>() as libc::socklen_t);
    // SAFETY: it writes at most `length` bytes to `value`.
    let code = unsafe {
        libc::getsockopt(file, libc::SOL_SOCKET, option, (&raw mut value).cast(), &raw mut length)
    };
    (code == 0).then_some(value)
}

pub(super) fn unsent_bytes(file: c_int) -> c_int {
    queued_bytes(file, libc::SIOCOUTQNSD as _)
}

pub(super) fn unread_bytes(file: c_int) -> c_int {
    queued_bytes(file, libc::FIONREAD)
}

fn queued_bytes(file: c_int, request: libc::Ioctl) -> c_int {
    let mut count: c_int = 0;
    // SAFETY: both requests write one integer, and fail on a descriptor that is not open.
    unsafe { libc::ioctl(file, request, &raw mut count) };
    count
}
