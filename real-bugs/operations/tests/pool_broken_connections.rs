//! A connection that came back broken was not replaced for the client that was waiting.

use std::convert::Infallible;

use async_trait::async_trait;
use bb8::{ManageConnection, Pool};
use interleavings::Operations;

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

#[tokio::test]
async fn pool() {
    Operations::new(async || Pool::builder().max_size(1).build_unchecked(Server))
        .op("get_and_return", [()], async |pool, ()| {
            let connection = pool.get().await;
            tokio::task::yield_now().await;
            connection.is_ok()
        })
        .check()
        .await;
}
