use std::{convert::Infallible, sync::Arc, time::Duration};

use deadpool::{managed, unmanaged};
use interleavings::Operations;
use tokio::task::yield_now;

use crate::held::Held;

/// These pools insist on a timeout, so they get one that never fires.
pub const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Makes connections to nothing. The async ones yield, so that a `get` can be dropped midway.
pub struct Server {
    /// Whether bb8 is told that each connection has come back broken.
    pub breaks: bool,
}

pub const SERVER: Server = Server { breaks: false };

impl managed::Manager for Server {
    type Type = ();
    type Error = Infallible;

    async fn create(&self) -> Result<(), Infallible> {
        yield_now().await;
        Ok(())
    }

    async fn recycle(
        &self,
        _: &mut (),
        _: &managed::Metrics,
    ) -> managed::RecycleResult<Infallible> {
        yield_now().await;
        Ok(())
    }
}

impl bb8::ManageConnection for Server {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        yield_now().await;
        Ok(())
    }

    async fn is_valid(&self, _: &mut ()) -> Result<(), Infallible> {
        yield_now().await;
        Ok(())
    }

    fn has_broken(&self, _: &mut ()) -> bool {
        self.breaks
    }
}

#[mobc::async_trait]
impl mobc::Manager for Server {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        yield_now().await;
        Ok(())
    }

    async fn check(&self, _: ()) -> Result<(), Infallible> {
        yield_now().await;
        Ok(())
    }
}

impl r2d2::ManageConnection for Server {
    type Connection = ();
    type Error = Infallible;

    fn connect(&self) -> Result<(), Infallible> {
        Ok(())
    }

    fn is_valid(&self, _: &mut ()) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, _: &mut ()) -> bool {
        false
    }
}

pub async fn managed_pool() -> Held<managed::Pool<Server>, managed::Object<Server>> {
    Held::new(managed::Pool::builder(SERVER).max_size(2).build().unwrap())
}

#[tokio::test]
async fn deadpool_managed() {
    Operations::new(managed_pool)
        .op("get", [()], async |pool, ()| pool.keep(pool.lender.get().await.ok()))
        .cancel_safe()
        .op("release", [()], async |pool, ()| pool.release().await)
        .op("take", [()], async |pool, ()| pool.lender.get().await.map(managed::Object::take).ok())
        .check()
        .await;
}

#[tokio::test]
async fn deadpool_managed_resize() {
    Operations::new(managed_pool)
        .op("get", [()], async |pool, ()| pool.keep(pool.lender.get().await.ok()))
        .op("release", [()], async |pool, ()| pool.release().await)
        .op("resize", [1, 3], async |pool, size| pool.lender.resize(size))
        .check()
        .await;
}

#[tokio::test]
async fn deadpool_managed_close() {
    Operations::new(managed_pool)
        .op("get", [()], async |pool, ()| pool.keep(pool.lender.get().await.ok()))
        .op("release", [()], async |pool, ()| pool.release().await)
        .op("close", [()], async |pool, ()| pool.lender.close())
        .check()
        .await;
}

#[tokio::test]
async fn deadpool_unmanaged() {
    Operations::new(async || unmanaged::Pool::<u8>::new(2))
        .op("add", [7], async |pool, object| pool.add(object).await.is_ok())
        .cancel_safe()
        .op("remove", [()], async |pool, ()| pool.remove().await.ok())
        .cancel_safe()
        .op("get", [()], async |pool, ()| pool.get().await.is_ok())
        .cancel_safe()
        .check()
        .await;
}

#[tokio::test]
async fn bb8() {
    Operations::new(async || {
        // A larger pool would meet `broken_promise::bb8_lost_wake_up`.
        let builder = bb8::Pool::builder().max_size(1).connection_timeout(CENTURY);
        Held::new(builder.max_lifetime(None).idle_timeout(None).build_unchecked(SERVER))
    })
    .op("get", [()], async |pool, ()| pool.keep(pool.lender.get_owned().await.ok()))
    .cancel_safe()
    .op("release", [()], async |pool, ()| pool.release().await)
    .check()
    .await;
}

#[tokio::test]
async fn mobc() {
    Operations::new(async || {
        Held::new(mobc::Pool::builder().max_open(2).get_timeout(None).build(SERVER))
    })
    .op("get", [()], async |pool, ()| pool.keep(pool.lender.get().await.ok()))
    .cancel_safe()
    .op("release", [()], async |pool, ()| pool.release().await)
    .check()
    .await;
}

#[tokio::test]
async fn r2d2() {
    Operations::new(async || {
        let builder = r2d2::Pool::builder().max_size(2).connection_timeout(CENTURY);
        Held::new(builder.max_lifetime(None).idle_timeout(None).build(SERVER).unwrap())
    })
    .op("get", [()], async |pool, ()| pool.keep(pool.lender.get().ok()))
    .op("release", [()], async |pool, ()| pool.release().await)
    .check()
    .await;
}

#[tokio::test]
async fn object_pool() {
    Operations::new(async || object_pool::Pool::from_vec(vec![1, 2]))
        .op("try_pull", [()], async |pool, ()| pool.try_pull().map(|object| object.detach().1))
        .op("attach", 3..5, async |pool, object| pool.attach(object))
        .op("len", [()], async |pool, ()| pool.len())
        .check()
        .await;
}

#[tokio::test]
async fn lockfree_object_pool() {
    use lockfree_object_pool::LinearObjectPool;

    // An object counts its borrowers and is reset on return, so any other count shows a fault.
    Operations::new(async || Held::new(Arc::new(LinearObjectPool::new(|| 0, |count| *count = 0))))
        .op("pull", [()], async |pool, ()| {
            let mut object = pool.lender.pull_owned();
            *object += 1;
            (*object, pool.keep(Some(object)))
        })
        .op("release", [()], async |pool, ()| pool.release().await)
        .check()
        .await;
}

#[tokio::test]
async fn bb8_broken_connection() {
    Operations::new(async || {
        bb8::Pool::builder().max_size(1).build_unchecked(Server { breaks: true })
    })
    .op("get", [()], async |pool, ()| pool.get().await.is_ok())
    .check()
    .await;
}
