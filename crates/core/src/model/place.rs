//! Lines of source code.

use std::{
    borrow::Cow,
    env, fmt,
    panic::Location,
    path::{Path, PathBuf},
    ptr,
    sync::OnceLock,
};

use super::digest;

/// A call site, as `#[track_caller]` gives it.
pub type Site = &'static Location<'static>;

/// A source line. Unlike a [`Site`], it can come from a panic, a backtrace or another process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Place {
    /// The file's path, as the compiler was given it.
    pub file: Cow<'static, str>,
    /// The line's number, from 1.
    pub line: u32,
}

impl Place {
    /// The folder that the file's path starts from. Cargo compiles in the workspace's root, and
    /// runs a test in its package's.
    pub fn workspace(&self) -> Option<PathBuf> {
        let here = env::current_dir().ok()?;
        here.ancestors().find(|folder| folder.join(&*self.file).exists()).map(Path::to_owned)
    }

    /// Whether the line is in one of the workspace's own crates, which alone have relative paths.
    pub fn is_in_workspace(&self) -> bool {
        Path::new(&*self.file).is_relative()
    }

    /// A number that stands for this line in a schedule.
    pub fn digest(&self) -> u64 {
        digest(self.to_string().as_bytes())
    }
}

impl From<Site> for Place {
    fn from(site: Site) -> Self {
        match TEST.get().filter(|_| ptr::eq(site, TEST_SITE)) {
            Some(test) => test.clone(),
            None => Self { file: site.file().into(), line: site.line() },
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

static TEST: OnceLock<Place> = OnceLock::new();
static TEST_SITE: Site = Location::caller();

/// A site that stands for the line of this process's one test.
///
/// Only the compiler can make a true site, and a test that the command runs has called none of our
/// functions from which to take one.
pub fn site_of_the_test(place: Place) -> Site {
    TEST.get_or_init(|| place);
    TEST_SITE
}
