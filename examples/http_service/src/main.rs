//! A hyper service that books seats, with a pool of database connections and timeouts, served over
//! `tokio::io::duplex`. Its first handler can sell one seat twice.
//!
//! ```sh
//! cargo run -p http_service
//! ```

mod client;
mod database;
mod pool;
mod service;

use std::{error::Error, sync::Arc, time::Duration};

use futures::future::try_join_all;
use hyper::StatusCode;
use interleavings::{Harness, spawn_tokio};

use database::Database;
use pool::Pool;
use service::{Handler, Service};

type BoxError = Box<dyn Error + Send + Sync>;

const SEAT: &str = "14C";
const CUSTOMERS: [&str; 3] = ["first", "second", "third"];
const POOL_SIZE: usize = 2;

/// Some customers may be turned away or timed out, but no two may be promised the seat.
async fn customers_want_one_seat(handler: Handler) -> Result<(), BoxError> {
    let database = Database::default();
    let service = Arc::new(Service::new(Pool::new(database.clone(), POOL_SIZE), handler));
    let bookings = CUSTOMERS.map(|customer| {
        let (near, far) = tokio::io::duplex(1024);
        spawn_tokio(Arc::clone(&service).serve(far));
        client::book(near, SEAT, customer)
    });
    let statuses = try_join_all(bookings).await?;

    let answers = CUSTOMERS.into_iter().zip(statuses);
    for (customer, _) in answers.filter(|(_, status)| *status == StatusCode::CREATED) {
        let owner = database.peek(SEAT);
        assert_eq!(owner.as_deref(), Some(customer), "seat {SEAT} was sold twice");
    }
    Ok(())
}

fn main() -> Result<(), BoxError> {
    let harness = Harness::new().tokio().runs(200).latency(Duration::from_millis(30));

    println!("The handler that checks, and then books:\n");
    let report = harness.explore(async || customers_want_one_seat(Handler::CheckThenBook).await)?;
    println!("{report}\n");
    if report.runs() == 1 {
        return Ok(()); // This is the report's replay command at work.
    }
    let race = report.failures()[0].race().expect("the race should be named").to_string();
    assert_eq!(race.matches("service.rs").count(), 2, "both of its lines are in the handler");

    println!("The handler that books in one query:\n");
    let report = harness.test(async || customers_want_one_seat(Handler::BookIfFree).await);
    println!("{report}");
    Ok(())
}
