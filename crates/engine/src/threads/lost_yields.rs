//! Discards a run whose forced yield went to a test that polls by hand.

use interleavings_core::{executor::Run, model::Place, source::is_in_test_file};

use super::{stretch::Stretch, world::World};

/// Is called when a future has ended, and says whether the run was discarded.
///
/// If it still holds our yield, it has taken that for an answer, as an assertion on `poll!` does. A
/// test may count on having budget left, so what follows is not its fault. The program under test
/// can be called with none left, so a panic of that program's stands.
pub fn discard_if_yield_was_lost(run: &mut Run, world: &World) -> bool {
    let is_the_programs = |place: &Place| !is_in_test_file(place, &run.config.site.into());
    let is_lost = Stretch::get().holds_yield
        && !world.panics.last_place_of(world.holder).is_some_and(is_the_programs);
    if is_lost {
        run.discard();
    }
    is_lost
}
