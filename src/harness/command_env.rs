//! What `cargo interleavings` tells the tests that it starts.

use std::{collections::BTreeMap, env, path::PathBuf, sync::LazyLock, time::Duration};

use serde::Deserialize;

use super::builder::Harness;
use crate::isolate::Isolation;

/// The command's `--runs`, `--time` and `--jobs` come as the usual variables.
#[derive(Deserialize)]
pub(super) struct CommandOptions {
    latency: Option<Duration>,
    pub sandbox: bool,
    /// The real time that one run may take.
    pub run_limit: Duration,
    /// The start of a replay command, up to the test's target.
    pub replay: Vec<String>,
    /// The file to which tests add their records.
    pub records: PathBuf,
    /// The names that each package leaves out.
    skip: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    pub package: String,
}

impl CommandOptions {
    /// `None` if the executable was started by hand.
    pub fn current() -> Option<&'static Self> {
        static CURRENT: LazyLock<Option<CommandOptions>> = LazyLock::new(|| {
            let options = serde_json::from_str(&env::var("INTLV_INTERNAL_OPTIONS").ok()?).ok()?;
            Some(CommandOptions { package: env::var("CARGO_PKG_NAME").ok()?, ..options })
        });
        CURRENT.as_ref()
    }

    /// A `Harness::tokio` in the test's own code gets these too.
    pub fn apply_to(&self, harness: &mut Harness) {
        if harness.is_hosted {
            harness.latency = self.latency.unwrap_or(harness.latency);
        }
        if self.sandbox && harness.isolation == Isolation::Process {
            harness.isolation = Isolation::Sandbox;
        }
    }

    /// A name matches whole parts of a test's path, so it can be a module's.
    pub fn skips(&self, test: &str) -> bool {
        let (path, names) = (format!("::{test}::"), self.skip.get(&self.package));
        names.into_iter().flatten().any(|name| path.contains(&format!("::{name}::")))
    }
}
