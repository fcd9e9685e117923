//! The places in a scenario at which a call can stand.

/// Who makes some of a scenario's calls, one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Caller {
    /// Makes the calls that come before all others.
    Before,
    /// One of those that call at the same time, counted from 0.
    Concurrent(u8),
    /// Makes the calls that come after all others.
    After,
}

impl Caller {
    /// Whether it is one of those that call at the same time.
    pub fn is_concurrent(self) -> bool {
        matches!(self, Self::Concurrent(_))
    }
}

/// A place for one call. Its choices are known by it, so taking a call away moves no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// Who makes the call.
    pub caller: Caller,
    /// How many of that caller's slots come first.
    pub index: u8,
}

impl Slot {
    pub(crate) const FIRST: Self = Self { caller: Caller::Before, index: 0 };

    /// The slot as the context of its choices.
    pub fn context(self) -> u64 {
        let caller = match self.caller {
            Caller::Before => 0,
            Caller::After => 1,
            Caller::Concurrent(number) => 2 + u64::from(number),
        };
        caller << u8::BITS | u64::from(self.index)
    }

    pub(crate) fn from_context(context: u64) -> Self {
        let caller = match context >> u8::BITS {
            0 => Caller::Before,
            1 => Caller::After,
            other => Caller::Concurrent((other - 2) as u8),
        };
        Self { caller, index: context as u8 }
    }
}
