//! Runs a part of a test in a process of its own, to give it variables and to see what it prints.

use std::{
    env,
    ffi::OsStr,
    process::{Command, ExitStatus},
    thread,
};

const IS_CHILD: &str = "SUITE_IS_CHILD";

/// This test, started again.
///
/// ```ignore
/// let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
/// assert_contains(child.run([("INTLVR", "7")]).text, "of 7 runs");
/// ```
pub struct Child {
    test: String,
}

pub struct Output {
    pub status: ExitStatus,
    /// Standard output, and then standard error.
    pub text: String,
}

impl Child {
    /// In the child, runs `part` and gives `None`, on which the test returns.
    pub fn running(part: impl FnOnce()) -> Option<Self> {
        if env::var_os(IS_CHILD).is_some() {
            part();
            return None;
        }
        Some(Self { test: thread::current().name().expect("libtest names it").to_owned() })
    }

    /// With none of the library's variables, and with libtest's capture on.
    pub fn command(&self) -> Command {
        self.command_through(env::current_exe().unwrap(), [""; 0])
    }

    /// The same, with other words in place of this executable's path.
    pub fn command_through(
        &self,
        program: impl AsRef<OsStr>,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Command {
        let mut command = Command::new(program);
        command.args(words).args(["--exact", &self.test]).env(IS_CHILD, "1");
        command.env_remove("RUST_BACKTRACE").env_remove("RUST_TEST_NOCAPTURE");
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("INTLV") {
                command.env_remove(name);
            }
        }
        command
    }

    pub fn run<'a>(
        &self,
        variables: impl IntoIterator<Item = (&'a str, impl AsRef<OsStr>)>,
    ) -> Output {
        Output::of(self.command().envs(variables))
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Self { status: output.status, text }
    }
}
