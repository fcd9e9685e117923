//! The one place that the executor brings its choices to.

use std::{mem, sync::Arc};

use super::{
    Aim, Choice, Event, Search, Strategy, TraceSink, aimed::Aimed, edited::Edited,
    exhaustive::Exhaustive, guided::Guided, off_record::OffRecord, recorder::Recorder,
    replay::Replay, seeded::Seeded,
};
use crate::model::{
    ChoiceKind, Choices, Departure, LaneId, Position, Role, Span, Step, StepKey, Trace,
};

/// Where a run's choices come from.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Plan {
    /// The run's seed.
    Seeded,
    /// The run's seed, with the stops of this aim. Only the engine can follow it.
    Aimed(Arc<Aim>),
    /// The forced choices of this schedule, and the plain order for the rest.
    Replay(Choices),
    /// These choices, and then the first answers that the exhaustive search gives.
    Exhaustive(Choices),
    /// The plain order, with those of these departures that still apply.
    Edited(Vec<Departure>),
    /// These steps in this order as far as they allow it, and these answers to other choices.
    Guided {
        /// The steps, in the order wanted.
        order: Vec<StepKey>,
        /// The answers to the choices that are not between lanes.
        answers: Vec<Departure>,
    },
}

impl Plan {
    /// Whether the run's seed makes its choices.
    pub fn is_seeded(&self) -> bool {
        matches!(self, Self::Seeded | Self::Aimed(_))
    }

    /// The contexts at which the plan may stop a lane.
    pub fn stop_contexts(&self) -> Vec<u64> {
        match self {
            Self::Seeded | Self::Exhaustive(_) => Vec::new(),
            Self::Aimed(aim) => aim.traps.iter().flat_map(|trap| &trap.contexts).copied().collect(),
            Self::Replay(choices) => {
                choices.forced.iter().filter_map(|forced| forced.stop_context()).collect()
            }
            Self::Edited(departures) | Self::Guided { answers: departures, .. } => {
                let positions = departures.iter().map(|departure| departure.position);
                positions.filter(|it| it.kind == ChoiceKind::Preempt).map(|it| it.context).collect()
            }
        }
    }
}

/// Answers every choice of a run, and keeps the trace of a recorded one.
#[derive(Default)]
pub struct Chooser {
    /// The strategy of the runs that are not recorded, which keeps its allocations from one to the
    /// next.
    seeded: Seeded,
    recorder: Option<Box<Recorder>>,
    /// Answers in place of both while the run is off the record.
    off_record: Option<Box<OffRecord>>,
    /// Whether any answer so far may have made the program try again.
    has_forced_retry: bool,
    /// Whether any answer so far was a setback.
    has_had_setback: bool,
    is_in_overtime: bool,
    /// Whether an event has become ready since this was last cleared.
    pub has_news: bool,
}

impl Chooser {
    #[inline]
    pub(crate) fn start(&mut self, seed: u64, search: Search, max_steps: u64) {
        (self.has_forced_retry, self.has_had_setback, self.is_in_overtime) = Default::default();
        self.off_record = None;
        self.seeded.start(seed, search, fair_after(max_steps));
    }

    /// Has the run that was just started follow `plan`, and records it.
    pub fn record(&mut self, plan: &Plan, max_steps: u64, sink: Option<TraceSink>) {
        let strategy: Box<dyn Strategy> = match plan {
            Plan::Seeded => Box::new(mem::take(&mut self.seeded)),
            Plan::Aimed(aim) => Box::new(Aimed::new(Arc::clone(aim), mem::take(&mut self.seeded))),
            Plan::Replay(choices) => Box::new(Replay::new(choices)),
            Plan::Exhaustive(choices) => Box::new(Exhaustive::new(choices)),
            Plan::Edited(departures) => Box::new(Edited::new(departures)),
            Plan::Guided { order, answers } => Box::new(Guided::new(order, answers)),
        };
        self.recorder = Some(Box::new(Recorder::new(strategy, fair_after(max_steps), sink)));
    }

    /// Has a recorded run keep only its departures, which is all that its schedule needs.
    pub(crate) fn leave_steps_out(&mut self) {
        self.recorder.iter_mut().for_each(|recorder| recorder.keeps_steps = false);
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.recorder.is_some() && !self.is_off_record()
    }

    pub(crate) fn is_off_record(&self) -> bool {
        self.off_record.is_some()
    }

    /// No event may be ready meanwhile.
    pub(crate) fn set_off_record(&mut self, is_off: bool) {
        self.off_record = is_off.then(Box::default);
    }

    /// The recorder, unless the run has none or is off the record.
    fn recorder(&mut self) -> Option<&mut Recorder> {
        self.recorder.as_deref_mut().filter(|_| self.off_record.is_none())
    }

    #[inline(always)]
    pub(crate) fn ready(&mut self, event: impl FnOnce() -> Event) {
        self.has_news = true;
        if let Some(off_record) = &mut self.off_record {
            return off_record.add(event().lane);
        }
        match &mut self.recorder {
            None => self.seeded.add(&event()),
            Some(recorder) => recorder.ready(event()),
        }
    }

    /// Shows the strategy the operation of the event that becomes ready next. That is no choice,
    /// since the lane has stopped in any case.
    pub(crate) fn announce(&mut self, operation: &Choice) {
        if let Some(recorder) = self.recorder() {
            recorder.announce(operation);
        }
    }

    /// The event of `lane` is no longer ready.
    pub fn withdraw(&mut self, lane: LaneId) {
        if let Some(off_record) = &mut self.off_record {
            off_record.withdraw(lane);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.withdraw(lane);
        }
    }

    /// The lane that steps next. `is_ready` tells the events that were not withdrawn.
    #[inline(always)]
    pub fn next(&mut self, is_ready: impl Fn(LaneId) -> bool) -> Option<LaneId> {
        if let Some(off_record) = &mut self.off_record {
            return off_record.next();
        }
        match &mut self.recorder {
            None => self.seeded.take(is_ready),
            Some(recorder) => recorder.next(),
        }
    }

    pub(crate) fn answer(&mut self, choice: &Choice) -> u64 {
        if let Some(off_record) = &mut self.off_record {
            return off_record.answer(choice);
        }
        let is_setback = || choice.kind.role().is_setback();
        let answer = match &mut self.recorder {
            _ if choice.options < 2 || (self.is_in_overtime && is_setback()) => 0,
            None => self.seeded.roll(choice),
            Some(recorder) => recorder.answer(choice),
        };
        if answer != 0 {
            self.has_forced_retry |=
                matches!(choice.kind.role(), Role::Delay | Role::Abandon | Role::Break);
            self.has_had_setback |= is_setback();
        }
        answer
    }

    /// Notes an answer that is no strategy's to give, so that a replay gives it too.
    pub(crate) fn impose(&mut self, choice: &Choice, answer: u64) {
        if let Some(recorder) = self.recorder() {
            recorder.impose(choice, answer);
        }
    }

    pub(crate) fn is_in_overtime(&self) -> bool {
        self.is_in_overtime
    }

    /// Whether the answers may be why the run has not ended. A setback that only adds steps cannot
    /// be, unless the run `is_busy`.
    pub fn has_held_up(&self, is_busy: bool) -> bool {
        self.has_forced_retry || (self.has_had_setback && is_busy)
    }

    /// Ends all setbacks, for a run that has reached its step limit. False if that has been done.
    ///
    /// To end them any sooner would change the seeds whose runs end within the limit.
    pub fn begin_overtime(&mut self) -> bool {
        !mem::replace(&mut self.is_in_overtime, true)
    }

    pub(crate) fn step(&mut self, lane: LaneId, key: StepKey, describe: impl FnOnce() -> Step) {
        if let Some(recorder) = &mut self.recorder {
            recorder.step(lane, key, describe);
        }
    }

    pub(crate) fn note_span(&mut self, span: Span) {
        if let Some(recorder) = &mut self.recorder {
            recorder.note_span(span);
        }
    }

    /// The index in the trace of the choice that was just made, if that was a departure.
    pub fn last_departure(&self) -> Option<usize> {
        self.recorder.as_ref()?.last_departure()
    }

    /// Where the last choice came up, other than one between lanes.
    pub(crate) fn last_position(&self) -> Option<Position> {
        self.recorder.as_ref()?.last_position
    }

    #[inline]
    pub(crate) fn finish(&mut self) -> Option<Box<Trace>> {
        self.recorder.take().map(|recorder| Box::new(recorder.finish()))
    }
}

/// The step after which every strategy is fair, so that a polite spin-wait ends within the limit.
fn fair_after(max_steps: u64) -> u64 {
    max_steps / 4
}
