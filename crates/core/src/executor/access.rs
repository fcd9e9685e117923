//! What the library's wrappers do to a run. The engine shows its runs to them in the same way.

use std::time::Duration;

use interleavings_protocol::hooks::{
    Foreign, GateStop, NoteCall, Pick, Reason, RunAccess, SpanText,
};

use super::{
    config::RunKind,
    current::{in_run, with_run_of},
    here::Here,
    run::Run,
    stop::{Stop, Wait},
};
use crate::model::{Action, ChoiceKind, FailureKind, Fault, Site, Span};

impl RunAccess for Run {
    #[inline]
    fn elapsed(&self) -> Duration {
        self.now()
    }

    fn steps(&self) -> u64 {
        self.result.steps
    }

    #[inline]
    fn pick(&mut self, pick: Pick, options: u64, site: Site) -> u64 {
        let kind = ChoiceKind::from(pick);
        if let Some(slot) = pick.slot() {
            return self.choose_in_slot(kind, options, slot);
        }
        let answer = self.choose(kind, options, site);
        if kind == ChoiceKind::Cancel && answer != 0 {
            self.note_calls(Here::Cancel(site));
        }
        answer
    }

    fn draw_u32(&mut self) -> u32 {
        self.data.rng().word()
    }

    fn draw_u64(&mut self) -> u64 {
        self.data.rng().wide_word()
    }

    fn draw_below(&mut self, bound: u64) -> u64 {
        self.data.rng().below(bound)
    }

    fn draw_bytes(&mut self, bytes: &mut [u8]) {
        self.data.rng().fill(bytes);
    }

    fn note_condition(&mut self, label: &str, is_true: bool, site: Site) {
        self.conditions().note(label, &site.into(), is_true);
    }

    fn note_lost_reply(&mut self, site: Site) {
        self.lost_reply = Some(site);
    }

    fn add_callback(&mut self, site: Site) -> NoteCall {
        let (run, callback) = (self.id, self.callbacks.add(site));
        Foreign::new(Box::new(move || {
            with_run_of(run, |run| run.callbacks.note_invoked(callback));
        }))
    }

    fn expect_call(&mut self, site: Site) -> NoteCall {
        let calls = self.add_must_call(site);
        Foreign::new(Box::new(move || calls.record(in_run())))
    }

    fn picks_call_at_once(&mut self, site: Site) -> bool {
        self.calls_back_at_once(site)
    }

    fn fail_as_called_twice(&mut self, message: &str, site: Site) {
        self.fail(Fault::at(FailureKind::CalledTwice, [site.into()], message.to_owned()));
    }

    fn set_off_record(&mut self, is_off: bool) {
        self.lanes.set_off_record(is_off);
        if let Some(tracer) = self.tracer.take_if(|_| is_off) {
            tracer.routes().look_away();
            self.idle_tracer = Some(tracer);
        } else if let Some(tracer) = self.idle_tracer.take_if(|_| !is_off) {
            self.tracer = Some(tracer);
        }
    }

    fn note_unjudged_scenario(&mut self) {
        self.notices().unjudged_scenario = true;
    }

    fn note_span(&mut self, SpanText { caller, call, outcome, began, ended }: SpanText<'_>) {
        let [caller, call, outcome] = [caller, call, outcome].map(str::to_owned);
        self.lanes.chooser().note_span(Span { caller, call, outcome, began, ended });
    }
}

impl Run {
    fn choose_in_slot(&mut self, kind: ChoiceKind, options: u64, slot: u64) -> u64 {
        if self.config.kind != RunKind::Library {
            self.observed().has_choices = true;
        }
        self.choose_rarely(kind, options, Some(1), slot)
    }
}

impl<'a> From<&GateStop<'a>> for Stop<'a> {
    #[inline(always)]
    fn from(&GateStop { reason, site, label }: &GateStop<'a>) -> Self {
        let (action, wait) = match reason {
            Reason::Request => (Action::Request, Wait::Remote),
            Reason::Reply => (Action::Reply, Wait::Remote),
            Reason::Yield => (Action::Yield, Wait::Chosen),
            Reason::Settle => (Action::Settle, Wait::Settled),
            Reason::Cancel => (Action::Cancel, Wait::Chosen),
            Reason::Sleep(time) | Reason::Timeout(time) => (Action::Timer, Wait::Until(time)),
            Reason::Lull { deadline, steps } => (Action::Settle, Wait::Lull { deadline, steps }),
        };
        let is_aside = matches!(reason, Reason::Cancel | Reason::Timeout(_) | Reason::Lull { .. });
        Self { action, wait, site, label, is_aside }
    }
}
