//! The record of one run. Only runs that are repeated or scripted have one.

use super::{Action, Choices, Departure, Forced, LaneId, Map, Mark, Set, Step, StepKey};

/// An answer that the exhaustive search has yet to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Branch {
    pub mark: Mark,
    pub answer: u64,
}

/// A trace is made of entries, so that a process can send each one out before it crashes.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Entry {
    Step(Step),
    Departure(Departure),
    Untried(Branch),
    /// The exhaustive search left answers out, to stay fair and finite.
    Pruned,
    /// A replay came to its schedule's last choice just as the recorded run did.
    OnCourse,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Trace {
    pub steps: Vec<Step>,
    pub departures: Vec<Departure>,
    pub untried: Vec<Branch>,
    pub is_pruned: bool,
    pub is_on_course: bool,
    /// Steps past [`Trace::LIMIT`], which are counted and not kept.
    pub lost_steps: u64,
    pub lost_departures: u64,
    pub last_choice: Option<Mark>,
}

impl Trace {
    /// The most steps, and the most departures, that a trace keeps.
    pub const LIMIT: usize = 20_000;

    pub fn push(&mut self, entry: Entry) {
        match entry {
            Entry::Step(step) => self.steps.push(step),
            Entry::Departure(departure) => self.departures.push(departure),
            Entry::Untried(branch) => self.untried.push(branch),
            Entry::Pruned => self.is_pruned = true,
            Entry::OnCourse => self.is_on_course = true,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.lost_steps == 0 && self.lost_departures == 0
    }

    pub fn forced(&self) -> impl Iterator<Item = Forced> {
        let departures = self.departures.iter();
        departures.map(|departure| Forced { index: departure.mark.index, answer: departure.answer })
    }

    /// The schedule that repeats this run, if the trace holds all of it.
    pub fn choices(&self, data_seed: Option<u64>) -> Option<Choices> {
        (self.lost_departures == 0).then(|| Choices {
            harness: None,
            data_seed,
            forced: self.forced().collect(),
            shape: self.departures.last().map_or(0, |departure| departure.mark.shape),
            last_choice: self.last_choice,
        })
    }

    /// Whether the run made the forced choices, and came to them as the recorded run did.
    pub fn follows(&self, choices: &Choices) -> bool {
        let count = choices.forced.len();
        self.forced().take(count).eq(choices.forced.iter().copied())
            && self.departures[..count].last().is_none_or(|last| last.mark.shape == choices.shape)
    }

    pub fn has_steps_of(&self, other: &Self) -> bool {
        self.order().eq(other.order())
    }

    pub fn order(&self) -> impl Iterator<Item = StepKey> {
        self.steps.iter().map(|step| step.key)
    }

    /// Leaves out each turn of tokio's that is followed by the step of the task that ran in it.
    pub fn leave_out_tokios_turns(&mut self) {
        let is_turn = |pair: &[Step]| pair[0].action == Action::Tokio && pair[1].is_inline;
        let turns = self.steps.windows(2).enumerate().filter(|(_, pair)| is_turn(pair));
        let turns: Vec<_> = turns.map(|(index, _)| index).collect();
        for departure in &mut self.departures {
            // A choice made in a turn moves to the step that stands for the turn.
            departure.steps_before -=
                turns.partition_point(|turn| turn + 1 < departure.steps_before);
        }
        let mut indices = 0..;
        self.steps.retain(|_| indices.next().is_none_or(|at| turns.binary_search(&at).is_err()));
    }

    /// Lanes are numbered as they are made. This gives them the numbers that they have in `other`.
    pub fn number_lanes_as(&mut self, other: &Self) {
        let mut numbers: Map<_, _> =
            other.steps.iter().map(|step| (step.key.lane, step.lane)).collect();
        let mut taken: Set<_> = numbers.values().copied().collect();
        for step in &mut self.steps {
            let is_free = |&number: &LaneId| taken.insert(number);
            let next_free = || (step.lane.0..).map(LaneId).find(is_free).unwrap_or_default();
            step.lane = *numbers.entry(step.key.lane).or_insert_with(next_free);
        }
    }

    pub fn position_of(&self, key: StepKey) -> Option<usize> {
        self.steps.iter().position(|step| step.key == key)
    }
}
