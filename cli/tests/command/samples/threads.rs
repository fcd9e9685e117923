//! A race between two threads, for a crate with no dependency.

use std::{sync::Mutex, thread};

#[test]
fn two_deposits_both_count() {
    let balance = &Mutex::new(0);
    thread::scope(|scope| {
        for amount in [10, 5] {
            scope.spawn(move || {
                let seen = *balance.lock().unwrap();
                *balance.lock().unwrap() = seen + amount;
            });
        }
    });
    assert_eq!(*balance.lock().unwrap(), 15);
}
