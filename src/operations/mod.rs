//! Tests a type from a list of its operations, with its own code as the judge.
//!
//! This is the method of Line-Up (Burckhardt et al., PLDI 2010) and of Lincheck (Koval et al.,
//! CAV 2023). A *scenario* says who makes which calls, an *execution* makes them, and its *records*
//! say what came of each. The *judge* then looks for an order in which the same calls, made one at
//! a time, come to the same.

mod budget;
mod builder;
mod caller;
mod canceller;
mod check;
mod execution;
mod failed_scenario;
mod judge;
mod log;
mod model;
mod operation;
mod orders;
mod outside_a_run;
mod patience;
mod picker;
mod record;
mod scenario;
mod subject;
mod trial;

pub use builder::Operations;
pub use check::Check;
pub use model::Model;
