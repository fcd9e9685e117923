//! Tells Cargo when to compile a crate again.
//!
//! Cargo does not know what the wrapper changes. It does read rustc's list of the files and the
//! environment variables that a crate used, so the wrapper corrects that list.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::stamp::Stamp;

/// What to change in one list.
#[derive(Default)]
pub struct Corrections {
    /// The variables to add.
    pub stamps: Vec<Stamp>,
    /// The files that an edited copy was made from. The copy is newer than the start of the build,
    /// so Cargo would take it for changed.
    pub originals: Option<Vec<PathBuf>>,
}

impl Corrections {
    /// Rewrites the list in the file `dep_info`.
    pub fn apply(&self, dep_info: &Path) -> Result<()> {
        let text =
            fs::read_to_string(dep_info).with_context(|| format!("cannot read {dep_info:?}"))?;
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        if let Some(originals) = &self.originals {
            let files: Vec<_> = originals.iter().map(|file| escaped(file)).collect();
            lines.retain(|line| line.starts_with("# env-dep:"));
            lines.insert(0, format!("{}: {}", escaped(dep_info), files.join(" ")));
        }
        for Stamp { variable, value } in &self.stamps {
            lines.push(format!("# env-dep:{variable}={value}"));
        }
        fs::write(dep_info, lines.join("\n") + "\n")
            .with_context(|| format!("cannot write {dep_info:?}"))
    }
}

fn escaped(path: &Path) -> String {
    path.display().to_string().replace(' ', "\\ ")
}
