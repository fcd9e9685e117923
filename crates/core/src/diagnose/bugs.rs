//! Sorts a campaign's failing runs into bugs, and diagnoses those within one budget.
//!
//! One `Err` can have many texts, with an id, a path or the order itself in them. So errors are
//! also joined when several resemble each other, when a repeat of one has another text, and when
//! they turn out to have one race. Under the engine, that last rule holds for panics too.

use std::mem;

use super::{
    Experimenter, Origin,
    experiments::{Target, is_past},
    explain::diagnose,
};
use crate::{
    executor::{RunRequest, Runner},
    model::{FailureKind, Fault, Wording},
    report::{Bug, Pair},
    search::Plan,
};

const MAX_BUGS: usize = 100;
const MAX_DIAGNOSED: usize = 10;
/// The steps that the experiments on all the bugs of a campaign may take.
const BUDGET: u64 = 5_000_000;

struct Group {
    bug: Bug,
    origin: Origin,
    /// Whether the group takes in every error that resembles its own.
    has_many_texts: bool,
}

impl Group {
    fn wording(&self) -> Option<&Wording> {
        let key = &self.bug.fault.key;
        (key.kind == FailureKind::Error).then_some(&key.wording)
    }

    fn resembles(&self, fault: &Fault) -> bool {
        fault.key.kind == FailureKind::Error
            && self.wording().is_some_and(|own| own.resembles(&fault.key.wording))
    }

    /// Each stop adds a step, and is slow to shrink away. So the aimed run with the fewest stands for
    /// the others.
    fn is_simpler_as(&self, fault: &Fault, origin: &Origin) -> bool {
        matches!(origin.plan, Plan::Aimed(_))
            && fault.key == self.bug.fault.key
            && !fault.is_unfinished()
            && (1..self.origin.steps).contains(&origin.steps)
    }

    fn pair(&self) -> Option<&Pair> {
        self.bug.diagnosis.as_ref()?.pair.as_ref()
    }

    /// Whether one race decides both. Either of two lanes may lose it, and fail at a line of its own.
    fn has_race_of(&self, other: &Self) -> bool {
        let kind = self.bug.fault.key.kind;
        let lines = |group: &Self| group.bug.diagnosis.as_ref()?.racing_lines();
        let has_same_pair = || self.pair().zip(other.pair()).is_some_and(|(a, b)| a.is_like(b));
        let has_same_lines = || lines(self).is_some_and(|own| Some(own) == lines(other));
        let is_engines = matches!(self.origin.plan, Plan::Aimed(_));
        kind == other.bug.fault.key.kind
            && (kind == FailureKind::Error && has_same_pair()
                || is_engines && !self.bug.fault.is_hang() && has_same_lines())
    }
}

/// A campaign's distinct bugs, in the order found.
#[derive(Default)]
pub struct Bugs(Vec<Group>);

impl Bugs {
    /// Counts a failing run. `None` if there is no room for another bug.
    pub fn add(&mut self, fault: Fault, origin: Origin) -> Option<&mut Bug> {
        let index = self.group_of(&fault).unwrap_or(self.0.len());
        if index == self.0.len() && index < MAX_BUGS {
            let bug = Bug::new(fault);
            self.0.push(Group { bug, origin, has_many_texts: false });
        } else if let Some(group) = self.0.get_mut(index)
            && group.is_simpler_as(&fault, &origin)
        {
            (group.bug.fault, group.origin) = (fault, origin);
        }
        let bug = &mut self.0.get_mut(index)?.bug;
        bug.count += 1;
        Some(bug)
    }

    /// Diagnoses the first few bugs. `passing` is the first run that passed.
    pub fn diagnose(&mut self, runner: &mut dyn Runner, passing: Option<&Origin>) {
        let (mut budget, mut index) = (BUDGET, 0);
        for _ in 0..MAX_DIAGNOSED {
            // Each repeat of a timeout would take the whole time again.
            let is_too_slow = |group: &&Group| {
                group.bug.fault.key.kind == FailureKind::Timeout && runner.deadline().is_none()
            };
            index += self.0.iter().skip(index).take_while(is_too_slow).count();
            if index >= self.0.len() || is_past(runner.deadline()) {
                return;
            }
            self.join_other_texts_of(index, runner);
            let others = self.0.iter().enumerate().filter(|&(other, _)| other != index);
            let others = others.map(|(_, other)| other.bug.fault.key.clone()).collect();
            let Group { bug, origin, .. } = &mut self.0[index];
            let target = Target { key: bug.fault.key.clone(), others };
            let experimenter = &mut Experimenter::new(runner, origin, target, budget);
            diagnose(experimenter, bug, origin, passing);
            budget -= experimenter.spent();
            match self.0[..index].iter().position(|earlier| earlier.has_race_of(&self.0[index])) {
                Some(earlier) => {
                    let other = &self.0[index].bug.fault;
                    let note = (other.key.kind != FailureKind::Error)
                        .then(|| format!("the same race also ends in a {}", other.title()));
                    self.0[earlier].bug.fault.notes.extend(note);
                    self.join(earlier, |at, _| at == index);
                }
                None => index += 1,
            }
        }
    }

    pub(crate) fn finish(self) -> Vec<Bug> {
        self.0.into_iter().map(|group| group.bug).collect()
    }

    /// Finds the group of `fault`. Two errors that differ in a word may well be two bugs, but three
    /// such errors are taken for one.
    fn group_of(&mut self, fault: &Fault) -> Option<usize> {
        let known = self.0.iter().position(|group| group.bug.fault.key == fault.key);
        known.or_else(|| {
            let mut alike = (0..self.0.len()).filter(|&index| self.0[index].resembles(fault));
            let first = alike.next()?;
            (self.0[first].has_many_texts || alike.next().is_some()).then_some(())?;
            self.join(first, |_, other| other.resembles(fault));
            Some(first)
        })
    }

    /// If a repeat of the error has another text, only the words that the two share identify it.
    fn join_other_texts_of(&mut self, index: usize, runner: &mut dyn Runner) -> Option<()> {
        self.0[index + 1..].iter().find_map(Group::wording)?;
        let (own, origin) = (self.0[index].wording()?, &self.0[index].origin);
        let key = runner.run(RunRequest::recorded(origin.seed, origin.plan.clone())).fault?.key;
        (key.kind == FailureKind::Error && key.wording != *own).then_some(())?;
        let steady = own.shared_with(&key.wording);
        self.join(index, |_, other| {
            // With no word to go by, an error that came twice in the same words is another one.
            let is_other = steady == Wording::default() && other.bug.count > 1;
            !is_other && other.wording().is_some_and(|wording| wording.includes(&steady))
        });
        Some(())
    }

    /// Moves the later groups that `belongs` picks into the one at `index`.
    fn join(&mut self, index: usize, belongs: impl Fn(usize, &Group) -> bool) {
        self.0[index].has_many_texts = true;
        for (at, group) in mem::take(&mut self.0).into_iter().enumerate() {
            if at > index && belongs(at, &group) {
                self.0[index].bug.count += group.bug.count;
                self.0[index].bug.seeds.extend(group.bug.seeds);
            } else {
                self.0.push(group);
            }
        }
    }
}
