//! What the library's wrappers do to a run. The engine shows its runs to them in the same way.

use std::time::Duration;

use interleavings_protocol::hooks::{Foreign, GateStop, NoteCall, Pick, Reason, RunAccess};

use super::{
    current::{in_run, with_run_of},
    run::Run,
    stop::{Stop, Wait},
};
use crate::model::{Action, ChoiceKind, FailureKind, Fault, Site};

impl RunAccess for Run {
    #[inline]
    fn elapsed(&self) -> Duration {
        self.now()
    }

    #[inline]
    fn pick(&mut self, pick: Pick, options: u64, site: Site) -> u64 {
        let kind = match pick {
            Pick::Number => ChoiceKind::Pick,
            Pick::Cancel => ChoiceKind::Cancel,
            Pick::ShortIo => ChoiceKind::ShortIo,
        };
        self.choose(kind, options, site)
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
        };
        let is_aside = matches!(reason, Reason::Cancel | Reason::Timeout(_));
        Self { action, wait, site, label, is_aside }
    }
}
