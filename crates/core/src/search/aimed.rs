//! The strategy of a run that has an aim.
//!
//! A lane that comes to a trap is held, and the seed's own strategy orders the others. When none of
//! those is ready, each held lane shows its next operation, and the aim says which goes on.

use std::{mem, sync::Arc};

use super::{
    Aim, Choice, Event, Question, ScenarioSource, SeededRng, Strategy, Stream, Trap,
    cancels::Cancels, edited::Edited, held::Held, plain::PlainOrder, seeded::Seeded,
};
use crate::model::{Action, ChoiceKind, LaneId, Map, Slot};

/// Lanes that keep busy may be waiting for one that is kept back, so that waits only this many
/// steps. Each wait that runs out halves the next, down to the second number.
const LONGEST_WAIT: u64 = 2_000;
const SHORTEST_WAIT: u64 = 8;
/// How many of a run's yields may do nothing. A spin that goes on costs as much as several.
const MOST_TURNS_KEPT: u64 = 48;
const TURNS_PER_SPIN: u64 = 8;

/// How far a run has come with its first trap.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// The favourites are on their way to it.
    Approach,
    /// A lane is held, and its rivals have their chance.
    Hold,
    /// No lane is favoured any more.
    Over,
}

pub(super) struct Aimed {
    aim: Arc<Aim>,
    /// Orders the lanes that are neither held nor favoured, and answers the other choices.
    seeded: Seeded,
    rng: SeededRng,
    /// What is left of each trap, and the trap of each context.
    traps: Vec<Trap>,
    trap_at: Map<u64, usize>,
    /// What is left of the aim's first break, until that is made.
    first_break: Option<Trap>,
    scenario: Option<Edited>,
    cancels: Cancels,
    held: Held,
    /// The next event is that of a lane that has just been stopped.
    is_stopping: bool,
    /// The held lane that was picked at the last stop, to go on in its place.
    picked: Option<LaneId>,
    phase: Phase,
    favourites: Vec<Event>,
    rivals: Vec<Event>,
    /// For how many steps a lane has been kept back, and for how many it may be.
    waited: u64,
    longest_wait: u64,
    turns_kept: u64,
}

impl Aimed {
    pub fn new(aim: Arc<Aim>, mut seeded: Seeded) -> Self {
        let mut scenario = None;
        match &aim.scenario {
            ScenarioSource::Own => {}
            ScenarioSource::Borrowed(seed) => seeded.borrow_scenario(*seed),
            ScenarioSource::Fixed(choices) => scenario = Some(Edited::new(choices)),
        }
        let traps = aim.traps.iter().enumerate();
        let trap_at = traps.flat_map(|(at, trap)| trap.contexts.iter().map(move |&it| (it, at)));
        let rng = |kind| SeededRng::new(seeded.seed(), Stream::Kind(kind));
        Self {
            trap_at: trap_at.collect(),
            traps: aim.traps.clone(),
            first_break: aim.first_break.clone(),
            scenario,
            cancels: Cancels::new(seeded.seed()),
            held: Held::new(aim.release.clone(), rng(ChoiceKind::Preempt)),
            rng: rng(ChoiceKind::Next),
            is_stopping: false,
            picked: None,
            phase: Phase::Approach,
            favourites: Vec::new(),
            rivals: Vec::new(),
            waited: 0,
            longest_wait: LONGEST_WAIT,
            turns_kept: 0,
            aim,
            seeded,
        }
    }

    fn is_trapped(&mut self, choice: &Choice) -> bool {
        let Some(&trap) = self.trap_at.get(&choice.context) else { return false };
        let Trap { skip, stops, .. } = &mut self.traps[trap];
        let is_trapped = *skip == 0 && *stops > 0 && choice.rarity.is_some();
        (*skip, *stops) = (skip.saturating_sub(1), *stops - u64::from(is_trapped));
        if is_trapped && trap == 0 && self.phase == Phase::Approach {
            self.phase = Phase::Hold;
        }
        is_trapped
    }

    fn stops(&mut self, choice: &Choice, plain: &PlainOrder) -> bool {
        if !self.is_trapped(choice) || plain.is_late() {
            self.held.note_visit(choice.key.lane);
            return false;
        }
        // With none but held lanes to run, a lane that would be picked at once need not stop.
        let are_all_held = plain.len() > 0 && plain.len() == self.held.len();
        self.held.add(choice);
        if are_all_held {
            self.picked = self.release();
        }
        self.is_stopping = self.picked.take_if(|picked| *picked == choice.lane).is_none();
        self.is_stopping
    }

    fn breaks(&mut self, choice: &Choice) -> bool {
        let is_due = |trap: &mut Trap| {
            let skip = trap.skip;
            trap.skip = skip.saturating_sub(trap.contexts.contains(&choice.context).into());
            skip == 0 && trap.contexts.contains(&choice.context)
        };
        self.first_break.take_if(is_due).is_some()
    }

    fn release(&mut self) -> Option<LaneId> {
        let lane = self.held.release()?;
        self.waited = 0;
        if self.phase == Phase::Hold {
            self.end_favour();
        }
        Some(lane)
    }

    fn end_favour(&mut self) {
        self.phase = Phase::Over;
        self.favourites
            .drain(..)
            .chain(self.rivals.drain(..))
            .for_each(|event| self.seeded.add(&event));
    }

    fn is_keeping_lanes_back(&self) -> bool {
        self.held.len() > 0 || !self.rivals.is_empty()
    }

    /// Whether a favourite goes ahead of a lane that is ready, on which it may be spinning.
    fn is_passing_lanes_over(&self, plain: &PlainOrder) -> bool {
        (1..plain.len()).contains(&self.favourites.len())
    }

    /// A lane that is not held, with the favoured ones first.
    fn take_free(&mut self, plain: &PlainOrder) -> Option<LaneId> {
        let Self { favourites, rivals, held, rng, seeded, phase, .. } = self;
        let is_free = |lane| plain.is_ready(lane) && !held.contains(lane);
        let mut take_from = |events: &mut Vec<Event>| {
            events.retain(|event| is_free(event.lane));
            let index = (!events.is_empty()).then(|| rng.below(events.len() as u64))?;
            Some(events.swap_remove(index as usize).lane)
        };
        let (first, last) =
            if *phase == Phase::Hold { (rivals, favourites) } else { (favourites, rivals) };
        take_from(first).or_else(|| seeded.take(is_free)).or_else(|| take_from(last))
    }

    /// `choice` has the number of operations for which the thread has seemed to spin, or 0 for a yield.
    fn keeps_turn(&mut self, choice: &Choice) -> bool {
        let keeps_turn = self.is_keeping_lanes_back()
            && choice.context < self.aim.longest_turn
            && self.turns_kept < MOST_TURNS_KEPT;
        let cost = if choice.context == 0 { 1 } else { TURNS_PER_SPIN };
        self.turns_kept += u64::from(keeps_turn) * cost;
        keeps_turn
    }
}

impl Strategy for Aimed {
    fn ready(&mut self, event: &Event) {
        let is_among = |lanes: &[_]| self.phase != Phase::Over && lanes.contains(&event.key.lane);
        if mem::take(&mut self.is_stopping) {
            self.held.move_newest_to(event.lane);
        } else if event.action == Action::Cancel {
            self.cancels.put_off(*event);
        } else if is_among(&self.aim.favourites) {
            self.favourites.push(*event);
        } else if is_among(&self.aim.rivals) {
            self.rivals.push(*event);
        } else {
            self.seeded.add(event);
        }
    }

    fn announce(&mut self, operation: &Choice) {
        self.is_stopping = self.is_trapped(operation);
        match self.is_stopping {
            true => self.held.add(operation),
            false => self.held.note_visit(operation.key.lane),
        }
    }

    fn nothing_ready(&mut self) {
        self.seeded.nothing_ready();
    }

    fn next(&mut self, question: Question<'_>) -> Option<LaneId> {
        let plain = question.plain;
        let has_waiting = self.is_keeping_lanes_back() || self.is_passing_lanes_over(plain);
        self.waited = if has_waiting { self.waited + 1 } else { 0 };
        if self.waited > self.longest_wait || plain.is_late() {
            self.longest_wait = SHORTEST_WAIT.max(self.longest_wait / 2);
            self.end_favour();
            self.picked = self.picked.or_else(|| self.release());
        }
        (self.picked.take())
            .or_else(|| self.cancels.take_due(plain))
            .or_else(|| self.take_free(plain))
            .or_else(|| self.cancels.take_any())
            .or_else(|| self.release())
    }

    fn answer(&mut self, question: Question<'_>, choice: &Choice) -> Option<u64> {
        if choice.kind == ChoiceKind::Operation && Slot::from_context(choice.context) == Slot::FIRST
        {
            self.cancels.begin_scenario();
        }
        Some(match choice.kind {
            kind if kind.is_of_scenario() && self.scenario.is_some() => {
                return self.scenario.as_mut()?.answer(question, choice);
            }
            ChoiceKind::Preempt => self.stops(choice, question.plain).into(),
            ChoiceKind::Cancel => self.cancels.answer(choice),
            ChoiceKind::KeepTurn => self.keeps_turn(choice).into(),
            ChoiceKind::SideBySide => (self.aim.is_side_by_side && choice.rarity.is_some()).into(),
            ChoiceKind::Reset | ChoiceKind::EarlyClose if self.first_break.is_some() => {
                self.breaks(choice).into()
            }
            kind if kind.is_network_fault() && self.aim.is_only_break => 0,
            // A long lane makes the seed's order fair. What comes after it must still be reached.
            _ => self.seeded.roll_as(choice, question.plain.is_late()),
        })
    }
}
