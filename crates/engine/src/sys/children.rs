//! Waits for child processes, and the signals that they and the test send.

use std::{ffi::c_int, mem, time::Duration};

use libc::{id_t, idtype_t, pid_t, siginfo_t};

use super::real::keeping_errno;
use crate::threads::{Reason, block, count_attempt, intercept, with_world};

/// How much real time a signal is given to reach its handler, which may be on any thread.
const TIME_FOR_A_SIGNAL: Duration = Duration::from_millis(20);

/// Waits until a child has something to tell, and leaves that for the caller to collect.
fn wait_for_child(kind: idtype_t, id: id_t, options: c_int) {
    let has_news = move || {
        // SAFETY: zeroes are a valid `siginfo_t`, and stay in its process id if no child has news.
        unsafe {
            let mut info: siginfo_t = mem::zeroed();
            waitid(kind, id, &raw mut info, options | libc::WNOHANG | libc::WNOWAIT) != 0
                || info.si_pid() != 0
        }
    };
    intercept(|_| {
        with_world(|_, world| world.peers.has_had_outsider = true);
        match has_news() {
            true => {}
            false if options & libc::WNOHANG != 0 => count_attempt(),
            false => drop(block(Reason::System(Box::new(has_news)), None)),
        }
    });
}

/// Gives `code`, once the run knows that a signal may be on its way.
fn expect_signal(code: c_int) -> c_int {
    keeping_errno(|| {
        intercept(|_| with_world(|_, world| world.peers.signal_delay = TIME_FOR_A_SIGNAL))
    });
    code
}

stand_in! { real:
    fn waitpid(child: pid_t, status: *mut c_int, options: c_int) -> pid_t {
        let (kind, id) = match child {
            -1 => (libc::P_ALL, 0),
            1.. => (libc::P_PID, child),
            _ => (libc::P_PGID, -child),
        };
        wait_for_child(kind, id as id_t, options | libc::WEXITED);
        expect_signal(real(child, status, options))
    }

    fn waitid(kind: idtype_t, id: id_t, info: *mut siginfo_t, options: c_int) -> c_int {
        wait_for_child(kind, id, options);
        expect_signal(real(kind, id, info, options))
    }

    fn kill(process: pid_t, signal: c_int) -> c_int {
        expect_signal(real(process, signal))
    }
}
