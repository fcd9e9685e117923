//! Makes `futures::select!` follow the seed.
//!
//! The macro draws on a thread-local generator, whose start depends on how many threads have used
//! one. So every forked run would get the same numbers, and take the same branches. The generator
//! cannot be set, but it can be moved along.

use std::{
    io::{self, Read, Write},
    os::unix::net::UnixStream,
};

use futures::{FutureExt, future::ready};
use interleavings_core::{model::mix, process::os};

use crate::isolate::thread::on_new_thread;

/// How many starting points there are. Seeds depend on this.
const STARTS: u64 = 256;
/// This many branches in a row are enough to tell one point in the sequence from another.
const WINDOW: usize = 32;

/// The branches that a series of `select!`s would take on a run's thread.
pub(super) struct SelectSequence(Vec<u8>);

/// The branches that come next on this thread.
pub(super) struct NextBranches<'a>(&'a [u8]);

impl SelectSequence {
    /// Samples the sequence in a fork, since drawing from it here would move it on.
    pub fn sample() -> io::Result<Self> {
        let mut branches = vec![0; STARTS as usize + WINDOW];
        let (mut ours, mut theirs) = UnixStream::pair()?;
        let count = branches.len();
        let draw = || Vec::from_iter(draw_branches().take(count));
        let send = move || theirs.write_all(&on_new_thread("select", draw)?);
        #[expect(unsafe_code)]
        // SAFETY: the server calls this on the test's thread, once the others are idle.
        let child = unsafe { os::fork(send) }?;
        let read = ours.read_exact(&mut branches);
        os::wait(child)?;
        read.map(|()| Self(branches))
    }

    /// Moves this new thread's generator to the seed's starting point.
    pub fn skip_for(&self, seed: u64) -> NextBranches<'_> {
        let start = (mix(seed, 0) % STARTS) as usize;
        // At least one branch is drawn, so that no thread that the run starts takes this sequence first.
        draw_branches().take(start + 1).for_each(drop);
        NextBranches(&self.0[start + 1..][..WINDOW])
    }
}

impl NextBranches<'_> {
    /// Whether the run has used `select!`, so that its schedule needs its seed.
    pub fn were_drawn_on(self) -> bool {
        !draw_branches().take(WINDOW).eq(self.0.iter().copied())
    }
}

fn draw_branches() -> impl Iterator<Item = u8> {
    std::iter::from_fn(|| {
        let (mut left, mut right) = (ready(0), ready(1));
        async {
            futures::select! { side = left => side, side = right => side }
        }
        .now_or_never()
    })
}
