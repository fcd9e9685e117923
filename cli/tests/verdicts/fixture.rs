//! One file of fixture tests, and the call of the command that they share.

use std::{fs, path::PathBuf, sync::OnceLock};

use syn::Item;

use crate::support::{Outcome, Project, STATIC_LINKING, checkout};

/// How many runs each test gets.
pub const RUNS: u64 = 200;

/// A test target of one of the crates in `tests/fixtures`.
pub struct Fixture {
    /// The target's name, which no other crate there has.
    pub target: String,
    package: String,
    file: PathBuf,
    outcome: OnceLock<Outcome>,
}

impl Fixture {
    /// Finds them in the checkout, and runs nothing.
    pub fn all() -> Vec<Self> {
        let folder = checkout().join("cli/tests/fixtures");
        let pattern = format!("{}/*/tests/*.rs", glob::Pattern::escape(folder.to_str().unwrap()));
        glob::glob(&pattern).unwrap().map(|file| Self::of(file.unwrap())).collect()
    }

    fn of(file: PathBuf) -> Self {
        let target = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let package = file.iter().nth_back(2).unwrap().to_str().unwrap().to_owned();
        Self { target, package, file, outcome: OnceLock::new() }
    }

    /// The tests in the file's modules, as `module::function`.
    pub fn tests(&self) -> Vec<String> {
        let file = syn::parse_file(&fs::read_to_string(&self.file).unwrap()).unwrap();
        let mut tests = Vec::new();
        for item in &file.items {
            let Item::Mod(module) = item else { continue };
            for item in module.content.iter().flat_map(|(_, items)| items) {
                let Item::Fn(function) = item else { continue };
                let mut names = function.attrs.iter().filter_map(|it| it.path().segments.last());
                if names.any(|name| name.ident == "test") {
                    tests.push(format!("{}::{}", module.ident, function.sig.ident));
                }
            }
        }
        tests
    }

    /// Whether it needs a build of its own, or waits for runs that hang.
    pub fn is_slow(&self) -> bool {
        matches!(&*self.package, "attributes" | "portable") || self.target == "hangs"
    }

    /// What the command says of the whole file. The first caller makes the call.
    pub fn outcome(&self) -> &Outcome {
        self.outcome.get_or_init(|| self.explore(""))
    }

    /// Makes a new call, with these further arguments.
    pub fn explore(&self, arguments: &str) -> Outcome {
        let command = match &*self.package {
            "attributes" => "cargo interleavings test --workspace".to_owned(),
            "portable" => format!("{STATIC_LINKING} cargo interleavings test -p portable"),
            _ => "cargo interleavings test".to_owned(),
        };
        Project::fixtures()
            .run(&format!("{command} --runs {RUNS} --test {} {arguments}", self.target))
    }
}
