//! What the command generates once, and keeps under the target folder.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// A folder of folders, each of which is named after its content and never changes.
#[derive(Serialize, Deserialize)]
pub struct Cache(PathBuf);

impl Cache {
    /// The cache in `folder`, which need not exist yet.
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// The folder for what is made from `inputs`. `fill` fills it if it is not there yet.
    /// It appears whole or not at all, so any number of processes may ask at once.
    pub fn folder(
        &self,
        name: &str,
        inputs: impl Hash,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.0.join(format!("{name}-{}", digest(inputs)));
        if !folder.exists() {
            fs::create_dir_all(&self.0).with_context(|| format!("cannot make {:?}", self.0))?;
            let draft = tempfile::tempdir_in(&self.0)?;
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

/// Runs a program of the toolchain's, and returns what it printed. Its errors become ours.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_owned();
    let output = command.output().with_context(|| format!("cannot start {program:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program:?} failed:\n{}", errors.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[test]
    fn a_folder_is_filled_once_for_each_input_and_a_failure_leaves_nothing() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::new(root.path().join("cache"));
        assert!(cache.folder("a", 1, |_| bail!("no")).is_err());
        let first = cache.folder("a", 1, |folder| Ok(fs::write(folder.join("x"), "")?)).unwrap();
        assert!(first.join("x").exists());
        assert_eq!(cache.folder("a", 1, |_| bail!("it is there")).unwrap(), first);
        assert_ne!(cache.folder("a", 2, |_| Ok(())).unwrap(), first);
    }
}
