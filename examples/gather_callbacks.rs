//! Three ways to start jobs in parallel and gather their results. Only the last is right.
//!
//! A wrapped callback is called at once or later, in any order, and each wrong version overlooks
//! one of the two.

use std::{cell::RefCell, rc::Rc};

use interleavings::{Error, Harness, async_callback, must_call};

type Callback<T> = Box<dyn FnOnce(T)>;
type Job = Box<dyn FnOnce(Callback<u32>)>;
type Done = Rc<dyn Fn(Vec<u32>)>;
type Gather = fn(Vec<Job>, Done);

/// Wrong: it takes the jobs to finish in the order in which they were started.
fn gather_by_arrival(jobs: Vec<Job>, done: Done) {
    let (count, results) = (jobs.len(), Rc::new(RefCell::new(Vec::new())));
    for job in jobs {
        let (results, done) = (results.clone(), done.clone());
        job(Box::new(move |result| {
            results.borrow_mut().push(result);
            if results.borrow().len() == count {
                done(results.take());
            }
        }));
    }
}

struct Progress {
    results: Vec<u32>,
    running: usize,
}

/// A callback that puts its result in place, and calls `done` if no job is left running.
fn finish(index: usize, progress: &Rc<RefCell<Progress>>, done: &Done) -> Callback<u32> {
    let (progress, done) = (progress.clone(), done.clone());
    Box::new(move |result| {
        let mut progress = progress.borrow_mut();
        progress.results[index] = result;
        progress.running -= 1;
        if progress.running == 0 {
            done(progress.results.clone());
        }
    })
}

/// Wrong: if a job calls back at once, none is running before the next has been counted.
fn gather_counting_as_it_goes(jobs: Vec<Job>, done: Done) {
    let progress = Rc::new(RefCell::new(Progress { results: vec![0; jobs.len()], running: 0 }));
    for (index, job) in jobs.into_iter().enumerate() {
        progress.borrow_mut().running += 1;
        job(finish(index, &progress, &done));
    }
}

/// Right: it counts all the jobs first, and keeps a place for each result.
fn gather(jobs: Vec<Job>, done: Done) {
    let running = jobs.len();
    let progress = Rc::new(RefCell::new(Progress { results: vec![0; running], running }));
    for (index, job) in jobs.into_iter().enumerate() {
        job(finish(index, &progress, &done));
    }
}

/// The run goes on after this returns, until `must_call` has had its one call.
async fn gathers_in_order(gather: Gather) {
    let job = |result: u32| Box::new(move |callback| async_callback(callback)(result)) as Job;
    let done = must_call(|results: Vec<u32>| assert_eq!(results, [1, 2, 3]));
    gather(vec![job(1), job(2), job(3)], Rc::new(done));
}

fn main() -> Result<(), Error> {
    let harness = Harness::new().ignore_env();
    let wrong: [(_, Gather); 2] =
        [("By arrival", gather_by_arrival), ("Counting as it goes", gather_counting_as_it_goes)];
    for (title, gather) in wrong {
        let report = harness.explore(async || gathers_in_order(gather).await)?;
        println!("== {title} ==\n{report}\n");
        assert!(report.failed() > 0 && report.passed() > 0, "the race should be found");

        let again = harness.clone().runs(1).seed(report.failing_seeds()[0]);
        let replay = again.explore(async || gathers_in_order(gather).await)?;
        assert_eq!(replay.failures()[0].message(), report.failures()[0].message());
    }
    println!("== Right ==\n{}", harness.test(async || gathers_in_order(gather).await));
    Ok(())
}
