//! The kinds of choice, and the one table of their properties.
//!
//! A new kind needs the next number and a row, and the code that asks it. It cannot shift a
//! released seed, since it draws from an RNG stream of its own.

use interleavings_protocol::hooks::Pick;

use super::{Call, Chain, Place};

/// What a choice decides. The answer 0 is the plain one. Seeds and schedules depend on the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum ChoiceKind {
    /// Which ready event runs next. Here the answer is a lane.
    Next = 0,
    /// Whether a wrap's request goes ahead within the present step.
    RequestAtOnce = 1,
    /// Whether a wrap's reply comes within the present step.
    ReplyAtOnce = 2,
    /// Whether a wrapped callback is called at once, and not deferred.
    CallbackAtOnce = 3,
    /// The user's `choose`.
    Pick = 4,
    /// Which of several waiting `settle` calls returns.
    Settler = 5,
    /// Whether, and at which point, `maybe_cancel` drops its future.
    Cancel = 6,
    /// Whether a future is polled with a new waker, under `strict_wakers`.
    NewWaker = 7,
    /// Whether a task is polled with no wake-up, under `strict_wakers`.
    ExtraPoll = 8,
    /// How much virtual time a wrap's request or reply takes.
    Latency = 9,
    /// To how many bytes a read or a write is cut short.
    ShortIo = 10,
    /// How much of tokio's cooperative budget a poll gets.
    Budget = 11,
    /// Which branch a `tokio::select!` polls first. The kinds from here to 22 need the command.
    Select = 12,
    /// Whether one of tokio's operations yields before it begins.
    ForcedYield = 13,
    /// Whether a thread or a poll is stopped before an atomic operation.
    Preempt = 14,
    /// For how long a task is held up before its poll.
    Delay = 15,
    /// Which group a `watch` receiver is woken with.
    WakeGroup = 16,
    /// Whether a runtime has more threads than it asked for, so that its tasks run side by side.
    SideBySide = 17,
    /// Whether a thread that yields, or that seems to spin, goes on although others could run.
    KeepTurn = 18,
    /// Whether a read from a connection gives only a part of what has come, and how large a part.
    ShortRead = 19,
    /// The same, for a write.
    ShortWrite = 20,
    /// Whether a connection is reset.
    Reset = 21,
    /// Whether a connection is closed early.
    EarlyClose = 22,
    /// Which operation a scenario calls in one of its slots, if any.
    Operation = 23,
    /// Which argument that call has.
    Argument = 24,
    /// A kind that only tests ask, to check that a new kind shifts no other draw.
    #[cfg(test)]
    Example = 255,
}

impl From<Pick> for ChoiceKind {
    #[inline]
    fn from(pick: Pick) -> Self {
        match pick {
            Pick::Number => Self::Pick,
            Pick::Cancel => Self::Cancel,
            Pick::ShortIo => Self::ShortIo,
            Pick::Operation(_) => Self::Operation,
            Pick::Argument(_) => Self::Argument,
        }
    }
}

/// What an answer other than the plain one does to a run. Shrinking removes them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Something goes ahead inside the present step, and has no step of its own that could move.
    AtOnce,
    /// The clock holds a step back.
    Delay,
    /// The answer adds a step and puts progress off, so a run with no bound on such answers need
    /// never end.
    Stall,
    /// One step's work takes several.
    Split,
    /// Work is dropped, and may be tried again.
    Abandon,
    /// A connection breaks. Unlike a drop, that is nothing that a correct program can wait for.
    Break,
    /// The program goes another way. No answer is more natural than the next, so a loop may wait
    /// for any of them.
    Branch,
    /// The answer neither helps nor hinders progress.
    Neutral,
}

impl Role {
    /// Whether enough answers with this role can keep a correct program from ending.
    pub fn is_setback(self) -> bool {
        matches!(self, Self::Delay | Self::Stall | Self::Split | Self::Abandon | Self::Break)
    }
}

const SHORT_CHANCES: &[u64] = &[0, 0, 30, 150, 500];
/// Aims bring about most first breaks, so these are mostly for a second one.
const BREAK_CHANCES: &[u64] = &[0, 0, 0, 0, 0, 8, 30, 120];

#[derive(Clone, Copy)]
pub struct Properties {
    pub role: Role,
    /// What the answers 1, 2 and so on do, as clauses. The last serves all higher answers.
    effects: &'static [&'static str],
    /// The clause for when the chain of calls is known, if the others speak only of the task.
    /// In any clause, `{site}` is the choice's own line, and `{place}` is its chain or else that line.
    located: Option<&'static str>,
    /// A seeded run picks one of these as its chance, in thousandths, of an answer other than the
    /// plain one. With none, all answers are as likely. The released kinds have frozen odds instead.
    pub chances: &'static [u64],
    /// Whether the choice takes effect at a line, as one about a whole runtime does not.
    pub has_line: bool,
}

impl ChoiceKind {
    #[rustfmt::skip]
    pub(crate) fn properties(self) -> Properties {
        use Role::{Abandon, AtOnce, Branch, Break, Delay, Neutral, Split, Stall};
        let row = |role, effects| Properties { role, effects, located: None, chances: &[], has_line: true };
        match self {
            Self::Next | Self::Settler | Self::Operation | Self::Argument => row(Neutral, &[]),
            Self::RequestAtOnce => row(AtOnce, &["the request at {place} goes ahead at once"]),
            Self::ReplyAtOnce => row(AtOnce, &["the reply at {place} comes at once"]),
            Self::CallbackAtOnce => row(AtOnce, &["the callback made at {place} is called at once"]),
            Self::Pick => row(Branch, &["`choose` at {place} returns {answer}"]),
            Self::Cancel => row(Abandon, &[
                "the future at {place} is cancelled",
                "the future at {place} is cancelled at its next wake-up, in place of a poll",
            ]),
            Self::NewWaker => row(Neutral, &["the future at {place} is polled with a new waker"]),
            Self::ExtraPoll => row(Stall, &["the task from {place} gets a poll with no wake-up"]),
            Self::Latency => row(Delay, &["the call at {place} is slow"]),
            Self::ShortIo => row(Split, &["the I/O at {place} is cut short, to {answer} B"]),
            Self::Budget => Properties {
                located: Some("tokio makes the task from {site} yield at {place}"),
                ..row(Stall, &["tokio makes the task from {place} yield at operation {answer} of its poll"])
            },
            Self::Select => row(Branch, &["the `select!` at {site} polls another branch first"]),
            Self::ForcedYield => Properties {
                located: Some("the task yields at {place}, as tokio's operations may"),
                chances: &[0, 100, 250, 250, 500, 500],
                ..row(Stall, &["the task from {place} yields at one of tokio's operations"])
            },
            // Only an aim brings about this kind and the next.
            Self::Preempt => Properties {
                located: Some("it is stopped at {place}, while others run"),
                chances: &[0],
                ..row(Stall, &["the code from {place} is stopped midway, while others run"])
            },
            Self::KeepTurn => Properties {
                located: Some("the thread goes on at {place}, and lets no other go first"),
                chances: &[0],
                ..row(Neutral, &["the code from {place} goes on where it could let others go first"])
            },
            Self::Delay => Properties {
                chances: &[30, 100, 250, 400],
                ..row(Delay, &["the task from {site} is held up, as on a busy machine"])
            },
            Self::WakeGroup => Properties {
                chances: &[0, 500],
                ..row(Neutral, &["a `watch` wakes the task from {place} after other receivers"])
            },
            Self::SideBySide => Properties {
                chances: &[750],
                has_line: false,
                ..row(Neutral, &["the runtime's tasks run side by side, as they would on more threads"])
            },
            Self::ShortRead => Properties {
                chances: SHORT_CHANCES,
                ..row(Split, &["the read at {place} gives only a part of what has come"])
            },
            Self::ShortWrite => Properties {
                chances: SHORT_CHANCES,
                ..row(Split, &["the write at {place} takes only a part of its bytes"])
            },
            Self::Reset => Properties {
                chances: BREAK_CHANCES,
                ..row(Break, &["the connection is reset at {place}"])
            },
            Self::EarlyClose => Properties {
                chances: BREAK_CHANCES,
                ..row(Break, &["the connection is closed early at {place}"])
            },
            #[cfg(test)]
            Self::Example => Properties { chances: &[100, 900], ..row(Stall, &[]) },
        }
    }

    /// What an answer other than the plain one does to a run.
    pub fn role(self) -> Role {
        self.properties().role
    }

    /// Whether it is one of the things that `--faults` makes go wrong.
    pub fn is_network_fault(self) -> bool {
        matches!(self, Self::ShortRead | Self::ShortWrite | Self::Reset | Self::EarlyClose)
    }

    /// Whether it is a part of the scenario of an `Operations`.
    pub(crate) fn is_of_scenario(self) -> bool {
        matches!(self, Self::Operation | Self::Argument)
    }

    /// Whether its choices are counted through all of a lane's steps, and not anew in each.
    pub(crate) fn is_counted_by_lane(self) -> bool {
        self == Self::Preempt || self.is_network_fault() || self.is_of_scenario()
    }

    /// What `answer` did at `place`. `None` where the steps themselves show it.
    pub fn effect(self, place: &Place, chain: Option<&Chain>, answer: u64) -> Option<String> {
        let Properties { effects, located, .. } = self.properties();
        let clause = effects.iter().take(answer.try_into().unwrap_or(usize::MAX)).next_back()?;
        let clause = chain.and(located).unwrap_or(clause).replace("{answer}", &answer.to_string());
        let site = Call::from(place.clone()).to_string();
        let clause = clause.replace("{site}", &site);
        Some(clause.replace("{place}", &chain.map_or(site, Chain::to_string)))
    }
}
