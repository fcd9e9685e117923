//! One caller: a thread or a branch of the checking task that makes calls, one after another.

use std::{
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::Arc,
    task::Poll,
    thread,
};

use futures::{
    FutureExt, StreamExt,
    channel::mpsc::UnboundedReceiver,
    future::{AbortRegistration, Abortable, LocalBoxFuture},
};
use interleavings_core::{
    executor::{self, panic_message, place_of_panic},
    model::{self, Site},
};

use super::{
    canceller::Canceller,
    log::{Log, News},
    operation::{Call, Operation, Value},
    picker::Picker,
    record::Outcome,
    scenario::Script,
    subject::Instance,
};
use crate::wrap::{
    AsyncWrap,
    reach::{as_library, as_user, library},
};

/// As much as a test's own thread may have, since the calls would otherwise run there.
const STACK_SIZE: usize = 8 << 20;

/// Where callers run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Venue {
    /// Each has a thread, so it can block, and the engine can stop it midway.
    Threads,
    /// They share the task that makes the check, and all that is in its context.
    Branches,
}

pub(super) struct CallerLoop {
    pub number: usize,
    pub instance: Arc<dyn Instance>,
    pub operations: Arc<[Operation]>,
    pub log: Arc<Log>,
    /// Without them, no call is dropped.
    pub drops: Option<Picker>,
    pub scripts: UnboundedReceiver<Script>,
}

impl CallerLoop {
    /// Starts it for the check at `site`. A branch is given back, to be polled.
    pub fn start(
        self,
        venue: Venue,
        site: Site,
        abort: AbortRegistration,
    ) -> Option<LocalBoxFuture<'static, ()>> {
        if venue == Venue::Branches {
            return Some(self.work_until(abort).boxed_local());
        }
        let block_on = library().and_then(|library| library.block_on());
        let life = move || {
            let mut work = pin!(self.work_until(abort));
            match block_on {
                Some(block_on) => block_on(site, &mut |cx| as_library(|| work.poll_unpin(cx))),
                None => futures::executor::block_on(work),
            }
        };
        // It is never joined, since a call may block for good.
        let builder = thread::Builder::new().name("caller".to_owned()).stack_size(STACK_SIZE);
        builder
            .spawn(|| as_library(life))
            .expect("the system would not start a thread for a caller");
        None
    }

    async fn work_until(self, abort: AbortRegistration) {
        let (log, number) = (Arc::clone(&self.log), self.number);
        let _ = Abortable::new(self.work(), abort).await;
        log.add(number, News::Gone);
    }

    async fn work(mut self) {
        while let Some(Script { caller, calls }) = self.scripts.next().await {
            for call in calls {
                let (site, text) =
                    (self.operations[call.operation].site, call.text(&self.operations));
                let making = async {
                    self.log.add(self.number, News::Began(caller, call));
                    let outcome = self.make(call).await;
                    self.log.add(self.number, News::Ended(outcome));
                };
                in_a_lane(site, text, making).await;
            }
            self.log.add(self.number, News::Idle);
        }
    }

    async fn make(&mut self, call: Call) -> Outcome<Box<dyn Value>> {
        let cancellation = self.operations[call.operation].cancellation;
        let mut canceller =
            cancellation.zip(self.drops.as_mut()).map(|(it, picker)| Canceller::new(it, picker));
        let mut future = self.instance.call(call);
        let outcome = poll_fn(|cx| {
            if let Some(canceller) = &mut canceller
                && canceller.drops(cx)
            {
                let may_take_effect = canceller.cancellation.may_take_effect;
                return Poll::Ready(Outcome::Dropped { may_take_effect });
            }
            let poll = guarded(|| future.poll_unpin(cx).map(Outcome::Returned));
            let poll = poll.unwrap_or_else(|message| Poll::Ready(Outcome::Panicked { message }));
            if poll.is_pending() {
                self.log.add(self.number, News::Awaited);
                canceller.iter_mut().for_each(|canceller| canceller.choose(cx));
            }
            poll
        });
        let outcome = outcome.await;
        guarded(|| drop(future)).map_or_else(|message| Outcome::Panicked { message }, |()| outcome)
    }
}

/// Runs the user's code. If that panics, this gives the message, with the line if that is known.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    as_user(|| catch_unwind(AssertUnwindSafe(work))).map_err(|payload| {
        let message = panic_message(&*payload);
        let line = place_of_panic(&message).map(|place| model::Call::from(place).to_string());
        match line.or_else(|| Some(library()?.take_panic()?.to_string())) {
            Some(line) => format!("{message} (at {line})"),
            None => message,
        }
    })
}

/// Lets the run choose when `call` begins, and names that step `text`.
async fn in_a_lane(site: Site, text: String, call: impl Future<Output = ()>) {
    if executor::in_run() {
        // The wrap also makes each wake-up an event of this caller's own.
        AsyncWrap::at(site, call).named(text).cancel_safe().await;
    } else {
        // The engine can make only those operations yield that are not behind a wrap.
        AsyncWrap::at(site, async {}).named(text).cancel_safe().await;
        call.await;
    }
}
