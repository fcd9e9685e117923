//! Racy programs that several topics use.

use std::{cell::Cell, rc::Rc};

use futures::future::join_all;
use interleavings::{async_wrap, spawn, yield_now};

/// Two workers lose an update, among bystanders that take 25 steps each.
#[derive(Clone, Copy, Debug)]
pub struct Crowd {
    pub bystanders: usize,
    /// Which of the workers race.
    pub racers: [usize; 2],
    /// The steps that they take before the update, and again after it.
    pub padding: usize,
    pub is_spawned: bool,
}

impl Crowd {
    pub const USUAL: Self = Self { bystanders: 20, racers: [7, 13], padding: 0, is_spawned: true };

    pub async fn run(self) {
        let total = Rc::new(Cell::new(0));
        let workers = (0..self.bystanders + 2).map(|index| self.work(index, Rc::clone(&total)));
        if self.is_spawned {
            let mut tasks = Vec::new();
            for worker in workers {
                tasks.push(spawn(worker));
            }
            for task in tasks {
                task.await.unwrap();
            }
        } else {
            join_all(workers).await;
        }
        assert_eq!(total.get(), self.racers[0] + self.racers[1] + 2);
    }

    async fn work(self, index: usize, total: Rc<Cell<usize>>) {
        if !self.racers.contains(&index) {
            for _ in 0..25 {
                yield_now().await; // <bystander>
            }
            return;
        }
        busy(self.padding).await;
        let seen = async_wrap(async { total.get() }).named("read").await; // <read>
        async_wrap(async { total.set(seen + index + 1) }).named("write").await; // <write>
        busy(self.padding).await;
    }
}

pub async fn busy(steps: usize) {
    for _ in 0..steps {
        yield_now().await;
    }
}

pub fn place_in_crowd(tag: &str) -> String {
    super::tagged_place(file!(), tag)
}
