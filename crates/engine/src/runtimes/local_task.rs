//! A `LocalSet` polls its tasks inside its owner's poll, so each is a gate in that task.

use std::task::{Context, Poll};

use interleavings_core::{
    executor::{Gate, Passage, Stop, Wait},
    model::{Action, Site},
};
use interleavings_protocol::hooks::{Polled, Task};

use super::task_panics::poll_watched;
use crate::threads::{Mode, Stretch};

pub struct LocalTask {
    site: Site,
    gate: Gate,
}

impl LocalTask {
    pub fn new(site: Site) -> Self {
        Self { site, gate: Gate::default() }
    }
}

impl Task for LocalTask {
    fn poll(&mut self, cx: &mut Context<'_>, poll: &mut dyn FnMut(&mut Context<'_>) -> Polled) {
        let Self { site, gate } = self;
        let stop = Stop { is_aside: true, ..Stop::new(Action::Start, Wait::Chosen, site) };
        Mode::Runtime.during(|| {
            if gate.pass(cx, &stop) == Passage::Held {
                return;
            }
            let _ = gate.poll_behind(cx, |cx| {
                let owner = Stretch::of_poll(site, Some(cx.waker())).begin();
                let polled = poll_watched(site, cx, poll, || false);
                owner.begin();
                if polled == Polled::Pending { Poll::Pending } else { Poll::Ready(()) }
            });
        });
    }
}
