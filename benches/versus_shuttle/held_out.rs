//! Racy programs that were written after the portfolio was fixed. Never tune for these.

use crate::dialect::{Program, Shared, busy, finish, hit, programs, start};

pub const PROGRAMS: &[Program] = programs![
    double_checked_init(8),
    token_refresh(5),
    shutdown_with_work_queued(4),
    two_leaders(5),
    ring_overrun(4),
    last_item_stolen(6),
    snapshot_across_shards(5),
    retry_applied_twice(12),
    reused_barrier(3),
    pool_over_its_limit(10),
    log_truncated_under_reader(20),
    config_seen_out_of_order(6),
];

/// One caller finds the flag set, and the value not yet written.
async fn double_checked_init(callers: i64) {
    let (is_set, value) = (Shared::new(0), Shared::new(0));
    let mut tasks = Vec::new();
    for caller in 0..callers {
        tasks.push(start!(is_set, value; {
            busy(3 * caller).await;
            if is_set.store(1).await == 0 {
                value.store(7).await;
            } else if caller == callers - 1 && value.load().await == 0 {
                hit();
            }
        }));
    }
    finish(tasks).await;
}

/// A request is sent with a token that has since been replaced twice, and so is revoked.
async fn token_refresh(work: i64) {
    let token = Shared::new(0);
    let mut tasks = vec![start!(token; {
        for _ in 0..2 {
            busy(work).await;
            token.add(1).await;
        }
    })];
    for _ in 0..3 {
        tasks.push(start!(token; {
            let held = token.load().await;
            if token.load().await == held + 2 { hit() }
        }));
    }
    finish(tasks).await;
}

/// A job is accepted after the worker's last look at the queue.
async fn shutdown_with_work_queued(jobs: i64) {
    let (is_closed, queued) = (Shared::new(0), Shared::new(0));
    let producer = start!(is_closed, queued; {
        for _ in 0..jobs {
            busy(2).await;
            if is_closed.load().await == 0 { queued.add(1).await; }
        }
    });
    let worker = start!(is_closed, queued; {
        busy(2 * jobs).await;
        is_closed.store(1).await;
        busy(3).await;
        queued.store(0).await;
    });
    finish([producer, worker]).await;
    if queued.load().await > 0 {
        hit();
    }
}

/// Voters check and record their votes in two steps, and two candidates each get a majority.
async fn two_leaders(voters: usize) {
    let ballots: Vec<_> = (0..voters).map(|_| Shared::new(0)).collect();
    let leaders = Shared::new(0);
    let mut tasks = Vec::new();
    for candidate in 1..=2 {
        tasks.push(start!(ballots, leaders; {
            let mut votes = 0;
            for ballot in &ballots {
                if ballot.load().await == 0 {
                    ballot.store(candidate).await;
                    votes += 1;
                }
            }
            if 2 * votes > voters + 1 && leaders.add(1).await == 1 { hit() }
        }));
    }
    finish(tasks).await;
}

/// A writer laps the ring between a reader's claim of a slot and its read.
async fn ring_overrun(slots: i64) {
    let (head, slot_zero) = (Shared::new(0), Shared::new(0));
    let writer = start!(head, slot_zero; {
        for item in 0..3 * slots {
            if item % slots == 0 { slot_zero.store(item).await; }
            head.add(1).await;
        }
    });
    let reader = start!(head, slot_zero; {
        busy(slots).await;
        if head.load().await == slots + 1 && slot_zero.load().await != slots { hit() }
    });
    finish([writer, reader]).await;
}

/// The owner of a deque and a thief both take its last item.
async fn last_item_stolen(items: i64) {
    let (top, bottom, taken) = (Shared::new(0), Shared::new(items), Shared::new(0));
    let owner = start!(top, bottom, taken; {
        while top.load().await < bottom.load().await {
            bottom.add(-1).await;
            taken.add(1).await;
            busy(2).await;
        }
    });
    let thief = start!(top, bottom, taken; {
        if top.load().await < bottom.load().await {
            top.add(1).await;
            taken.add(1).await;
        }
    });
    finish([owner, thief]).await;
    if taken.load().await > items {
        hit();
    }
}

/// An item moves just ahead of a scan, and is counted in three shards.
async fn snapshot_across_shards(count: usize) {
    let shards: Vec<_> = (0..count).map(|shard| Shared::new((shard == 0).into())).collect();
    let mover = start!(shards; {
        for pair in shards.windows(2) {
            pair[0].store(0).await;
            pair[1].store(1).await;
        }
    });
    let scanner = start!(shards; {
        let mut seen = 0;
        for shard in &shards { seen += shard.load().await; }
        if seen >= 3 { hit() }
    });
    finish([mover, scanner]).await;
}

/// A retry passes the check for duplicates just before the slow first attempt records itself.
async fn retry_applied_twice(backoff: i64) {
    let (is_recorded, applied) = (Shared::new(0), Shared::new(0));
    let mut tasks = Vec::new();
    for attempt in 0..3 {
        tasks.push(start!(is_recorded, applied; {
            busy(attempt * backoff).await;
            if is_recorded.load().await == 0 {
                is_recorded.store(1).await;
                if applied.add(1).await == 2 { hit() }
            }
        }));
    }
    finish(tasks).await;
}

/// A party arrives for the next round before the last one in has reset the count.
async fn reused_barrier(parties: i64) {
    let (arrived, round) = (Shared::new(0), Shared::new(0));
    let mut tasks = Vec::new();
    for party in 0..parties {
        tasks.push(start!(arrived, round; {
            busy(party).await;
            if arrived.add(1).await == parties - 1 {
                round.store(1).await;
                if arrived.store(0).await > parties { hit() }
            } else if round.load().await == 1 {
                busy(4).await;
                arrived.add(1).await;
            }
        }));
    }
    finish(tasks).await;
}

/// A pool of four checks its size, connects, and only then counts: seven are out at once.
async fn pool_over_its_limit(clients: i64) {
    let out = Shared::new(0);
    let mut tasks = Vec::new();
    for _ in 0..clients {
        tasks.push(start!(out; {
            if out.load().await < 4 {
                busy(1).await;
                if out.add(1).await == 6 { hit() }
                out.add(-1).await;
            }
        }));
    }
    finish(tasks).await;
}

/// Among busy appenders, a compaction falls between a reader's look at the start and its read.
async fn log_truncated_under_reader(appends: i64) {
    let (first, length) = (Shared::new(0), Shared::new(0));
    let mut tasks = Vec::new();
    for _ in 0..3 {
        tasks.push(start!(length; { for _ in 0..appends { length.add(1).await; } }));
    }
    tasks.push(start!(first, length; {
        let end = length.load().await;
        if end > appends { first.store(end).await; }
    }));
    tasks.push(start!(first; { if first.load().await < first.load().await { hit() } }));
    finish(tasks).await;
}

/// Each update is pushed by a task of its own, and the first one lands last.
async fn config_seen_out_of_order(updates: i64) {
    let version = Shared::new(0);
    let mut tasks = Vec::new();
    for update in 1..=updates {
        busy(3).await;
        tasks.push(start!(version; {
            busy(1).await;
            version.store(update).await;
        }));
    }
    finish(tasks).await;
    if version.load().await == 1 {
        hit();
    }
}
