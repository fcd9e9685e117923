//! Races with no await in between. Each program tells whether it has met its bug.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use super::{
    runtime::spawn,
    sync::{Mutex, RwLock, atomic::AtomicUsize},
};

/// Does `work` in each of `count` tasks, which it numbers, and counts those in which it gives true.
async fn in_tasks<S: Send + Sync + 'static>(
    count: usize,
    state: &Arc<S>,
    work: fn(&S, usize) -> bool,
) -> usize {
    let tasks = (0..count).map(|number| {
        let state = Arc::clone(state);
        spawn(async move { work(&state, number) })
    });
    let mut total = 0;
    for task in Vec::from_iter(tasks) {
        total += usize::from(task.await.unwrap());
    }
    total
}

fn counters<const N: usize>() -> Arc<[AtomicUsize; N]> {
    Arc::new([0; N].map(AtomicUsize::new))
}

/// Operations that touch nothing of another task's.
fn busy(operations: usize) {
    let own = Mutex::new(0);
    (0..operations).for_each(|_| *own.lock().unwrap() += 1);
}

fn claim(is_taken: &Mutex<bool>) -> bool {
    let was_free = !*is_taken.lock().unwrap();
    *is_taken.lock().unwrap() = true;
    was_free
}

pub async fn claimed_twice() -> bool {
    in_tasks(2, &Arc::default(), |is_taken, _| claim(is_taken)).await > 1
}

pub async fn claimed_twice_amid_other_work() -> bool {
    let work = |is_taken: &Mutex<bool>, number| {
        busy(40 + 60 * number);
        let has_won = claim(is_taken);
        busy(50);
        has_won
    };
    in_tasks(2, &Arc::default(), work).await > 1
}

pub async fn initialised_twice() -> bool {
    let work = |config: &RwLock<Option<usize>>, number| {
        busy(10 * number);
        let is_missing = config.read().unwrap().is_none();
        if is_missing {
            *config.write().unwrap() = Some(number);
        }
        is_missing
    };
    in_tasks(3, &Arc::default(), work).await > 1
}

pub async fn over_the_limit() -> bool {
    let enter = |[inside]: &[AtomicUsize; 1], number| {
        busy(5 * number);
        let has_room = inside.load(SeqCst) < 5;
        if has_room {
            inside.fetch_add(1, SeqCst);
        }
        has_room
    };
    in_tasks(6, &counters(), enter).await > 5
}

pub async fn freed_twice() -> bool {
    let release = |[released]: &[AtomicUsize; 1], number| {
        busy(8 * number);
        released.fetch_add(1, SeqCst);
        released.load(SeqCst) == 4
    };
    in_tasks(4, &counters(), release).await > 1
}

pub async fn audit_during_a_transfer() -> bool {
    let work = |[from, to]: &[Mutex<u32>; 2], number| {
        busy(30 * number);
        if number == 0 {
            *from.lock().unwrap() -= 1;
            *to.lock().unwrap() += 1;
            return false;
        }
        let (from, to) = (from.lock().unwrap(), to.lock().unwrap());
        *from + *to != 2
    };
    in_tasks(2, &Arc::new([1, 1].map(Mutex::new)), work).await > 0
}

pub async fn stale_cache() -> bool {
    let work = |[stored, cached]: &[Mutex<u32>; 2], number| {
        busy(20 * number);
        if number == 0 {
            let value = *stored.lock().unwrap();
            *cached.lock().unwrap() = value;
        } else {
            *stored.lock().unwrap() = 2;
            *cached.lock().unwrap() = 0;
        }
        false
    };
    let state = Arc::new([1, 0].map(Mutex::new));
    in_tasks(2, &state, work).await;
    *state[1].lock().unwrap() == 1
}

/// The reader minds only one of the writer's 20 rounds.
pub async fn torn_in_one_round() -> bool {
    let work = |[low, high]: &[AtomicUsize; 2], number| {
        if number == 0 {
            return (low.load(SeqCst), high.load(SeqCst)) == (13, 12);
        }
        for round in 1..=20 {
            low.store(round, SeqCst);
            high.store(round, SeqCst);
        }
        false
    };
    in_tasks(2, &counters(), work).await > 0
}

/// Three tasks must be between the same two lines at once.
pub async fn three_inside() -> bool {
    let pass = |[inside]: &[AtomicUsize; 1], number| {
        busy(10 * number);
        let others = inside.fetch_add(1, SeqCst);
        inside.fetch_sub(1, SeqCst);
        others == 2
    };
    in_tasks(3, &counters(), pass).await > 0
}

/// The reader sees a value before and after, and another one in between.
pub async fn changed_and_changed_back() -> bool {
    let work = |[value]: &[AtomicUsize; 1], number| {
        busy(10);
        if number == 0 {
            return [(); 3].map(|()| value.load(SeqCst)) == [0, 1, 0];
        }
        value.store(1, SeqCst);
        value.store(0, SeqCst);
        false
    };
    in_tasks(2, &counters(), work).await > 0
}
