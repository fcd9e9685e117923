//! Makes a future behave like a remote call.

use std::{
    fmt,
    panic::Location,
    pin::Pin,
    task::{Context, Poll, ready},
    thread,
};

use futures::future::FusedFuture;
use interleavings_core::{executor::Passage, model::Site};
use interleavings_protocol::hooks::{GateStop, Reason};
use pin_project::pin_project;

use super::reach::{Gate, with_run};

/// Makes `future` behave like a remote call.
///
/// The run may delay its *request* (the first poll, and each poll after a wake-up) and its *reply*
/// (the finished value), or let either go ahead at once, as a cache hit would. Each wrap is an
/// event of its own, so wraps under one `join!` finish in every order. Outside a run, it passes
/// straight through.
///
/// It also passes straight through under `futures::executor::block_on`, since nothing else can run
/// then. Another crate's `block_on` cannot be detected, and blocks the run for good.
///
/// ```
/// use std::cell::RefCell;
/// use interleavings::{async_wrap, test};
///
/// test(100, 0, async || {
///     let log = RefCell::new(Vec::new());
///     let append = async |entry| async_wrap(async { log.borrow_mut().push(entry) }).await;
///     futures::join!(append(1), append(2));
///     assert_eq!(log.borrow().len(), 2); // in either order
/// });
/// ```
#[track_caller]
pub fn async_wrap<F: Future>(future: F) -> AsyncWrap<F> {
    AsyncWrap::at(Location::caller(), future)
}

/// The future of [`async_wrap`].
#[pin_project]
#[must_use = "futures do nothing unless they are awaited"]
pub struct AsyncWrap<F: Future> {
    #[pin]
    future: Option<F>,
    reply: Reply<F::Output>,
    gate: Gate,
    label: Option<String>,
    is_cancel_safe: bool,
}

/// A finished value on its way back.
struct Reply<T> {
    value: Option<T>,
    site: Site,
}

impl<T> Drop for Reply<T> {
    fn drop(&mut self) {
        if self.value.is_some() && !thread::panicking() {
            with_run(|run| run.note_lost_reply(self.site));
        }
    }
}

impl<F: Future> AsyncWrap<F> {
    #[inline(always)]
    pub(crate) fn at(site: Site, future: F) -> Self {
        Self {
            future: Some(future),
            reply: Reply { value: None, site },
            gate: Gate::default(),
            label: None,
            is_cancel_safe: false,
        }
    }

    /// Labels this call's steps in reports.
    ///
    /// ```
    /// # let id = 7;
    /// let call = interleavings::async_wrap(async {}).named(format!("load user {id}"));
    /// ```
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.label = Some(name.into());
        self
    }

    /// Never holds the reply back.
    ///
    /// A wrap that is dropped while it holds a reply loses it, as a remote call would. Use this for
    /// calls such as a channel's `recv`, which promise to lose nothing when they are cancelled.
    ///
    /// ```
    /// # let (_, mut receiver) = tokio::sync::mpsc::channel::<()>(1);
    /// let next = interleavings::async_wrap(receiver.recv()).cancel_safe();
    /// ```
    pub fn cancel_safe(mut self) -> Self {
        self.is_cancel_safe = true;
        self
    }
}

impl<F: Future> Future for AsyncWrap<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let (site, label) = (this.reply.site, this.label.as_deref());
        let stop = |reason| GateStop { reason, site, label };
        if let Some(future) = this.future.as_mut().as_pin_mut() {
            if this.gate.pass(cx, &stop(Reason::Request)) == Passage::Held {
                return Poll::Pending;
            }
            this.reply.value = Some(ready!(this.gate.poll_behind(cx, |cx| future.poll(cx))));
            this.future.set(None);
        }
        assert!(this.reply.value.is_some(), "an `AsyncWrap` was polled after it had finished");
        if *this.is_cancel_safe {
            this.gate.release();
        } else if this.gate.pass_and_release(cx, &stop(Reason::Reply)) == Passage::Held {
            return Poll::Pending;
        }
        this.reply.value.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<F: Future> FusedFuture for AsyncWrap<F> {
    fn is_terminated(&self) -> bool {
        self.future.is_none() && self.reply.value.is_none()
    }
}

impl<F: Future> fmt::Debug for AsyncWrap<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AsyncWrap").field("name", &self.label).finish_non_exhaustive()
    }
}
