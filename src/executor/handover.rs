//! Moves a run to another thread.

use super::{
    current::{put_run, take_run},
    run::Run,
    step::Work,
};

/// The run, and the work that it has just begun.
pub(crate) struct Handover {
    run: Box<Run>,
    work: Work,
}

#[expect(unsafe_code)]
// SAFETY: what is not `Send` in a run are the futures and results of tasks from `spawn`. They are
// only carried along: the host polls, and so drops, those tasks on the thread where the run began.
unsafe impl Send for Handover {}

impl Handover {
    /// Takes this thread's run from it.
    pub fn new(work: Work) -> Self {
        Self { run: take_run(), work }
    }

    /// Makes it this thread's run.
    pub fn accept(self) -> Work {
        put_run(self.run);
        self.work
    }
}
