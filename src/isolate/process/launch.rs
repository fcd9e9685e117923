//! How this process was started, and how to start a copy of it.

use std::{
    env,
    ffi::OsStr,
    fs,
    os::unix::{net::UnixStream, prelude::*, process::parent_id},
    path::PathBuf,
    process::{self, Command},
    sync::LazyLock,
    thread,
    time::Instant,
};

use interleavings_core::process::os;
use rustix::{process::getpid, thread::gettid};

use crate::isolate::spec::EarlierResult;

/// Tells a process that it is a copy: `client's pid:socket:test's thread`.
const SERVER_VARIABLE: &str = "INTLV_INTERNAL_SERVER";

/// How this process was started. It is read before `main`, since the test may change its folder and
/// its environment. A copy that had lost its variable would start a copy of its own, and so on
/// without end.
pub(super) static LAUNCH: LazyLock<Launch> = LazyLock::new(|| Launch {
    time: Instant::now(),
    folder: env::current_dir().ok(),
    server_args: ServerArgs::read(),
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
    /// What this process was started for, if it is a copy.
    pub server_args: Option<ServerArgs>,
}

pub(crate) fn is_copy() -> bool {
    LAUNCH.server_args.is_some()
}

/// What a copy was started for.
pub(super) struct ServerArgs {
    pub client: u32,
    pub socket: UnixStream,
    pub thread: String,
}

impl ServerArgs {
    fn read() -> Option<Self> {
        let variable = env::var(SERVER_VARIABLE).ok()?;
        let mut parts = variable.splitn(3, ':');
        let (client, socket) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let thread = parts.next()?.to_owned();
        // Programs that a copy starts inherit its variable, which is not meant for them.
        (client == parent_id()).then_some(())?;
        #[expect(unsafe_code)]
        // SAFETY: our parent left the socket open for this purpose, and the variable is read once,
        // before `main`.
        let socket = unsafe { os::inherit(socket) }?;
        Some(Self { client, socket, thread })
    }
}

/// What a copy needs in order to come to the present harness.
pub(crate) struct CallHistory {
    /// The thread that called the harness. A copy cannot find one with no name, so that is `None`.
    pub(super) thread: Option<CallingThread>,
    /// The results of the test's earlier harnesses. With them, the copy passes those harnesses as
    /// the test did, and starts no copies of its own.
    pub(super) earlier: Vec<EarlierResult>,
}

impl CallHistory {
    pub fn of_this_thread(earlier: Vec<EarlierResult>) -> Self {
        let (name, is_main) = (thread::current().name().map(str::to_owned), gettid() == getpid());
        Self { thread: name.map(|name| CallingThread { name, is_main }), earlier }
    }
}

/// The thread that called the harness.
pub(super) struct CallingThread {
    pub name: String,
    pub is_main: bool,
}

impl CallingThread {
    /// Starts a copy that goes straight to this thread's work. Libtest names a test's thread after
    /// the test, with any number of threads.
    pub fn command_for_copy(&self, socket: UnixStream) -> Command {
        let mut command = this_program();
        if self.is_main {
            command.args(env::args_os().skip(1));
        } else {
            command.args(["--exact", &self.name]);
            command.args(["--include-ignored", "--nocapture", "--test-threads=1"]);
        }
        if let Some(folder) = LAUNCH.folder.as_ref().filter(|folder| folder.is_dir()) {
            command.current_dir(folder);
        }
        let args = format!("{}:{}:{}", process::id(), socket.as_raw_fd(), self.name);
        command.env(SERVER_VARIABLE, args);
        // The test's earlier harnesses have written their files.
        command.env_remove("INTLV_OUT");
        // Ctrl-C then reaches only us, and the server lives to clear up.
        command.process_group(0);
        os::bind_to_this_thread(&mut command, socket);
        command
    }
}

/// Starts this program as it was started, but with none of its arguments.
fn this_program() -> Command {
    // Under valgrind `/proc/self/exe` leads to valgrind, so the path comes first. Only the link
    // works once a new build has replaced this program.
    let path = env::current_exe().ok().filter(|path| path.exists());
    let mut command = Command::new(path.unwrap_or_else(|| "/proc/self/exe".into()));
    // If the dynamic loader was started by name, its own arguments stand before ours.
    let line = fs::read("/proc/self/cmdline").unwrap_or_default();
    let words = Vec::from_iter(line.split(|&byte| byte == 0).map(OsStr::from_bytes));
    if let [first, rest @ ..] = &words[..words.len().saturating_sub(env::args_os().len())] {
        command.arg0(first).args(rest);
    }
    command
}
