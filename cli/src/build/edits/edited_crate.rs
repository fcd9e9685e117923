//! The crates that are edited.

use std::{env, ops::RangeInclusive};

use anyhow::{Context, Result};

use super::{edit::Edit, futures_util, tokio};
use crate::build::{cache::digest, call::Call, files::Files};

/// The module that the edits add to a crate. The protocol's hooks are copied into it.
const MODULE: &str = "__interleavings";

/// A crate of which the wrapper compiles an edited copy.
pub struct EditedCrate {
    /// Its name.
    pub package: &'static str,
    /// How the versions that are edited begin. Others are left alone.
    series: &'static str,
    edits: &'static [Edit],
    /// What a user loses if the edits do not fit.
    loss: &'static str,
    /// The releases that the edits are tested on, if there is a list of them.
    tested: Option<RangeInclusive<&'static str>>,
}

/// All the crates that are edited.
pub const EDITED_CRATES: [EditedCrate; 2] = [
    EditedCrate {
        package: "tokio",
        series: "1.",
        edits: tokio::EDITS,
        loss: "its tasks are explored only through its threads",
        tested: Some(tokio::OLDEST..=tokio::NEWEST),
    },
    EditedCrate {
        package: "futures-util",
        series: "0.3.",
        edits: futures_util::EDITS,
        loss: "it makes its own choices between futures",
        tested: None,
    },
];

impl EditedCrate {
    /// The one that `call` compiles, if any.
    pub fn compiled_by(call: &Call) -> Option<&'static Self> {
        let version = env::var("CARGO_PKG_VERSION").ok()?;
        let mut all = EDITED_CRATES.iter();
        all.find(|edited| call.is_library_of(edited.package) && version.starts_with(edited.series))
    }

    /// It changes whenever the edited copy would.
    pub fn digest(&self) -> String {
        digest((self.edits, Files::hooks_in(MODULE)))
    }

    /// Edits the files of the crate's `src/`. The error is about the first edit that does not fit.
    pub fn edit(&self, files: &mut Files) -> Result<()> {
        for Edit { file, change } in self.edits {
            let edited = change.apply(files.get(file)).with_context(|| format!("in src/{file}"))?;
            files.insert(file, edited);
        }
        files.extend(Files::hooks_in(MODULE));
        Ok(())
    }

    /// What the summary says when the original is compiled instead.
    pub fn note(&self, version: &str, reason: &str) -> String {
        let Self { package, loss, tested, .. } = self;
        let tested = tested.as_ref().map_or_else(String::new, |releases| {
            format!(" The edits are tested on {} to {}.", releases.start(), releases.end())
        });
        format!(
            "{package} {version} does not fit this command's edits, so {loss}, which finds fewer \
             races.{tested} A newer cargo-interleavings may fit it. The first reason: {reason}"
        )
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use cargo_metadata::semver::Version;

    use super::*;

    /// The sources of a release, or `None` if there is no such release.
    fn download(package: &str, version: &str) -> Option<Files> {
        let mut info = Command::new("cargo");
        info.args(["info", &format!("{package}@{version}")]).current_dir(std::env::temp_dir());
        info.output().unwrap().status.success().then(|| {
            let home = std::env::var("CARGO_HOME").unwrap();
            let pattern = format!("{home}/registry/src/*/{package}-{version}/src");
            Files::read(&glob::glob(&pattern).unwrap().next().unwrap().unwrap()).unwrap()
        })
    }

    #[test]
    #[ignore = "slow"]
    fn the_edits_apply_to_every_patch_release_of_tokio() {
        let [oldest, newest] =
            [tokio::OLDEST, tokio::NEWEST].map(Version::parse).map(Result::unwrap);
        for minor in oldest.minor..=newest.minor {
            let mut releases = 0;
            for version in (0..8).map(|patch| format!("1.{minor}.{patch}")) {
                if let Some(mut sources) = download("tokio", &version) {
                    EDITED_CRATES[0].edit(&mut sources).expect(&version);
                    releases += 1;
                }
            }
            assert_ne!(releases, 0, "no release of tokio 1.{minor} was found");
        }
    }
}
