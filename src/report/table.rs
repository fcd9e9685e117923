//! Lays a trace out as a table, with a column for each lane that matters.

use std::{collections::BTreeSet, fmt, time::Duration};

use super::{Departure, LaneId, Pair, Step, Trace, counted};

const MAX_COLUMNS: usize = 4;
/// Of a run's many departures, the last few are the ones shown.
const MAX_EFFECTS: usize = 6;

pub(super) enum Row<'a> {
    Step {
        /// From 1, counting the folded steps too.
        number: usize,
        column: usize,
        step: &'a Step,
        is_racing: bool,
    },
    /// A fold, a move of the clock, or the effect of a choice.
    Remark(String),
}

pub(super) struct Table<'a> {
    pub lanes: Vec<LaneId>,
    pub rows: Vec<Row<'a>>,
}

impl<'a> Table<'a> {
    /// Short enough for a log.
    pub fn brief(trace: &'a Trace, pair: Option<&'a Pair>) -> Self {
        Self::new(trace, pair, involved_lanes(trace, pair), 16)
    }

    /// Shows `room` steps of `lanes` at most: those nearest to the steps that matter.
    pub fn new(trace: &'a Trace, pair: Option<&'a Pair>, lanes: Vec<LaneId>, room: usize) -> Self {
        let effects = shown_effects(trace);
        let is_racing = |step: &Step| pair.is_some_and(|pair| pair.contains(step));
        let shown = nearest_steps(trace, &lanes, room, |index, step| {
            is_racing(step) || effects.iter().any(|effect| effect.steps_before == index + 1)
        });

        let mut rows = Vec::new();
        let mut folded_from = 0;
        let mut time = Duration::ZERO;
        for (index, step) in trace.steps.iter().enumerate() {
            let column = lanes.iter().position(|&lane| lane == step.lane);
            let Some(column) = column.filter(|_| shown.contains(&index)) else { continue };
            rows.extend(fold(&trace.steps[folded_from..index], &lanes, 0));
            folded_from = index + 1;
            if step.time != time {
                time = step.time;
                rows.push(Row::Remark(format!("the clock reads {time:?}")));
            }
            rows.push(Row::Step { number: index + 1, column, step, is_racing: is_racing(step) });
            let made_here = effects.iter().filter(|effect| effect.steps_before == index + 1);
            rows.extend(made_here.filter_map(|effect| effect.effect()).map(Row::Remark));
        }
        rows.extend(fold(&trace.steps[folded_from..], &lanes, trace.lost_steps));
        let missed = pair.into_iter().flat_map(|pair| [&pair.first, &pair.second]);
        for step in missed.filter(|step| trace.position_of(step.moment).is_none()) {
            rows.push(Row::Remark(format!("never reached: {step}")));
        }
        Self { lanes, rows }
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
    let racing = pair.into_iter().flat_map(|pair| [&pair.first, &pair.second]);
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

fn nearest_steps(
    trace: &Trace,
    lanes: &[LaneId],
    room: usize,
    matters: impl Fn(usize, &Step) -> bool,
) -> BTreeSet<usize> {
    let steps = trace.steps.iter().enumerate();
    let candidates: Vec<_> = steps.filter(|(_, step)| lanes.contains(&step.lane)).collect();
    let is_anchor = |&rank: &usize| {
        let (index, step) = candidates[rank];
        rank + 1 == candidates.len() || matters(index, step)
    };
    let anchors: Vec<_> = (0..candidates.len()).filter(is_anchor).collect();
    let mut ranks: Vec<_> = (0..candidates.len()).collect();
    ranks.sort_by_cached_key(|rank| anchors.iter().map(|anchor| anchor.abs_diff(*rank)).min());
    ranks.into_iter().take(room).map(|rank| candidates[rank].0).collect()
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
    (count > 0).then(|| Row::Remark(format!("{}{whose}", counted(count, "step"))))
}

fn cell(step: &Step) -> String {
    format!("{} {}", step.place, step.what())
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A row has one cell, which may run on under the next column: only its start must differ.
        const COLUMN_WIDTH: usize = 22;
        let headings: String =
            self.lanes.iter().map(|lane| format!("{:COLUMN_WIDTH$}", lane.to_string())).collect();
        write!(f, "    step  {}", headings.trim_end())?;
        for row in &self.rows {
            match row {
                Row::Step { number, column, step, is_racing } => {
                    let marker = if *is_racing { '>' } else { ' ' };
                    let rails = format!("{:COLUMN_WIDTH$}", "|").repeat(*column);
                    write!(f, "\n  {marker}{number:>5}  {rails}{}", cell(step))?;
                }
                Row::Remark(remark) => write!(f, "\n          ({remark})")?,
            }
        }
        Ok(())
    }
}
