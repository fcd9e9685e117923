//! Which test called the harness, and the command that runs it again.

use std::{
    cell::Cell,
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
    thread,
};

use crate::report::{Invocation, Site};

thread_local! {
    /// Libtest gives each test a thread, so this counts the harnesses of one test.
    static HARNESSES: Cell<u64> = const { Cell::new(0) };
    static LAST_TO_FAIL: Cell<Option<Site>> = const { Cell::new(None) };
}

pub(super) struct Caller {
    pub site: Site,
    /// Libtest names a test's thread after it.
    pub thread_name: Option<String>,
    /// Which of its test's harnesses it is, among those that obey the environment.
    pub number: Option<u64>,
    pub invocation: Invocation,
    #[cfg(all(feature = "process", target_os = "linux"))]
    pub lineage: super::process::Lineage,
}

impl Caller {
    pub fn identify(site: Site, obeys_env: bool) -> Self {
        let thread_name = thread::current().name().map(str::to_owned);
        let program = Program::current();
        let test_name = thread_name.as_deref().filter(|&name| name != "main");
        let command = match thread_name.as_deref() {
            Some("main") => program.command_for_main(),
            _ => program.command_for_test(test_name, site),
        };
        let test = test_name.unwrap_or(&program.name).to_owned();
        Self {
            site,
            number: obeys_env.then(|| next_number(site)),
            invocation: Invocation { test, command, obeys_env },
            thread_name,
            #[cfg(all(feature = "process", target_os = "linux"))]
            lineage: super::process::Lineage::current(),
        }
    }

    pub fn note_failure(&self) {
        if self.number.is_some() {
            LAST_TO_FAIL.set(Some(self.site));
        }
    }
}

/// A harness that is called again straight after it failed keeps its number, and so its schedules.
fn next_number(site: Site) -> u64 {
    if LAST_TO_FAIL.take() != Some(site) {
        HARNESSES.set(HARNESSES.get() + 1);
    }
    HARNESSES.get()
}

/// The running executable, as Cargo laid it out.
struct Program {
    path: PathBuf,
    /// Without the hash that Cargo adds to a test's name.
    name: String,
    has_hash: bool,
    package: Option<String>,
}

impl Program {
    fn current() -> Self {
        let path = env::current_exe().unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_hash = |text: &str| text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit());
        let unhashed =
            stem.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map(|(name, _)| name);
        let (name, has_hash) = (unhashed.unwrap_or(&stem).to_owned(), unhashed.is_some());
        Self { path, name, has_hash, package: env::var("CARGO_PKG_NAME").ok() }
    }

    fn folders(&self) -> impl Iterator<Item = &OsStr> {
        self.path.iter().rev().skip(1).take(2)
    }

    fn is_example(&self) -> bool {
        self.folders().next().is_some_and(|folder| folder == "examples")
    }

    fn cargo(&self, verb: &str) -> Vec<String> {
        let mut words = vec!["cargo".to_owned(), verb.to_owned()];
        words.extend(self.package.iter().flat_map(|name| ["-p".to_owned(), name.clone()]));
        words.extend(
            self.folders().any(|folder| folder == "release").then(|| "--release".to_owned()),
        );
        words
    }

    fn command_for_test(&self, test: Option<&str>, site: Site) -> Vec<String> {
        let mut words = self.cargo("test");
        // A target's name may have hyphens where its executable's has none. Its source shows them.
        let source = Path::new(site.file()).with_extension("");
        let parts: Vec<_> = source.iter().map(OsStr::to_string_lossy).collect();
        let target = parts.windows(2).find(|pair| pair[1].replace('-', "_") == self.name);
        let flag = target.and_then(|pair| match &*pair[0] {
            "tests" if !parts.contains(&"src".into()) => Some(["--test", &pair[1]]),
            "examples" => Some(["--example", &pair[1]]),
            _ => None,
        });
        let filter = test.map(|test| ["--", "--exact", test, "--include-ignored"]);
        words.extend(
            flag.into_iter().flatten().chain(filter.into_iter().flatten()).map(str::to_owned),
        );
        words
    }

    fn command_for_main(&self) -> Vec<String> {
        let arguments: Vec<_> =
            env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        if self.name == "rust_out" {
            return [self.cargo("test"), vec!["--doc".to_owned()]].concat();
        }
        if self.package.is_none() || self.has_hash {
            return [vec![self.path.display().to_string()], arguments].concat();
        }
        let mut words = self.cargo("run");
        words.extend(
            [if self.is_example() { "--example" } else { "--bin" }, &self.name].map(str::to_owned),
        );
        words.extend((!arguments.is_empty()).then(|| "--".to_owned()));
        [words, arguments].concat()
    }
}
