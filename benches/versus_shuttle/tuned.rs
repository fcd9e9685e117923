//! Racy programs, one for each kind of race. The portfolio was tuned with these in view.

use crate::dialect::{Program, Shared, busy, finish, hit, programs, start};

pub const PROGRAMS: &[Program] = programs![
    check_then_act(2),
    check_then_act(20),
    late_lost_update(25),
    read_before_init(15),
    torn_transfer(12),
    publish_before_fill(20),
    release_while_in_use(6),
    lock_inversion(8),
    missed_signal(10),
    leapfrog(3),
    stampede(6),
    replies_reversed(4),
    wrap_around_twice(),
    overtaken_in_a_pipeline(4),
    deep_in_a_loop(40),
    three_way(3),
    helper_outlives_parent(5),
    long_head_start(100),
];

/// Two callers both find a connection missing, and both open one.
async fn check_then_act(callers: usize) {
    let (is_open, opened) = (Shared::new(0), Shared::new(0));
    let mut tasks = Vec::new();
    for _ in 0..callers {
        tasks.push(start!(is_open, opened; {
            if is_open.load().await == 0 {
                is_open.store(1).await;
                if opened.add(1).await == 1 { hit() }
            }
        }));
    }
    finish(tasks).await;
}

/// Two long jobs each add to a total, at different depths.
async fn late_lost_update(depth: i64) {
    let total = Shared::new(0);
    let mut tasks = Vec::new();
    for before in [depth / 3, depth] {
        tasks.push(start!(total; {
            busy(before).await;
            let seen = total.load().await;
            total.store(seen + 1).await;
            busy(depth - before).await;
        }));
    }
    finish(tasks).await;
    if total.load().await != 2 {
        hit()
    }
}

/// A slow consumer still gets ahead of a quick initialiser.
async fn read_before_init(delay: i64) {
    let config = Shared::new(0);
    let init = start!(config; { config.store(1).await; });
    let consumer = start!(config; {
        busy(delay).await;
        if config.load().await == 0 { hit() }
    });
    finish([init, consumer]).await;
}

/// An audit sees money that has left one account and not reached the other.
async fn torn_transfer(bystanders: usize) {
    let (from, to) = (Shared::new(10), Shared::new(0));
    let mut tasks = Vec::new();
    for _ in 0..bystanders {
        tasks.push(start!(; { busy(8).await; }));
    }
    tasks.push(start!(from, to; {
        busy(4).await;
        from.add(-10).await;
        to.add(10).await;
    }));
    tasks.push(start!(from, to; {
        if from.load().await + to.load().await == 0 { hit() }
    }));
    finish(tasks).await;
}

/// Many writers announce a record before they fill it, and one reader trusts them.
async fn publish_before_fill(writers: usize) {
    let (announced, filled) = (Shared::new(0), Shared::new(0));
    let mut tasks = vec![start!(announced, filled; {
        if announced.load().await > 0 && filled.load().await == 0 { hit() }
    })];
    for _ in 0..writers {
        tasks.push(start!(announced, filled; {
            announced.add(1).await;
            filled.add(1).await;
        }));
    }
    finish(tasks).await;
}

/// A reference is taken just after the last one was released and the object freed.
async fn release_while_in_use(warm_up: i64) {
    let (references, freed) = (Shared::new(1), Shared::new(0));
    let borrower = start!(references, freed; {
        busy(warm_up).await;
        if references.load().await > 0 {
            references.add(1).await;
            if freed.load().await == 1 { hit() }
        }
    });
    let owner = start!(references, freed; {
        if references.add(-1).await == 1 { freed.store(1).await; }
    });
    finish([borrower, owner]).await;
}

/// Each task holds one lock and finds the other taken.
async fn lock_inversion(warm_up: i64) {
    let (left, right, blocked) = (Shared::new(0), Shared::new(0), Shared::new(0));
    let one = start!(left, right, blocked; {
        left.store(1).await;
        if right.load().await == 1 { blocked.add(1).await; }
        left.store(0).await;
    });
    let other = start!(left, right, blocked; {
        busy(warm_up).await;
        right.store(1).await;
        if left.load().await == 1 { blocked.add(1).await; }
        right.store(0).await;
    });
    finish([one, other]).await;
    if blocked.load().await == 2 {
        hit()
    }
}

/// A whole notification falls between a waiter's check and its registration.
async fn missed_signal(work: i64) {
    let (ready, waiting, woken) = (Shared::new(0), Shared::new(0), Shared::new(0));
    let notifier = start!(ready, waiting, woken; {
        busy(work).await;
        ready.store(1).await;
        if waiting.load().await == 1 { woken.store(1).await; }
    });
    let waiter = start!(ready, waiting; {
        busy(2).await;
        if ready.load().await == 0 { waiting.store(1).await; }
    });
    finish([notifier, waiter]).await;
    if waiting.load().await > woken.load().await {
        hit()
    }
}

/// Two retry loops spoil each other's attempt every time, and one gives up.
async fn leapfrog(attempts: i64) {
    let owner = Shared::new(0);
    let mut tasks = Vec::new();
    for me in 1..=2 {
        tasks.push(start!(owner; {
            for _ in 0..attempts {
                owner.store(me).await;
                busy(1).await;
                if owner.load().await == me { return }
            }
            hit()
        }));
    }
    finish(tasks).await;
}

/// Every client is past the limiter's check before any has been counted.
async fn stampede(clients: i64) {
    let admitted = Shared::new(0);
    let mut tasks = Vec::new();
    for client in 0..clients {
        tasks.push(start!(admitted; {
            busy(client % 3).await;
            if admitted.load().await == 0 && admitted.add(1).await == clients - 1 { hit() }
        }));
    }
    finish(tasks).await;
}

/// Replies come back in just the reverse of the order of their requests.
async fn replies_reversed(requests: i64) {
    let (arrived, in_reverse) = (Shared::new(0), Shared::new(0));
    let mut tasks = Vec::new();
    for request in 1..=requests {
        tasks.push(start!(arrived, in_reverse; {
            busy(1).await;
            if arrived.add(1).await == requests - request { in_reverse.add(1).await; }
        }));
    }
    finish(tasks).await;
    if in_reverse.load().await == requests {
        hit()
    }
}

/// A two-bit version comes round to the same value between a reader's two looks at it.
async fn wrap_around_twice() {
    let writes = Shared::new(0);
    let writer = start!(writes; { for _ in 0..7 { writes.add(1).await; } });
    let reader = start!(writes; {
        let before = writes.load().await;
        busy(1).await;
        if writes.load().await == before + 4 { hit() }
    });
    finish([writer, reader]).await;
}

/// Two jobs keep their order through every stage but the last.
async fn overtaken_in_a_pipeline(stages: usize) {
    let counters: Vec<_> = (0..stages).map(|_| Shared::new(0)).collect();
    let mut tasks = Vec::new();
    for _ in 0..2 {
        tasks.push(start!(counters; {
            let mut places = Vec::new();
            for counter in &counters { places.push(counter.add(1).await); }
            if places.pop() == Some(1) && !places.contains(&1) { hit() }
        }));
    }
    finish(tasks).await;
}

/// A table is unusable while it grows, halfway through a run of inserts.
async fn deep_in_a_loop(inserts: i64) {
    let size = Shared::new(0);
    let inserter = start!(size; { for _ in 0..inserts { size.add(1).await; } });
    let reader = start!(size; { if size.load().await == inserts / 2 { hit() } });
    finish([inserter, reader]).await;
}

/// A lease is renewed, expired and granted again, each inside the other's window.
async fn three_way(warm_up: i64) {
    let (holder, is_stale) = (Shared::new(1), Shared::new(0));
    let renewer = start!(holder; {
        busy(warm_up).await;
        if holder.load().await == 1 && holder.store(1).await == 2 { hit() }
    });
    let reaper = start!(holder, is_stale; {
        is_stale.store(1).await;
        busy(warm_up).await;
        holder.store(0).await;
    });
    let rival = start!(holder, is_stale; {
        if is_stale.load().await == 1 && holder.load().await == 0 { holder.store(2).await; }
    });
    finish([renewer, reaper, rival]).await;
}

/// A task that a handler spawned writes after the next request has reused the buffer.
async fn helper_outlives_parent(work: i64) {
    let buffer = Shared::new(0);
    let handler = start!(buffer; {
        busy(work).await;
        let helper = start!(buffer; { buffer.store(1).await; });
        busy(work).await;
        buffer.store(2).await;
        if buffer.load().await == 1 { hit() }
        finish([helper]).await;
    });
    let other = start!(; { busy(work).await; });
    finish([handler, other]).await;
}

/// A producer fills a whole queue before its consumer takes anything.
async fn long_head_start(capacity: i64) {
    let queued = Shared::new(0);
    let consumer = start!(queued; { for _ in 0..capacity { queued.add(-1).await; } });
    let producer = start!(queued; {
        for _ in 0..capacity { if queued.add(1).await == capacity - 1 { hit() } }
    });
    finish([consumer, producer]).await;
}
