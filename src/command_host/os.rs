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
        return Self(Some(format!("/proc/self/task/{}/stat", unsafe { libc::gettid() })));
        #[cfg(not(target_os = "linux"))]
        Self(None)
    }

    /// Whether it waits in a system call.
    pub fn is_asleep(&self) -> bool {
        let stat = self.0.as_ref().and_then(|path| fs::read_to_string(path).ok());
        stat.is_some_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, at)| at.starts_with('S')))
    }
}
