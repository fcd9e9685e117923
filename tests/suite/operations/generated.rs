//! Types that are made from a seed, with their verdicts known beforehand.

use interleavings::{Operations, yield_now};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use std::sync::Mutex;
use tokio::sync::Notify;

use crate::support::harness;

const STATES: usize = 4;

/// What an operation does in each state: where it goes and what it gives, or else that it waits.
type Rule = Vec<Option<(usize, u8)>>;

#[derive(Default)]
struct Machine {
    state: Mutex<usize>,
    change: Notify,
}

impl Machine {
    /// It takes effect in one step, however long it is on its way there and back.
    async fn apply(&self, rule: &Rule, [before, after]: [u8; 2]) -> u8 {
        pause(before).await;
        let result = loop {
            let change = self.change.notified();
            if let Some(result) = self.try_apply(rule) {
                break result;
            }
            change.await;
        };
        pause(after).await;
        result
    }

    fn try_apply(&self, rule: &Rule) -> Option<u8> {
        let mut state = self.state.lock().unwrap();
        let (next, result) = rule[*state]?;
        *state = next;
        self.change.notify_waiters();
        Some(result)
    }
}

async fn pause(count: u8) {
    for _ in 0..count {
        yield_now().await;
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn an_atomic_machine_raises_no_alarm(
        operations in vec((vec(prop::option::weighted(0.8, (0..STATES, 0..3_u8)), STATES), [0..3_u8, 0..3]), 1..4),
        may_drop: bool,
    ) {
        let check = async || {
            let mut list = Operations::new(async || Machine::default())
                .op("state", [()], async |machine, ()| *machine.state.lock().unwrap());
            for (number, (rule, pauses)) in operations.iter().cloned().enumerate() {
                let apply = async move |machine: &Machine, ()| machine.apply(&rule, pauses).await;
                list = list.op(&format!("op{number}"), [()], apply);
                if may_drop {
                    list = if pauses[1] == 0 { list.cancel_safe() } else { list.cancellable() };
                }
            }
            list.check().await;
        };
        let report = harness().runs(30).explore(check).unwrap();
        prop_assert_eq!(report.failed(), 0, "{}", report);
    }
}
