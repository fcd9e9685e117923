//! The words that have Cargo build and start a program again.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::wrap::reach::library;

/// The package that Cargo, or nextest, started this program from.
pub(super) struct Package {
    pub name: String,
    folder: PathBuf,
}

impl Package {
    pub fn current() -> Option<Self> {
        let folder = env::var_os("CARGO_MANIFEST_DIR")?.into();
        Some(Self { name: env::var("CARGO_PKG_NAME").ok()?, folder })
    }

    /// Whether Cargo might pick another package, at the root of the workspace.
    fn must_be_named(&self) -> bool {
        let manifest = fs::read_to_string(self.folder.join("Cargo.toml")).unwrap_or_default();
        manifest.contains("default-members")
            || self.folder.ancestors().skip(1).any(|above| above.join("Cargo.toml").exists())
    }
}

/// How Cargo built a program.
#[derive(Default)]
pub(super) struct Build {
    pub is_test: bool,
    /// The options that select it, such as `--test bank`.
    pub target: Vec<String>,
    pub enabled_features: Vec<String>,
    pub declared_features: Vec<String>,
    /// This folder names the profile, which decides whether `debug_assert!` can fail a run.
    pub profile_folder: Option<PathBuf>,
    /// The value of `--target`.
    pub platform: Option<String>,
}

impl Build {
    /// The command, up to the program's own arguments.
    pub fn command(&self, package: &Package) -> Vec<String> {
        // The command's words repeat the user's own choice of packages, features and profile.
        if let Some(overrides) = library().and_then(|library| library.overrides())
            && self.is_test
        {
            return [overrides.replay, &self.target].concat();
        }
        let mut words = subcommand(self.is_test);
        if package.must_be_named() {
            words.extend(owned(&["-p", &package.name]));
        }
        match self.profile_folder.as_deref().and_then(file_name) {
            None | Some("debug") => {}
            Some("release") => words.push("--release".to_owned()),
            Some(profile) => words.extend(owned(&["--profile", profile])),
        }
        words.extend(self.platform.iter().flat_map(|platform| owned(&["--target", platform])));
        [words, self.target.clone(), self.feature_options()].concat()
    }

    fn feature_options(&self) -> Vec<String> {
        let (enabled, declared) = (&self.enabled_features, &self.declared_features);
        let named = Vec::from_iter(enabled.iter().filter(|&name| name != "default").cloned());
        if named.len() > 1 && enabled == declared {
            return owned(&["--all-features"]);
        }
        let has_default = |features: &[String]| features.iter().any(|name| name == "default");
        let mut words = Vec::new();
        if has_default(declared) && !has_default(enabled) {
            words.push("--no-default-features".to_owned());
        }
        if !named.is_empty() {
            words.extend(["--features".to_owned(), named.join(",")]);
        }
        words
    }
}

/// `cargo test` or `cargo run`, with what was set for that one command. Cargo's options follow it.
fn subcommand(is_test: bool) -> Vec<String> {
    // A test may be there only with a `--cfg`, and a seed gives another run with `tokio_unstable`.
    let flags = env::var("RUSTFLAGS").ok().filter(|flags| flags.contains("--cfg"));
    let is_toolchain_named = env::var("RUSTUP_TOOLCHAIN_SOURCE").is_ok_and(|from| from == "cli");
    let toolchain = env::var("RUSTUP_TOOLCHAIN").ok().filter(|_| is_toolchain_named);
    let mut words =
        flags.map_or(Vec::new(), |flags| owned(&["env", &format!("RUSTFLAGS={flags}")]));
    words.push("cargo".to_owned());
    words.extend(toolchain.map(|toolchain| format!("+{toolchain}")));
    words.push(if is_test { "test" } else { "run" }.to_owned());
    words
}

/// The folder of the profile, given one in which Cargo puts what it builds.
pub(super) fn profile_folder(output: &Path) -> Option<&Path> {
    match file_name(output)? {
        "deps" | "examples" => output.parent(),
        // The newer layout has `build/package/hash/out`.
        "out" => output.ancestors().nth(4),
        _ => Some(output),
    }
}

pub(super) fn file_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()
}

pub(super) fn owned(words: &[&str]) -> Vec<String> {
    words.iter().copied().map(str::to_owned).collect()
}
