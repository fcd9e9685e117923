//! The command that replays a failure.
//!
//! Cargo tells a program neither its target nor its features, and without them `cargo test` may run
//! no test and succeed. So the command goes through Cargo only if we find out how the program was
//! built. Otherwise it is the executable's own path.

mod cargo;
mod fingerprint;
mod program;
mod rustdoc;

pub(super) use program::Program;
