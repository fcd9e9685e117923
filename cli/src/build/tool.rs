//! The names under which Cargo starts this program.

use std::{
    env,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::cache::Cache;

/// A program of Cargo's whose place this one takes.
#[derive(Clone, Copy)]
pub enum Tool {
    /// It stands between Cargo and each call of rustc.
    Wrapper,
    /// It is given each test binary to run.
    Runner,
    /// It runs the doctests.
    Rustdoc,
}

impl Tool {
    const ALL: [Self; 3] = [Self::Wrapper, Self::Runner, Self::Rustdoc];

    /// The name of the link that starts this program as that tool.
    pub fn name(self) -> &'static str {
        match self {
            Self::Wrapper => "interleavings-wrapper",
            Self::Runner => "interleavings-runner",
            Self::Rustdoc => "interleavings-rustdoc",
        }
    }

    /// The tool that is meant when this program is started as `program`.
    pub fn named(program: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| program.ends_with(tool.name()))
    }

    /// A folder that has a link to this program for each tool.
    pub(super) fn links(cache: &Cache) -> Result<PathBuf> {
        let this = env::current_exe().context("cannot find this program's path")?;
        cache.folder("tools", &this, |folder| {
            Ok(Self::ALL.iter().try_for_each(|tool| symlink(&this, folder.join(tool.name())))?)
        })
    }
}
