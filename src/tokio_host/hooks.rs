//! What `--cfg tokio_unstable` adds: a seed for tokio's randomness, and a hook before each poll.

use std::sync::OnceLock;

use interleavings_core::{
    executor::{LaneState, Run, TaskId, TaskKind, current, with_run},
    model::Action,
};
use tokio::runtime::{Builder, RngSeed, TaskMeta};

use super::{budget, tasks::with_tasks};

pub(super) fn install(builder: &mut Builder) {
    let seed = current(|run| {
        run.notices().seeded_data = true;
        run.data.seed()
    });
    builder.rng_seed(RngSeed::from_bytes(&seed.to_le_bytes()));
    // The sentinel is the first task to be polled.
    let sentinel = OnceLock::new();
    builder.on_before_task_poll(move |meta| {
        if *sentinel.get_or_init(|| meta.id()) != meta.id()
            && let Some(task) = with_run(|run| begin_unshuffled_poll(run, meta)).flatten()
        {
            budget::ration(task);
        }
    });
    builder.on_task_terminate(|meta| {
        with_run(|run| with_tasks(|tasks| tasks.forget(meta.id()).map(|id| run.finish_task(id))));
    });
}

/// Makes the poll a step in its task's own lane. Gives `None` unless the task is from
/// `tokio::spawn`.
fn begin_unshuffled_poll(run: &mut Run, meta: &TaskMeta<'_>) -> Option<TaskId> {
    let kind = TaskKind::Unshuffled { is_tracked: true };
    let add = |key| run.add_idle_task(kind, key, meta.spawned_at());
    let id = with_tasks(|tasks| tasks.adopt(meta.id(), add))?;
    let (lane, site) = (run.lanes.last_of(id), run.tasks[id].site);
    (run.tasks[id].kind == kind).then_some(())?;
    let action = if run.tasks.note_poll(id, run.steps()) { Action::Wake } else { Action::Start };
    if run.lanes[lane].state == LaneState::Free {
        run.lanes.describe(lane, action, site);
        run.note_step(lane, true);
    }
    Some(id)
}
