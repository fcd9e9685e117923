//! What `--cfg tokio_unstable` adds: a seed for tokio's randomness, and a hook before each poll.

use tokio::runtime::{Builder, RngSeed, TaskMeta};

use super::budget;
use crate::{
    executor::{Run, TaskId, TaskKind, lanes::LaneState, run::current, with_run},
    model::Action,
};

pub(super) fn install(builder: &mut Builder) {
    let seed = current(|run| {
        run.notices().seeded_data = true;
        run.seed
    });
    builder.rng_seed(RngSeed::from_bytes(&seed.to_le_bytes()));
    builder.on_before_task_poll(before_poll).on_task_terminate(terminated);
}

fn before_poll(meta: &TaskMeta<'_>) {
    if let Some(task) = with_run(|run| run.begin_unshuffled_poll(meta)).flatten() {
        budget::ration(task);
    }
}

fn terminated(meta: &TaskMeta<'_>) {
    with_run(|run| {
        let task = run.tokio.as_mut()?.ids.remove(&meta.id())?;
        run.finish_task(task);
        Some(())
    });
}

impl Run {
    /// Makes the poll a step in its task's own lane. `None` unless it is from `tokio::spawn`.
    fn begin_unshuffled_poll(&mut self, meta: &TaskMeta<'_>) -> Option<TaskId> {
        self.tokio.as_ref().filter(|guests| guests.sentinel != meta.id())?;
        let (id, steps) = (self.adopt(meta.id(), meta.spawned_at()), self.result.steps);
        let task = Some(self.task(id)).filter(|task| task.kind == TaskKind::Unshuffled)?;
        let action = if task.last_poll == 0 { Action::Start } else { Action::Wake };
        let (lane, site) = (task.lane, task.site);
        task.last_poll = steps;
        if self.lane(lane).state == LaneState::Free {
            (self.lane(lane).action, self.lane(lane).site) = (action, site);
            self.note_inline_step(lane);
        }
        Some(id)
    }
}
