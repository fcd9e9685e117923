//! The scenarios that seeds give are stored with them, so they must never change.

use std::sync::{Arc, Mutex};

use interleavings::Operations;

use crate::support::{golden::assert_pinned, harness};

#[test]
fn seeds_keep_their_scenarios() {
    assert_pinned(include_str!("golden/scenarios.txt"), &harness(), async || {
        let logs = Mutex::new(Vec::new());
        let new_log = async || {
            let log = Arc::<Mutex<String>>::default();
            logs.lock().unwrap().push(Arc::clone(&log));
            log
        };
        let note = |name| {
            async move |log: &Arc<Mutex<String>>, digit| {
                *log.lock().unwrap() += &format!("{name}{digit}")
            }
        };
        Operations::new(new_log).op("a", 0..2, note('a')).op("b", 0..5, note('b')).check().await;
        // The first state is the scenario's own, and the others are the judge's.
        let first = logs.into_inner().unwrap().remove(0);
        first.lock().unwrap().clone()
    });
}
