//! What a future waits for at a gate.

use std::time::Duration;

use super::{Passage, Run, lanes::LaneState};
use crate::{
    model::{Action, ChoiceKind, LaneId, Site},
    strategy::LATENCY_LEVELS,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// For its turn.
    Turn,
    /// Like a remote call: not at all, for its turn, or for some latency.
    Remote,
    /// Until the clock reads this.
    Until(Duration),
    /// Until nothing else is ready.
    Settled,
}

/// Why a future stops at a gate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop<'a> {
    pub action: Action,
    pub wait: Wait,
    pub site: Site,
    pub label: Option<&'a str>,
    /// It only watches other work, as a timeout does, and leaves the task's lane to that work.
    pub is_aside: bool,
}

impl Stop<'_> {
    #[inline]
    pub fn new(action: Action, wait: Wait, site: Site) -> Self {
        Self { action, wait, site, label: None, is_aside: false }
    }
}

impl Run {
    #[inline(always)]
    pub(super) fn begin_stop(&mut self, id: LaneId, stop: &Stop<'_>) -> Passage {
        let lane = self.lane(id);
        (lane.action, lane.site) = (stop.action, stop.site);
        if self.chooser.is_recording() {
            self.set_label(id, stop.label);
        }
        match stop.wait {
            Wait::Turn => self.make_ready(id),
            Wait::Remote => return self.begin_remote(id, stop),
            Wait::Until(deadline) => self.set_timer(id, deadline),
            Wait::Settled => {
                self.lane(id).state = LaneState::Settling;
                self.settlers.push(id);
            }
        }
        Passage::Held
    }

    fn begin_remote(&mut self, id: LaneId, stop: &Stop<'_>) -> Passage {
        if !self.config.latency.is_zero() {
            let options = u64::from(LATENCY_LEVELS) + 1;
            let level = self.choose_in(id, ChoiceKind::Latency, options, stop.site) as u32;
            if level > 0 {
                let deadline = self.now().saturating_add(self.latency_at(level));
                self.set_timer(id, deadline);
                return Passage::Held;
            }
        }
        let is_reply = stop.action == Action::Reply;
        let kind = if is_reply { ChoiceKind::ReplyAtOnce } else { ChoiceKind::RequestAtOnce };
        if self.choose_in(id, kind, 2, stop.site) == 1 {
            self.note_inline_step(id);
            return Passage::Through;
        }
        self.make_ready(id);
        Passage::Held
    }

    fn set_label(&mut self, id: LaneId, label: Option<&str>) {
        match label {
            Some(label) => self.labels.insert(id, label.to_owned()),
            None => self.labels.remove(&id),
        };
    }
}
