//! Compiles an edited copy of a crate in its place.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::build::{cache::Cache, call::Call, edits::EditedCrate, files::Files};

/// What came of compiling the copy.
pub enum Attempt {
    /// Rustc compiled it, or was killed.
    Ended {
        /// How rustc ended.
        status: ExitStatus,
        /// The files that the copy was made from.
        originals: Vec<PathBuf>,
    },
    /// The edits do not apply or do not compile. Cargo has heard nothing of it.
    Unfit {
        /// What to tell the user.
        note: String,
    },
}

/// One line of what rustc tells Cargo.
#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
}

/// `call` is the one that would compile the original.
pub fn compile(call: &Call, edited: &EditedCrate, cache: &Cache) -> Result<Attempt> {
    let version = env::var("CARGO_PKG_VERSION")?;
    let unfit = |reason: &str| Ok(Attempt::Unfit { note: edited.note(&version, reason) });
    let root = call.root()?;
    let original = Path::new(root).parent().context("the crate's root has no folder")?;
    let mut files = Files::read(original)?;
    let originals = files.paths().map(|file| original.join(file)).collect();
    if let Err(reason) = edited.edit(&mut files) {
        return unfit(&format!("{reason:#}"));
    }
    let name = format!("{}-{version}", edited.package);
    let copy = cache.folder(&name, &files, |folder| files.write(folder))?;

    let mut call = call.clone();
    call.replace(root, &copy.join("lib.rs"));
    call.remove("--cap-lints");
    call.add(["--cap-lints=allow"]);
    call.add([format!("--remap-path-prefix={}={}", copy.display(), original.display())]);
    // The output is held back, since Cargo would take an error in it for the build's own.
    let output = call.run(Command::output)?;
    if output.status.code().is_some_and(|code| code != 0) {
        return unfit(&first_error(&String::from_utf8_lossy(&output.stderr)));
    }
    io::stdout().write_all(&output.stdout)?;
    io::stderr().write_all(&output.stderr)?;
    Ok(Attempt::Ended { status: output.status, originals })
}

fn first_error(lines: &str) -> String {
    let mut all = lines.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    match all.find(|diagnostic| diagnostic.level.starts_with("error")) {
        Some(error) => format!("the edited copy does not compile: {}", error.message),
        None => "the edited copy does not compile".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_is_the_first_error() {
        let lines = r#"{"artifact":"tokio.d","emit":"dep-info"}
            {"level":"warning","message":"unused"}
            {"level":"error","message":"no field `a`"}
            {"level":"error","message":"aborting"}"#;
        assert_eq!(first_error(lines), "the edited copy does not compile: no field `a`");
    }
}
