// The command copies this module in from the protocol crate.
#[rustfmt::skip]
#[path = "../__interleavings/hooks/mod.rs"]
mod hooks;

fn new_seeded_hasher() -> DefaultHasher {
    use std::{collections::hash_map::RandomState, hash::BuildHasher};

    if let Some(engine) = hooks::engine() {
        engine.runtimes().overlaps();
    }
    RandomState::new().build_hasher()
}
