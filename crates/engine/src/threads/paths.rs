//! Names the files and folders that a run uses, by their paths.

use std::{
    os::{fd::RawFd, unix::ffi::OsStrExt},
    path::{Component, Path},
};

use interleavings_core::model::{Map, digest, mix};

/// A path from the root, as the hashes of it and of its folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathId {
    pub own: u64,
    pub folder: u64,
}

impl PathId {
    /// The path that `path` leads to from this one. A link or a `..` makes it another path.
    pub fn join(self, path: &Path) -> Self {
        path.components().fold(self, |at, part| match part {
            Component::RootDir => Self::default(),
            Component::CurDir => at,
            _ => Self { own: mix(at.own, digest(part.as_os_str().as_bytes())), folder: at.own },
        })
    }
}

/// The paths by which the run has opened its files.
#[derive(Default)]
pub struct Paths(Map<RawFd, PathId>);

impl Paths {
    pub fn open(&mut self, file: RawFd, path: PathId) {
        self.0.insert(file, path);
    }

    pub fn of(&self, file: RawFd) -> Option<PathId> {
        self.0.get(&file).copied()
    }

    pub fn duplicate(&mut self, file: RawFd, copy: RawFd) {
        self.of(file).inspect(|&path| self.open(copy, path));
    }

    pub fn close(&mut self, file: RawFd) {
        self.0.remove(&file);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_name_from_wherever_it_is_given() {
        let id = |path: &str| PathId::default().join(path.as_ref());
        assert_eq!(id("/a").join("./b//c".as_ref()), id("/a/b/c"));
        assert_eq!(id("/x").join("/a/b".as_ref()).own, id("/a/b/c").folder);
        assert_ne!(id("/a/b").own, id("/b/a").own);
    }
}
