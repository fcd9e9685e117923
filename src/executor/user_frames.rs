//! Picks the user's own lines out of a backtrace.

use std::{
    backtrace::Backtrace,
    env,
    path::{Path, PathBuf},
};

use crate::report::{Place, Site};

/// The folders in which the compiler and Cargo keep other people's code.
const FOREIGN_FOLDERS: [&str; 5] =
    ["/rustc/", "/rustlib/", "/registry/src/", "/git/checkouts/", "/rust/deps/"];
/// The frames beyond this one are the harness and the test that called it.
const OUTERMOST: &str = "interleavings::executor::drive";

pub(super) struct UserFrames {
    /// What the paths in panics and call sites are relative to.
    workspace: Option<PathBuf>,
}

impl UserFrames {
    pub fn new(test: Site) -> Self {
        let here = env::current_dir().unwrap_or_default();
        let workspace = here.ancestors().find(|folder| folder.join(test.file()).exists());
        Self { workspace: workspace.map(Path::to_owned) }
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
        let is_ours = Path::new(&file).starts_with(concat!(env!("CARGO_MANIFEST_DIR"), "/src"));
        let with_slashes = file.replace('\\', "/");
        if is_ours || FOREIGN_FOLDERS.iter().any(|folder| with_slashes.contains(folder)) {
            return None;
        }
        let relative =
            self.workspace.as_ref().and_then(|root| Path::new(&file).strip_prefix(root).ok());
        let file = relative.map_or_else(|| file.clone(), |path| path.display().to_string());
        Some(Place { file: file.into(), line: position.split(':').next()?.parse().ok()? })
    }
}
