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
    choices::Choices,
    log::{Log, News},
    operation::{Call, Operation, Value},
    record::Outcome,
    scenario::Script,
    subject::Instance,
};
use crate::wrap::{
    AsyncWrap, Canceller,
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

pub(super) struct Worker {
    pub number: usize,
    pub instance: Arc<dyn Instance>,
    pub operations: Arc<[Operation]>,
    pub log: Arc<Log>,
    /// Without them, no call is dropped.
    pub drops: Option<Choices>,
    pub scripts: UnboundedReceiver<Script>,
}

impl Worker {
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
        let mut dropping = cancellation
            .zip(self.drops.as_mut())
            .map(|(it, choices)| (it, Canceller::once_started(it.site), choices));
        let mut future = Some(self.instance.call(call));
        poll_fn(|cx| {
            let poll = || {
                let running = future.as_mut().expect("a call is not polled after its end");
                let poll = match &mut dropping {
                    None => running.poll_unpin(cx).map(Outcome::Returned),
                    Some((it, canceller, choices)) => canceller
                        .poll(pin!(running), cx, |options| {
                            as_library(|| choices.cancellation(options, it.site))
                        })
                        .map(|value| {
                            let dropped = Outcome::Dropped { may_take_effect: it.may_take_effect };
                            value.map_or(dropped, Outcome::Returned)
                        }),
                };
                future.take_if(|_| poll.is_ready());
                poll
            };
            let poll = as_user(|| catch_unwind(AssertUnwindSafe(poll)));
            let poll =
                poll.unwrap_or_else(|payload| Poll::Ready(panicked(panic_message(&*payload))));
            if poll.is_pending() {
                self.log.add(self.number, News::Awaited);
            }
            poll
        })
        .await
    }
}

fn panicked<V>(message: String) -> Outcome<V> {
    let in_engine = || Some(library()?.take_panic()?.to_string());
    let place = place_of_panic(&message)
        .map(|place| model::Call::from(place).to_string())
        .or_else(in_engine);
    let place = place.map(|place| format!(" (at {place})"));
    Outcome::Panicked { message: message + &place.unwrap_or_default() }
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
