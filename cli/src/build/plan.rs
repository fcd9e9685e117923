//! What the command tells the tools that its Cargo starts.

use std::{collections::BTreeMap, env, ffi::OsString, fs, path::PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{cache::Cache, platform::Mode};
use crate::workspace::Selection;

/// The decisions of one call of the command. It is in a file for as long as Cargo runs.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// Cargo's target folder.
    pub(super) target_folder: PathBuf,
    /// Where edited copies of crates go.
    pub(super) cache: Cache,
    /// False under `--no-preempt`.
    pub(super) preempts: bool,
    /// The user's own `RUSTC_WRAPPER`, which ours calls.
    pub(super) inner_wrapper: Option<PathBuf>,
    /// What is linked to the programs of each target that can have an engine, by its name.
    pub(super) linkages: BTreeMap<String, Linkage>,
    /// The user's own runner for each target, and for this machine, by the target's name.
    pub runners: BTreeMap<String, Vec<PathBuf>>,
    /// The real rustdoc.
    pub rustdoc: PathBuf,
    /// Whether this is `cargo interleavings run`.
    pub runs_main: bool,
    /// How Cargo selects each crate of the workspace.
    pub selections: Vec<Selection>,
    /// The variables that the command changed for Cargo, with the values that they had before.
    pub restored_variables: BTreeMap<String, Option<OsString>>,
}

/// The libraries that the command has built for one target. Each is in a folder of its own.
#[derive(Hash, Serialize, Deserialize)]
pub struct Linkage {
    /// What kind of engine it is.
    pub mode: Mode,
    /// The folder of the engine.
    pub engine: PathBuf,
    /// The folder of the code that starts the engine.
    pub start: PathBuf,
    /// The folder of the functions that instrumented code calls.
    pub atomics: PathBuf,
}

impl Plan {
    /// The environment variable that holds the file's path.
    pub(super) const VARIABLE: &str = "INTLV_INTERNAL_PLAN";

    /// The plan of the command that this process was started under.
    pub fn inherited() -> Result<Self> {
        let file = env::var_os(Self::VARIABLE)
            .context("this program is only for `cargo interleavings` to start")?;
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {file:?}"))?;
        Ok(serde_json::from_str(&text)?)
    }

    /// Whether the programs of this target get the engine.
    pub fn has_engine_for(&self, triple: &str) -> bool {
        self.linkages.contains_key(triple)
    }
}
