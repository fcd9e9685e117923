//! Picks the lanes and steps of a trace that matter, and folds the rest.

use std::{collections::BTreeSet, time::Duration};

use super::{Pair, lane_names::lane_title};
use crate::model::{ChoiceKind, Departure, LaneId, Step, Trace, counted};

/// A run with no more lanes than this has no bystanders to hide.
const MAX_COLUMNS: usize = 5;
/// Of a run's many departures, the last few are the ones shown.
const MAX_EFFECTS: usize = 6;

/// How much of a trace there is room for.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub steps: usize,
    /// Where not all steps fit, how many are shown on each side of one that matters.
    pub context: usize,
}

pub(super) enum Row<'a> {
    Step {
        /// The step's number, from 1, counting the folded steps too.
        number: usize,
        column: usize,
        step: &'a Step,
        is_racing: bool,
    },
    /// Stands for steps that are left out.
    Fold(String),
    /// A move of the clock, the effect of a choice, or a racing step that was never taken.
    Remark(String),
}

pub(super) struct Table<'a> {
    /// The heading of each lane's column.
    pub headings: Vec<String>,
    pub rows: Vec<Row<'a>>,
}

impl<'a> Table<'a> {
    pub fn new(trace: &'a Trace, pair: Option<&Pair>, lanes: Vec<LaneId>, room: Room) -> Self {
        let effects = shown_effects(trace);
        let is_racing = |step: &Step| pair.is_some_and(|pair| pair.contains(step));
        let shown = nearest_steps(trace, &lanes, room, |index, step| {
            is_racing(step) || effects.iter().any(|effect| effect.steps_before == index + 1)
        });

        let mut rows = Vec::new();
        let mut folded_from = 0;
        let mut time = Duration::ZERO;
        for (index, step) in shown.into_iter().map(|index| (index, &trace.steps[index])) {
            let Some(column) = lanes.iter().position(|&lane| lane == step.lane) else { continue };
            rows.extend(fold(&trace.steps[folded_from..index], &lanes, 0));
            folded_from = index + 1;
            if step.time != time {
                time = step.time;
                rows.push(Row::Remark(format!("the clock reads {time:?}")));
            }
            rows.push(Row::Step { number: index + 1, column, step, is_racing: is_racing(step) });
            let made_here = effects.iter().filter(|effect| effect.steps_before == index + 1);
            // An extra poll is a step of its own.
            let made_here = made_here.filter(|one| one.position.kind != ChoiceKind::ExtraPoll);
            rows.extend(made_here.filter_map(|effect| effect.effect()).map(Row::Remark));
        }
        rows.extend(fold(&trace.steps[folded_from..], &lanes, trace.lost_steps));
        let racing = pair.into_iter().flat_map(Pair::steps);
        for step in racing.filter(|step| !trace.steps.iter().any(|own| own.is_same_as(step))) {
            rows.push(Row::Remark(format!("not reached in this run: {step}")));
        }
        Self { headings: lanes.iter().map(|&lane| lane_title(lane, trace, pair)).collect(), rows }
    }
}

fn shown_effects(trace: &Trace) -> Vec<&Departure> {
    let departures = trace.departures.iter().rev();
    let mut effects: Vec<_> =
        departures.filter(|departure| departure.effect().is_some()).take(MAX_EFFECTS).collect();
    effects.reverse();
    effects
}

/// The racing lanes, the lane that ran last, and those in which a choice had an effect. With no
/// pair to go by, or with few lanes in all, the others that ran last fill the columns.
pub(super) fn involved_lanes(trace: &Trace, pair: Option<&Pair>) -> Vec<LaneId> {
    let racing = pair.into_iter().flat_map(Pair::steps);
    let effects = shown_effects(trace);
    let affected = effects.iter().filter_map(|effect| trace.steps[..effect.steps_before].last());
    let all: BTreeSet<_> = trace.steps.iter().map(|step| step.lane).collect();
    let fillers = if pair.is_none() || all.len() <= MAX_COLUMNS { &trace.steps[..] } else { &[] };

    let mut lanes = BTreeSet::new();
    for step in racing.chain(trace.steps.last()).chain(affected).chain(fillers.iter().rev()) {
        if lanes.len() < MAX_COLUMNS {
            lanes.insert(step.lane);
        }
    }
    lanes.into_iter().collect()
}

/// Picks the steps that matter and the last one, with those around them in the table or just before
/// them in their lanes. Each lane's first step is picked too, since it shows where the lane comes
/// from.
fn nearest_steps(
    trace: &Trace,
    lanes: &[LaneId],
    room: Room,
    matters: impl Fn(usize, &Step) -> bool,
) -> BTreeSet<usize> {
    let steps = trace.steps.iter().enumerate();
    let candidates: Vec<_> = steps.filter(|(_, step)| lanes.contains(&step.lane)).collect();
    let is_anchor = |&rank: &usize| {
        let (index, step) = candidates[rank];
        rank + 1 == candidates.len() || matters(index, step)
    };
    let anchors: Vec<_> = (0..candidates.len()).filter(is_anchor).collect();
    let distance = |rank: usize| {
        let own = candidates[rank].1.key;
        let in_lane = anchors.iter().filter(|&&anchor| anchor + 1 < candidates.len());
        let in_lane = in_lane.map(|&anchor| candidates[anchor].1.key).filter_map(|later| {
            later.progress.checked_sub(own.progress).filter(|_| later.lane == own.lane)
        });
        let in_table = anchors.iter().map(|anchor| anchor.abs_diff(rank));
        let as_first = (own.progress == 0).then_some(1);
        in_table.chain(in_lane.map(|steps| steps as usize)).chain(as_first).min().unwrap_or(0)
    };
    let mut ranks: Vec<_> = (0..candidates.len()).collect();
    if ranks.len() > room.steps {
        ranks.retain(|&rank| distance(rank) <= room.context);
        ranks.sort_by_key(|&rank| distance(rank));
        ranks.truncate(room.steps);
    }
    let mut shown: BTreeSet<_> = ranks.into_iter().map(|rank| candidates[rank].0).collect();
    // Folding one step would save nothing.
    let is_lone =
        |&index: &usize| index > 0 && shown.contains(&(index - 1)) && shown.contains(&(index + 1));
    let lone: Vec<_> = candidates.iter().map(|(index, _)| *index).filter(is_lone).collect();
    shown.extend(lone);
    shown
}

fn fold<'a>(steps: &[Step], lanes: &[LaneId], unrecorded: u64) -> Option<Row<'a>> {
    let count = steps.len() as u64 + unrecorded;
    let folded: BTreeSet<_> = steps.iter().map(|step| step.lane).collect();
    let whose = match folded.first() {
        _ if unrecorded > 0 => String::new(),
        Some(lane) if folded.len() == 1 => format!(" of {lane}"),
        _ if lanes.iter().any(|lane| folded.contains(lane)) => {
            format!(" of {} lanes", folded.len())
        }
        _ => format!(" of {} other lanes", folded.len()),
    };
    (count > 0).then(|| Row::Fold(format!("{}{whose}", counted(count, "step"))))
}
