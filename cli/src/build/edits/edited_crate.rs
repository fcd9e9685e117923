//! The crates that are edited, and the copies that are compiled in their place.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use walkdir::WalkDir;

use super::{edit::Edit, tokio, tokio_macros};

pub struct EditedCrate {
    pub package: &'static str,
    /// Other major versions are left alone.
    pub major: &'static str,
    /// The variable through which Cargo learns that the edits have changed.
    pub stamp_variable: &'static str,
    pub edits: &'static [Edit],
}

pub const EDITED_CRATES: [EditedCrate; 2] = [
    EditedCrate {
        package: "tokio",
        major: "1",
        stamp_variable: "INTLV_INTERNAL_TOKIO_EDITS",
        edits: tokio::EDITS,
    },
    EditedCrate {
        package: "tokio-macros",
        major: "2",
        stamp_variable: "INTLV_INTERNAL_MACRO_EDITS",
        edits: tokio_macros::EDITS,
    },
];

/// The Rust files of a crate's `src/`, by their paths under it.
#[derive(Hash)]
pub struct Sources(BTreeMap<PathBuf, String>);

impl Sources {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(folder).follow_links(true) {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                let text =
                    fs::read_to_string(&path).with_context(|| format!("cannot read {path:?}"))?;
                files.insert(path.strip_prefix(folder)?.to_owned(), text);
            }
        }
        Ok(Self(files))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        for (file, text) in &self.0 {
            let path = folder.join(file);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(&path, text).with_context(|| format!("cannot write {path:?}"))?;
        }
        Ok(())
    }
}

impl EditedCrate {
    pub fn edit(&self, version: &str, sources: &mut Sources) -> Result<()> {
        for Edit { file, change } in self.edits {
            let text = sources.0.get(Path::new(file)).map(String::as_str);
            let edited =
                change.apply(text).map_err(|reason| self.unknown(version, file, &reason))?;
            sources.0.insert(file.into(), edited);
        }
        Ok(())
    }

    fn unknown(&self, version: &str, file: &str, reason: &anyhow::Error) -> anyhow::Error {
        let (package, oldest, newest) = (self.package, tokio::OLDEST, tokio::NEWEST);
        let pin = match package {
            "tokio" => format!("cargo update tokio --precise {newest}"),
            _ => format!(
                "cargo update tokio --precise {newest}\n    cargo update {package} --precise {}",
                tokio_macros::NEWEST
            ),
        };
        anyhow!(
            "`cargo interleavings` does not know {package} {version}. It works with tokio {oldest} \
             to {newest}. Install a newer cargo-interleavings, or use a tokio that it knows:\n\n    \
             {pin}\n\nThe edit that does not apply is to src/{file}: {reason}"
        )
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use cargo_metadata::semver::Version;

    use super::*;

    /// The sources of a release, or `None` if there is no such release.
    fn download(package: &str, version: &str) -> Option<Sources> {
        let mut info = Command::new("cargo");
        info.args(["info", &format!("{package}@{version}")]).current_dir(std::env::temp_dir());
        info.output().unwrap().status.success().then(|| {
            let home = std::env::var("CARGO_HOME").unwrap();
            let pattern = format!("{home}/registry/src/*/{package}-{version}/src");
            Sources::read(&glob::glob(&pattern).unwrap().next().unwrap().unwrap()).unwrap()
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
                    EDITED_CRATES[0].edit(&version, &mut sources).unwrap();
                    releases += 1;
                }
            }
            assert_ne!(releases, 0, "no release of tokio 1.{minor} was found");
        }
    }
}
