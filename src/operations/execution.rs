//! Makes calls on one new state, and keeps a record of each.

use std::{
    future::poll_fn,
    mem,
    pin::pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use futures::{
    FutureExt, StreamExt,
    channel::mpsc::{self, UnboundedSender},
    future::{AbortHandle, LocalBoxFuture},
    stream::FuturesUnordered,
};
use interleavings_core::model::Site;

use super::{
    caller::{CallerLoop, Venue},
    log::{Entry, Log, News},
    operation::Operation,
    patience::Patience,
    picker::Picker,
    record::{Moment, Outcome, Record},
    scenario::Script,
    subject::{Instance, Subject},
};
use crate::wrap::reach::as_user;

/// What all the executions of one check share.
pub(super) struct Setup {
    /// The line of the check.
    pub site: Site,
    pub operations: Arc<[Operation]>,
    pub patience: Patience,
}

pub(super) struct Execution<'a> {
    setup: &'a Setup,
    venue: Venue,
    /// It is `None` once the execution has ended.
    instance: Option<Arc<dyn Instance>>,
    log: Arc<Log>,
    callers: Vec<Handle>,
    /// Each is polled only when it has been woken, or else a lost wake-up would not show.
    branches: FuturesUnordered<LocalBoxFuture<'static, ()>>,
    /// The calls, in the order in which they began.
    records: Vec<Record>,
    now: Moment,
    has_awaited: bool,
}

/// The execution's side of a caller.
struct Handle {
    scripts: UnboundedSender<Script>,
    abort: AbortHandle,
    /// The index of the record of its last call.
    last_call: usize,
    is_busy: bool,
    is_gone: bool,
}

impl<'a> Execution<'a> {
    pub async fn begin(setup: &'a Setup, subject: &dyn Subject, venue: Venue) -> Self {
        let instance = Some(subject.new_instance().await);
        let (log, callers, branches, records, now, has_awaited) = Default::default();
        Self { setup, venue, instance, log, callers, branches, records, now, has_awaited }
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    pub fn calls_ended(&self) -> usize {
        self.records.iter().filter(|record| !record.waits()).count()
    }

    /// Whether any call has given `Pending`.
    pub fn has_awaited(&self) -> bool {
        self.has_awaited
    }

    /// Has a new caller make the calls of `script`, and drop them as `drops` chooses.
    pub fn start_caller(&mut self, script: Script, drops: Option<Picker>) {
        let Some(instance) = self.instance.clone() else { return };
        let ((sender, scripts), (abort, registration)) =
            (mpsc::unbounded(), AbortHandle::new_pair());
        let (number, log) = (self.callers.len(), Arc::clone(&self.log));
        let operations = Arc::clone(&self.setup.operations);
        let mut handle =
            Handle { scripts: sender, abort, last_call: 0, is_busy: false, is_gone: false };
        handle.give(script);
        self.callers.push(handle);
        let caller = CallerLoop { number, instance, operations, log, drops, scripts };
        self.branches.extend(caller.start(self.venue, self.setup.site, registration));
    }

    /// Has any caller that is idle make the calls of `script`, which saves a thread.
    pub fn start_calls(&mut self, script: Script) {
        match self.callers.iter_mut().find(|caller| !caller.is_busy) {
            Some(caller) => caller.give(script),
            None => self.start_caller(script, None),
        }
    }

    /// Waits until each caller has made its calls, or is in one that waits.
    pub async fn wait(&mut self) {
        let (patience, is_done) = (&self.setup.patience, Self::is_idle);
        loop {
            let (before, started) = (self.calls_ended(), Instant::now());
            self.go_on_until(is_done, patience.run_out()).await;
            if self.calls_ended() == before {
                let waiting = self.records.iter().filter(|it| it.waits());
                let more = patience.run_out_for(waiting.map(|it| it.call.operation).collect());
                self.go_on_until(|it| is_done(it) || it.calls_ended() > before, more).await;
                if self.calls_ended() > before {
                    patience.note_slow_call(started);
                } else if self.has_only_waiting_callers() {
                    return;
                }
            }
            if self.is_idle() {
                return;
            }
        }
    }

    /// Lets other tasks finish what the calls have set off, and lets `time` pass.
    pub async fn pause(&mut self, time: Duration) {
        self.go_on_until(|_| false, self.setup.patience.pause(time)).await;
    }

    /// Drops the calls that wait, and then the state. Their records stay as they are.
    pub async fn end(&mut self) {
        if self.instance.is_none() {
            return;
        }
        let records = self.records.clone();
        self.callers.iter().for_each(|caller| caller.abort.abort());
        let are_gone = |it: &Self| it.callers.iter().all(|caller| caller.is_gone);
        self.go_on_until(are_gone, self.setup.patience.run_out()).await;
        self.pause(Duration::ZERO).await;
        as_user(|| self.instance = None);
        // The next state may need a port or a file that this one's tasks have yet to let go of.
        self.pause(Duration::ZERO).await;
        self.records = records;
    }

    fn is_idle(&self) -> bool {
        self.instance.is_none() || self.callers.iter().all(|caller| !caller.is_busy)
    }

    /// False while a thread has yet to come to its next call, as on a busy machine.
    fn has_only_waiting_callers(&self) -> bool {
        let busy = self.callers.iter().filter(|caller| caller.is_busy);
        busy.count() == self.records.iter().filter(|record| record.waits()).count()
    }

    async fn go_on_until(
        &mut self,
        is_done: impl Fn(&Self) -> bool,
        limit: impl Future<Output = ()>,
    ) {
        let mut limit = pin!(limit);
        poll_fn(|cx| {
            self.catch_up(cx);
            if is_done(self) { Poll::Ready(()) } else { limit.poll_unpin(cx) }
        })
        .await;
    }

    fn catch_up(&mut self, cx: &mut Context<'_>) {
        while self.branches.poll_next_unpin(cx) == Poll::Ready(Some(())) {}
        for Entry { from, news } in self.log.read(cx) {
            let handle = &mut self.callers[from];
            match news {
                News::Began(caller, call) => {
                    handle.last_call = self.records.len();
                    let (began, ended, outcome) = (self.tick(), Moment::MAX, Outcome::Waits);
                    self.records.push(Record { caller, call, began, ended, outcome });
                }
                News::Ended(outcome) => {
                    let (index, ended) = (handle.last_call, self.tick());
                    let record = &mut self.records[index];
                    (record.outcome, record.ended) = (outcome.shared(), ended);
                }
                News::Awaited => self.has_awaited = true,
                News::Idle => handle.is_busy = false,
                News::Gone => handle.is_gone = true,
            }
        }
    }

    fn tick(&mut self) -> Moment {
        let next = self.now + 1;
        mem::replace(&mut self.now, next)
    }
}

impl Handle {
    fn give(&mut self, script: Script) {
        self.is_busy = self.scripts.unbounded_send(script).is_ok();
    }
}

/// The check itself may be dropped, and its threads must not go on without it.
impl Drop for Handle {
    fn drop(&mut self) {
        self.abort.abort();
    }
}
