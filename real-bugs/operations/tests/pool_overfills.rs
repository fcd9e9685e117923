//! A `get` that was cancelled while it recycled an object returned its permit twice.

use std::{convert::Infallible, mem::forget};

use async_trait::async_trait;
use deadpool::managed::{Manager, Pool, RecycleResult};
use interleavings::Operations;
use tokio::task::yield_now;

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

#[tokio::test]
async fn pool() {
    Operations::new(async || Pool::<Server>::builder(Server).max_size(1).build().unwrap())
        .op("get_and_return", [()], async |pool, ()| pool.get().await.is_ok())
        .cancel_safe()
        .op("get_and_keep", [()], async |pool, ()| pool.get().await.map(forget).is_ok())
        .cancel_safe()
        .check()
        .await;
}
