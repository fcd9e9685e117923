//! Builds the engine with the user's compiler, from sources that the command carries.

mod compile;
mod sources;

pub use compile::{Engine, LIBRARY};
