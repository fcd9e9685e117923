//! What wrappers ask of a run and get an answer to at once.

use interleavings_core::executor;
use interleavings_protocol::hooks::{RunAccess, Usage};

use super::engine::library;

/// Whether this thread is in a run of either kind.
pub(crate) fn in_run() -> bool {
    executor::in_run() || library().is_some_and(|library| library.is_in_run())
}

/// Shows this thread's run to `work`, which must not panic or allocate. `None` outside a run.
#[inline(always)]
pub(crate) fn with_run<T>(mut work: impl FnMut(&mut dyn RunAccess) -> T) -> Option<T> {
    executor::with_run(|run| work(run)).or_else(|| with_engines_run(work))
}

#[cold]
fn with_engines_run<T>(mut work: impl FnMut(&mut dyn RunAccess) -> T) -> Option<T> {
    let (library, mut value) = (library()?, None);
    library.with_run(&mut |run| value = Some(work(run)));
    if value.is_none() {
        library.saw(Usage::PassedThrough);
    }
    value
}

/// As [`with_run`], for the public function `name`, which has no meaning outside a run.
#[track_caller]
#[inline]
pub(in crate::wrap) fn require_run<T>(name: &str, work: impl FnMut(&mut dyn RunAccess) -> T) -> T {
    match with_run(work) {
        Some(value) => value,
        None => refuse_outside_run(name),
    }
}

#[track_caller]
#[cold]
pub(super) fn refuse_outside_run(name: &str) -> ! {
    if let Some(library) = library() {
        library.saw(Usage::NeedsRun);
    }
    panic!(
        "`interleavings::{name}` was used outside a run: it works only in the body of \
         `interleavings::test` or of a `Harness`, on the thread that runs that body"
    )
}

/// The run's temporary folder.
#[cfg(feature = "temp-dir")]
#[track_caller]
pub(in crate::wrap) fn temp_dir() -> std::io::Result<std::path::PathBuf> {
    if let Some(folder) = executor::with_run(|run| run.data.temp_dir()) {
        return folder;
    }
    match library().and_then(|library| library.temp_dir()) {
        Some(Ok(folder)) => Ok(folder.to_path_buf()),
        Some(Err(reason)) => Err(std::io::Error::other(&*reason)),
        None => refuse_outside_run("temp_dir"),
    }
}
