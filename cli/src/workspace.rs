//! What the user's manifests say.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    slice,
};

use anyhow::{Context, Result, anyhow};
use cargo_metadata::{Metadata, MetadataCommand, Package, Target, TargetKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cargo_arguments::CargoArguments;

/// `[package.metadata.interleavings]`, or `[workspace.metadata.interleavings]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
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
    /// Whether the crate is a procedural macro.
    pub is_macro: bool,
}

/// The entries of one `skip`, and the packages that they apply to.
pub struct SkipList<'a> {
    /// The name of its table, and the manifest that has it.
    pub place: String,
    /// The names in it.
    pub entries: Vec<String>,
    /// One package, or all the members for the workspace's list.
    pub packages: &'a [Package],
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

    /// The workspace's `skip`, and that of each member.
    pub fn skip_lists(&self) -> Result<Vec<SkipList<'_>>> {
        let Metadata { workspace_metadata, workspace_root, packages, .. } = &self.0;
        let manifest = workspace_root.join("Cargo.toml");
        let place = format!("[workspace.metadata.interleavings] in {manifest}");
        let mut lists = Vec::from_iter(SkipList::read(workspace_metadata, place, packages)?);
        for package in packages {
            let place = format!("[package.metadata.interleavings] in {}", package.manifest_path);
            lists.extend(SkipList::read(&package.metadata, place, slice::from_ref(package))?);
        }
        Ok(lists)
    }

    /// The names of the tests that each package leaves out.
    pub fn skipped_tests(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut skipped = BTreeMap::<_, Vec<_>>::new();
        for SkipList { entries, packages, .. } in self.skip_lists()? {
            for package in packages {
                skipped.entry(package.name.to_string()).or_default().extend(entries.clone());
            }
        }
        Ok(skipped)
    }

    /// Whether no member has a target with `harness = false`, which could take any argument.
    pub fn has_only_libtest(&self) -> bool {
        self.0.packages.iter().all(|package| {
            let text = fs::read_to_string(&package.manifest_path).ok();
            let manifest = text.and_then(|text| text.parse::<toml::Table>().ok());
            manifest.is_some_and(|manifest| !manifest.values().any(has_own_harness))
        })
    }

    /// How Cargo selects each crate of each member.
    pub fn selections(&self) -> Vec<Selection> {
        self.0.packages.iter().flat_map(|package| &package.targets).map(Selection::of).collect()
    }
}

/// `targets` is a table such as `[lib]`, or an array such as `[[test]]`.
fn has_own_harness(targets: &toml::Value) -> bool {
    match targets.as_array() {
        Some(targets) => targets.iter().any(has_own_harness),
        None => targets.get("harness").and_then(toml::Value::as_bool) == Some(false),
    }
}

impl<'a> SkipList<'a> {
    fn read(metadata: &Value, place: String, packages: &'a [Package]) -> Result<Option<Self>> {
        let Some(table) = metadata.get("interleavings") else { return Ok(None) };
        let settings = Settings::deserialize(table)
            .with_context(|| format!("{place} takes only `skip = [\"a_test\", ...]`"))?;
        Ok(Some(Self { place, entries: settings.skip, packages }))
    }
}

impl Selection {
    /// How Cargo selects `target`.
    pub fn of(target: &Target) -> Self {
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
            is_macro: target.is_proc_macro(),
        }
    }

    /// Whether it selects the crate `name`, whose root file has the canonical path `root`.
    pub fn selects(&self, name: &str, root: &Path) -> bool {
        self.name == name && self.root.canonicalize().is_ok_and(|own| own == root)
    }
}
