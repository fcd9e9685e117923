//! Two threads that count under one lock. They do so little that a run's cost is mostly overhead.

use std::{sync::Mutex, thread};

const TURNS: u32 = 3;

pub fn correct() {
    count_with(|count| *count.lock().unwrap() += 1);
}

pub fn racy() {
    count_with(|count| {
        let seen = *count.lock().unwrap();
        *count.lock().unwrap() = seen + 1;
    });
}

fn count_with(add_one: fn(&Mutex<u32>)) {
    let count = Mutex::new(0);
    thread::scope(|scope| {
        let threads = [(); 2].map(|()| scope.spawn(|| (0..TURNS).for_each(|_| add_one(&count))));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
    assert_eq!(count.into_inner().unwrap(), 2 * TURNS);
}
