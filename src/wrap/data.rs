//! Data for a test that follows its seed.

use std::{convert::Infallible, panic::Location};

use interleavings_protocol::hooks::Pick;

use super::reach::require_run;

/// Picks a number in `0..count`.
///
/// It is a choice like any other: it replays, shrinks towards 0, and
/// [`Search::Exhaustive`](crate::Search::Exhaustive) tries every answer.
///
/// # Panics
///
/// Outside a run, or if `count` is 0.
///
/// ```
/// use interleavings::{choose, test};
///
/// test(100, 0, async || {
///     let reply = [Ok(7), Err("reset"), Err("refused")][choose(3)];
///     assert_eq!(reply.unwrap_or(7), 7);
/// });
/// ```
#[track_caller]
pub fn choose(count: usize) -> usize {
    assert!(count > 0, "`interleavings::choose(0)` has nothing to choose from");
    let site = Location::caller();
    require_run("choose", |run| run.pick(Pick::Number, count as u64, site)) as usize
}

/// The run's one stream of test data, which its seed decides.
///
/// Every call gives the same stream, at the point that it has reached. Drawing from it does not
/// change the order of the run.
///
/// # Panics
///
/// Outside a run.
///
/// ```
/// use interleavings::{rng, test};
///
/// test(100, 0, async || {
///     let length = 1 + rng().below(64);
///     let mut payload = vec![0; length as usize];
///     rng().fill_bytes(&mut payload);
///     assert!(!payload.is_empty());
/// });
/// ```
#[track_caller]
pub fn rng() -> TestRng {
    require_run("rng", |_| TestRng(()))
}

/// A handle on the stream of [`rng`]. It implements the traits of `rand` 0.10.
///
/// Its own methods give the same values in every release. What `rand` makes of them may change
/// with `rand`'s version.
#[derive(Clone, Debug)]
pub struct TestRng(());

impl TestRng {
    /// Any `u32`.
    #[track_caller]
    pub fn next_u32(&mut self) -> u32 {
        require_run("rng", |run| run.draw_u32())
    }

    /// Any `u64`.
    #[track_caller]
    pub fn next_u64(&mut self) -> u64 {
        require_run("rng", |run| run.draw_u64())
    }

    /// A number in `0..bound`.
    ///
    /// # Panics
    ///
    /// If `bound` is 0.
    #[track_caller]
    pub fn below(&mut self, bound: u64) -> u64 {
        assert!(bound > 0, "`TestRng::below(0)` has nothing to choose from");
        require_run("rng", |run| run.draw_below(bound))
    }

    /// Overwrites all of `bytes`.
    #[track_caller]
    pub fn fill_bytes(&mut self, bytes: &mut [u8]) {
        require_run("rng", |run| run.draw_bytes(bytes));
    }
}

impl rand::TryRng for TestRng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.next_u32())
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.next_u64())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.fill_bytes(bytes);
        Ok(())
    }
}

/// A folder for this run alone. It is made, empty, at the first call, and is removed when the run
/// ends, even if the run's process crashes under [`Isolation::Process`](crate::Isolation::Process).
///
/// # Panics
///
/// Outside a run, or if the folder cannot be made.
///
/// ```
/// use interleavings::{temp_dir, test};
///
/// test(1, 0, async || std::fs::write(temp_dir().join("journal"), "begin"));
/// ```
#[cfg(feature = "temp-dir")]
#[track_caller]
pub fn temp_dir() -> std::path::PathBuf {
    super::reach::temp_dir().expect("`temp_dir` could not make a folder")
}
