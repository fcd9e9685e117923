//! Takes libtest's place: examines the tests of one binary, several at a time.

use std::{panic, slice, sync::Mutex, thread};

use anyhow::Result;
use interleavings_core::sync::lock;

use super::{
    examine::Examination,
    libtest::{Arguments, ListedTest, Listing, Printer},
    room::Room,
    settings::Settings,
    subject::{Subject, Test},
};
use crate::program::Program;

struct Suite<'a> {
    program: &'a Program,
    arguments: &'a Arguments,
    settings: &'a Settings,
    listing: &'a Listing<'a>,
    waiting: Mutex<slice::Iter<'a, ListedTest>>,
    printer: Mutex<Printer>,
    room: Room,
}

/// Examines the tests that `arguments` select, and says whether they all passed.
pub fn examine_all(program: &Program, arguments: &Arguments, settings: &Settings) -> Result<bool> {
    let listing = &Listing::ask(program, arguments)?;
    let threads = arguments.threads()?.get().min(listing.tests.len());
    let printer = Printer::start(arguments, listing.tests.len(), settings.campaign.is_single)?;
    let (waiting, printer) = (Mutex::new(listing.tests.iter()), Mutex::new(printer));
    let room = Room::default();
    let suite = Suite { program, arguments, settings, listing, waiting, printer, room };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(|| suite.work())));
        let mut results = threads.into_iter().map(|thread| thread.join());
        results.try_for_each(|result| result.unwrap_or_else(|it| panic::resume_unwind(it)))
    })?;
    let printer = lock(&suite.printer);
    printer.finish(listing.filtered_out())?;
    Ok(!printer.has_failures())
}

impl<'a> Suite<'a> {
    fn work(&self) -> Result<()> {
        let Self { program, arguments, settings, listing, ref room, .. } = *self;
        while let Some(ListedTest { name, is_ignored }) = self.next_test() {
            if *is_ignored {
                lock(&self.printer).add_ignored(name, listing.reason_to_ignore(name))?;
                continue;
            }
            let test = Some(Test { name, listing, ignored_option: arguments.ignored_option() });
            let subject = Subject { program, test };
            let shown = Examination { subject, settings, room }.conduct()?;
            lock(&self.printer).add(name, shown)?;
        }
        Ok(())
    }

    fn next_test(&self) -> Option<&'a ListedTest> {
        let is_over = self.arguments.fails_fast() && lock(&self.printer).has_failures();
        lock(&self.waiting).next().filter(|_| !is_over)
    }
}
