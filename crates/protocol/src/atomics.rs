//! How an instrumented atomic operation is reported.
//!
//! This file is also compiled into the functions that the instrumented code calls, which have no std.

/// Is called for each atomic operation, on whichever thread makes it.
pub type Hook = extern "C" fn(Operation);

/// One atomic operation that is about to be made.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Operation {
    /// The address of the atomic value.
    pub address: usize,
    /// What it does.
    pub kind: Kind,
    /// Its ordering, as LLVM numbers them. A compare-exchange gives its ordering on success.
    pub ordering: u8,
    /// The low 32 bits of what it adds or subtracts, or of what a load has just read.
    pub value: u32,
}

/// What an atomic operation does.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// It reads the value.
    Load,
    /// A load has just been made. What follows may be compiled into std, where it has no hook.
    AfterLoad,
    /// It writes the value.
    Store,
    /// It reads the value, and writes another.
    Swap,
    /// It adds to the value.
    Add,
    /// It subtracts from the value.
    Subtract,
    /// It changes the value in any other way.
    Update,
    /// It writes the value if that is the expected one.
    CompareExchange,
}

impl Operation {
    const RELAXED: u8 = 0;
    const ACQUIRE: u8 = 2;
    const RELEASE: u8 = 3;

    /// Whether it may change the value.
    pub fn writes(self) -> bool {
        !matches!(self.kind, Kind::Load | Kind::AfterLoad)
    }

    /// Whether it is what cloning or dropping an `Arc` does.
    pub fn could_count_references(self) -> bool {
        let how = (self.kind, self.ordering);
        self.value == 1
            && matches!(how, (Kind::Add, Self::RELAXED) | (Kind::Subtract, Self::RELEASE))
    }

    /// Whether it is what taking a lock does.
    pub fn could_lock(self) -> bool {
        matches!(self.kind, Kind::Swap | Kind::CompareExchange) && self.ordering == Self::ACQUIRE
    }

    /// Whether it is what releasing a lock does.
    pub fn could_unlock(self) -> bool {
        self.writes() && self.ordering == Self::RELEASE
    }
}
