//! The running executable, and the command that starts it again.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use super::fingerprint;

/// What rustdoc calls the executable of a doctest.
const DOCTEST: &str = "rust_out";

pub(super) struct Program {
    /// Without the hash that Cargo adds to a test's name.
    pub name: String,
    /// Cargo built it for `cargo test`, or did not start it.
    may_be_test: bool,
    /// The command, up to the program's own arguments.
    launch: Vec<String>,
    arguments: Vec<String>,
}

impl Program {
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<Program> = LazyLock::new(Program::inspect);
        &CURRENT
    }

    fn inspect() -> Self {
        let path = env::current_exe().unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_hash = |text: &str| text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit());
        let (name, hash) = match stem.rsplit_once('-') {
            Some((name, hash)) if is_hash(hash) => (name, Some(hash)),
            _ => (&*stem, None),
        };
        let package = Package::current();
        let launch = match &package {
            Some(package) => package.launch(&path, name, hash),
            None => vec![path.display().to_string()],
        };
        let arguments = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
        Self {
            name: name.to_owned(),
            may_be_test: hash.is_some() || package.is_none(),
            launch,
            arguments: arguments.filter(|_| name != DOCTEST).collect(),
        }
    }

    /// Libtest names a test's thread with the test's path.
    pub fn could_have_test(&self, thread_name: &str) -> bool {
        let is_in_path = |c: char| c.is_alphanumeric() || "_:#".contains(c);
        self.may_be_test && thread_name != "main" && thread_name.chars().all(is_in_path)
    }

    /// Runs `test` alone or, if that is not known, whatever is running now.
    pub fn command(&self, test: Option<&str>) -> Vec<String> {
        let arguments = match test {
            Some(test) => {
                let ignored = self
                    .arguments
                    .iter()
                    .filter(|word| matches!(word.as_str(), "--ignored" | "--include-ignored"));
                ["--exact", test].map(str::to_owned).into_iter().chain(ignored.cloned()).collect()
            }
            None => self.arguments.clone(),
        };
        let is_through_cargo = self.launch.len() > 1;
        let separator = (is_through_cargo && !arguments.is_empty()).then(|| "--".to_owned());
        self.launch.iter().cloned().chain(separator).chain(arguments).collect()
    }
}

/// The package that Cargo, or nextest, started this program from.
struct Package {
    name: String,
    folder: PathBuf,
}

impl Package {
    fn current() -> Option<Self> {
        let folder = env::var_os("CARGO_MANIFEST_DIR")?.into();
        Some(Self { name: env::var("CARGO_PKG_NAME").ok()?, folder })
    }

    /// Whether Cargo might pick another package, at the root of the workspace.
    fn must_be_named(&self) -> bool {
        let manifest = fs::read_to_string(self.folder.join("Cargo.toml")).unwrap_or_default();
        manifest.contains("default-members")
            || self.folder.ancestors().skip(1).any(|above| above.join("Cargo.toml").exists())
    }

    fn launch(&self, executable: &Path, name: &str, hash: Option<&str>) -> Vec<String> {
        let folder = executable.parent().unwrap_or(executable);
        let is_example = folder.ends_with("examples");
        let is_nested = is_example || folder.ends_with("deps");
        let profile_folder = folder.parent().filter(|_| is_nested).unwrap_or(folder);
        let (verb, target) = match hash {
            Some(hash) => ("test", fingerprint::options(profile_folder, &self.name, hash)),
            None if name == DOCTEST => ("test", Some(owned(&["--doc"]))),
            None => ("run", Some(owned(&[if is_example { "--example" } else { "--bin" }, name]))),
        };
        let mut words = tokio_flags();
        words.extend(owned(&["cargo", verb]));
        if self.must_be_named() {
            words.extend(owned(&["-p", &self.name]));
        }
        [words, profile_options(profile_folder), target.unwrap_or_default()].concat()
    }
}

/// The profile decides whether `debug_assert!` and overflow can fail a run.
fn profile_options(folder: &Path) -> Vec<String> {
    let is_cargos = folder.join(".fingerprint").exists();
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("release") => owned(&["--release"]),
        Some(profile) if is_cargos && profile != "debug" => owned(&["--profile", profile]),
        _ => Vec::new(),
    }
}

/// A seed gives another run without `tokio_unstable`, which may have been set for one command.
fn tokio_flags() -> Vec<String> {
    let flags = env::var("RUSTFLAGS").ok().filter(|_| cfg!(all(feature = "tokio", tokio_unstable)));
    flags.map(|flags| owned(&["env", &format!("RUSTFLAGS={flags}")])).unwrap_or_default()
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().copied().map(str::to_owned).collect()
}
