//! What a future waits for at a gate.

use std::time::Duration;

use super::{run::Run, waits::Wrapper};
use crate::{
    model::{Action, ChoiceKind, End, LaneId, Site},
    search::LATENCY_LEVELS,
};

/// How long a lane waits at a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// The lane waits until it is chosen.
    Chosen,
    /// The lane waits as a remote call would: not at all, until it is chosen, or for some latency.
    Remote,
    /// The lane waits until the clock reads this time.
    Until(Duration),
    /// The lane waits until nothing else is ready.
    Settled,
    /// The lane waits for the `deadline`, or with none as it would settle, but for at most so many
    /// `steps`. Those do not count towards the run's limit.
    Lull {
        /// What the clock reads when the wait is over.
        deadline: Option<Duration>,
        /// How many steps a run that keeps busy may take meanwhile.
        steps: Option<u64>,
    },
}

/// What became of a future that came to a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// The future may go on.
    Through,
    /// The future must return `Pending`, and is polled again when its lane is chosen.
    Held,
    /// There is no run on this thread, or it is blocked and could never open the gate.
    Outside,
}

/// Why a future stops at a gate.
#[derive(Clone, Copy, Debug)]
pub struct Stop<'a> {
    /// What the step that opens the gate does.
    pub action: Action,
    /// How long the lane waits.
    pub wait: Wait,
    /// The line that reports give for the step.
    pub site: Site,
    /// The user's name for the step, if there is one.
    pub label: Option<&'a str>,
    /// Whether the gate only watches other work, as a timeout does, and leaves the task's lane to
    /// that work.
    pub is_aside: bool,
}

impl Stop<'_> {
    /// A stop that has no label, and that takes the task's lane.
    pub fn new(action: Action, wait: Wait, site: Site) -> Self {
        Self { action, wait, site, label: None, is_aside: false }
    }

    /// Has `lane` begin to wait.
    #[inline(always)]
    pub(super) fn begin(&self, run: &mut Run, lane: LaneId) -> Passage {
        run.lanes.describe(lane, self.action, self.site);
        if run.lanes.chooser().is_recording() {
            run.lanes.set_label(lane, self.label.map(str::to_owned));
            if let Some(tracer) = &run.tracer {
                // A gate with no line but its task's is known by where it is polled.
                let wrapper = (self.site != run.lanes[lane].origin).then(|| self.wrapper());
                tracer.routes().note_stop(run.lanes[lane].key, wrapper);
            }
        }
        match self.wait {
            Wait::Chosen => run.lanes.make_ready(lane),
            Wait::Remote => return self.begin_remote(run, lane),
            Wait::Until(deadline) => run.clock.set_timer(lane, deadline, &mut run.lanes),
            Wait::Settled => run.lanes.settle(lane),
            Wait::Lull { deadline, steps } => begin_lull(run, lane, deadline, steps),
        }
        Passage::Held
    }

    fn wrapper(&self) -> Wrapper {
        let end = match self.action {
            Action::Request | Action::Reply => End::Wrap,
            Action::Timer if self.is_aside => End::Timeout,
            _ => End::Other,
        };
        Wrapper { place: self.site.into(), end }
    }

    fn begin_remote(&self, run: &mut Run, lane: LaneId) -> Passage {
        let max = run.config.latency;
        let options = if max.is_zero() { 1 } else { u64::from(LATENCY_LEVELS) + 1 };
        if let level @ 1.. = run.lanes.choose(lane, ChoiceKind::Latency, options, self.site) as u32
        {
            let latency = if level == LATENCY_LEVELS { max } else { max / LATENCY_LEVELS * level };
            let latency = run.host.map_or(latency, |host| host.round_down(latency));
            run.clock.set_timer(lane, run.now().saturating_add(latency), &mut run.lanes);
            return Passage::Held;
        }
        let is_reply = self.action == Action::Reply;
        let kind = if is_reply { ChoiceKind::ReplyAtOnce } else { ChoiceKind::RequestAtOnce };
        if run.lanes.choose(lane, kind, 2, self.site) == 1 {
            run.note_step(lane, true);
            return Passage::Through;
        }
        run.lanes.make_ready(lane);
        Passage::Held
    }
}

fn begin_lull(run: &mut Run, lane: LaneId, deadline: Option<Duration>, steps: Option<u64>) {
    match deadline {
        Some(deadline) => run.clock.set_timer(lane, deadline, &mut run.lanes),
        None => run.lanes.settle(lane),
    }
    if let Some(steps) = steps {
        run.lulls.add(lane, run.steps(), steps, &run.lanes);
        run.next_check = run.next_check.min(run.lulls.next_check());
        run.config.max_steps = run.config.max_steps.saturating_add(steps);
    }
}
