//! Runs that have processes of their own. The library, the engine and the command share this.

mod messages;
#[cfg(target_os = "linux")]
pub mod os;
pub mod output;
#[cfg(target_os = "linux")]
pub mod sandbox;
pub mod wire;

pub use messages::{Ended, Message, Role, Rules, Serving, Sighting, Start};
