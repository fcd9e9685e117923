//! A gate that works in a run of either kind.

use std::{
    fmt,
    task::{Context, Poll},
};

use interleavings_core::{
    executor::{self, Passage},
    model::Site,
};
use interleavings_protocol::hooks::{EngineGate, Foreign, GateStop, Usage};

use super::engine::{caught, library, resumed};

/// Holds a future up until the run lets it through. The methods are those of [`executor::Gate`].
#[derive(Default)]
pub(crate) struct Gate {
    own: executor::Gate,
    /// The box keeps every wrapper small, since most never meet the engine.
    engines: Option<Box<Foreign<dyn EngineGate>>>,
}

impl Gate {
    #[inline(always)]
    pub fn pass(&mut self, cx: &Context<'_>, stop: &GateStop<'_>) -> Passage {
        match self.own.pass(cx, &stop.into()) {
            Passage::Outside => self.pass_engines(cx, stop),
            passage => passage,
        }
    }

    #[inline(always)]
    pub fn pass_and_release(&mut self, cx: &Context<'_>, stop: &GateStop<'_>) -> Passage {
        match self.own.pass_and_release(cx, &stop.into()) {
            Passage::Outside => self.pass_and_release_engines(cx, stop),
            passage => passage,
        }
    }

    #[inline(always)]
    pub fn try_yield(&mut self, cx: &Context<'_>, site: Site) -> Option<Passage> {
        self.own.try_yield(cx, site)
    }

    #[inline(always)]
    pub fn poll_behind<T>(
        &mut self,
        cx: &mut Context<'_>,
        poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        match &mut self.engines {
            None => self.own.poll_behind(cx, poll),
            Some(gate) => poll_behind_engines(&mut ***gate, cx, poll),
        }
    }

    #[inline(always)]
    pub fn release(&mut self) {
        self.own.release();
        self.engines = None;
    }

    #[cold]
    fn pass_engines(&mut self, cx: &Context<'_>, stop: &GateStop<'_>) -> Passage {
        // A run of our own that cannot open the gate still hides the engine's.
        let Some(library) = library().filter(|_| !executor::in_run()) else {
            return Passage::Outside;
        };
        self.engines = self.engines.take().or_else(|| library.gate().map(Box::new));
        match self.engines.as_mut().and_then(|gate| gate.pass(cx, stop)) {
            Some(Poll::Ready(())) => Passage::Through,
            Some(Poll::Pending) => Passage::Held,
            None => {
                library.saw(Usage::PassedThrough);
                Passage::Outside
            }
        }
    }

    #[cold]
    fn pass_and_release_engines(&mut self, cx: &Context<'_>, stop: &GateStop<'_>) -> Passage {
        let passage = self.pass_engines(cx, stop);
        if passage != Passage::Held {
            self.engines = None;
        }
        passage
    }
}

#[cold]
fn poll_behind_engines<T>(
    gate: &mut dyn EngineGate,
    cx: &mut Context<'_>,
    poll: impl FnOnce(&mut Context<'_>) -> Poll<T>,
) -> Poll<T> {
    let (mut poll, mut outcome) = (Some(poll), None);
    gate.poll_behind(cx, &mut |cx| {
        outcome = poll.take().map(|poll| caught(|| poll(cx)));
        if matches!(outcome, Some(Ok(Poll::Pending))) { Poll::Pending } else { Poll::Ready(()) }
    });
    resumed(outcome)
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.own.fmt(f)
    }
}
