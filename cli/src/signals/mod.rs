//! What the command and the runner need in order to end tidily when they are interrupted.

mod descendants;
mod interrupt;
mod processes;

pub use descendants::{
    TIME_BETWEEN_LOOKS, TIME_TO_END, adopt_orphans, end_descendants, kill_descendants,
};
pub use interrupt::{die_by, interruption, on_interrupt, stop_if_interrupted};
