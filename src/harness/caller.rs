//! Which test called the harness.

use std::thread;

use super::{memory::TestMemory, program::Program};
use crate::{model::Site, report::Invocation};

pub(super) struct Caller {
    pub site: Site,
    /// Libtest names a test's thread after it.
    pub thread_name: Option<String>,
    /// Which of its test's harnesses it is, among those that obey the environment.
    pub number: Option<u64>,
    pub invocation: Invocation,
}

impl Caller {
    pub fn identify(site: Site, obeys_env: bool) -> Self {
        let thread_name = thread::current().name().map(str::to_owned);
        let program = Program::current();
        let test_name = thread_name.as_deref().filter(|&name| program.could_have_test(name));
        let command = program.command(test_name);
        let test = test_name.unwrap_or(&program.name).to_owned();
        Self {
            site,
            number: obeys_env.then(|| TestMemory::with(|memory| memory.number_harness(site))),
            invocation: Invocation { test, command, obeys_env },
            thread_name,
        }
    }
}
