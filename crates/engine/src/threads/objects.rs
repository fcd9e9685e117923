//! What a survey knows of each atomic value: who has touched it, how, and in which order.

use interleavings_core::{
    executor::TaskId,
    model::{Conflict, Interest, mix},
};
use interleavings_protocol::atomics::{Kind, Operation};

/// Of the reads since an object's last write, only so many are paired with its next write.
const MOST_READS_PAIRED: usize = 8;

/// An object's number, which is never given out again in its run.
pub type ObjectId = u32;

/// An address for an object that is not in memory, such as a file. No block of memory has it.
pub fn outside_memory(name: u64) -> usize {
    name as usize | 1 << (usize::BITS - 1)
}

/// An operation on such an object.
pub fn operation_on(address: usize, writes: bool) -> Operation {
    let kind = if writes { Kind::Store } else { Kind::Load };
    Operation { address, kind, ordering: 0, value: 0 }
}

/// One atomic operation of the test's.
#[derive(Clone, Copy)]
pub struct Access {
    pub task: TaskId,
    /// A hash of its lane's key, which is the same in other runs.
    pub lane: u64,
    pub context: u64,
    pub object: ObjectId,
    pub operation: Operation,
    /// The innermost lock that its task held.
    pub guard: Option<ObjectId>,
    /// It releases a lock.
    pub is_unlock: bool,
    /// Its thread went on to wait, with no other operation in between.
    pub precedes_wait: bool,
}

/// How one context has touched one object.
#[derive(Clone, Copy)]
struct Use {
    context: u64,
    /// Its interest if the object turns out to be contested.
    interest: Interest,
    is_worth_naming: bool,
    /// It came before a write that had no hook.
    precedes_change: bool,
}

/// What an object has shown of one of its contexts.
#[derive(Clone, Copy, Default)]
pub struct Finding {
    pub interest: Interest,
    pub is_worth_naming: bool,
    /// The first context that touched the object.
    pub object: u64,
}

#[derive(Clone, Copy)]
struct Toucher {
    task: TaskId,
    context: u64,
}

#[derive(Default)]
pub struct Object {
    first_task: Option<TaskId>,
    is_shared: bool,
    is_written: bool,
    is_more_than_a_count: bool,
    /// It has had a write other than an `Arc`'s, and it has had the one that drops an `Arc`.
    has_other_writes: bool,
    is_counted_down: bool,
    /// The lock that every access so far has held.
    guard: Option<ObjectId>,
    last_value: Option<u32>,
    last_write: Option<Toucher>,
    reads: Vec<Toucher>,
    uses: Vec<Use>,
    conflicts: Vec<Conflict>,
    /// A hash of the order of its accesses, in which reads commute.
    signature: u64,
}

impl Object {
    pub fn add(&mut self, access: &Access) {
        let Access { task, context, operation, .. } = *access;
        let is_first = self.first_task.is_none();
        self.is_shared |= *self.first_task.get_or_insert(task) != task;
        self.guard = access.guard.filter(|_| is_first || self.guard == access.guard);
        let (is_count, writes) = (operation.could_count_references(), operation.writes());
        self.is_written |= writes;
        self.is_more_than_a_count |= !is_count;
        self.has_other_writes |= writes && !is_count;
        self.is_counted_down |= is_count && operation.kind == Kind::Subtract;
        self.note_use(access);
        if operation.kind == Kind::AfterLoad {
            // A write that is compiled into std, as in a `Once`, shows only in the values read.
            if self.last_value.replace(operation.value).is_some_and(|it| it != operation.value) {
                self.uses.iter_mut().for_each(|used| used.precedes_change = true);
            }
        } else if !access.is_unlock {
            self.note_order(Toucher { task, context }, writes);
            let word = mix(access.lane, context);
            self.signature =
                if writes { mix(self.signature, word) } else { self.signature.wrapping_add(word) };
        }
    }

    /// Gives what the object has shown of each context, once it has had its last access.
    pub fn findings(&self) -> impl Iterator<Item = (u64, Finding)> {
        let object = self.uses.first().map_or(0, |first| first.context);
        self.uses.iter().map(move |used| {
            let is_contested = self.is_contested() && (self.is_written || used.precedes_change);
            let interest = if is_contested { used.interest } else { Interest::Private };
            let most = if self.is_open() { Interest::Major } else { Interest::Minor };
            let is_worth_naming = is_contested && used.is_worth_naming;
            (used.context, Finding { interest: interest.min(most), is_worth_naming, object })
        })
    }

    pub fn conflicts(&self) -> &[Conflict] {
        if self.is_contested() && self.is_open() { &self.conflicts } else { &[] }
    }

    pub fn signature(&self) -> u64 {
        if self.is_contested() && self.is_open() { mix(self.signature, 0) } else { 0 }
    }

    fn is_contested(&self) -> bool {
        self.is_shared && self.is_more_than_a_count
    }

    /// Whether its order is its own. A lock decides the order of what it guards, and that of an
    /// `Arc`'s count seldom matters.
    fn is_open(&self) -> bool {
        self.guard.is_none() && (self.has_other_writes || !self.is_counted_down)
    }

    fn note_use(&mut self, access: &Access) {
        let is_after_load = access.operation.kind == Kind::AfterLoad;
        // A stop after a load is as good as one before the next operation, if that has a hook.
        let is_minor = access.is_unlock || (is_after_load && !access.precedes_wait);
        let interest = if is_minor { Interest::Minor } else { Interest::Major };
        match self.uses.iter_mut().rfind(|used| used.context == access.context) {
            Some(used) => used.interest = used.interest.max(interest),
            None => self.uses.push(Use {
                context: access.context,
                interest,
                is_worth_naming: !access.is_unlock && !is_after_load,
                precedes_change: false,
            }),
        }
    }

    fn note_order(&mut self, this: Toucher, writes: bool) {
        let reads = if writes { &self.reads[..] } else { &[] };
        for other in self.last_write.iter().chain(reads).filter(|other| other.task != this.task) {
            let conflict = Conflict { earlier: other.context, later: this.context };
            self.conflicts.extend(Some(conflict).filter(|it| !self.conflicts.contains(it)));
        }
        if writes {
            self.last_write = Some(this);
            self.reads.clear();
        } else {
            self.reads.drain(..self.reads.len().saturating_sub(MOST_READS_PAIRED - 1));
            self.reads.push(this);
        }
    }
}
