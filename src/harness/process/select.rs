//! Makes `futures::select!` follow the seed.
//!
//! It draws on a thread-local generator, whose start depends on how many threads have used one. So
//! every forked run would get the same numbers, and take the same branches. The generator cannot
//! be set, but it can be moved along.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
};

use futures::{FutureExt, future::ready};

use super::os;
use crate::{harness::worker::on_new_thread, model::mix};

/// How many starting points there are. Seeds depend on this.
const STARTS: u64 = 256;
/// So many flips in a row tell one point in the sequence from another.
const LANDMARK: usize = 32;

/// The branches that a series of `select!`s would take on a run's thread.
pub(super) struct Flips(Vec<u8>);

/// The flips that come next on this thread.
pub(super) struct NextFlips<'a>(&'a [u8]);

impl Flips {
    /// It looks in a fork, since to look here would change the answer.
    pub fn foresee() -> io::Result<Self> {
        let mut flips = vec![0; STARTS as usize + LANDMARK];
        let (mut ours, mut theirs) = UnixStream::pair()?;
        let count = flips.len();
        let child = os::fork(move || {
            theirs.write_all(&on_new_thread("flips", || Vec::from_iter(flip_on().take(count))))
        })?;
        let read = ours.read_exact(&mut flips);
        child.wait()?;
        read.map(|()| Self(flips))
    }

    /// Moves this new thread's generator to the seed's starting point.
    pub fn skip_for(&self, seed: u64) -> NextFlips<'_> {
        let start = (mix(seed, 0) % STARTS) as usize;
        // At least one, so that no thread that the run starts takes this sequence first.
        flip_on().take(start + 1).for_each(drop);
        NextFlips(&self.0[start + 1..][..LANDMARK])
    }
}

impl NextFlips<'_> {
    /// Whether the run has used `select!`, so that its schedule needs its seed.
    pub fn were_drawn_on(self) -> bool {
        !flip_on().take(LANDMARK).eq(self.0.iter().copied())
    }
}

fn flip_on() -> impl Iterator<Item = u8> {
    std::iter::from_fn(|| {
        let (mut left, mut right) = (ready(0), ready(1));
        async {
            futures::select! { side = left => side, side = right => side }
        }
        .now_or_never()
    })
}
