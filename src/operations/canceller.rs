//! Chooses, at each await of one call, whether the call is dropped there.

use std::task::Context;

use interleavings_core::{executor::Passage, search::CancelPoint};
use interleavings_protocol::hooks::{GateStop, Reason};

use super::{operation::Cancellation, picker::Picker};
use crate::wrap::reach::Gate;

/// Unlike `maybe_cancel`, it spares a call that is woken before its drop has come. So a run can keep
/// a drop ready at every await, and let it come at any step of the call, as a timeout does.
pub(super) struct Canceller<'a> {
    pub cancellation: Cancellation,
    picker: &'a mut Picker,
    gate: Gate,
    /// What was chosen at the call's last await.
    point: CancelPoint,
}

impl<'a> Canceller<'a> {
    pub fn new(cancellation: Cancellation, picker: &'a mut Picker) -> Self {
        Self { cancellation, picker, gate: Gate::default(), point: CancelPoint::NotHere }
    }

    /// Whether the call is dropped now, in place of its next poll.
    pub fn drops(&mut self, cx: &Context<'_>) -> bool {
        let is_due = match self.point {
            CancelPoint::NotHere => false,
            CancelPoint::Waiting => self.pass_gate(cx) != Passage::Held,
            CancelPoint::Woken => true,
        };
        self.gate.release();
        if is_due {
            self.picker.note_drop();
        }
        is_due
    }

    /// The call has given `Pending`.
    pub fn choose(&mut self, cx: &Context<'_>) {
        self.point = self.picker.cancel_point(self.cancellation.site);
        if self.point == CancelPoint::Waiting && self.pass_gate(cx) == Passage::Outside {
            cx.waker().wake_by_ref();
        }
    }

    fn pass_gate(&mut self, cx: &Context<'_>) -> Passage {
        self.gate.pass(
            cx,
            &GateStop { reason: Reason::Cancel, site: self.cancellation.site, label: None },
        )
    }
}
