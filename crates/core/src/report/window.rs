//! The lines on each side of a step, in its lane.

use crate::model::{Action, Chain, Step, Trace};

pub(super) struct Window<'a> {
    pub passed: Option<&'a Chain>,
    /// Where else its task was waiting when it was woken, as in a `select!`.
    pub other_waits: Vec<&'a Chain>,
    pub next: Option<&'a Chain>,
}

impl<'a> Window<'a> {
    pub fn around(step: &Step, trace: &'a Trace) -> Option<Self> {
        let index = trace.steps.iter().position(|own| own.is_same_as(step))?;
        let (own, focus) = (&trace.steps[index], step.focus());
        let in_lane = |other: &&Step| other.lane == step.lane;
        let is_elsewhere = |chain: &&Chain| chain.lead() != focus.lead();
        // A wait further out, as in the server that calls a handler, is no edge of the window.
        let is_no_caller = |chain: &&Chain| !focus.calls.contains(chain.lead());
        let mut earlier = trace.steps[..index].iter().rev().filter(in_lane).peekable();
        let last = earlier.peek().copied().filter(|_| step.action == Action::Wake);
        let other_waits = last.into_iter().flat_map(|last| &last.route.waits);
        let other_waits =
            other_waits.filter(|&wait| Some(wait) != own.route.from.as_ref()).collect();
        let passed = earlier.flat_map(|step| {
            let touches = step.route.touches.iter().rev().filter(|touch| touch.object.is_some());
            touches.map(|touch| &touch.chain).chain(&step.route.from)
        });
        let later = trace.steps[index + 1..]
            .iter()
            .filter(in_lane)
            .filter_map(|step| step.route.from.as_ref());
        Some(Self {
            passed: own.route.from.iter().chain(passed).find(is_elsewhere).filter(is_no_caller),
            other_waits,
            next: later.take(2).chain(&own.route.waits).find(is_elsewhere).filter(is_no_caller),
        })
    }
}
