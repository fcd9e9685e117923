//! What the wrapper knows of a crate, in a small file beside what rustc makes of it.
//!
//! The file lasts as long as the crate's own, so it is there when Cargo has nothing to compile.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::plan::Plan;

const EXTENSION: &str = "interleavings";

/// The facts about one compiled crate.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sidecar {
    /// The name of its package.
    pub package: String,
    /// The name of the crate.
    pub name: String,
    /// Its root source file, as rustc was given it.
    pub root: String,
    /// The same file, by its canonical path.
    pub root_path: PathBuf,
    /// Whether libtest runs its tests.
    pub is_libtest: bool,
    /// Whether the engine is linked to it.
    pub has_engine: bool,
    /// What its build lacks, and the builds of all that it depends on.
    pub notes: BTreeSet<String>,
}

impl Sidecar {
    /// `output` is the path of the crate's output, with no `lib` prefix and no extension.
    pub(super) fn write(&self, output: &Path) -> Result<()> {
        let file = output.with_extension(EXTENSION);
        fs::write(&file, serde_json::to_string(self)?)
            .with_context(|| format!("cannot write {file:?}"))
    }

    fn read(output: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(output.with_extension(EXTENSION)).ok()?).ok()
    }

    /// That of a library such as `deps/libtokio-1a2b.rmeta`. A procedural macro has none.
    pub(super) fn of_library(library: &Path) -> Option<Self> {
        let name = library.file_name()?.to_str()?.strip_prefix("lib")?;
        Self::read(&library.with_file_name(name))
    }

    /// That of an executable which Cargo has built under this `plan`.
    pub fn of_program(program: &Path, plan: &Plan) -> Result<Self> {
        let sidecar = Self::read(program).or_else(|| Self::of_copy(program, &plan.target_folder));
        sidecar.with_context(|| {
            let folder = &plan.target_folder;
            format!(
                "nothing is known of how {program:?} was built. Remove {folder:?} to start anew"
            )
        })
    }

    /// `cargo run` starts a copy of rustc's output, under another name and in another folder.
    fn of_copy(copy: &Path, folder: &Path) -> Option<Self> {
        let content = fs::read(copy).ok()?;
        let files = WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
        let sidecars = files.filter(|file| file.extension().is_some_and(|it| it == EXTENSION));
        let original = sidecars.map(|file| file.with_extension("")).find(|output| {
            output.metadata().is_ok_and(|metadata| metadata.len() == content.len() as u64)
                && fs::read(output).is_ok_and(|other| other == content)
        })?;
        Self::read(&original)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_found_from_a_library_and_from_a_copy_of_a_program() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let sidecar = |name: &str| Sidecar { name: name.to_owned(), ..Sidecar::default() };
        for (name, content) in [("app-1", "old"), ("app-2", "new")] {
            fs::write(path(name), content).unwrap();
            sidecar(name).write(&path(name)).unwrap();
        }
        fs::write(path("app"), "new").unwrap();
        assert_eq!(Sidecar::of_copy(&path("app"), folder.path()), Some(sidecar("app-2")));
        assert_eq!(Sidecar::of_library(&path("libapp-1.rmeta")), Some(sidecar("app-1")));
    }
}
