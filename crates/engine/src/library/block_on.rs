//! Lets a thread of the library's poll a future, as each caller of an `Operations` does.

use interleavings_protocol::hooks::{BlockOn, Foreign, PollFn};

use crate::threads::{Mode, block_on, enter, with_world};

/// A `block_on` whose futures are in the runtime that this thread is in, if there is one.
pub fn of_this_runtime() -> BlockOn {
    let runtimes = with_world(|_, world| world.drivers.runtimes()).unwrap_or_default();
    let runtime = runtimes.into_iter().find(|it| Mode::Runtime.during(|| it.is_current()));
    Foreign::new(Box::new(move |site, poll: PollFn<'_>| match &runtime {
        Some(runtime) => runtime.block_on(site, poll),
        None => _ = enter(|| block_on(None, site, poll)),
    }))
}
