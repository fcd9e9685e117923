//! What the user's manifests say.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use cargo_metadata::{Metadata, MetadataCommand, Target, TargetKind};
use serde::{Deserialize, Serialize};

use crate::cargo_arguments::CargoArguments;

/// `[package.metadata.interleavings]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackageSettings {
    #[serde(default)]
    skip: Vec<String>,
}

/// The arguments with which Cargo selects one crate of a package.
#[derive(Serialize, Deserialize)]
pub struct Selection {
    name: String,
    root: PathBuf,
    /// The arguments, such as `--test bank`.
    pub words: Vec<String>,
}

/// The packages that the user works on.
pub struct Workspace(Metadata);

impl Workspace {
    /// It reads only the members, so that it neither downloads nor writes a lockfile.
    pub fn read(arguments: &CargoArguments) -> Result<Self> {
        let options = ["--manifest-path", "--config", "-Z"].into_iter().flat_map(|name| {
            arguments.values(name).flat_map(move |value| [name.to_owned(), value.to_owned()])
        });
        let metadata =
            MetadataCommand::new().no_deps().other_options(Vec::from_iter(options)).exec();
        metadata.map(Self).map_err(|error| match error {
            cargo_metadata::Error::CargoMetadata { stderr } => {
                anyhow!("{}", stderr.trim().trim_start_matches("error: "))
            }
            other => other.into(),
        })
    }

    /// The folder in which Cargo would build.
    pub fn target_folder(&self) -> PathBuf {
        self.0.target_directory.clone().into()
    }

    /// The names of the tests that each package leaves out.
    pub fn skipped_tests(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut skipped = BTreeMap::new();
        for package in &self.0.packages {
            let Some(table) = package.metadata.get("interleavings") else { continue };
            let settings = PackageSettings::deserialize(table).with_context(|| {
                format!(
                    "[package.metadata.interleavings] in {} takes only `skip = [\"a_test\", ...]`",
                    package.manifest_path
                )
            })?;
            skipped.insert(package.name.to_string(), settings.skip);
        }
        Ok(skipped)
    }

    /// How Cargo selects each crate of each member.
    pub fn selections(&self) -> Vec<Selection> {
        self.0.packages.iter().flat_map(|package| &package.targets).map(Selection::of).collect()
    }
}

impl Selection {
    fn of(target: &Target) -> Self {
        let words = match target.kind.first() {
            Some(TargetKind::Bin) => vec!["--bin", &target.name],
            Some(TargetKind::Example) => vec!["--example", &target.name],
            Some(TargetKind::Test) => vec!["--test", &target.name],
            Some(TargetKind::Bench) => vec!["--bench", &target.name],
            _ => vec!["--lib"],
        };
        Self {
            name: target.name.replace('-', "_"),
            root: target.src_path.clone().into(),
            words: words.into_iter().map(str::to_owned).collect(),
        }
    }

    /// Whether it selects the crate `name`, whose root file has the canonical path `root`.
    pub fn selects(&self, name: &str, root: &Path) -> bool {
        self.name == name && self.root.canonicalize().is_ok_and(|own| own == root)
    }
}
