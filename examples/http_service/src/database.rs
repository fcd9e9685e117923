//! The mock database. Each query is wrapped, so it can be slow on its way there and back.
//!
//! With `#[track_caller]`, reports name the line that made a query, and not a line in here.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use interleavings::async_wrap;

#[derive(Clone, Default)]
pub struct Database {
    owners: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Database {
    pub fn connect(&self) -> Connection {
        Connection(self.clone())
    }

    pub fn peek(&self, seat: &str) -> Option<String> {
        self.owners.lock().unwrap().get(seat).cloned()
    }

    fn write(&self, seat: &str, customer: &str) {
        self.owners.lock().unwrap().insert(seat.to_owned(), customer.to_owned());
    }
}

pub struct Connection(Database);

impl Connection {
    #[track_caller]
    pub fn owner(&self, seat: &str) -> impl Future<Output = Option<String>> {
        async_wrap(async { self.0.peek(seat) }).named("owner")
    }

    #[track_caller]
    pub fn set_owner(&self, seat: &str, customer: &str) -> impl Future<Output = ()> {
        async_wrap(async { self.0.write(seat, customer) }).named("set owner")
    }

    #[track_caller]
    pub fn set_owner_if_free(&self, seat: &str, customer: &str) -> impl Future<Output = bool> {
        let query = async {
            let is_free = self.0.peek(seat).is_none();
            if is_free {
                self.0.write(seat, customer);
            }
            is_free
        };
        async_wrap(query).named("set owner if free")
    }
}
