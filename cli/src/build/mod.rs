//! Builds the user's crates so that they can be explored.
//!
//! The command first builds the engine, and prepares a Cargo. That Cargo calls rustc through the
//! wrapper, which instruments each crate, edits tokio, and links the engine to each executable.

mod cache;
mod call;
mod cargo;
mod config;
mod edits;
mod engine;
mod files;
mod layers;
mod plan;
mod platform;
mod shims;
mod sidecar;
mod tool;
mod wrapper;

pub use call::Call;
pub use cargo::Cargo;
pub use plan::Plan;
pub use sidecar::Sidecar;
pub use tool::Tool;
pub use wrapper::wrap_rustc;
