//! Removes a run's departures from the plain order while its outcome stays the same
//! (Zeller and Hildebrandt, "Simplifying and Isolating Failure-Inducing Input", TSE 2002).

use std::{cmp::Reverse, collections::BTreeSet};

use super::{Experimenter, RecordedRun, pauses, scenario};
use crate::{
    model::{ChoiceKind, Departure, LaneKey, Map, Role, Set, StepKey, without_backtrace},
    search::Plan,
};

/// A schedule this short is as easy to follow as any.
const SHORT_ENOUGH: usize = 2;
/// Fewer departures than this are removed as quickly as they are grouped.
const MANY: usize = 16;
/// How many of a run's first departures are tried one at a time, as pauses to remove.
const MAX_PAUSES: usize = 100;
/// How many runs with only one of a run's stops are tried.
const MAX_STOPS_TRIED: usize = 32;
/// More choices than this are not worth listing as causes.
const MAX_NEEDS: usize = 4;

/// Whether a run has the outcome that must be kept. It may make runs of its own to tell.
type Keeps<'a> = &'a dyn Fn(&mut Experimenter<'_>, &RecordedRun) -> bool;

/// Shrinks `failing`, and keeps its message if possible, so that the steps shown lead to the
/// message shown.
pub(super) fn simplify_failure(
    experimenter: &mut Experimenter<'_>,
    mut failing: RecordedRun,
) -> RecordedRun {
    if failing.trace.has_history() {
        // Its message is the table of its calls, which shrinks with it.
        failing = experimenter.with_share(60, |it| scenario::shrink(it, failing));
        experimenter.stopped_early = false;
    } else if let Some(fault) = failing.fault().filter(|fault| !fault.is_hang()).cloned() {
        let says_the_same = |_: &mut Experimenter<'_>, run: &RecordedRun| {
            run.fault().is_some_and(|own| {
                own.key == fault.key
                    && without_backtrace(&own.message) == without_backtrace(&fault.message)
            })
        };
        failing = experimenter
            .with_share(60, |experimenter| simplify(experimenter, failing, &says_the_same));
        if failing.forced_choices() <= SHORT_ENOUGH {
            return failing;
        }
        experimenter.stopped_early = false;
    }
    simplify(experimenter, failing, &|experimenter, run| experimenter.is_same_bug(run))
}

pub(super) fn simplify(
    experimenter: &mut Experimenter<'_>,
    run: RecordedRun,
    keeps: Keeps<'_>,
) -> RecordedRun {
    let mut shrinker = Shrinker { experimenter, best: run, keeps };
    shrinker.shrink();
    shrinker.best
}

/// A choice, other than of order, without which the run passes.
pub(super) struct Need {
    /// The choice's index among the failing run's departures.
    pub index: usize,
    pub passing: RecordedRun,
}

pub(super) fn needs(experimenter: &mut Experimenter<'_>, failing: &RecordedRun) -> Vec<Need> {
    let departures = failing.trace.departures.iter().enumerate();
    let effects = departures.filter(|(_, one)| one.effect().is_some());
    let confirmed = effects.take(MAX_NEEDS).filter_map(|(index, _)| {
        let passing = experimenter.experiment(failing.without(index, 1))?;
        passing.passes().then_some(Need { index, passing })
    });
    confirmed.collect()
}

struct Shrinker<'a, 'b> {
    experimenter: &'a mut Experimenter<'b>,
    best: RecordedRun,
    keeps: Keeps<'a>,
}

/// Each pass gives `None` once the budget is spent.
impl Shrinker<'_, '_> {
    fn shrink(&mut self) -> Option<()> {
        if self.size() == 0 || self.accepts(Plan::Edited(Vec::new()), 0)? {
            return Some(());
        }
        if !self.best.trace.is_whole() {
            return None;
        }
        // What went ahead at once gets a step of its own, which can be moved.
        self.keep_order_without(|kind| kind.role() == Role::AtOnce)?;
        // Steps that the clock holds apart cannot be swapped, and so cannot be named as the race.
        // The other kinds of choice add steps to a lane, so removing one alone would displace the
        // later departures of that lane.
        let kinds = self.best.trace.departures.iter().map(|one| one.position.kind);
        for (role, Reverse(kind)) in
            BTreeSet::from_iter(kinds.map(|kind| (kind.role(), Reverse(kind))))
        {
            if matches!(role, Role::Delay | Role::Stall | Role::Split) {
                self.keep_order_without(|other| other == kind)?;
            }
        }
        self.keep_one_stop()?;
        loop {
            let before = self.size();
            self.postpone_lanes()?;
            self.group_by_lane()?;
            self.remove_chunks()?;
            self.remove_pauses()?;
            while self.join_stretches()? {}
            if self.size() >= before || self.size() <= 1 {
                return Some(());
            }
        }
    }

    fn size(&self) -> usize {
        self.best.forced_choices()
    }

    /// Makes the run the best, if it has the outcome and at most `most` departures.
    fn accepts(&mut self, plan: Plan, most: usize) -> Option<bool> {
        let run = self.experimenter.experiment(plan)?;
        let is_small = run.trace.lost_departures == 0 && run.forced_choices() <= most;
        let is_kept = is_small && (self.keeps)(self.experimenter, &run);
        if is_kept {
            self.best = run;
        }
        Some(is_kept)
    }

    /// Tries the same order of steps, without the choices of some kinds.
    fn keep_order_without(&mut self, is_left_out: impl Fn(ChoiceKind) -> bool) -> Option<()> {
        let mut answers = self.best.answers();
        if answers.iter().any(|one| is_left_out(one.position.kind)) {
            answers.retain(|one| !is_left_out(one.position.kind));
            self.accepts(Plan::Guided { order: self.best.order(), answers }, usize::MAX)?;
        }
        Some(())
    }

    /// A run may have hundreds of stops, and most races need one.
    fn keep_one_stop(&mut self) -> Option<()> {
        let departures = self.best.trace.departures.iter();
        let pauses = departures.filter(|one| one.position.kind.role() == Role::Stall).count();
        let tries = if pauses > 1 { MAX_STOPS_TRIED } else { 0 };
        for plan in Vec::from_iter(pauses::plans_with_one_stop(&self.best).take(tries)) {
            if self.accepts(plan, usize::MAX)? {
                break;
            }
        }
        Some(())
    }

    /// Leaves whole lanes to the plain order, to run when the others cannot. Those keep their
    /// order among themselves, so a race survives the loss of its bystanders.
    fn postpone_lanes(&mut self) -> Option<()> {
        let (order, answers) = (self.best.order(), self.best.answers());
        let mut seen = Set::default();
        let mut lanes: Vec<_> = order.iter().map(|step| step.lane).collect();
        lanes.retain(|&lane| seen.insert(lane));
        let mut size = lanes.len() / 2;
        while size > 0 && lanes.len() > 2 {
            for start in (0..lanes.len()).step_by(size).rev() {
                if self.size() <= SHORT_ENOUGH {
                    return Some(());
                }
                let rest = [&lanes[..start], &lanes[lanes.len().min(start + size)..]].concat();
                let kept: Set<LaneKey> = rest.iter().copied().collect();
                let plan = Plan::Guided {
                    order: order.iter().filter(|step| kept.contains(&step.lane)).copied().collect(),
                    answers: answers
                        .iter()
                        .filter(|one| kept.contains(&one.lane))
                        .cloned()
                        .collect(),
                };
                if !rest.is_empty() && self.accepts(plan, self.size() + 1)? {
                    lanes = rest;
                }
            }
            size = size.min(lanes.len()) / 2;
        }
        Some(())
    }

    /// Lets the lanes of a window of steps run one after another. The order outside it is kept, so
    /// long lanes still meet where they did.
    fn group_by_lane(&mut self) -> Option<()> {
        let mut width = self.best.trace.steps.len().div_ceil(2);
        while width >= MANY {
            for start in (0..self.best.trace.steps.len()).step_by(width).rev() {
                let departures = self.best.trace.departures.iter();
                let inside = |one: &&Departure| (start..start + width).contains(&one.steps_before);
                if departures.filter(inside).count() < MANY {
                    continue;
                }
                let mut order = self.best.order();
                let end = order.len().min(start + width);
                let mut ranks = Map::default();
                order[start..end].sort_by_cached_key(|step| {
                    let next = ranks.len();
                    *ranks.entry(step.lane).or_insert(next)
                });
                self.accepts(self.best.reordered(order), self.size() - 1)?;
            }
            width = width.div_ceil(2);
        }
        Some(())
    }

    fn remove_chunks(&mut self) -> Option<()> {
        let mut size = self.size().div_ceil(2);
        while size > 0 {
            let before = self.size();
            // Removal starts at the end, since it leaves what comes before it as it was.
            for start in (0..before).step_by(size).rev() {
                if start < self.size() {
                    self.accepts(self.best.without(start, size), self.size() - 1)?;
                }
            }
            size = if size == 1 && self.size() < before { 1 } else { size / 2 }.min(self.size());
        }
        Some(())
    }

    /// Removes, one at a time, the choices that end a step early. That makes two steps one, so the
    /// later steps of the lane are renumbered to keep their order and their own choices.
    fn remove_pauses(&mut self) -> Option<()> {
        for index in (0..self.size().min(MAX_PAUSES)).rev() {
            let pause = self.best.trace.departures.get(index);
            if pause
                .is_some_and(|one| matches!(one.position.kind.role(), Role::Stall | Role::Split))
            {
                for plan in pauses::plans_without(&self.best, index) {
                    if self.accepts(plan, self.size())? {
                        break;
                    }
                }
            }
        }
        Some(())
    }

    /// Spares a switch by moving a stretch of steps to the next or last stretch of its lane.
    fn join_stretches(&mut self) -> Option<bool> {
        let order = self.best.order();
        let switches = self.best.trace.departures.iter().filter(|one| one.is_switch());
        let cuts: Vec<_> = switches.map(|switch| switch.steps_before).collect();
        for cut in cuts.into_iter().rev().filter(|&cut| (1..order.len()).contains(&cut)) {
            for moved in joined_across(&order, cut) {
                if self.size() > 1 && self.accepts(self.best.reordered(moved), self.size() - 1)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}

/// The orders in which the lane that is cut off before `order[cut]` runs on unbroken, either now
/// or when it is next resumed, and the one in which the stretch that cuts it off comes last.
fn joined_across(order: &[StepKey], cut: usize) -> Vec<Vec<StepKey>> {
    let lane = order[cut - 1].lane;
    let stretch_end = |from: usize| {
        from + order[from..].iter().take_while(|step| step.lane == order[from].lane).count()
    };
    let moved_to_end = |from: usize, count: usize, end: usize| {
        let mut moved = order.to_vec();
        moved[from..end].rotate_left(count);
        moved
    };
    let mut orders = vec![moved_to_end(cut, stretch_end(cut) - cut, order.len())];
    if let Some(gap) = order[cut..].iter().position(|step| step.lane == lane) {
        let length = order[..cut].iter().rev().take_while(|step| step.lane == lane).count();
        orders.push(moved_to_end(cut, gap, stretch_end(cut + gap)));
        orders.push(moved_to_end(cut - length, length, cut + gap));
    }
    orders
}
