//! Which test called the harness.

mod program;
mod target;

use std::{cell::Cell, thread};

use crate::{model::Site, report::Invocation};
use program::Program;

thread_local! {
    /// Libtest gives each test a thread, so this counts the harnesses of one test.
    static HARNESSES: Cell<u64> = const { Cell::new(0) };
    static LAST_TO_FAIL: Cell<Option<Site>> = const { Cell::new(None) };
}

pub(super) struct Caller {
    pub site: Site,
    /// Libtest names a test's thread after it.
    pub thread_name: Option<String>,
    /// Which of its test's harnesses it is, among those that obey the environment.
    pub number: Option<u64>,
    pub invocation: Invocation,
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub lineage: super::process::Lineage,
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
            number: obeys_env.then(|| next_number(site)),
            invocation: Invocation { test, command, obeys_env },
            thread_name,
            #[cfg(all(feature = "process", target_os = "linux"))]
            lineage: super::process::Lineage::current(),
        }
    }

    pub fn note_failure(&self) {
        if self.number.is_some() {
            LAST_TO_FAIL.set(Some(self.site));
        }
    }
}

/// A harness that is called again straight after it failed keeps its number, and so its schedules.
fn next_number(site: Site) -> u64 {
    if LAST_TO_FAIL.take() != Some(site) {
        HARNESSES.set(HARNESSES.get() + 1);
    }
    HARNESSES.get()
}
