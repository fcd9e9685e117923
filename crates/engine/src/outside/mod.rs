//! What lies beyond a run's threads: servers in other processes, other hosts, and the connections
//! on which things can go wrong.
//!
//! Each connection to a server goes through a *relay* of the engine's, which holds the test's requests
//! and sends one when the run says so. Nothing here knows of the turn.

mod connections;
mod conversation;
mod hosts;
mod listeners;
mod postgres;
mod redis;
mod relay;
mod servers;
mod statement;

pub use connections::{BreakKind, Connections, Moment, Passage, Registration};
pub use hosts::{allow_hosts, is_out_of_bounds, is_this_host};
pub use listeners::{Endpoint, Listeners};
pub use relay::{Relay, Route};
pub use servers::{Patience, Servers, dial};
