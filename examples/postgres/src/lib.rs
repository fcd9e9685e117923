//! Two customers book the last seat, through a real Postgres.
//!
//! Start a server that you can spare, and run this in the example's folder:
//!
//! ```sh
//! export DATABASE_URL=postgres://user:password@localhost/postgres
//! cargo interleavings test --runs 100
//! ```
//!
//! The first test fails, and its report has the two statements that raced. The second passes.

use tokio_postgres::{Client, Error};

/// A transaction does not keep another from reading the same number meanwhile.
pub async fn book(db: &mut Client) -> Result<bool, Error> {
    let booking = db.transaction().await?;
    let free: i32 = booking.query_one("SELECT free FROM seats", &[]).await?.get(0);
    if free > 0 {
        booking.execute("UPDATE seats SET free = free - 1", &[]).await?;
    }
    booking.commit().await?;
    Ok(free > 0)
}

/// With `FOR UPDATE`, the second booking waits in the server until the first has committed.
pub async fn book_with_a_lock(db: &mut Client) -> Result<bool, Error> {
    let booking = db.transaction().await?;
    let free: i32 = booking.query_one("SELECT free FROM seats FOR UPDATE", &[]).await?.get(0);
    if free > 0 {
        booking.execute("UPDATE seats SET free = free - 1", &[]).await?;
    }
    booking.commit().await?;
    Ok(free > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn connect(schema: &str) -> Client {
        let url = std::env::var("DATABASE_URL").expect("DATABASE_URL names a server");
        let (db, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(async move { connection.await.ok() });
        db.batch_execute(&format!("SET search_path = {schema}")).await.unwrap();
        db
    }

    /// Each run has a schema of its own, and so starts with clean data.
    async fn seats_sold_by(book: impl AsyncFn(&mut Client) -> Result<bool, Error>) -> u32 {
        let schema = format!("run_{}", rand::random::<u64>());
        let (mut ann, mut bob) = (connect(&schema).await, connect(&schema).await);
        let tables = format!("CREATE SCHEMA {schema}; CREATE TABLE seats AS SELECT 1 AS free");
        ann.batch_execute(&tables).await.unwrap();

        let (first, second) = tokio::join!(book(&mut ann), async {
            // Bob looks around first, so under `cargo test` he is always too late.
            bob.batch_execute("SELECT pg_sleep(0.02)").await?;
            book(&mut bob).await
        });

        ann.batch_execute(&format!("DROP SCHEMA {schema} CASCADE")).await.unwrap();
        u32::from(first.unwrap()) + u32::from(second.unwrap())
    }

    #[tokio::test]
    async fn the_last_seat_is_sold_once() {
        assert_eq!(seats_sold_by(book).await, 1);
    }

    #[tokio::test]
    async fn with_a_lock_the_last_seat_is_sold_once() {
        assert_eq!(seats_sold_by(book_with_a_lock).await, 1);
    }
}
