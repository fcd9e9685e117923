//! Who makes which calls.

use interleavings_core::model::{Caller, Slot};

use super::{
    operation::{Call, Operation},
    picker::Picker,
};

/// The judge may have to try every order of the calls that overlap, each on a new state.
pub(super) const MOST_ORDERS: u64 = 2_520;
/// The calls that come after the others show what those have done, so a type with many operations
/// has more of them.
const SLOTS_AFTER: std::ops::RangeInclusive<usize> = 3..=8;

/// How large a scenario may be.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub callers: usize,
    pub calls: usize,
}

impl Size {
    pub const USUAL: Self = Self { callers: 3, calls: 2 };
    pub const MOST_CALLS: usize = 32;

    /// Whether the callers' calls can be shuffled together in no more than [`MOST_ORDERS`] ways.
    pub fn is_allowed(self) -> bool {
        let (mut orders, mut placed) = (1, 0);
        let mut calls = (0..self.callers).flat_map(|_| 1..=self.calls as u64);
        self.calls <= Self::MOST_CALLS
            && calls.all(|nth| {
                placed += 1;
                orders = orders * placed / nth;
                orders <= MOST_ORDERS
            })
    }
}

/// The calls of one caller.
#[derive(Clone)]
pub(super) struct Script {
    pub caller: Caller,
    pub calls: Vec<Call>,
}

/// The scripts of the callers that have any calls, in the order of [`Caller`].
#[derive(Clone)]
pub(super) struct Scenario(Vec<Script>);

impl Scenario {
    pub fn choose(operations: &[Operation], size: Size, picker: &mut Picker) -> Self {
        let most_arguments = operations.iter().map(|it| it.arguments.len()).max().unwrap_or(1);
        let slots_after = operations.len().clamp(*SLOTS_AFTER.start(), *SLOTS_AFTER.end());
        let mut script = |caller, slots: usize| {
            let call = |index| {
                let slot = Slot { caller, index };
                let operation = picker.operation(slot, operations.len());
                // Every slot has an argument, so that emptying one changes no other choice.
                let argument = picker.argument(slot, most_arguments);
                let argument = argument % operations[operation?].arguments.len();
                Some(Call { operation: operation?, argument })
            };
            Script { caller, calls: (0..slots as u8).filter_map(call).collect() }
        };
        let mut scripts = vec![script(Caller::Before, size.calls)];
        scripts
            .extend((0..size.callers as u8).map(|nth| script(Caller::Concurrent(nth), size.calls)));
        scripts.push(script(Caller::After, slots_after.max(size.calls)));
        Self::of(scripts)
    }

    fn of(mut scripts: Vec<Script>) -> Self {
        scripts.retain(|script| !script.calls.is_empty());
        Self(scripts)
    }

    /// The groups of callers that start together, each when the last has gone as far as it can.
    pub fn stages(&self) -> impl Iterator<Item = &[Script]> {
        self.0.chunk_by(|one, next| one.caller.is_concurrent() && next.caller.is_concurrent())
    }

    /// Each scenario that has one call fewer, starting with the last call.
    pub fn smaller(&self) -> Vec<Self> {
        let without = |script: usize, call: usize| {
            let mut scripts = self.0.clone();
            scripts[script].calls.remove(call);
            Self::of(scripts)
        };
        let scripts = self.0.iter().enumerate().rev();
        scripts
            .flat_map(|(at, it)| (0..it.calls.len()).rev().map(move |call| without(at, call)))
            .collect()
    }
}
