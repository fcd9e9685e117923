//! The uncounted runs from which every later run learns what is usual for its test.
//!
//! No seed of the user's affects them, so a seed means the same run in every call.

use std::sync::Arc;

use crate::{
    executor::{RunRequest, RunResult},
    model::{Briefing, Choices, ContextUse, Map, Pilot, StopPoint},
    search::Plan,
};

/// The seeded pilots, which follow the one in the plain order.
const MOST_SEEDED: u64 = 8;
/// A long test has fewer pilots, so that together they take about this many steps and atomic
/// operations.
const WORK_FOR_ALL: u64 = 400_000;
/// Some stops are made this many times rarer. Most races are between two locked sections, and only
/// a deadlock needs a stop inside one. A stop just after a load adds an order only where the next
/// operation has no hook.
const RARER: u64 = 4;

/// What the pilot runs of a test have shown.
pub struct Pilots {
    /// What every later run is told.
    pub briefing: Arc<Briefing>,
    /// The run in the plain order.
    pub plain: RunResult,
}

/// Asks for the first pilot run, in which every choice has its plain answer.
pub fn plain_pilot() -> RunRequest {
    let briefing = Some(Briefing { pilot: Some(Pilot::Plain), ..Briefing::default() }.into());
    RunRequest { briefing, ..RunRequest::recorded(0, Plan::Replay(Choices::default())) }
}

/// Makes the pilot runs of a test, with `run`.
pub fn make_pilot_runs(run: &mut dyn FnMut(RunRequest) -> RunResult) -> Pilots {
    let mut briefing = Briefing { pilot: Some(Pilot::Plain), ..Briefing::default() };
    let mut run = |request, briefing: &Briefing| {
        run(RunRequest { briefing: Some(Arc::new(briefing.clone())), ..request })
    };

    let plain = run(plain_pilot(), &briefing);
    let mut observed = plain.observed.as_deref().cloned().unwrap_or_default();
    briefing.task_panics = observed.task_panics.clone();
    if observed.could_go_side_by_side {
        briefing.pilot = Some(Pilot::SideBySide);
        let second = run(plain_pilot(), &briefing);
        // The test's tasks may need the thread-locals of the thread that drives them.
        briefing.keeps_tasks_at_home = !second.has_passed() && plain.has_passed();
        if let Some(second) = second.observed.filter(|_| !briefing.keeps_tasks_at_home) {
            briefing.task_panics.extend(second.task_panics);
            observed.contexts = second.contexts;
        }
    }

    briefing.pilot = Some(Pilot::Seeded);
    let work = 10 * plain.steps + observed.operations;
    let may_stop = observed.has_choices && observed.operations > 0;
    let seeded = if may_stop { MOST_SEEDED.min(WORK_FOR_ALL / work.max(1)) } else { 0 };
    let mut uses = Map::default();
    merge(&mut uses, observed.contexts);
    for pilot in 0..=seeded {
        briefing.stop_points = stop_points(&uses, pilot + 1);
        if pilot < seeded {
            let observed = run(RunRequest::seeded(pilot), &briefing).observed;
            merge(&mut uses, observed.into_iter().flat_map(|observed| observed.contexts));
        }
    }
    Pilots { briefing: Arc::new(Briefing { pilot: None, ..briefing }), plain }
}

fn merge(uses: &mut Map<u64, ContextUse>, more: impl IntoIterator<Item = ContextUse>) {
    for used in more {
        uses.entry(used.context).or_insert_with(|| ContextUse::new(used.context)).add(used);
    }
}

/// Shares a run's stops out, however often each context comes up.
///
/// Half are shared among all contexts. The other half are shared first among the lines at which the
/// user's code spawns, or else a short task of theirs would be lost among their dependencies.
fn stop_points(uses: &Map<u64, ContextUse>, pilots: u64) -> Map<u64, StopPoint> {
    let is_in_lock = |used: &ContextUse| 2 * used.in_lock > used.contested;
    let share = |used: &ContextUse| if is_in_lock(used) || used.is_after_load { 1 } else { RARER };
    let (mut all_shares, mut shares_by_origin) = (0, Map::<u64, u64>::default());
    for used in uses.values().filter(|used| used.stoppable > 0) {
        all_shares += share(used);
        if let Some(origin) = used.own_origin {
            *shares_by_origin.entry(origin).or_default() += share(used);
        }
    }
    Map::from_iter(uses.values().map(|used| {
        let own_shares = used.own_origin.and_then(|origin| shares_by_origin.get(&origin));
        let shares = match own_shares.map(|shares| shares * shares_by_origin.len() as u64) {
            Some(own) => 2 * own * all_shares / (own + all_shares),
            None if shares_by_origin.is_empty() => all_shares,
            None => 2 * all_shares,
        };
        let is_mostly_private = used.visits > 8 * used.contested;
        let visits = used.stoppable.div_ceil(pilots).max(1);
        let point = StopPoint {
            rarity: Some((shares * visits).div_ceil(share(used)).max(1)),
            is_in_lock: is_in_lock(used),
            only_visits: is_mostly_private.then(|| used.contested_visits.clone()),
        };
        (used.context, point)
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_task_of_the_users_is_not_lost_among_a_thousand_other_contexts() {
        let used = |context, own_origin| {
            let counts = ContextUse { visits: 1, contested: 1, stoppable: 1, ..Default::default() };
            (context, ContextUse { context, own_origin, ..counts })
        };
        let others = (1..1_000).map(|context| used(context, None));
        let points = stop_points(&others.chain([used(0, Some(7))]).collect(), 1);
        assert_eq!([0, 1].map(|context| points[&context].rarity), [Some(2), Some(2_000)]);
    }
}
