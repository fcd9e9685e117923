//! Finds the atomic operations at which the lanes of a run meet.
//!
//! It keeps a short log, and folds that into what it knows of each object. So a run of any length
//! is surveyed to its end.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
    ops::Range,
};

use interleavings_core::{
    executor::TaskId,
    model::{Conflict, Interest, LaneKey, Learned, Map, Place, Site, Survey, Visits, mix},
};
use interleavings_protocol::atomics::Operation;

use super::objects::{Access, Finding, Object, ObjectId, operation_on};

/// A lock that is held for more operations than this may be missed.
const LONGEST_LOG: usize = 4_096;
/// Of the lanes that come to one context, only so many are told apart.
const MOST_LANES_LISTED: usize = 128;

/// A lane's coming to a context.
pub struct Visit {
    pub task: TaskId,
    pub lane: LaneKey,
    pub context: u64,
    /// Where the task was spawned, as a line and as its stretch knows that.
    pub site: Site,
    pub origin: u64,
    /// Something else could have happened during a stop here.
    pub has_company: bool,
}

/// What is known of one context.
#[derive(Default)]
struct Context {
    own_origin: Option<u64>,
    has_company: bool,
    /// The context that its task had come from at its first visit.
    follows: Option<u64>,
    /// The visits of each lane that is listed, and of all the others.
    visits: BTreeMap<LaneKey, u64>,
    other_visits: u64,
    finding: Finding,
}

#[derive(Default)]
pub struct Surveyor {
    log: Vec<Access>,
    /// The object at each address that is in use. The set finds those in a block that is freed.
    ids: Map<usize, ObjectId>,
    addresses: BTreeSet<usize>,
    ids_given: ObjectId,
    objects: Map<ObjectId, Object>,
    /// The objects that have had their last access, and those of them that were a runtime's own.
    ended: Vec<ObjectId>,
    runtimes_own: Vec<ObjectId>,
    contexts: Map<u64, Context>,
    conflicts: BTreeSet<Conflict>,
    operations: u64,
    /// The sum of the objects' signatures, and a hash of the other events in their order.
    signature: u64,
    sequence: u64,
    /// The lanes may share something that no hook shows, such as a file.
    pub has_blind_spot: bool,
}

impl Surveyor {
    pub fn add(&mut self, visit: &Visit, operation: Operation) {
        if self.log.len() == LONGEST_LOG {
            self.fold();
        }
        self.count(visit);
        self.operations += 1;
        let object = *self.ids.entry(operation.address).or_insert_with(|| {
            self.addresses.insert(operation.address);
            self.ids_given += 1;
            self.ids_given
        });
        self.log.push(Access {
            task: visit.task,
            lane: visit.lane.0,
            context: visit.context,
            object,
            operation,
            guard: None,
            is_unlock: false,
            precedes_wait: false,
        });
    }

    /// Notes a request to the server that has this `address`.
    pub fn add_request(&mut self, visit: &Visit, address: usize) {
        self.add(visit, operation_on(address, true));
        self.contexts.entry(visit.context).or_default().finding.interest = Interest::Request;
    }

    /// Notes a place to stop that touches no object, and whose `interest` is known beforehand.
    pub fn add_gap(&mut self, visit: &Visit, interest: Interest) {
        self.count(visit).finding.interest = interest;
    }

    /// Has the traced runs note their visits to `context`, although it is not contested.
    pub fn have_named(&mut self, context: u64) {
        self.contexts.entry(context).or_default().finding.is_worth_naming = true;
    }

    /// Notes that the thread of `task` waits, in code that may have no hooks.
    pub fn note_wait(&mut self, task: TaskId) {
        if let Some(last) = self.log.last_mut().filter(|last| last.task == task) {
            last.precedes_wait = true;
        }
    }

    /// Sets the run's signature apart by something whose order no object shows.
    pub fn note_in_order(&mut self, event: u64) {
        self.sequence = mix(self.sequence, event);
    }

    /// What a runtime touches by itself is its bookkeeping, in which the test's code has no race.
    pub fn note_runtimes_own(&mut self, address: usize) {
        if let Some(id) = self.ids.remove(&address) {
            self.addresses.remove(&address);
            self.runtimes_own.push(id);
        }
    }

    /// What is next found at these addresses has nothing to do with what was there.
    pub fn forget(&mut self, addresses: Range<usize>) {
        while let Some(&address) = self.addresses.range(addresses.clone()).next() {
            self.addresses.remove(&address);
            self.ended.extend(self.ids.remove(&address));
        }
    }

    /// What the run has shown, beyond what was `learned` before it.
    pub fn finish(&mut self, learned: &Learned) -> Survey {
        self.ended.extend(self.addresses.iter().map(|address| self.ids[address]));
        // Addresses differ from call to call, so they must not decide which finding comes first.
        self.ended.sort_unstable();
        self.fold();
        self.promote_followers();
        let mut visits = Vec::from_iter(self.contexts.iter().flat_map(|(&at, it)| it.visits(at)));
        visits.retain(|visits| !learned.findings.contains(&visits.digest()));
        let is_new = |conflict: &Conflict| !learned.findings.contains(&conflict.digest());
        let conflicts = self.conflicts.iter().copied().filter(is_new).collect();
        Survey {
            operations: self.operations,
            scenario: None,
            signature: self.signature ^ self.sequence,
            visits,
            conflicts,
        }
    }

    /// Only a stop at a lane's next operation lets others in just after it has written or unlocked.
    /// That matters if what it does next has no hook, such as to wait or to use a file.
    fn promote_followers(&mut self) {
        let is_contested = |it: &u64| self.contexts[it].finding.interest > Interest::Private;
        let follows_contest =
            |(_, it): &(&u64, &Context)| it.follows.as_ref().is_some_and(is_contested);
        for context in
            Vec::from_iter(self.contexts.iter().filter(follows_contest).map(|(&at, _)| at))
        {
            let interest = &mut self.contexts.entry(context).or_default().finding.interest;
            *interest = Interest::Minor.max(*interest);
        }
    }

    fn count(&mut self, visit: &Visit) -> &mut Context {
        let context = self.contexts.entry(visit.context).or_insert_with(|| Context {
            follows: self
                .log
                .last()
                .filter(|last| last.task == visit.task)
                .map(|last| last.context),
            own_origin: Place::from(visit.site).is_in_workspace().then_some(visit.origin),
            ..Context::default()
        });
        context.has_company |= visit.has_company;
        match context.visits.len() < MOST_LANES_LISTED || context.visits.contains_key(&visit.lane) {
            true => *context.visits.entry(visit.lane).or_default() += 1,
            false => context.other_visits += 1,
        }
        context
    }

    fn fold(&mut self) {
        find_locks(&mut self.log);
        for access in self.log.drain(..) {
            self.objects.entry(access.object).or_default().add(&access);
        }
        self.runtimes_own.drain(..).for_each(|id| drop(self.objects.remove(&id)));
        for object in mem::take(&mut self.ended).iter().filter_map(|id| self.objects.remove(id)) {
            self.signature = self.signature.wrapping_add(object.signature());
            self.conflicts.extend(object.conflicts());
            for (context, finding) in object.findings() {
                self.contexts.entry(context).or_default().add(finding);
            }
        }
    }
}

impl Context {
    /// Of the objects that a context touches, the one of most interest speaks for it.
    fn add(&mut self, finding: Finding) {
        let rank = |it: &Finding| (it.interest, it.object);
        let is_worth_naming = self.finding.is_worth_naming || finding.is_worth_naming;
        self.finding =
            Finding { is_worth_naming, ..std::cmp::max_by_key(self.finding, finding, rank) };
    }

    fn visits(&self, context: u64) -> Vec<Visits> {
        let Self { own_origin, has_company, finding, .. } = *self;
        let Finding { interest, is_worth_naming, object } = finding;
        let object = if interest == Interest::Major { object } else { 0 };
        let of = |lane, count| Visits {
            context,
            lane,
            count,
            interest,
            has_company,
            is_worth_naming,
            object,
            own_origin,
        };
        if interest == Interest::Private {
            return vec![of(None, self.visits.values().sum::<u64>() + self.other_visits)];
        }
        let listed = self.visits.iter().map(|(&lane, &count)| of(Some(lane), count));
        listed.chain((self.other_visits > 0).then(|| of(None, self.other_visits))).collect()
    }
}

/// Marks the unlocks, and gives each access the lock that it holds. An operation is known to have
/// taken a lock only when its task releases that.
fn find_locks(log: &mut [Access]) {
    let mut taken_at = Map::<(TaskId, ObjectId), usize>::default();
    for index in 0..log.len() {
        let Access { task, object, operation, .. } = log[index];
        if operation.could_lock() {
            taken_at.insert((task, object), index);
        } else if operation.could_unlock()
            && let Some(taken) = taken_at.remove(&(task, object))
        {
            log[index].is_unlock = true;
            for inside in log[taken + 1..index].iter_mut().filter(|it| it.task == task) {
                inside.guard.get_or_insert(object);
            }
        }
    }
}
