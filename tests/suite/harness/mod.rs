//! The harness: its settings and variables, what it reports, and what it prints.

mod nesting;
mod panics;
mod replay_command;
mod reports;
mod settings;
mod variables;
