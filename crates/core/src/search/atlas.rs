//! All that the surveys of one test have shown.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Conflict, Interest, LaneKey, Learned, Map, Set, Survey, Visits};

/// A test whose calls are ever new, as in a deep recursion, is known only by this many.
const MOST_CONTEXTS: usize = 20_000;
/// Each visit to a trap takes time, so a run's traps come to no more than this many, but for its first.
const MOST_VISITS: u64 = 3_000;
/// A loop of more atomic operations than this is taken to spin, even in a test that has more.
const LONGEST_TURN: u64 = 100_000;

/// What is known of one context.
#[derive(Clone, Default)]
pub(super) struct Spot {
    pub context: u64,
    pub interest: Interest,
    pub has_company: bool,
    pub own_origin: Option<u64>,
    /// How often each lane came there, in the first run in which it did.
    pub visits: BTreeMap<Option<LaneKey>, u64>,
    /// The contexts that it has conflicted with, in either order.
    pub rivals: BTreeSet<u64>,
    /// How many of those have come after it, and never before it.
    pub one_way_rivals: u64,
    /// The seeds of the scenarios in which it has had a new conflict.
    pub scenarios: Vec<u64>,
}

impl Spot {
    pub fn lanes(&self) -> impl Iterator<Item = LaneKey> {
        self.visits.keys().copied().flatten()
    }

    pub fn all_visits(&self) -> u64 {
        self.visits.values().sum()
    }
}

#[derive(Clone, Default)]
pub(super) struct Atlas {
    /// They are in the order found, which is the same in every call.
    pub spots: Vec<Spot>,
    indices: Map<u64, usize>,
    pub conflicts: Set<Conflict>,
    /// How many pairs of contexts conflict, and how many of those have had both orders.
    pub pairs: u64,
    pub pairs_in_both_orders: u64,
    /// Leads from a context to another of the same object. The last one names the object.
    links: Map<u64, u64>,
    /// How many atomic operations the first run made, or the last few if each has its own scenario.
    operations: Option<u64>,
    pub learned: Learned,
}

impl Atlas {
    /// Takes in `survey`, and tells whether it had a new conflict.
    pub fn learn(&mut self, survey: &Survey) -> bool {
        // A run in which a lane spins has far more visits than the next one can expect.
        let usual = self.operations.get_or_insert(survey.operations.max(1));
        if survey.scenario.is_some() {
            *usual = (*usual + survey.operations).div_ceil(2);
        }
        let excess = (survey.operations / *usual).max(1);
        for visits in &survey.visits {
            self.add_visits(&Visits { count: visits.count.div_ceil(excess), ..*visits });
        }
        let known = self.conflicts.len();
        survey
            .conflicts
            .iter()
            .for_each(|&conflict| _ = self.add_conflict(conflict, survey.scenario));
        self.conflicts.len() > known
    }

    /// How many atomic operations the test makes in the plain order, and at least one.
    pub fn operations(&self) -> u64 {
        self.operations.unwrap_or(1)
    }

    /// The most atomic operations that a thread of this test may make in a loop that is no spin.
    pub fn longest_turn(&self) -> u64 {
        self.operations().min(LONGEST_TURN)
    }

    /// No one run comes to all the contexts that any has, so the sum alone can be far too high.
    pub fn visits_to(&self, spots: &[&Spot]) -> u64 {
        self.operations().min(spots.iter().map(|spot| spot.all_visits()).sum())
    }

    /// How many of the traps or objects that have these `visits` one run can take.
    pub fn affordable(&self, visits: impl Iterator<Item = u64>) -> usize {
        let mut sum = 0;
        let fits = |visits: &u64| {
            sum += visits;
            sum.min(self.operations()) <= MOST_VISITS
        };
        visits.take_while(fits).count().max(1)
    }

    /// The contexts at which a hold is of this `interest`. Where a lane has always been alone, a hold
    /// is of less or of none.
    pub fn spots_to_hold(&self, interest: Interest) -> impl Iterator<Item = &Spot> {
        self.spots.iter().filter(move |spot| match spot.has_company {
            true => spot.interest == interest,
            false => (spot.interest, interest) == (Interest::Major, Interest::Minor),
        })
    }

    pub fn spot(&self, context: u64) -> Option<&Spot> {
        Some(&self.spots[*self.indices.get(&context)?])
    }

    /// A name for the object of `context`. Objects that share a context have one name.
    pub fn object_of(&self, mut context: u64) -> u64 {
        while let Some(&next) = self.links.get(&context) {
            context = next;
        }
        context
    }

    fn add_visits(&mut self, visits: &Visits) {
        let context = visits.context;
        let has_room = self.spots.len() < MOST_CONTEXTS || self.indices.contains_key(&context);
        if !has_room || !self.learned.findings.insert(visits.digest()) {
            return;
        }
        let index = *self.indices.entry(context).or_insert(self.spots.len());
        self.spots.extend((index == self.spots.len()).then(|| Spot { context, ..Spot::default() }));
        let spot = &mut self.spots[index];
        // A private context is reported with no lanes, so its count would add to theirs.
        if visits.interest != Interest::Private && spot.interest == Interest::Private {
            spot.visits.clear();
        }
        if visits.interest != Interest::Private || spot.interest == Interest::Private {
            spot.visits.entry(visits.lane).or_insert(visits.count);
        }
        spot.interest = spot.interest.max(visits.interest);
        spot.has_company |= visits.has_company;
        spot.own_origin = visits.own_origin;
        self.learned.contested.extend(visits.is_worth_naming.then_some(context));
        let [own, other] = [context, visits.object].map(|it| self.object_of(it));
        if visits.interest == Interest::Major && own != other {
            self.links.insert(own, other);
        }
    }

    fn add_conflict(&mut self, conflict: Conflict, scenario: Option<u64>) -> Option<()> {
        let [earlier, later] = [conflict.earlier, conflict.later].map(|it| self.indices.get(&it));
        let (&earlier, &later) = earlier.zip(later)?;
        self.conflicts.insert(conflict).then_some(())?;
        self.learned.findings.insert(conflict.digest());
        for spot in [earlier, later] {
            let scenarios = &mut self.spots[spot].scenarios;
            scenarios.extend(scenario.filter(|seed| !scenarios.contains(seed)));
        }
        let is_new_pair = self.spots[earlier].rivals.insert(conflict.later);
        self.spots[later].rivals.insert(conflict.earlier);
        self.pairs += u64::from(is_new_pair);
        if earlier == later {
            self.pairs_in_both_orders += 1;
        } else if is_new_pair {
            self.spots[earlier].one_way_rivals += 1;
        } else {
            self.spots[later].one_way_rivals -= 1;
            self.pairs_in_both_orders += 1;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(objects: &[(u64, u64)], conflicts: &[(u64, u64)]) -> Survey {
        let interest = Interest::Major;
        let visits = |&(context, object)| Visits { context, object, interest, ..Visits::default() };
        let conflicts = conflicts.iter().map(|&(earlier, later)| Conflict { earlier, later });
        Survey {
            visits: objects.iter().map(visits).collect(),
            conflicts: conflicts.collect(),
            ..Survey::default()
        }
    }

    #[test]
    fn a_pair_counts_once_and_is_one_way_until_it_is_reversed() {
        let mut atlas = Atlas::default();
        assert!(atlas.learn(&survey(&[(1, 1), (2, 1)], &[(1, 2), (2, 2)])));
        assert_eq!((atlas.pairs, atlas.pairs_in_both_orders), (2, 1));
        assert_eq!([1, 2].map(|it| atlas.spot(it).unwrap().one_way_rivals), [1, 0]);
        assert!(!atlas.learn(&survey(&[], &[(1, 2)])));
        assert!(atlas.learn(&survey(&[], &[(2, 1)])));
        assert_eq!((atlas.pairs, atlas.pairs_in_both_orders), (2, 2));
        assert_eq!(atlas.spot(1).unwrap().one_way_rivals, 0);
    }

    #[test]
    fn runs_that_name_an_object_differently_still_group_its_contexts() {
        let mut atlas = Atlas::default();
        atlas.learn(&survey(&[(1, 1), (2, 1), (9, 9)], &[]));
        atlas.learn(&survey(&[(3, 3), (2, 3)], &[]));
        let [one, two, three, nine] = [1, 2, 3, 9].map(|it| atlas.object_of(it));
        assert!(one == two && two == three && three != nine);
    }
}
