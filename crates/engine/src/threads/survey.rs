//! Finds, in a pilot run, the atomic operations at which lanes meet.
//!
//! Addresses differ from run to run, so an operation is known by its *context*: its task's line,
//! its kind, and the depth of its stack, which tells one chain of calls from another (Mytkowicz,
//! Coughlin and Diwan, "Inferred Call Path Profiling", OOPSLA 2009).

use interleavings_core::{
    executor::TaskId,
    model::{ContextUse, Map, Set},
};
use interleavings_protocol::atomics::{Kind, Operation};

/// A longer run is judged by its start.
const MAX_ACCESSES: usize = 400_000;
/// Of a context's visits in one task, only the first so many are told apart.
const MAX_VISITS_LISTED: usize = 16;

pub struct Access {
    pub task: TaskId,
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
}

#[derive(Default)]
pub struct Survey {
    accesses: Vec<Access>,
    /// What a runtime touches by itself is its bookkeeping, in which the test's code has no race. For
    /// each such address, this has how many accesses came before the last touch, since the memory may
    /// be reused afterwards.
    runtimes_own: Map<usize, usize>,
    /// How often each task has come to each context whose visits are told apart.
    visits: Map<(TaskId, u64), u32>,
}

impl Survey {
    pub fn add(&mut self, access: Access) {
        if self.accesses.len() < MAX_ACCESSES {
            self.accesses.push(access);
        }
    }

    /// Counts a visit of `task` to `context`, and tells how many came before it.
    pub fn count_visit(&mut self, task: TaskId, context: u64) -> u32 {
        let visits = self.visits.entry((task, context)).or_default();
        std::mem::replace(visits, *visits + 1)
    }

    pub fn add_runtimes_own(&mut self, address: usize) {
        self.runtimes_own.insert(address, self.accesses.len());
    }

    fn is_runtimes_own(&self, index: usize) -> bool {
        self.runtimes_own
            .get(&self.accesses[index].operation.address)
            .is_some_and(|&end| index < end)
    }

    /// The contexts that touched an address that another task did, where one of them wrote to it.
    pub fn contested_contexts(&self) -> Vec<ContextUse> {
        let contested = self.contested_addresses();
        let mut uses = Map::<u64, ContextUse>::default();
        let mut visits = Map::<(TaskId, u64), u32>::default();
        for (index, is_in_lock) in self.are_in_locks().into_iter().enumerate() {
            let access = &self.accesses[index];
            let context = access.context;
            let visit = visits.entry((access.task, context)).or_default();
            let used = uses.entry(context).or_insert_with(|| ContextUse::new(context));
            used.visits += 1;
            used.is_after_load = access.operation.kind == Kind::AfterLoad;
            if contested.contains(&access.operation.address) && !self.is_runtimes_own(index) {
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

    fn contested_addresses(&self) -> Set<usize> {
        let mut addresses = Map::<usize, Address>::default();
        for index in (0..self.accesses.len()).filter(|&index| !self.is_runtimes_own(index)) {
            let Access { task, operation, .. } = self.accesses[index];
            let address = addresses.entry(operation.address).or_default();
            address.is_shared |= *address.first_task.get_or_insert(task) != task;
            address.is_written |= operation.writes();
            address.is_more_than_a_count |= !operation.could_count_references();
        }
        addresses.retain(|_, address| {
            address.is_shared && address.is_written && address.is_more_than_a_count
        });
        addresses.into_keys().collect()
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
