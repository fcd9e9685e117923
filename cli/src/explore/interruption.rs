//! What the runner does when a signal asks it to end.
//!
//! From then on no test gets a record, so a run that is killed here never counts as a crash.

use std::{fs, io};

use tempfile::TempDir;

use super::groups;
use crate::signals::{adopt_orphans, die_by, end_descendants, kill_descendants, on_interrupt};

/// The runner's temporary files, which are removed when this is dropped or at a signal.
pub struct Temporaries {
    _folder: Option<TempDir>,
}

/// Has a signal kill every test's processes, call `last_words`, and end the runner.
pub fn kill_tests_at_a_signal(
    last_words: impl FnOnce() + Send + 'static,
) -> io::Result<Temporaries> {
    // A test that needs no temporary file can do without the folder.
    let folder = TempDir::with_prefix("intlv-").ok();
    let path = folder.as_ref().map(|folder| folder.path().to_owned());
    if let Some(path) = &path {
        let _ = tempfile::env::override_temp_dir(path);
    }
    on_interrupt(move |signal| {
        adopt_orphans();
        groups::kill_all_for_good();
        kill_descendants();
        last_words();
        let _ = path.map(fs::remove_dir_all);
        die_by(signal)
    })?;
    Ok(Temporaries { _folder: folder })
}

/// Has a signal reach a program that runs as usual, which may tidy up before the runner ends.
pub fn pass_signals_on() -> io::Result<()> {
    on_interrupt(|signal| {
        end_descendants(signal);
        die_by(signal)
    })
}
