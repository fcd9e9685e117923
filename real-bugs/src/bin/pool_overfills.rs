//! A `get` that was cancelled while it recycled an object returned its permit twice.

use std::{cell::Cell, convert::Infallible, rc::Rc};

use async_trait::async_trait;
use deadpool::managed::{Manager, Pool, RecycleResult};
use futures::future::try_join_all;
use interleavings::{Harness, maybe_cancel, spawn, yield_now};
use real_bugs::{Bug, Symptom};

const MESSAGE: &str = "a pool of size 1 has two objects out";

struct Server;

#[async_trait]
impl Manager for Server {
    type Type = ();
    type Error = Infallible;

    async fn create(&self) -> Result<(), Infallible> {
        yield_now().await;
        Ok(())
    }

    async fn recycle(&self, _: &mut ()) -> RecycleResult<Infallible> {
        yield_now().await;
        Ok(())
    }
}

async fn client(pool: Pool<Server>, in_use: Rc<Cell<bool>>, may_give_up: bool) {
    let got = if may_give_up { maybe_cancel(pool.get()).await } else { Some(pool.get().await) };
    if let Some(_object) = got.transpose().unwrap() {
        assert!(!in_use.replace(true), "{MESSAGE}");
        yield_now().await;
        in_use.set(false);
    }
}

fn main() {
    Bug::new(Harness::new(), Symptom::Panic(MESSAGE)).min_hits(5).check(async || {
        let pool = Pool::builder(Server).max_size(1).build().unwrap();
        let in_use = Rc::new(Cell::new(false));
        let clients = (0..4).map(|nth| spawn(client(pool.clone(), in_use.clone(), nth == 0)));
        try_join_all(clients).await.unwrap();
    });
}
