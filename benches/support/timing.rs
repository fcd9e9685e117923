//! Times several things against each other.

use std::time::{Duration, Instant};

const ROUNDS: usize = 9;

/// The shortest time that each took. They take turns, so that a noisy moment favours none.
pub fn best_of<const COUNT: usize>(contenders: [&dyn Fn(); COUNT]) -> [Duration; COUNT] {
    let mut shortest = [Duration::MAX; COUNT];
    for index in (0..COUNT).cycle().take(ROUNDS * COUNT) {
        let started = Instant::now();
        contenders[index]();
        shortest[index] = shortest[index].min(started.elapsed());
    }
    shortest
}
