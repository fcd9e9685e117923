//! Lists that cannot be checked are refused at once, with the cause.

use std::panic::{AssertUnwindSafe, catch_unwind};

use interleavings::Operations;

use super::racy_numbers;
use crate::support::assert_contains;

fn refusal<T>(list: impl FnOnce() -> T) -> Option<String> {
    let payload = catch_unwind(AssertUnwindSafe(list)).err()?;
    let fixed = payload.downcast_ref::<&str>().map(ToString::to_string);
    fixed.or_else(|| payload.downcast_ref().cloned())
}

#[test]
fn the_limit_is_the_one_that_the_manual_states() {
    let refusal = |callers, calls| refusal(|| racy_numbers().callers(callers).calls(calls).check());
    for (callers, calls) in [(1, 32), (2, 6), (3, 3), (4, 2), (6, 1)] {
        assert_eq!(refusal(callers, calls), None);
        assert_contains(refusal(callers, calls + 1).unwrap(), "it allows 2520 orders");
        assert!(refusal(callers + 1, calls).is_some());
    }
    assert!(refusal(usize::MAX, usize::MAX).is_some() && refusal(usize::MAX, 1).is_some());
    assert_contains(refusal(0, 1).unwrap(), "callers(0)");
    assert_contains(refusal(1, 0).unwrap(), "calls(0)");
}

#[test]
fn an_operation_needs_some_arguments_but_not_all() {
    let with = |arguments: std::ops::Range<u64>| {
        refusal(|| Operations::new(async || ()).op("get", arguments, async |(), key| key)).unwrap()
    };
    assert_contains(with(0..0), "`get` has no arguments to pick from: give it `[()]`");
    assert_contains(with(0..u64::MAX), "`get` has more than 10000 arguments");
}

#[test]
fn a_list_needs_an_operation() {
    let empty = || Operations::new(async || ());
    assert_contains(refusal(|| empty().check()).unwrap(), "needs at least one `op`");
    assert_contains(refusal(|| empty().cancel_safe()).unwrap(), "must come after the `op`");
}
