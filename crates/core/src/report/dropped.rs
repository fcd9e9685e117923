//! Says which future a failing run has dropped midway, and what dropped it.

use super::{Diagnosis, Pair};
use crate::model::{Call, ChoiceKind, Dropped, Dropper, Place, Role, Step, Trace};

/// The most callers that are named for the function that is dropped.
const MOST_CALLERS: usize = 2;

/// A drop that the failing run has, and that the passing run does not.
#[derive(Clone, Copy)]
pub(super) struct UnusualDrop<'a> {
    pub dropped: &'a Dropped,
    /// The step that drops it.
    step: &'a Step,
    /// Whether the choices that decide the run lead to it. If not, it may only follow from the bug,
    /// as when a timeout ends a test that is stuck.
    pub is_needed: bool,
}

impl<'a> UnusualDrop<'a> {
    pub fn of(diagnosis: &'a Diagnosis) -> Option<Self> {
        let (failing, passing) = (&diagnosis.failing, diagnosis.passing.as_ref()?);
        let count = |trace, one: &Dropped| drops(trace).filter(|(_, own)| *own == one).count();
        let (step, dropped) =
            drops(failing).find(|(_, one)| count(failing, one) > count(passing, one))?;
        let mut kinds = diagnosis.needs.iter().map(|need| need.position.kind);
        let is_forced = kinds.any(|kind| {
            matches!(kind.role(), Role::Delay | Role::Break) || kind == ChoiceKind::Select
        });
        let mut racing = diagnosis.pair.iter().flat_map(|pair| pair.steps());
        let is_needed = is_forced
            || match dropped.by {
                Dropper::Timeout(_) => racing.any(|own| own.is_same_as(step)),
                Dropper::Select(_) => racing.any(|own| own.time == step.time),
                Dropper::Abort(_) | Dropper::Disconnect | Dropper::EndOfTask => true,
            };
        Some(Self { dropped, step, is_needed })
    }

    /// The await of the innermost function that is dropped.
    pub fn wait(self) -> &'a Call {
        self.dropped.wait.lead()
    }

    /// The line that drops it, if that is the user's.
    pub fn dropper(self) -> Option<&'a Place> {
        match &self.dropped.by {
            Dropper::Timeout(place) | Dropper::Select(place) | Dropper::Abort(Some(place)) => {
                Some(place)
            }
            _ => None,
        }
    }

    /// What happens, as a clause.
    pub fn clause(self) -> String {
        let wait = self.wait();
        let function = name_of(wait).unwrap_or_else(|| "a future".to_owned());
        let cause = match &self.dropped.by {
            Dropper::Timeout(place) => format!("by the timeout at {place}"),
            Dropper::Select(place) => format!("by the `select!` at {place}"),
            Dropper::Abort(Some(place)) => format!("by the abort at {place}"),
            Dropper::Abort(None) => "by an abort of its task".to_owned(),
            Dropper::Disconnect => "because the other end of its connection has gone".to_owned(),
            Dropper::EndOfTask => "because the task that polls it has ended".to_owned(),
        };
        format!("{function} is dropped at its await at {wait}, {cause}")
    }

    /// The whole of it, with the callers that are dropped too.
    pub fn sentence(self) -> String {
        let start = if self.is_needed { "It fails when" } else { "In the failing run," };
        let callers = self.dropped.wait.callers().take(MOST_CALLERS);
        let callers = Vec::from_iter(callers.map(|call| match name_of(call) {
            Some(function) => format!("{function} at {call}"),
            None => call.to_string(),
        }));
        let callers = match callers.is_empty() {
            true => String::new(),
            false => format!(" It was called from {}.", callers.join(", from ")),
        };
        format!("{start} {}.{callers}", self.clause())
    }
}

impl Diagnosis {
    /// Leaves the pair out if it only leads up to a drop or a fault, and so is no race to mend.
    pub(crate) fn leave_out_needless_pair(&mut self) {
        let Some(steps) = self.pair.as_ref().map(Pair::steps) else { return };
        let is_needless = match UnusualDrop::of(self).filter(|it| it.is_needed) {
            Some(UnusualDrop { dropped, step, .. }) => match dropped.by {
                Dropper::Disconnect | Dropper::EndOfTask => true,
                Dropper::Timeout(_) => steps.iter().all(|own| !own.is_same_as(step)),
                Dropper::Select(_) | Dropper::Abort(_) => false,
            },
            None => {
                self.network_faults().next().is_some()
                    && !steps.iter().all(|step| step.focus().has_own_lines())
            }
        };
        self.pair.take_if(|_| is_needless);
    }
}

fn name_of(call: &Call) -> Option<String> {
    (!call.function.is_empty()).then(|| format!("`{}`", call.short_function()))
}

fn drops(trace: &Trace) -> impl Iterator<Item = (&Step, &Dropped)> {
    trace.steps.iter().flat_map(|step| step.route.drops.iter().map(move |one| (step, one)))
}
