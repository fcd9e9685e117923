//! A run's threads, and which of them can take the next step of each task.

use std::{
    ops::{Index, IndexMut},
    sync::Arc,
    task::{Context, Poll},
};

use interleavings_core::{
    executor::{Lane, TaskId},
    model::{Action, Map},
    search::{SeededRng, Stream},
};

use super::{
    pools::{Pool, PoolId, StartThread, ThreadId},
    seat::Seat,
};

pub type PollFn = Box<dyn FnMut(&mut Context<'_>) -> Poll<()> + Send>;

/// Where a task is polled.
#[derive(Clone, Copy)]
pub enum Home {
    Thread(ThreadId),
    Pool(PoolId),
    /// It runs none of the test's code, so whichever thread chooses its step takes it.
    Anywhere,
}

/// What a thread can be asked to do while it is free.
#[derive(Clone, Copy, Default)]
pub struct Post {
    /// The pool whose tasks it polls.
    pub pool: Option<PoolId>,
    /// The task whose `block_on` it is in, or whose thread it is if that has yet to start.
    pub root: Option<TaskId>,
}

pub struct Thread {
    pub seat: Arc<Seat>,
    /// It has one for each `block_on` that it is in, and only the last counts.
    pub posts: Vec<Post>,
    /// It waits at its post for work. A thread that is stopped or blocked is not free.
    pub is_free: bool,
    pub has_exited: bool,
    /// Its work is no step of any task.
    pub is_at_chore: bool,
    /// How many calls of `block_in_place` it is inside.
    pub calls_in_place: u32,
    /// The thread that it is starting is for this pool.
    pub hires_for: Option<PoolId>,
    /// The task that the thread is, unless it belongs to a pool.
    pub task: Option<TaskId>,
    seed: u64,
    entropy: Option<Box<SeededRng>>,
}

impl Thread {
    pub fn post(&self) -> Post {
        self.posts.last().copied().unwrap_or_default()
    }

    /// What the thread gets from the system as random bytes.
    pub fn entropy(&mut self) -> &mut SeededRng {
        self.entropy.get_or_insert_with(|| Box::new(SeededRng::new(self.seed, Stream::Entropy)))
    }
}

#[derive(Default)]
struct Task {
    home: Option<Home>,
    poll: Option<PollFn>,
    /// The thread whose stack is in the middle of this task.
    held_by: Option<ThreadId>,
}

#[derive(Default)]
pub struct Roster {
    threads: Vec<Thread>,
    pools: Vec<Pool>,
    tasks: Map<TaskId, Task>,
    /// The threads that can be joined, keyed by the system's handles for them.
    pub handles: Map<usize, ThreadId>,
}

impl Roster {
    /// Adds a thread that is free at `post`.
    pub fn add_thread(&mut self, post: Post, seed: u64) -> ThreadId {
        let id = ThreadId(self.threads.len());
        self.threads.push(Thread {
            seat: Arc::default(),
            posts: vec![post],
            is_free: true,
            has_exited: false,
            is_at_chore: false,
            calls_in_place: 0,
            hires_for: None,
            task: post.root,
            seed,
            entropy: None,
        });
        post.pool.inspect(|&pool| self[pool].threads.push(id));
        post.root.inspect(|&task| self.hold(task, id));
        id
    }

    pub fn remove_thread(&mut self, id: ThreadId) {
        (self[id].has_exited, self[id].is_free) = (true, false);
        self[id].task.and_then(|task| self.tasks.remove(&task));
        self.pools.iter_mut().for_each(|pool| pool.threads.retain(|&other| other != id));
    }

    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(|thread| !thread.has_exited)
    }

    pub fn next_thread_id(&self) -> ThreadId {
        ThreadId(self.threads.len())
    }

    pub fn add_pool(&mut self, pool: Pool) -> PoolId {
        self.pools.push(pool);
        PoolId(self.pools.len() - 1)
    }

    pub fn add_task(&mut self, task: TaskId, home: Home, poll: PollFn) {
        self.tasks.insert(task, Task { home: Some(home), poll: Some(poll), held_by: None });
    }

    /// Adds the task of a connection to a server, which is never polled.
    pub fn add_connection(&mut self, task: TaskId) {
        self.tasks.insert(task, Task { home: Some(Home::Anywhere), ..Task::default() });
    }

    /// Forgets a task, unless a thread is in the middle of it. Tells whether it has.
    pub fn remove_idle_task(&mut self, task: TaskId) -> bool {
        !self.is_held(task) && self.tasks.remove(&task).is_some()
    }

    /// Has the task's later steps taken by `thread`.
    pub fn hold(&mut self, task: TaskId, thread: ThreadId) {
        self.tasks.entry(task).or_default().held_by = Some(thread);
    }

    pub fn is_held(&self, task: TaskId) -> bool {
        self.holder_of(task).is_some()
    }

    pub fn holder_of(&self, task: TaskId) -> Option<ThreadId> {
        self.tasks.get(&task)?.held_by
    }

    pub fn begin_poll(&mut self, id: TaskId, thread: ThreadId) -> PollFn {
        let task = self.tasks.get_mut(&id).expect("a task has a thread only if it is known");
        task.held_by = Some(thread);
        if let Some(Home::Pool(pool)) = task.home {
            self.pools[pool.0].polls += 1;
        }
        task.poll.take().expect("only a root is polled while it is held")
    }

    /// With no `poll` to keep, the task has ended.
    pub fn end_poll(&mut self, id: TaskId, poll: Option<PollFn>) {
        let task = self.tasks.get_mut(&id).expect("a task that is held is not removed");
        if let Some(Home::Pool(pool)) = task.home {
            self.pools[pool.0].polls -= 1;
        }
        match poll {
            Some(_) => (task.poll, task.held_by) = (poll, None),
            None => drop(self.tasks.remove(&id)),
        }
    }

    pub fn has_pools(&self) -> bool {
        !self.pools.is_empty()
    }

    pub fn has_tasks_in(&self, pool: PoolId) -> bool {
        self.tasks.values().any(|task| matches!(task.home, Some(Home::Pool(home)) if home == pool))
    }

    pub fn has_polls_under_way(&self) -> bool {
        self.pools.iter().any(|pool| pool.polls > 0)
    }

    /// Whether some thread can take the lane's step now.
    pub fn has_thread_for(&self, lane: &Lane) -> bool {
        // Any thread can wake a gate's waker.
        lane.action == Action::Resume
            || lane.waker.is_some()
            || self.thread_to_poll(lane.owner, ThreadId::BODY).is_some()
    }

    /// A thread that can poll `task` now. It is `preferred` if that will do, which saves a switch.
    pub fn thread_to_poll(&self, id: TaskId, preferred: ThreadId) -> Option<ThreadId> {
        let task = self.tasks.get(&id)?;
        let if_free = |thread: ThreadId| Some(thread).filter(|&thread| self[thread].is_free);
        match (task.held_by, task.home) {
            (Some(holder), _) => {
                if_free(holder).filter(|&holder| self[holder].post().root == Some(id))
            }
            (None, Some(Home::Thread(thread))) => if_free(thread),
            (None, Some(Home::Pool(pool))) => {
                let Pool { threads, spread, .. } = &self[pool];
                let own = threads.get(id.index() % spread).filter(|_| *spread > 1);
                self.free_thread(pool, own.copied().unwrap_or(preferred))
            }
            (None, Some(Home::Anywhere)) => Some(preferred),
            (None, None) => None,
        }
    }

    pub fn free_thread(&self, pool: PoolId, preferred: ThreadId) -> Option<ThreadId> {
        let mut free =
            self[pool].candidates().iter().copied().filter(|&id| self.is_free_for(id, pool));
        free.clone().find(|&id| id == preferred).or_else(|| free.next())
    }

    /// The means to start a thread, if the pool has none to spare.
    pub fn thread_wanted(&self, id: PoolId) -> Option<StartThread> {
        let pool = &self[id];
        let has_spare = pool.threads.iter().any(|&thread| self.is_free_for(thread, id));
        let is_wanted =
            pool.has_room_for_a_thread() && (!has_spare || pool.threads.len() < pool.spread);
        pool.start_thread.as_ref().filter(|_| is_wanted).cloned()
    }

    /// A thread whose pool has no more use for it.
    pub fn thread_to_dismiss(&self) -> Option<ThreadId> {
        let dismissed = self.pools.iter().filter(|pool| pool.is_dismissed);
        let is_idle = |&id: &ThreadId| self[id].is_free && self[id].posts.len() == 1;
        dismissed.flat_map(|pool| &pool.threads).copied().find(is_idle)
    }

    fn is_free_for(&self, thread: ThreadId, pool: PoolId) -> bool {
        self[thread].is_free && self[thread].post().pool == Some(pool)
    }
}

impl Index<ThreadId> for Roster {
    type Output = Thread;

    fn index(&self, id: ThreadId) -> &Thread {
        &self.threads[id.0]
    }
}

impl IndexMut<ThreadId> for Roster {
    fn index_mut(&mut self, id: ThreadId) -> &mut Thread {
        &mut self.threads[id.0]
    }
}

impl Index<PoolId> for Roster {
    type Output = Pool;

    fn index(&self, id: PoolId) -> &Pool {
        &self.pools[id.0]
    }
}

impl IndexMut<PoolId> for Roster {
    fn index_mut(&mut self, id: PoolId) -> &mut Pool {
        &mut self.pools[id.0]
    }
}
