//! In generated programs, only steps that touch one variable can race. Only they are ever named.

use std::cell::Cell;

use futures::{StreamExt, stream};
use interleavings::async_wrap;
use proptest::{collection::vec, prelude::*};

use crate::support::harness;

const VARIABLES: usize = 4;

#[derive(Clone, Copy, Debug)]
struct Access {
    variable: usize,
    is_write: bool,
}

fn any_worker() -> impl Strategy<Value = Vec<Access>> {
    let access = (0..VARIABLES, any::<bool>());
    vec(access.prop_map(|(variable, is_write)| Access { variable, is_write }), 1..6)
}

/// What each worker writes depends on all that it has read. `at_once` of them run together.
async fn run(workers: &[Vec<Access>], at_once: usize) {
    let memory: [Cell<u64>; VARIABLES] = Default::default();
    let work = async |(mut seen, accesses): (u64, &Vec<Access>)| {
        for &Access { variable, is_write } in accesses {
            let (cell, verb) = (&memory[variable], if is_write { "write" } else { "read" });
            let access = async {
                match is_write {
                    true => cell.set(seen),
                    false => seen = (seen * 31 + cell.get()) % 1_009,
                }
            };
            async_wrap(access).named(format!("{verb} {variable}")).await;
        }
    };
    stream::iter((1..).zip(workers)).for_each_concurrent(at_once, work).await;
    assert!(!memory.iter().map(Cell::get).sum::<u64>().is_multiple_of(3));
}

proptest! {
    #![proptest_config(super::seeded(100))]

    #[test]
    fn the_pair_is_two_accesses_to_one_variable_and_one_is_a_write(
        workers in vec(any_worker(), 2..6),
        at_once in 2..6_usize,
    ) {
        let report = harness().runs(20).explore(async || run(&workers, at_once).await).unwrap();
        if report.passed() > 0 && let [failure] = report.failures() {
            let race = failure.race().map(ToString::to_string).unwrap_or_default();
            let labels: Vec<_> = race.split('"').skip(1).step_by(2).collect();
            let is_right = race.matches("(request ").count() == 2
                && labels[0].split(' ').next_back() == labels[1].split(' ').next_back()
                && race.contains("write");
            prop_assert!(is_right, "{report}");
        }
    }
}
