//! The running executable, and the command that starts it again.

use std::{
    env,
    path::{self, PathBuf},
    sync::LazyLock,
};

use super::{
    cargo::{Build, Package, file_name, owned},
    fingerprint,
    rustdoc::Rustdoc,
};

/// What rustdoc calls the executable of a doctest.
const DOCTEST: &str = "rust_out";

pub(in crate::harness) struct Program {
    /// The program's name, without the hash that Cargo adds to a test's name.
    pub name: String,
    /// The command may run no test.
    pub is_command_unsure: bool,
    /// Whether Cargo built the program for `cargo test`, or did not start it at all.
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
        let path = executable();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_hash = |text: &str| text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit());
        let (name, hash) = match stem.rsplit_once('-') {
            Some((name, hash)) if is_hash(hash) => (name, Some(hash)),
            _ => (&*stem, None),
        };
        let package = Package::current();
        let rustdoc = (name == DOCTEST).then(Rustdoc::find);
        let through_cargo = package.as_ref().and_then(|package| {
            let build = match &rustdoc {
                Some(Some(rustdoc)) => rustdoc.build(),
                // A doctest's executable will be gone, so its options can only be guessed.
                Some(None) => {
                    Build { is_test: true, target: owned(&["--doc"]), ..Build::default() }
                }
                None => fingerprint::build_of(&path, &package.name, name, hash)?,
            };
            Some(build.command(package))
        });
        Self {
            name: name.to_owned(),
            is_command_unsure: matches!(rustdoc, Some(None)),
            may_be_test: hash.is_some() || package.is_none(),
            launch: through_cargo.unwrap_or_else(|| vec![path.display().to_string()]),
            arguments: match rustdoc {
                Some(rustdoc) => rustdoc.iter().flat_map(Rustdoc::test_arguments).collect(),
                None => env::args_os().skip(1).map(|word| word.display().to_string()).collect(),
            },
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

fn executable() -> PathBuf {
    let path = env::current_exe().unwrap_or_default();
    // When the dynamic loader is started by name, the system takes it for the program.
    let is_loader =
        file_name(&path).is_some_and(|name| name.starts_with("ld") && name.contains(".so"));
    let loaded = env::args_os().next().filter(|_| is_loader);
    loaded.and_then(|program| path::absolute(program).ok()).unwrap_or(path)
}
