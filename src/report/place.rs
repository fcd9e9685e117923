//! Lines of source code.

use std::{borrow::Cow, fmt, panic::Location};

/// A call site, as `#[track_caller]` gives it.
pub(crate) type Site = &'static Location<'static>;

/// A source line. Unlike a [`Site`], it can come from a panic, a backtrace or another process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "process", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Place {
    pub file: Cow<'static, str>,
    pub line: u32,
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
