//! `forget_permits` reopened a closed semaphore.

use std::{cell::Cell, rc::Rc};

use interleavings::{Harness, spawn};
use real_bugs::{Bug, Symptom};
use tokio::sync::Semaphore;

const MESSAGE: &str = "a permit was granted after the close";

fn main() {
    Bug::new(Harness::new(), Symptom::Panic(MESSAGE)).check(async || {
        let semaphore = Rc::new(Semaphore::new(2));
        let closed = Rc::new(Cell::new(false));
        let closer = spawn({
            let (semaphore, closed) = (semaphore.clone(), closed.clone());
            async move {
                semaphore.close();
                closed.set(true);
            }
        });
        let shrinker = spawn({
            let semaphore = semaphore.clone();
            async move { semaphore.forget_permits(1) }
        });
        let client = spawn(async move {
            let too_late = closed.get();
            let granted = semaphore.acquire().await.is_ok();
            assert!(!(granted && too_late), "{MESSAGE}");
        });
        futures::try_join!(closer, shrinker, client).unwrap();
    });
}
