//! Source files in memory.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use include_dir::Dir;
use walkdir::WalkDir;

/// The texts of some files, by their paths under one folder.
#[derive(Default, Hash)]
pub struct Files(BTreeMap<PathBuf, String>);

impl Files {
    /// The Rust files under `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut files = Self::default();
        for found in WalkDir::new(folder).follow_links(true) {
            let path = found?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let text =
                    fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
                files.insert(path.strip_prefix(folder)?, text);
            }
        }
        Ok(files)
    }

    /// The protocol's `hooks/` folder, as a part of `parent`.
    pub fn hooks_in(parent: &str) -> Self {
        let hooks = interleavings_protocol::SOURCES.src.get_dir("hooks");
        let mut files = Self::default();
        files.insert_embedded(Path::new(parent), hooks.expect("the protocol has hooks"));
        files
    }

    /// The path of each file.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    /// The text of one file.
    pub fn get(&self, path: &str) -> Option<&str> {
        self.0.get(Path::new(path)).map(String::as_str)
    }

    /// Adds a file, or replaces its text.
    pub fn insert(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) {
        self.0.insert(path.into(), text.into());
    }

    /// Adds the files of another set.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Adds the files of `embedded`, with `parent` in front of their paths.
    pub fn insert_embedded(&mut self, parent: &Path, embedded: &Dir) {
        for file in embedded.files() {
            self.insert(parent.join(file.path()), String::from_utf8_lossy(file.contents()));
        }
        embedded.dirs().for_each(|folder| self.insert_embedded(parent, folder));
    }

    /// Makes these the only files under `folder`. One that has the right text already keeps its
    /// time, so that Cargo does not compile it again.
    pub fn write(&self, folder: &Path) -> Result<()> {
        for (file, text) in &self.0 {
            let path = folder.join(file);
            if !fs::read_to_string(&path).is_ok_and(|old| old == *text) {
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
                fs::write(&path, text).with_context(|| format!("cannot write {path:?}"))?;
            }
        }
        for found in WalkDir::new(folder) {
            let path = found?.into_path();
            if path.is_file() && !self.0.contains_key(path.strip_prefix(folder)?) {
                fs::remove_file(&path).with_context(|| format!("cannot remove {path:?}"))?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn writing_leaves_an_unchanged_file_alone_and_removes_a_stale_one() {
        let folder = tempfile::tempdir().unwrap();
        let (kept, stale) = (folder.path().join("hooks/mod.rs"), folder.path().join("stale.rs"));
        let files = Files::hooks_in("");
        files.write(folder.path()).unwrap();
        fs::File::open(&kept).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        fs::write(&stale, "").unwrap();

        files.write(folder.path()).unwrap();
        assert_eq!(kept.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);
        assert!(!stale.exists());
    }
}
