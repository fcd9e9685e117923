//! What the user's manifests say.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Package};
use glob::Pattern;
use serde::Deserialize;

use crate::cargo_arguments::CargoArguments;

pub const LIBRARY: &str = "interleavings";

/// `[package.metadata.interleavings]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PackageSettings {
    #[serde(default)]
    skip: Vec<String>,
}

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

    pub fn target_folder(&self) -> PathBuf {
        self.0.target_directory.clone().into()
    }

    /// The names of the tests that each package leaves out.
    pub fn skipped_tests(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut skipped = BTreeMap::new();
        for package in &self.0.packages {
            let Some(table) = package.metadata.get(LIBRARY) else { continue };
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

    /// Refuses a call that could explore nothing. A selection of no member is for Cargo to judge.
    pub fn require_library(&self, arguments: &CargoArguments) -> Result<()> {
        let selected = self.selected(arguments);
        let Some(first) = selected.first() else { return Ok(()) };
        if selected.iter().any(|package| has_library(package)) {
            return Ok(());
        }
        let name = &first.name;
        let problem = match selected.len() {
            1 => format!("`{name}` does not have `interleavings` as a dev-dependency"),
            _ => "none of the selected packages has `interleavings` as a dev-dependency".to_owned(),
        };
        let package = if self.0.packages.len() > 1 { format!(" -p {name}") } else { String::new() };
        bail!(
            "{problem}. Add it with:\n\n    cargo add{package} --dev interleavings --features tokio\n"
        )
    }

    fn selected(&self, arguments: &CargoArguments) -> Vec<&Package> {
        let is_named = |package: &Package, option| {
            arguments.values(option).any(|specification| names(specification, package))
        };
        let members = self.0.packages.iter();
        if arguments.has("--workspace") || arguments.has("--all") {
            members.filter(|package| !is_named(package, "--exclude")).collect()
        } else if arguments.has("--package") {
            members.filter(|package| is_named(package, "--package")).collect()
        } else {
            self.0.workspace_default_packages()
        }
    }
}

/// Whether a value of `--package`, such as `a`, `a@1.0.0` or `a-*`, names `package`.
fn names(specification: &str, package: &Package) -> bool {
    let name = specification.split('@').next().unwrap_or(specification);
    specification == package.id.repr
        || Pattern::new(name).is_ok_and(|pattern| pattern.matches(&package.name))
}

fn has_library(package: &Package) -> bool {
    let mut dependencies = package.dependencies.iter();
    package.name == LIBRARY
        || dependencies.any(|one| one.name == LIBRARY && one.kind != DependencyKind::Build)
}
