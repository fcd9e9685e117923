//! How a campaign's runs are made. The library and the command each have their own way.

use std::{io, thread, time::Instant};

use crate::{
    executor::{RunRequest, RunResult, Runner},
    model::Learned,
};

/// Makes runs, one after another.
pub trait Worker {
    /// Why a run could not be made. It ends the campaign.
    type Error;

    /// Makes one run.
    fn try_run(&mut self, request: RunRequest) -> Result<RunResult, Self::Error>;

    /// Takes note of each of this worker's runs that the report counts.
    fn count(&self, _result: &RunResult) {}

    /// Tells the later runs of every job what the search has `learned`.
    fn share(&mut self, _learned: &Learned) {}

    /// The runs that follow are experiments on the failures that have been found.
    fn begin_diagnosis(&mut self) {}

    /// Whether a run has shown that later ones would prove nothing. The campaign then ends with
    /// what it has, and diagnoses none of it.
    fn is_called_off(&self) -> bool {
        false
    }
}

/// Gives each of a campaign's jobs a thread and a worker.
pub trait Workers: Sync {
    /// Why a run could not be made.
    type Error: Send;
    /// What makes a job's runs.
    type Worker: Worker<Error = Self::Error>;

    /// The settings of a job's thread.
    fn thread(&self) -> thread::Builder;

    /// The error for a job whose thread the system would not start.
    fn no_thread(error: io::Error) -> Self::Error;

    /// Makes the worker of the job with this number, from 0. It is called on that job's thread.
    fn hire(&self, job: usize) -> Result<Self::Worker, Self::Error>;
}

/// Lends a worker to code that cannot handle its errors, such as diagnosis.
pub struct Loan<'a, W: Worker> {
    worker: &'a mut W,
    deadline: Option<Instant>,
    error: Option<W::Error>,
}

impl<'a, W: Worker> Loan<'a, W> {
    /// Calls `work`, and gives the first error that its runs met. The runs after that are empty.
    pub fn during<T>(
        worker: &'a mut W,
        deadline: Option<Instant>,
        work: impl FnOnce(&mut dyn Runner) -> T,
    ) -> Result<T, W::Error> {
        let mut loan = Self { worker, deadline, error: None };
        let value = work(&mut loan);
        loan.error.map_or(Ok(value), Err)
    }
}

impl<W: Worker> Runner for Loan<'_, W> {
    fn run(&mut self, request: RunRequest) -> RunResult {
        let result = self.error.take().map_or_else(|| self.worker.try_run(request), Err);
        result.unwrap_or_else(|error| {
            self.error = Some(error);
            RunResult::empty()
        })
    }

    fn deadline(&self) -> Option<Instant> {
        self.deadline
    }
}
