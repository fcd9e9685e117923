//! What the command tells the wrapper, through Cargo's environment.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Build {
    /// `interleavings/` under the target folder.
    pub folder: PathBuf,
    pub preempts: bool,
    /// The user's own `RUSTC_WRAPPER`, which ours calls.
    pub inner_wrapper: Option<PathBuf>,
}

impl Build {
    pub const VARIABLE: &str = "INTLV_INTERNAL_BUILD";

    /// `None` unless this process was started under the command.
    pub fn inherited() -> Option<Self> {
        serde_json::from_str(&env::var(Self::VARIABLE).ok()?).ok()
    }

    /// Cargo's target folder. Each kind of build has its own, so that neither undoes the other.
    pub fn target_folder(&self) -> PathBuf {
        self.folder.join(if self.preempts { "preempt" } else { "no-preempt" })
    }

    /// A folder whose `name` tells its content, and which `fill` fills if it is not there yet.
    /// It appears whole or not at all, so any number of wrappers may ask at once.
    pub fn cached(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let cache = self.folder.join("generated");
        let folder = cache.join(name);
        if !folder.exists() {
            fs::create_dir_all(&cache).with_context(|| format!("cannot make {cache:?}"))?;
            let draft = tempfile::tempdir_in(&cache)?;
            fill(draft.path())?;
            if let Err(error) = fs::rename(&draft, &folder)
                && !folder.exists()
            {
                return Err(error).with_context(|| format!("cannot make {folder:?}"));
            }
        }
        Ok(folder)
    }
}

/// A short name that changes when `content` does.
pub fn digest(content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
