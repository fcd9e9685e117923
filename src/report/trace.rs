//! The record of one run. Only runs that are repeated or scripted have one.

use std::{fmt, time::Duration};

use super::{Choices, Forced, Map, Mark, Place, Set, mix, prose::excerpt};

/// A lane's number within one run, in order of creation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LaneId(pub u32);

impl LaneId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for LaneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lane {}", self.0 + 1)
    }
}

/// Names a lane by its ancestry, so that it is the same lane in a run with another order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct LaneKey(pub u64);

impl LaneKey {
    #[inline]
    pub fn child(self, birth: u64) -> Self {
        Self(mix(mix(self.0, birth), 0))
    }
}

/// A point in a lane's life. A step is known, across runs, by the moment at which it begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Moment {
    pub lane: LaneKey,
    /// Steps that the lane has begun.
    pub progress: u32,
}

impl Moment {
    /// Later than any step of `lane`.
    pub fn end_of(lane: LaneKey) -> Self {
        Self { lane, progress: u32::MAX }
    }
}

/// What a step lets happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Action {
    Start,
    Wake,
    ExtraPoll,
    Yield,
    Request,
    Reply,
    Timer,
    Settle,
    Callback,
    Cancel,
    /// One of tokio's own tasks has a turn.
    #[cfg_attr(not(feature = "tokio"), allow(dead_code))]
    Tokio,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Wake => "woken",
            Self::ExtraPoll => "polled with no wake-up",
            Self::Yield => "after yield",
            Self::Request => "request",
            Self::Reply => "reply",
            Self::Timer => "timer",
            Self::Settle => "settled",
            Self::Callback => "callback",
            Self::Cancel => "cancelled",
            Self::Tokio => "tokio's turn",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Step {
    pub lane: LaneId,
    pub moment: Moment,
    pub action: Action,
    pub place: Place,
    pub label: Option<String>,
    pub time: Duration,
    /// It happened inside the step before it, so no order can part the two.
    pub is_inline: bool,
}

impl Step {
    /// `request "load user"`, with the label cut to `longest` characters.
    pub fn what(&self, longest: usize) -> String {
        match &self.label {
            Some(label) => format!("{} \"{}\"", self.action.name(), excerpt(label, longest)),
            None => self.action.name().to_owned(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} runs {} ({})", self.lane, self.place, self.what(100))
    }
}

/// What a choice decides. The answer 0 is the plain one. Schedules depend on the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum ChoiceKind {
    /// Which ready event runs next. Here the answer is a lane.
    Next = 0,
    RequestAtOnce = 1,
    ReplyAtOnce = 2,
    CallbackAtOnce = 3,
    /// The user's `choose`.
    Pick = 4,
    /// Which of several waiting `settle` calls returns.
    Settler = 5,
    Cancel = 6,
    NewWaker = 7,
    ExtraPoll = 8,
    Latency = 9,
    ShortIo = 10,
    /// How much of tokio's cooperative budget a poll gets.
    #[cfg_attr(not(feature = "tokio"), allow(dead_code))]
    Budget = 11,
}

impl ChoiceKind {
    pub fn is_at_once(self) -> bool {
        matches!(self, Self::RequestAtOnce | Self::ReplyAtOnce | Self::CallbackAtOnce)
    }
}

/// Names a choice so that it is the same choice in a run with another order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Position {
    pub moment: Moment,
    pub kind: ChoiceKind,
    /// Counts the choices of this kind at this moment.
    pub nth: u32,
}

/// A choice that was not answered as the plain order would answer it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Departure {
    pub mark: Mark,
    pub position: Position,
    pub answer: u64,
    /// The lane that was chosen, or that the choice was about.
    pub lane: LaneKey,
    pub place: Place,
    /// Steps that had begun.
    pub steps_before: usize,
}

impl Departure {
    pub fn is_switch(&self) -> bool {
        self.position.kind == ChoiceKind::Next
    }

    /// What the choice did, as a clause. The steps themselves show a switch of lanes.
    pub fn effect(&self) -> Option<String> {
        let Self { place, answer, .. } = self;
        Some(match self.position.kind {
            ChoiceKind::Next | ChoiceKind::Settler => return None,
            ChoiceKind::RequestAtOnce => format!("the request at {place} goes ahead at once"),
            ChoiceKind::ReplyAtOnce => format!("the reply at {place} comes at once"),
            ChoiceKind::CallbackAtOnce => format!("the callback made at {place} is called at once"),
            ChoiceKind::Pick => format!("`choose` at {place} returns {answer}"),
            ChoiceKind::Cancel => format!("the future at {place} is cancelled"),
            ChoiceKind::NewWaker => format!("the future at {place} is polled with a new waker"),
            ChoiceKind::ExtraPoll => format!("the task from {place} gets a poll with no wake-up"),
            ChoiceKind::Latency => format!("the call at {place} is slow"),
            ChoiceKind::ShortIo => format!("the I/O at {place} is cut short, to {answer} B"),
            ChoiceKind::Budget => format!("tokio makes the task from {place} yield"),
        })
    }
}

/// An answer that the exhaustive search has yet to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Branch {
    pub mark: Mark,
    pub answer: u64,
}

/// A trace is made of entries, so that a process can send each one out before it crashes.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Entry {
    Step(Step),
    Departure(Departure),
    Untried(Branch),
    /// The exhaustive search left answers out, to stay fair and finite.
    Pruned,
    /// A replay came to its schedule's last choice just as the recorded run did.
    OnCourse,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Trace {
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

    pub fn order(&self) -> impl Iterator<Item = Moment> {
        self.steps.iter().map(|step| step.moment)
    }

    /// Lanes are numbered as they are made. This gives them the numbers that they have in `other`.
    pub fn number_lanes_as(&mut self, other: &Self) {
        let mut numbers: Map<_, _> =
            other.steps.iter().map(|step| (step.moment.lane, step.lane)).collect();
        let mut taken: Set<_> = numbers.values().copied().collect();
        for step in &mut self.steps {
            let is_free = |&number: &LaneId| taken.insert(number);
            let next_free = || (step.lane.0..).map(LaneId).find(is_free).unwrap_or_default();
            step.lane = *numbers.entry(step.moment.lane).or_insert_with(next_free);
        }
    }

    pub fn position_of(&self, moment: Moment) -> Option<usize> {
        self.steps.iter().position(|step| step.moment == moment)
    }
}
