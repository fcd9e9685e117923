//! A connection that came back broken was not replaced for the client that was waiting.

use std::convert::Infallible;

use async_trait::async_trait;
use bb8::{ManageConnection, Pool};
use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom};

struct Server;

#[async_trait]
impl ManageConnection for Server {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn is_valid(&self, _: &mut ()) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut ()) -> bool {
        true
    }
}

async fn client(pool: Pool<Server>) {
    let _connection = pool.get().await.unwrap();
    yield_now().await;
}

fn main() {
    Bug::new(Harness::new().tokio(), Symptom::Panic("TimedOut")).check(async || {
        let pool = Pool::builder().max_size(1).build(Server).await.unwrap();
        futures::try_join!(spawn(client(pool.clone())), spawn(client(pool))).unwrap();
    });
}
