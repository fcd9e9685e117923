//! What Linux can tell about a thread. Elsewhere, none is known to be asleep.

use std::fs;

/// The system's number for a thread.
#[derive(Clone, Debug)]
pub(super) struct OsThread(Option<String>);

impl OsThread {
    pub fn current() -> Self {
        #[cfg(target_os = "linux")]
        #[expect(unsafe_code)]
        // SAFETY: it takes nothing, and cannot fail.
        return Self(Some(format!("/proc/self/task/{}", unsafe { libc::gettid() })));
        #[cfg(not(target_os = "linux"))]
        Self(None)
    }

    /// Whether it waits in a system call.
    pub fn is_asleep(&self) -> bool {
        let stat = self.read("stat");
        stat.is_some_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, at)| at.starts_with('S')))
    }

    /// Whether that call is the one beneath every lock and condition variable.
    pub fn waits_on_a_futex(&self) -> bool {
        #[cfg(target_os = "linux")]
        return self
            .read("syscall")
            .is_some_and(|call| call.starts_with(&format!("{} ", libc::SYS_futex)));
        #[cfg(not(target_os = "linux"))]
        false
    }

    fn read(&self, file: &str) -> Option<String> {
        fs::read_to_string(format!("{}/{file}", self.0.as_ref()?)).ok()
    }
}
