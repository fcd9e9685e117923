//! Lines of source code.

use std::{
    borrow::Cow,
    env, fmt,
    panic::Location,
    path::{Path, PathBuf},
};

/// A call site, as `#[track_caller]` gives it.
pub(crate) type Site = &'static Location<'static>;

/// A source line. Unlike a [`Site`], it can come from a panic, a backtrace or another process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Place {
    pub file: Cow<'static, str>,
    pub line: u32,
}

impl Place {
    /// The folder that its path starts from. Cargo compiles in the workspace's root, and runs a
    /// test in its package's.
    pub fn workspace(&self) -> Option<PathBuf> {
        let here = env::current_dir().ok()?;
        here.ancestors().find(|folder| folder.join(&*self.file).exists()).map(Path::to_owned)
    }
}

impl From<Site> for Place {
    fn from(site: Site) -> Self {
        Self { file: site.file().into(), line: site.line() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
