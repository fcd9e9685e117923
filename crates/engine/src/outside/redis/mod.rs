//! Redis's protocol, RESP, in its versions 2 and 3.

mod conversation;
mod frames;
mod monitor;

pub use conversation::Redis;
