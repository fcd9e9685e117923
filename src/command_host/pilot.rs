//! The uncounted runs from which every later run learns what is usual for its test.
//!
//! No seed of the user's affects them, so a seed still replays alone.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    executor::{RunRequest, RunResult},
    model::{Briefing, Choices, ContextUse, Map, Pilot, StopPoint},
    strategy::Plan,
};

/// The seeded pilots, which follow the one in the plain order.
const MOST_SEEDED: u64 = 8;
/// A long test has fewer, so that together they take about this many steps and atomic operations.
const WORK_FOR_ALL: u64 = 400_000;
/// Most races are between two locked sections, but a deadlock needs a stop inside one.
const RARER_IN_A_LOCK: u64 = 4;

pub(crate) struct Pilots {
    pub briefing: Arc<Briefing>,
    /// The run in the plain order, and how long it took.
    pub plain: RunResult,
    pub time: Duration,
}

pub(crate) fn make_pilot_runs(run: &mut dyn FnMut(RunRequest) -> RunResult) -> Pilots {
    let mut briefing = Briefing { pilot: Some(Pilot::Plain), ..Briefing::default() };
    let mut run = |request, briefing: &Briefing| {
        run(RunRequest { briefing: Some(Arc::new(briefing.clone())), ..request })
    };
    let plain_order = || RunRequest::recorded(0, Plan::Replay(Choices::default()));
    let started = Instant::now();
    let mut plain = run(plain_order(), &briefing);
    let time = started.elapsed();
    let has_moved_tasks = plain.observed.as_ref().is_some_and(|observed| observed.has_moved_tasks);
    if plain.fault.is_some() && has_moved_tasks {
        // Its tasks may need the body's thread-locals.
        let at_home = Briefing { keeps_tasks_at_home: true, ..briefing.clone() };
        let second = run(plain_order(), &at_home);
        if second.fault.is_none() {
            (plain, briefing) = (second, at_home);
        }
    }
    let observed = plain.observed.as_deref().cloned().unwrap_or_default();
    briefing.task_panics = observed.task_panics;
    briefing.pilot = Some(Pilot::Seeded);

    let may_stop = cfg!(interleavings_preempt) && has_moved_tasks && !briefing.keeps_tasks_at_home;
    let work = 10 * plain.steps + observed.operations;
    let seeded = if may_stop { MOST_SEEDED.min(WORK_FOR_ALL / work.max(1)) } else { 0 };
    let mut uses = Map::default();
    merge(&mut uses, observed.contexts);
    for pilot in 0..=seeded {
        briefing.stop_points =
            if may_stop { stop_points(&uses, pilot + 1) } else { Map::default() };
        if pilot < seeded {
            let observed = run(RunRequest::seeded(pilot), &briefing).observed;
            merge(&mut uses, observed.into_iter().flat_map(|observed| observed.contexts));
        }
    }
    Pilots { briefing: Arc::new(Briefing { pilot: None, ..briefing }), plain, time }
}

fn merge(uses: &mut Map<u64, ContextUse>, more: impl IntoIterator<Item = ContextUse>) {
    for used in more {
        uses.entry(used.context).or_insert_with(|| ContextUse::new(used.context)).add(used);
    }
}

/// Gives each context the same share of a run's stops, however often it comes up.
fn stop_points(uses: &Map<u64, ContextUse>, pilots: u64) -> Map<u64, StopPoint> {
    let is_in_lock = |used: &ContextUse| 2 * used.in_lock > used.contested;
    let rarer = |used: &ContextUse| if is_in_lock(used) { RARER_IN_A_LOCK } else { 1 };
    let stoppable = uses.values().filter(|used| used.stoppable > 0);
    let shares: u64 = stoppable.map(|used| RARER_IN_A_LOCK / rarer(used)).sum();
    Map::from_iter(uses.values().map(|used| {
        let is_mostly_private = used.visits > 8 * used.contested;
        let visits = used.stoppable.div_ceil(pilots).max(1);
        let point = StopPoint {
            rarity: (shares * rarer(used) * visits).div_ceil(RARER_IN_A_LOCK).max(1),
            is_in_lock: is_in_lock(used),
            only_visits: is_mostly_private.then(|| used.contested_visits.clone()),
        };
        (used.context, point)
    }))
}
