//! How this process was started, and how to start a copy of it.

use std::{
    env,
    os::{
        fd::RawFd,
        unix::process::{CommandExt, parent_id},
    },
    path::PathBuf,
    process::{self, Command},
    sync::LazyLock,
    time::Instant,
};

use super::os;

/// Tells a process that it is a copy: `client's pid:socket:test's thread`.
const SUMMONS_VARIABLE: &str = "INTLV_INTERNAL_SERVER";

/// Read before `main`, since the test may change its folder and its environment. A copy that had
/// lost its variable would start a copy of its own, and so on without end.
pub(super) static LAUNCH: LazyLock<Launch> = LazyLock::new(|| Launch {
    time: Instant::now(),
    folder: env::current_dir().ok(),
    summons: Summons::read(),
});

#[used]
#[expect(unsafe_code)]
// SAFETY: the loader calls each function in this section, and this one needs nothing from `main`.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_launch() {
        LazyLock::force(&LAUNCH);
    }
    note_launch
};

pub(super) struct Launch {
    pub time: Instant,
    folder: Option<PathBuf>,
    /// `None` unless this process is a copy.
    pub summons: Option<Summons>,
}

/// What a copy was started for.
pub(super) struct Summons {
    pub client: u32,
    pub socket: RawFd,
    pub thread: String,
}

impl Summons {
    fn read() -> Option<Self> {
        let variable = env::var(SUMMONS_VARIABLE).ok()?;
        let mut parts = variable.splitn(3, ':');
        let (client, socket) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let thread = parts.next()?.to_owned();
        // Programs that a copy starts inherit its variable, which is not meant for them.
        (client == parent_id() && os::close_on_exec(socket, true).is_ok()).then_some(Self {
            client,
            socket,
            thread,
        })
    }
}

/// The thread that called the harness.
#[derive(Clone, Debug)]
pub(super) struct CallingThread {
    pub name: String,
    pub is_main: bool,
}

impl CallingThread {
    /// `None` if it has no name, and so cannot be found in a copy.
    pub fn current() -> Option<Self> {
        let name = std::thread::current().name()?.to_owned();
        Some(Self { name, is_main: os::is_main_thread() })
    }

    /// Starts a copy that goes straight to this thread's work. Libtest names a test's thread after
    /// the test, with any number of threads.
    pub fn command_for_copy(&self, socket: RawFd) -> Command {
        // This works even when a new build has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(env::args_os().next().unwrap_or_default());
        if self.is_main {
            command.args(env::args_os().skip(1));
        } else {
            command.args(["--exact", &self.name]);
            command.args(["--include-ignored", "--nocapture", "--test-threads=1"]);
        }
        if let Some(folder) = LAUNCH.folder.as_ref().filter(|folder| folder.is_dir()) {
            command.current_dir(folder);
        }
        command.env(SUMMONS_VARIABLE, format!("{}:{socket}:{}", process::id(), self.name));
        // The test's earlier harnesses have written their files, and had their time.
        command.env_remove("INTLV_OUT").env_remove("INTLV_TIME");
        // Ctrl-C then reaches only us, and the server lives to clear up.
        command.process_group(0);
        os::bind_to_this_thread(&mut command, socket);
        command
    }
}
