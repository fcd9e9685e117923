//! The harness: its settings and variables, what it reports, and what it prints.

mod nesting;
mod output;
mod panics;
mod regression;
mod replay_command;
mod reports;
mod settings;
mod untried;
mod variables;
