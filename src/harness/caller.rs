//! Which test called the harness.

use std::{backtrace::Backtrace, sync::Arc, thread};

use interleavings_core::{model::Site, report::Invocation};

use super::{memory::TestMemory, replay::Program};
use crate::wrap::reach::in_run;

pub(super) struct Caller {
    pub site: Site,
    /// Libtest names a test's thread after it.
    pub thread_name: Option<String>,
    /// Which of its test's harnesses this is, among those that obey the environment.
    pub number: Option<u64>,
    /// The invocation has no replay command yet, since only a failure needs one.
    pub invocation: Invocation,
    /// The caller's stack. It is `None` inside a run, whose polls have no time to read symbols.
    stack: Option<Arc<Backtrace>>,
}

impl Caller {
    pub fn identify(site: Site, obeys_env: bool) -> Self {
        let thread_name = thread::current().name().map(str::to_owned);
        let program = Program::current();
        let test_name = thread_name.as_deref().filter(|&name| program.could_have_test(name));
        let test = test_name.unwrap_or(&program.name).to_owned();
        let invocation = Invocation { test, obeys_env, ..Invocation::default() };
        TestMemory::with(|memory| {
            let number = obeys_env.then(|| memory.number_harness(site));
            Self {
                site,
                thread_name,
                number,
                invocation,
                stack: (!in_run()).then(|| memory.stack()),
            }
        })
    }

    /// The invocation with its replay command. The first call is slow, since it reads the program's
    /// symbols.
    pub fn invocation_with_command(&self) -> Invocation {
        let program = Program::current();
        let test = self.thread_name.as_deref().filter(|&name| match &self.stack {
            Some(stack) => is_of_a_test(stack),
            None => program.could_have_test(name),
        });
        let (command, is_unsure) = (program.command(test), program.is_command_unsure);
        Invocation { command, is_unsure, ..self.invocation.clone() }
    }
}

/// Whether libtest started the thread. A user's own may have any name, which as a filter would match
/// no test, or a wrong one.
fn is_of_a_test(stack: &Backtrace) -> bool {
    stack.to_string().split_whitespace().any(|symbol| {
        let path = symbol.split_once("::__rust_begin_short_backtrace").map(|(path, _)| path);
        // Newer compilers may print a hash after the name of a crate.
        path.is_some_and(|path| path.split('[').next() == Some("test"))
    })
}
