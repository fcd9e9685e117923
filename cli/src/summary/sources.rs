//! What a package's source files show of the tests that a call has not built.

use std::{collections::BTreeSet, fs};

use cargo_metadata::Package;
use walkdir::{DirEntry, WalkDir};

/// The text of a package's Rust files.
pub struct Sources(String);

impl Sources {
    /// Reads those under the package's folder, and those beside a target that is elsewhere.
    pub fn of(package: &Package) -> Self {
        let own = package.manifest_path.parent();
        let of_targets = package.targets.iter().filter_map(|target| target.src_path.parent());
        let elsewhere = of_targets.filter(|folder| {
            own.and_then(|own| folder.strip_prefix(own).ok()).is_none_or(|it| it.starts_with(".."))
        });
        let folders = BTreeSet::from_iter(own.into_iter().chain(elsewhere));
        let entries = folders.into_iter().flat_map(|folder| {
            WalkDir::new(folder).into_iter().filter_entry(|entry| !is_foreign(entry)).flatten()
        });
        let files = entries.filter(|entry| entry.path().extension().is_some_and(|it| it == "rs"));
        let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        Self(Vec::from_iter(texts).join("\n"))
    }

    /// Whether a feature or another platform could give the package more tests.
    pub fn are_conditional(&self) -> bool {
        self.0.matches("[cfg(").count() > self.0.matches("[cfg(test)]").count()
    }

    /// Whether each part of `path` is a module, up to one that is a function. An attribute may
    /// turn a function into a module of cases, with names of its own making.
    pub fn declare(&self, path: &str) -> bool {
        let mut modules = path.split("::").take_while(|part| !self.has_item("fn", part));
        modules.all(|part| self.has_item("mod", part))
    }

    fn has_item(&self, keyword: &str, name: &str) -> bool {
        let words = self.0.split(|c: char| c.is_whitespace() || "(<{;".contains(c));
        let words = words.filter(|word| !word.is_empty());
        words.clone().zip(words.skip(1)).any(|pair| pair == (keyword, name))
    }
}

/// Whether it is a hidden folder, a build's or another package's.
fn is_foreign(entry: &DirEntry) -> bool {
    let has = |file| entry.path().join(file).exists();
    entry.depth() > 0
        && entry.file_type().is_dir()
        && (entry.file_name().to_string_lossy().starts_with('.')
            || has("CACHEDIR.TAG")
            || has("Cargo.toml"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_declared_by_modules_and_a_function() {
        let sources = Sources("#[cfg(test)] mod cart { fn totals() {} } // It is slow.".to_owned());
        for path in ["cart", "totals", "cart::totals", "totals::case_1"] {
            assert!(sources.declare(path), "{path}");
        }
        for path in ["", "slow", "cart.rs", "cart::total", "shop::totals"] {
            assert!(!sources.declare(path), "{path}");
        }
        assert!(!sources.are_conditional());
        assert!(Sources("#[cfg(unix)] mod cart;".to_owned()).are_conditional());
    }
}
