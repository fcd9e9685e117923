//! The gates of the library's wrappers.

use std::task::{Context, Poll};

use interleavings_core::executor::{Gate, Passage};
use interleavings_protocol::hooks::{EngineGate, GateStop, PollFn};

use crate::threads::intercept;

/// A gate that one of the library's wrappers holds.
#[derive(Default)]
pub struct WrapperGate(Gate);

impl EngineGate for WrapperGate {
    fn pass(&mut self, cx: &Context<'_>, stop: &GateStop<'_>) -> Option<Poll<()>> {
        match intercept(|_| self.0.pass(cx, &stop.into()))? {
            Passage::Through => Some(Poll::Ready(())),
            Passage::Held => Some(Poll::Pending),
            Passage::Outside => None,
        }
    }

    fn poll_behind(&mut self, cx: &mut Context<'_>, poll: PollFn<'_>) {
        let outcome = intercept(|mode| self.0.poll_behind(cx, |cx| mode.during(|| poll(cx))));
        if outcome.is_none() {
            let _ = poll(cx);
        }
    }
}
