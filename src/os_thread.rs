//! What Linux can tell about a thread. Elsewhere, nothing is known.

use std::fs;

/// The system's number for a thread.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OsThread(Option<i32>);

impl OsThread {
    pub fn current() -> Self {
        #[cfg(target_os = "linux")]
        return Self(Some(rustix::thread::gettid().as_raw_pid()));
        #[cfg(not(target_os = "linux"))]
        Self(None)
    }

    /// Whether the thread is in the system call beneath every lock and condition variable. Gives
    /// `None` if the system does not say.
    pub fn waits_on_a_futex(self) -> Option<bool> {
        #[cfg(target_os = "linux")]
        let is_futex = |call: String| call.starts_with(&format!("{} ", libc::SYS_futex));
        #[cfg(not(target_os = "linux"))]
        let is_futex = |_| false;
        self.read("syscall").map(is_futex)
    }

    fn read(self, file: &str) -> Option<String> {
        fs::read_to_string(format!("/proc/self/task/{}/{file}", self.0?)).ok()
    }
}
