//! Postgres's protocol, as its manual gives it under "Frontend/Backend Protocol".

mod conversation;
mod login;
mod monitor;
mod requests;

pub use conversation::Postgres;
