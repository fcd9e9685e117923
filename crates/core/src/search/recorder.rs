//! Puts each choice to a strategy, and records where the answers depart from the plain order.

use super::{
    Choice, Event, Question, Strategy,
    fairness::{Fairness, random_answer},
    plain::PlainOrder,
};
use crate::model::{
    ChoiceKind, Departure, Entry, LaneId, LaneKey, Map, Mark, Position, Site, Span, Step, StepKey,
    Trace, mix,
};

/// Sees each entry of a trace as it is made.
pub type TraceSink = Box<dyn FnMut(&Entry) + Send>;

pub(super) struct Recorder {
    strategy: Box<dyn Strategy>,
    plain: PlainOrder,
    fairness: Fairness,
    trace: Trace,
    pub keeps_steps: bool,
    sink: Option<TraceSink>,
    entries: Vec<Entry>,
    /// The last step of the current lane.
    key: StepKey,
    /// The last choice that has come up, for each lane, kind and context.
    asked: Map<(LaneId, ChoiceKind, u64), Position>,
    /// The stops that have not been made since the last numbered choice, by context.
    passes: Map<u64, u32>,
    pub last_position: Option<Position>,
    choices: u64,
    history: u64,
}

impl Recorder {
    pub fn new(strategy: Box<dyn Strategy>, fair_after: u64, sink: Option<TraceSink>) -> Self {
        Self {
            strategy,
            plain: PlainOrder::new(fair_after),
            fairness: Fairness::default(),
            trace: Trace::default(),
            keeps_steps: true,
            sink,
            entries: Vec::new(),
            key: StepKey::default(),
            asked: Map::default(),
            passes: Map::default(),
            last_position: None,
            choices: 0,
            history: 0,
        }
    }

    pub fn ready(&mut self, event: Event) {
        self.strategy.ready(&event);
        self.plain.add(event);
    }

    pub fn announce(&mut self, operation: &Choice) {
        self.strategy.announce(operation);
    }

    pub fn withdraw(&mut self, lane: LaneId) {
        self.plain.remove(lane);
    }

    pub fn next(&mut self) -> Option<LaneId> {
        let Some(plain_lane) = self.plain.choice() else {
            self.strategy.nothing_ready();
            return None;
        };
        let options = self.plain.len() as u64;
        let position = Position { key: self.key, kind: ChoiceKind::Next, context: 0, nth: 0 };
        let mark = self.mark(position, options);
        let (plain, entries) = (&self.plain, &mut self.entries);
        let question = Question { mark, position, passes: 0, plain, fair_answer: None, entries };
        let wanted = self.strategy.next(question);
        let lane = wanted.filter(|&lane| self.plain.is_ready(lane)).unwrap_or(plain_lane);
        let event = self.plain.take(lane)?;
        if lane != plain_lane {
            let passed_over = self.plain.key_of(plain_lane);
            let departure = self.departure(mark, position, event.key.lane, event.site);
            self.depart(Departure { answer: lane.0.into(), passed_over, ..departure });
        }
        if options > 1 {
            self.conclude(mark, position, options, lane.0.into());
        }
        Some(lane)
    }

    pub fn answer(&mut self, choice: &Choice) -> u64 {
        let position = self.position_of(choice);
        let (mark, passes) = (self.mark(position, choice.options), self.passes_of(position));
        let (plain, entries) = (&self.plain, &mut self.entries);
        let is_due = self.fairness.is_due(choice, plain.is_late());
        let fair_answer = is_due.then(|| random_answer(choice, mark.index));
        let question = Question { mark, position, passes, plain, fair_answer, entries };
        let wanted = self.strategy.answer(question, choice);
        let answer = wanted.filter(|&answer| answer < choice.options).unwrap_or(0);
        self.fairness.note(choice, answer != 0 && !is_due);
        self.note_answer(choice, mark, position, answer);
        answer
    }

    /// Records `answer` as if the strategy had given it.
    pub fn impose(&mut self, choice: &Choice, answer: u64) {
        let position = self.position_of(choice);
        self.note_answer(choice, self.mark(position, choice.options), position, answer);
    }

    fn note_answer(&mut self, choice: &Choice, mark: Mark, position: Position, answer: u64) {
        self.last_position = Some(position);
        if answer != 0 {
            let departure = self.departure(mark, position, choice.key.lane, choice.site);
            self.depart(Departure { answer, ..departure });
        }
        // See `Forced::stop_at` for why a stop that is not made leaves no mark.
        if answer != 0 || choice.kind != ChoiceKind::Preempt {
            self.conclude(mark, position, choice.options, answer);
        } else {
            *self.passes.entry(position.context).or_default() += 1;
        }
    }

    /// Notes that a step begins. `describe` is not called once the trace is full.
    pub fn step(&mut self, lane: LaneId, key: StepKey, describe: impl FnOnce() -> Step) {
        if lane == self.plain.current() {
            self.key = key;
        }
        if self.keeps_steps && self.trace.steps.len() < Trace::LIMIT {
            self.log(Entry::Step(describe()));
        } else {
            self.trace.lost_steps += 1;
        }
    }

    pub fn note_span(&mut self, span: Span) {
        self.trace.history.0.push(span);
    }

    pub fn last_departure(&self) -> Option<usize> {
        let is_last_choice = self.trace.last_choice == Some(self.trace.departures.last()?.mark);
        is_last_choice.then(|| self.trace.departures.len() - 1)
    }

    pub fn finish(self) -> Trace {
        self.trace
    }

    fn position_of(&mut self, choice: &Choice) -> Position {
        let Choice { lane, key, kind, context, .. } = *choice;
        let first = Position { key, kind, context, nth: 0 };
        let next = |last: &mut Position| {
            let counts_on = last.key == key || kind.is_counted_by_lane();
            *last = Position { nth: if counts_on { last.nth.wrapping_add(1) } else { 0 }, ..first };
        };
        *self.asked.entry((lane, kind, context)).and_modify(next).or_insert(first)
    }

    fn passes_of(&self, position: Position) -> u32 {
        match position.kind {
            ChoiceKind::Preempt => self.passes.get(&position.context).copied().unwrap_or(0),
            _ => 0,
        }
    }

    fn history_with(&self, position: Position, options: u64) -> u64 {
        mix(mix(self.history, position.kind as u64), options)
    }

    fn mark(&self, position: Position, options: u64) -> Mark {
        Mark::new(self.choices, self.history_with(position, options))
    }

    fn conclude(&mut self, mark: Mark, position: Position, options: u64, answer: u64) {
        self.history = mix(self.history_with(position, options), answer);
        self.choices += 1;
        self.passes.clear();
        self.trace.last_choice = Some(mark);
        while let Some(entry) = self.entries.pop() {
            self.log(entry);
        }
    }

    /// A departure here and now, which has yet to be given its answer.
    fn departure(&self, mark: Mark, position: Position, lane: LaneKey, site: Site) -> Departure {
        Departure {
            mark,
            passes: self.passes_of(position),
            position,
            answer: 0,
            lane,
            passed_over: None,
            place: site.into(),
            chain: None,
            steps_before: self.trace.steps.len(),
        }
    }

    fn depart(&mut self, departure: Departure) {
        if self.trace.departures.len() < Trace::LIMIT {
            self.log(Entry::Departure(departure));
        } else {
            self.trace.lost_departures += 1;
        }
    }

    fn log(&mut self, entry: Entry) {
        if let Some(sink) = &mut self.sink {
            sink(&entry);
        }
        self.trace.push(entry);
    }
}
