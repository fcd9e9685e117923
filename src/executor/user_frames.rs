//! Picks the user's own lines out of a backtrace.

use std::{
    backtrace::Backtrace,
    cell::RefCell,
    path::{Path, PathBuf},
};

use crate::model::{Map, Place, Site};

/// The folders in which the compiler and Cargo keep other people's code.
const FOREIGN_FOLDERS: [&str; 5] =
    ["/rustc/", "/rustlib/", "/registry/src/", "/git/checkouts/", "/rust/deps/"];
/// `cargo vendor` puts this in each crate that it copies.
const VENDOR_MARK: &str = ".cargo-checksum.json";
/// The frames beyond this one are the harness and the test that called it.
const OUTERMOST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/executor/drive.rs");

pub(super) struct UserFrames {
    /// What the paths in panics and call sites are relative to.
    workspace: Option<PathBuf>,
    /// Whether each file that has come up is in a vendored crate.
    vendored: RefCell<Map<String, bool>>,
}

impl UserFrames {
    pub fn new(test: Site) -> Self {
        Self { workspace: Place::from(test).workspace(), vendored: RefCell::default() }
    }

    /// Innermost first, and none without debug info. Stable Rust gives frames only as text.
    pub fn of(&self, backtrace: &Backtrace) -> Vec<Place> {
        let text = format!("{backtrace:#}");
        let inside_the_task = text.lines().take_while(|line| !line.contains(OUTERMOST));
        let mut places: Vec<_> = inside_the_task.filter_map(|line| self.place(line)).collect();
        places.dedup();
        places
    }

    /// Reads `at /path/to/file.rs:12:9`.
    fn place(&self, line: &str) -> Option<Place> {
        let (file, position) = line.trim_start().strip_prefix("at ")?.rsplit_once(".rs:")?;
        let file = format!("{file}.rs");
        if self.is_foreign(&file) {
            return None;
        }
        let relative =
            self.workspace.as_ref().and_then(|root| Path::new(&file).strip_prefix(root).ok());
        let file = relative.map_or_else(|| file.clone(), |path| path.display().to_string());
        Some(Place { file: file.into(), line: position.split(':').next()?.parse().ok()? })
    }

    fn is_foreign(&self, file: &str) -> bool {
        let (path, with_slashes) = (Path::new(file), file.replace('\\', "/"));
        let is_vendored = || path.ancestors().any(|folder| folder.join(VENDOR_MARK).exists());
        path.starts_with(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
            || FOREIGN_FOLDERS.iter().any(|folder| with_slashes.contains(folder))
            || *self.vendored.borrow_mut().entry(file.to_owned()).or_insert_with(is_vendored)
    }
}
