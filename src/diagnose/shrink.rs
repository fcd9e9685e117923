//! Removes a run's departures from the plain order while its outcome stays the same
//! (Zeller and Hildebrandt, "Simplifying and Isolating Failure-Inducing Input", TSE 2002).

use super::{Lab, Specimen};
use crate::{report::Departure, strategy::Plan};

/// More choices than this are not worth listing as causes.
const MAX_NEEDS: usize = 4;

type Outcome = fn(&Lab<'_>, &Specimen) -> bool;

pub(super) fn simplify_failure(lab: &mut Lab<'_>, failing: Specimen) -> Specimen {
    Shrinker { lab, best: failing, keeps: |lab, run| lab.is_same_bug(run) }.finish()
}

pub(super) fn simplify_pass(lab: &mut Lab<'_>, passing: Specimen) -> Specimen {
    Shrinker { lab, best: passing, keeps: |_, run| run.passes() }.finish()
}

/// The effects of the choices, other than of order, without each of which the run passes, with
/// the runs that show it.
pub(super) fn needs(lab: &mut Lab<'_>, failing: &Specimen) -> Vec<(String, Specimen)> {
    let departures = &failing.trace.departures;
    let effects =
        departures.iter().enumerate().filter_map(|(index, one)| Some((index, one.effect()?)));
    let confirmed = effects.take(MAX_NEEDS).filter_map(|(index, effect)| {
        let passing = lab.experiment(Plan::Edited(without(departures, index, 1)))?;
        passing.passes().then_some((effect, passing))
    });
    confirmed.collect()
}

pub(super) fn without(departures: &[Departure], start: usize, count: usize) -> Vec<Departure> {
    [&departures[..start], &departures[departures.len().min(start + count)..]].concat()
}

struct Shrinker<'a, 'b> {
    lab: &'a mut Lab<'b>,
    best: Specimen,
    keeps: Outcome,
}

impl Shrinker<'_, '_> {
    fn finish(mut self) -> Specimen {
        if self.best.trace.departures.is_empty() || self.accepts(Plan::Edited(Vec::new())) {
            return self.best;
        }
        if self.best.trace.is_whole() {
            self.unfold_inline_steps();
            self.remove_chunks();
            while self.merge_switches() {
                self.remove_chunks();
            }
        }
        self.best
    }

    fn departures(&self) -> &[Departure] {
        &self.best.trace.departures
    }

    fn accepts(&mut self, plan: Plan) -> bool {
        let Some(run) = self.lab.experiment(plan) else { return false };
        let is_kept = (self.keeps)(self.lab, &run) && run.trace.lost_departures == 0;
        if is_kept {
            self.best = run;
        }
        is_kept
    }

    /// Keeps the order, and gives whatever went ahead at once a step of its own, which can be moved.
    fn unfold_inline_steps(&mut self) {
        let is_at_once = |one: &Departure| one.position.kind.is_at_once();
        if self.departures().iter().any(is_at_once) {
            let order = self.best.trace.order().collect();
            let others = self.departures().iter().filter(|one| !is_at_once(one));
            self.accepts(Plan::Guided { order, answers: others.cloned().collect() });
        }
    }

    fn remove_chunks(&mut self) {
        let mut size = self.departures().len().div_ceil(2);
        while size > 0 && !self.lab.is_spent() {
            let before = self.departures().len();
            // From the end, since a removal leaves what comes before it as it was.
            for start in (0..before).step_by(size).rev() {
                if start < self.departures().len() && !self.lab.is_spent() {
                    self.accepts(Plan::Edited(without(self.departures(), start, size)));
                }
            }
            let after = self.departures().len();
            size = if size == 1 && after < before { 1 } else { size / 2 }.min(after);
        }
    }

    /// Where one switch only leads to the next, goes straight to the lane that the next one picks.
    fn merge_switches(&mut self) -> bool {
        (1..self.departures().len()).any(|second| {
            let [first_switch, second_switch] = &self.departures()[second - 1..=second] else {
                return false;
            };
            if self.lab.is_spent() || !(first_switch.is_switch() && second_switch.is_switch()) {
                return false;
            }
            let mut merged = without(self.departures(), second, 1);
            merged[second - 1].lane = second_switch.lane;
            self.accepts(Plan::Edited(merged))
        })
    }
}
