//! A pool that opens connections as they are needed, and gives up if none comes free in time.

use std::{ops::Deref, sync::Mutex, time::Duration};

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::database::{Connection, Database};

const LONGEST_WAIT: Duration = Duration::from_millis(80);

pub struct Pool {
    database: Database,
    slots: Semaphore,
    idle: Mutex<Vec<Connection>>,
}

impl Pool {
    pub fn new(database: Database, size: usize) -> Self {
        Self { database, slots: Semaphore::new(size), idle: Mutex::default() }
    }

    pub async fn get(&self) -> Option<Lease<'_>> {
        let slot = timeout(LONGEST_WAIT, self.slots.acquire()).await.ok()?.ok()?;
        let idle = self.idle.lock().unwrap().pop();
        let connection = idle.unwrap_or_else(|| self.database.connect());
        Some(Lease { pool: self, connection: Some(connection), _slot: slot })
    }
}

/// Gives its connection back when it is dropped.
pub struct Lease<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    _slot: SemaphorePermit<'a>,
}

impl Deref for Lease<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("it is taken only on drop")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.idle.lock().unwrap().extend(self.connection.take());
    }
}
