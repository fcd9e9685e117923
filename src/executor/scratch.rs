//! The run's temporary folder.

use std::{
    env, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::Run;

/// Set in a process that may crash, to a folder that another process will clear.
static PARENT_FOLDER: OnceLock<PathBuf> = OnceLock::new();

#[cfg_attr(not(all(feature = "process", target_os = "linux")), expect(dead_code))]
pub(crate) fn keep_temp_dirs_in(folder: &Path) {
    PARENT_FOLDER.get_or_init(|| folder.to_owned());
}

impl Run {
    pub fn temp_dir(&mut self) -> io::Result<PathBuf> {
        let folder = match self.scratch.take() {
            Some(folder) => folder,
            None => {
                let parent = PARENT_FOLDER.get().cloned().unwrap_or_else(env::temp_dir);
                tempfile::Builder::new().prefix("interleavings-").tempdir_in(parent)?
            }
        };
        Ok(self.scratch.insert(folder).path().to_owned())
    }
}
