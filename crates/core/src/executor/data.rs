//! What a run gives its test to work with: random numbers, and a temporary folder.

#[cfg(feature = "temp-dir")]
use std::{env, io, path::PathBuf, sync::OnceLock};

use crate::search::{SeededRng, Stream};

/// Where temporary folders go in a process that may crash. Another process clears this folder.
#[cfg(feature = "temp-dir")]
static PARENT_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Has this process's runs make their temporary folders in `folder`. Only the first call counts.
#[cfg(feature = "temp-dir")]
pub fn keep_temp_dirs_in(folder: &std::path::Path) {
    PARENT_FOLDER.get_or_init(|| folder.to_owned());
}

#[derive(Default)]
pub struct TestData {
    seed: u64,
    rng: Option<Box<SeededRng>>,
    #[cfg(feature = "temp-dir")]
    folder: Option<tempfile::TempDir>,
}

impl TestData {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn rng(&mut self) -> &mut SeededRng {
        self.rng.get_or_insert_with(|| Box::new(SeededRng::new(self.seed, Stream::TestData)))
    }

    pub(super) fn was_drawn_on(&self) -> bool {
        self.rng.is_some()
    }

    #[cfg(feature = "temp-dir")]
    pub fn temp_dir(&mut self) -> io::Result<PathBuf> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => {
                let parent = PARENT_FOLDER.get().cloned().unwrap_or_else(env::temp_dir);
                tempfile::Builder::new().prefix("interleavings-").tempdir_in(parent)?
            }
        };
        Ok(self.folder.insert(folder).path().to_owned())
    }
}
