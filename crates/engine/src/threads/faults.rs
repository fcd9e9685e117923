//! Chooses what goes wrong with a run's connections, under `--faults`.

use std::os::fd::RawFd;

use interleavings_core::{
    executor::Run,
    model::{ChoiceKind, Interest, Place, Role},
    process::Code,
    source::is_test_code,
};

use super::{mode::Mode, surveyor::Visit, world::World};
use crate::outside::{BreakKind, Moment, Passage};

/// The ways to cut a read or a write short. They are the same for any length, which may depend on a
/// random name.
const PARTS: [fn(usize) -> usize; 3] = [|_| 1, |whole| whole / 2, |whole| whole - 1];

/// A read or a write of the stepping task's, on one end of a connection.
pub struct Transfer<'a> {
    run: &'a mut Run,
    world: &'a mut World,
    file: RawFd,
    moment: Moment,
    /// Nothing new goes wrong in a runtime's own work, such as with the socket that wakes it.
    is_users: bool,
}

impl<'a> Transfer<'a> {
    /// `None` unless something may go wrong with `file`.
    pub fn begin(run: &'a mut Run, world: &'a mut World, file: RawFd, mode: Mode) -> Option<Self> {
        let is_an_end = world.connections.note_use(file, run.stepping.task());
        is_an_end.then_some(Self {
            run,
            world,
            file,
            moment: Moment::Wait,
            is_users: mode == Mode::User,
        })
    }

    /// What becomes of a read that would give `length` bytes.
    pub fn read(mut self, length: usize) -> Passage {
        self.moment = Moment::Read;
        let before_cut = self.world.connections.bytes_before_cut(self.file);
        if length > 0 && before_cut == Some(0) {
            self.break_now(BreakKind::Reset);
        } else if length > 0 {
            self.choose_break();
        }
        self.world.connections.read_after_break(self.file).unwrap_or_else(|| match length {
            0 => Passage::UpTo(usize::MAX),
            _ => self.choose_part(ChoiceKind::ShortRead, length.min(before_cut.unwrap_or(length))),
        })
    }

    /// What a read gives that has come to the end of what the other side sent.
    pub fn read_end(mut self) -> Passage {
        if self.world.connections.bytes_before_cut(self.file).is_some() {
            self.break_now(BreakKind::Reset);
        }
        self.world.connections.read_at_end(self.file)
    }

    /// What becomes of a write of `length` bytes.
    pub fn write(mut self, length: usize) -> Passage {
        self.moment = Moment::Write;
        self.world.connections.note_writer(self.file, || self.run.note_writer());
        match self.world.connections.is_write_past_cut(self.file) {
            true => self.break_now(BreakKind::Reset),
            false => self.choose_break(),
        }
        let connections = &mut self.world.connections;
        match connections.write_after_break(self.file, length) {
            Some(passage) => passage,
            None if connections.can_shorten_write(self.file) => {
                self.choose_part(ChoiceKind::ShortWrite, length)
            }
            None => Passage::UpTo(length),
        }
    }

    fn choose_part(&mut self, kind: ChoiceKind, whole: usize) -> Passage {
        let is_possible = self.run.config.faults.short && whole > 1;
        let answer = if is_possible { self.choose(kind, PARTS.len()) } else { None };
        Passage::UpTo(answer.map_or(whole, |part| PARTS[part](whole)))
    }

    fn choose_break(&mut self) {
        let faults = self.run.config.faults;
        for (is_wanted, choice, kind) in [
            (faults.reset, ChoiceKind::Reset, BreakKind::Reset),
            (faults.close, ChoiceKind::EarlyClose, BreakKind::EarlyClose),
        ] {
            // A control run is asked too, so that the schedule of the first run fits it.
            if is_wanted
                && self.world.connections.can_break(self.file)
                && self.choose(choice, 1).is_some()
                && !self.world.connections.is_control()
            {
                self.break_now(kind);
            }
        }
    }

    /// Chooses among `count` faults, or none of them.
    fn choose(&mut self, kind: ChoiceKind, count: usize) -> Option<usize> {
        (self.is_users && !self.run.is_over() && !self.run.is_off_record()).then_some(())?;
        let context = self.world.connections.context(self.file, self.moment);
        if let Some(surveyor) = self.world.surveyor.as_mut().filter(|_| kind.role() == Role::Break)
        {
            let task = self.run.stepping.task();
            let (lane, site) = (self.run.lanes.key_of(task), self.run.tasks[task].site);
            let visit = Visit { task, lane, context, site, origin: 0, has_company: true };
            surveyor.add_gap(&visit, Interest::Break);
        }
        if self.world.is_opening() {
            self.run.observed().has_choices = true;
            return None;
        }
        let answer = self.run.choose_rarely(kind, count as u64 + 1, Some(1), context);
        let fault = answer.checked_sub(1)?;
        self.run.note_fault_after(self.world.connections.last_writer(self.file));
        self.run.lanes.vary_order(context ^ answer);
        Some(fault as usize)
    }

    fn break_now(&mut self, kind: BreakKind) {
        self.world.connections.break_at(self.file, kind);
        self.world.peers.note_news();
    }
}

/// The stepping task begins to wait, and meanwhile the connections that it has used may break. That is
/// how a client can go at any await of the handler that serves it.
pub fn choose_breaks_during_wait(run: &mut Run, world: &mut World) {
    for file in world.connections.used_by(run.stepping.task()) {
        if let Some(mut transfer) = Transfer::begin(run, world, file, Mode::User) {
            transfer.choose_break();
        }
    }
}

/// Notes a panic at `place`, which may be a break coming to light.
pub fn note_panic(world: &mut World, place: &Place) {
    if world.connections.has_breaks() && !world.briefing.task_panics.contains(&place.digest()) {
        let code = || if is_test_code(place) { Code::Tests } else { Code::Program };
        world.account.breaks.first_panic.get_or_insert_with(code);
    }
}

/// Whether a task's panic at `place` may only be a mock's, which has had the error of a break.
pub fn may_be_a_mocks_panic(world: &World, place: &Place) -> bool {
    world.connections.has_breaks() && is_test_code(place)
}
