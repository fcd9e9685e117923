//! Finds, in a pilot run, the atomic operations at which lanes meet.
//!
//! Addresses differ from run to run, so an operation is known by its *context*: its task's line,
//! its kind, and the depth of its stack, which tells one chain of calls from another (Mytkowicz,
//! Coughlin and Diwan, "Inferred Call Path Profiling", OOPSLA 2009).

use std::{collections::BTreeMap, ops::Range};

use interleavings_core::{
    executor::TaskId,
    model::{ContextUse, Map, Place, Site},
};
use interleavings_protocol::atomics::{Kind, Operation};

/// A longer run is judged by its start.
const MAX_ACCESSES: usize = 400_000;
/// Of a context's visits in one task, only the first so many are told apart.
const MAX_VISITS_LISTED: usize = 16;

pub struct Access {
    pub task: TaskId,
    /// Where the task was spawned, as a line and as its stretch knows that.
    pub site: Site,
    pub origin: u64,
    pub step: u64,
    pub context: u64,
    pub operation: Operation,
    /// To stop here would have let something else happen in the middle of the step.
    pub could_stop: bool,
}

#[derive(Default)]
struct Address {
    first_task: Option<TaskId>,
    is_shared: bool,
    is_written: bool,
    is_more_than_a_count: bool,
    last_load: Option<Load>,
    /// How many accesses there were until the last load whose value the next load did not find.
    changed_after: usize,
}

#[derive(Clone, Copy)]
struct Load {
    index: usize,
    value: u32,
}

impl Address {
    fn add(&mut self, index: usize, &Access { task, operation, .. }: &Access) {
        self.is_shared |= *self.first_task.get_or_insert(task) != task;
        self.is_written |= operation.writes();
        self.is_more_than_a_count |= !operation.could_count_references();
        if operation.kind == Kind::AfterLoad
            && let Some(last) = self.last_load.replace(Load { index, value: operation.value })
            && last.value != operation.value
        {
            self.changed_after = last.index + 1;
        }
    }

    /// A write that is compiled into std has no hook, as in a `Once`. Only the loads before it show it.
    fn is_contested_at(&self, index: usize) -> bool {
        self.is_shared
            && self.is_more_than_a_count
            && (self.is_written || index < self.changed_after)
    }
}

#[derive(Default)]
pub struct Survey {
    accesses: Vec<Access>,
    /// Each address in use has a number, which takes its place below and is never given out again.
    numbers: BTreeMap<usize, usize>,
    numbers_given: usize,
    /// What a runtime touches by itself is its bookkeeping, in which the test's code has no race. For
    /// each such address, this has how many accesses came before the last touch, since an allocator
    /// of the test's own may reuse the memory afterwards.
    runtimes_own: Map<usize, usize>,
    /// How often each task has come to each context whose visits are told apart.
    visits: Map<(TaskId, u64), u32>,
}

impl Survey {
    pub fn add(&mut self, mut access: Access) {
        if self.accesses.len() < MAX_ACCESSES {
            access.operation.address = self.number_of(access.operation.address);
            self.accesses.push(access);
        }
    }

    /// Counts a visit of `task` to `context`, and tells how many came before it.
    pub fn count_visit(&mut self, task: TaskId, context: u64) -> u32 {
        let visits = self.visits.entry((task, context)).or_default();
        std::mem::replace(visits, *visits + 1)
    }

    pub fn add_runtimes_own(&mut self, address: usize) {
        let number = self.number_of(address);
        self.runtimes_own.insert(number, self.accesses.len());
    }

    /// What is next found at these addresses has nothing to do with what was there.
    pub fn forget(&mut self, addresses: Range<usize>) {
        while let Some((&address, _)) = self.numbers.range(addresses.clone()).next() {
            self.numbers.remove(&address);
        }
    }

    fn number_of(&mut self, address: usize) -> usize {
        *self.numbers.entry(address).or_insert_with(|| {
            self.numbers_given += 1;
            self.numbers_given
        })
    }

    fn is_runtimes_own(&self, index: usize) -> bool {
        self.runtimes_own
            .get(&self.accesses[index].operation.address)
            .is_some_and(|&end| index < end)
    }

    /// The contexts that touched an address that another task did, where one of them wrote to it.
    pub fn contested_contexts(&self) -> Vec<ContextUse> {
        let addresses = self.addresses();
        let mut uses = Map::<u64, ContextUse>::default();
        let mut visits = Map::<(TaskId, u64), u32>::default();
        for (index, is_in_lock) in self.are_in_locks().into_iter().enumerate() {
            let access = &self.accesses[index];
            let context = access.context;
            let visit = visits.entry((access.task, context)).or_default();
            let used = uses.entry(context).or_insert_with(|| ContextUse {
                own_origin: Place::from(access.site).is_in_workspace().then_some(access.origin),
                ..ContextUse::new(context)
            });
            used.visits += 1;
            used.is_after_load = access.operation.kind == Kind::AfterLoad;
            if !self.is_runtimes_own(index)
                && addresses[&access.operation.address].is_contested_at(index)
            {
                used.contested += 1;
                used.stoppable += u64::from(access.could_stop);
                used.in_lock += u64::from(is_in_lock);
                if used.contested_visits.len() < MAX_VISITS_LISTED {
                    used.contested_visits.insert(*visit);
                }
            }
            *visit += 1;
        }
        uses.into_values().filter(|used| used.contested > 0).collect()
    }

    fn addresses(&self) -> Map<usize, Address> {
        let mut addresses = Map::<usize, Address>::default();
        for (index, access) in self.accesses.iter().enumerate() {
            if !self.is_runtimes_own(index) {
                addresses.entry(access.operation.address).or_default().add(index, access);
            }
        }
        addresses
    }

    /// For each access, whether it comes after a lock was taken, and up to its release in that step.
    fn are_in_locks(&self) -> Vec<bool> {
        let mut are_in_locks = vec![false; self.accesses.len()];
        let (mut taken_at, mut step) = (Map::<usize, usize>::default(), 0);
        for (index, access) in self.accesses.iter().enumerate() {
            if std::mem::replace(&mut step, access.step) != access.step {
                taken_at.clear();
            }
            let operation = access.operation;
            if operation.could_lock() {
                taken_at.insert(operation.address, index);
            } else if operation.could_unlock()
                && let Some(taken) = taken_at.remove(&operation.address)
            {
                are_in_locks[taken + 1..=index].fill(true);
            }
        }
        are_in_locks
    }
}
