//! The places that Cargo takes its settings from, in the order in which they win.
//!
//! `cargo_config2` finds Cargo's files, but reads neither `--config` nor `include`.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::{Table, Value};

/// All of the user's settings. In each list, the layer that wins comes first.
pub struct Layers {
    /// The values of `--config`, which win over the variables.
    arguments: Vec<Layer>,
    /// The files that Cargo finds by itself, which lose to the variables.
    files: Vec<Layer>,
    folder: PathBuf,
}

/// One file, or one value of `--config`.
struct Layer {
    table: Table,
    /// The folder that its relative paths start from.
    root: PathBuf,
}

/// The value that one place gives to a key.
pub struct Setting<'a> {
    /// The value as it was written.
    pub value: Value,
    root: &'a Path,
}

/// One entry of `include`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Include {
    Path(PathBuf),
    Table {
        path: PathBuf,
        #[serde(default)]
        optional: bool,
    },
}

/// Reads files, each together with those that it includes.
struct Reader {
    follows_includes: bool,
    /// The files that are being read, each of which has included the next.
    open: Vec<PathBuf>,
}

impl Layers {
    /// Reads them for a Cargo that is started in `folder`, with these values of `--config`.
    pub fn read(folder: &Path, values: &[&str], follows_includes: bool) -> Result<Self> {
        let mut reader = Reader { follows_includes, open: Vec::new() };
        let (mut arguments, mut files) = (Vec::new(), Vec::new());
        for value in values.iter().rev() {
            arguments.extend(reader.argument(value, folder)?);
        }
        for file in cargo_config2::Walk::new(folder) {
            files.extend(reader.file(&file)?);
        }
        Ok(Self { arguments, files, folder: folder.to_owned() })
    }

    /// The setting that wins.
    pub fn get(&self, keys: &[&str]) -> Option<Setting<'_>> {
        self.all(keys).into_iter().next()
    }

    /// The setting that wins, if `--config` gives it.
    pub fn in_arguments(&self, keys: &[&str]) -> Option<Setting<'_>> {
        self.arguments.iter().find_map(|layer| layer.get(keys))
    }

    /// The variable `name` as a setting.
    pub fn variable(&self, name: &str) -> Option<Setting<'_>> {
        Some(Setting { value: env::var(name).ok()?.into(), root: &self.folder })
    }

    /// The words of a list, which several places may add to.
    pub fn list(&self, keys: &[&str]) -> Vec<String> {
        joined(self.all(keys))
    }

    /// The flags under `keys`. Unlike other variables, one for flags adds to what the files say.
    pub fn flags(&self, keys: &[&str]) -> Vec<String> {
        let written = self.arguments.iter().chain(&self.files).filter_map(|it| it.get(keys));
        let mut flags = joined(written.collect());
        flags.extend(self.variable(&variable_of(keys)).iter().flat_map(Setting::words));
        flags
    }

    /// The names of the `[target]` tables, which may repeat.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        let layers = self.arguments.iter().chain(&self.files);
        let tables = layers.filter_map(|layer| layer.table.get("target")?.as_table());
        tables.flat_map(Table::keys).map(String::as_str)
    }

    fn all(&self, keys: &[&str]) -> Vec<Setting<'_>> {
        let arguments = self.arguments.iter().filter_map(|layer| layer.get(keys));
        let files = self.files.iter().filter_map(|layer| layer.get(keys));
        arguments.chain(self.variable(&variable_of(keys))).chain(files).collect()
    }
}

/// Cargo joins arrays, with the one that wins last, but a string replaces all that loses to it.
fn joined(mut settings: Vec<Setting<'_>>) -> Vec<String> {
    if settings.first().is_some_and(|winner| winner.value.is_str()) {
        settings.truncate(1);
    }
    settings.iter().rev().flat_map(Setting::words).collect()
}

/// The name of the variable that stands for a key.
pub fn variable_of(keys: &[&str]) -> String {
    format!("CARGO_{}", keys.join("_").to_uppercase().replace(['-', '.'], "_"))
}

impl Reader {
    /// `value` is a file's path if there is such a file, and otherwise is TOML.
    fn argument(&mut self, value: &str, folder: &Path) -> Result<Vec<Layer>> {
        if folder.join(value).is_file() {
            return self.file(&folder.join(value));
        }
        let table = value.parse().with_context(|| format!("cannot read `--config {value}`"))?;
        self.with_includes(Layer { table, root: folder.to_owned() }, folder)
    }

    fn file(&mut self, file: &Path) -> Result<Vec<Layer>> {
        let file = path::absolute(file)?;
        let problem = || format!("cannot read Cargo's configuration in {file:?}");
        let table = fs::read_to_string(&file).with_context(problem)?.parse();
        let above = |levels| file.ancestors().nth(levels).unwrap_or(Path::new("/"));
        let layer = Layer { table: table.with_context(problem)?, root: above(2).to_owned() };

        let identity = file.canonicalize()?;
        ensure!(!self.open.contains(&identity), "Cargo's configuration {file:?} includes itself");
        self.open.push(identity);
        let layers = self.with_includes(layer, above(1));
        self.open.pop();
        layers
    }

    /// A layer wins over the files that it includes, and a later file over an earlier one.
    fn with_includes(&mut self, layer: Layer, folder: &Path) -> Result<Vec<Layer>> {
        let includes = layer.table.get("include").filter(|_| self.follows_includes).cloned();
        let includes = includes.map(Vec::<Include>::deserialize).transpose();
        let includes =
            includes.context("`include` in Cargo's configuration takes a list of files")?;
        let mut layers = vec![layer];
        for include in includes.into_iter().flatten().rev() {
            match include {
                Include::Table { path, optional: true } if !folder.join(&path).exists() => {}
                Include::Table { path, .. } | Include::Path(path) => {
                    layers.extend(self.file(&folder.join(path))?);
                }
            }
        }
        Ok(layers)
    }
}

impl Layer {
    fn get(&self, keys: &[&str]) -> Option<Setting<'_>> {
        let (first, rest) = keys.split_first()?;
        let value = rest.iter().try_fold(self.table.get(*first)?, |value, key| value.get(key))?;
        Some(Setting { value: value.clone(), root: &self.root })
    }
}

impl Setting<'_> {
    /// Cargo takes a list as an array, or as one string with spaces in it.
    pub fn words(&self) -> Vec<String> {
        match &self.value {
            Value::Array(all) => all.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
            _ => Vec::new(),
        }
    }

    /// The path of a program that the setting names. A name with no slash is for `PATH` to find.
    pub fn program(&self, name: &str) -> PathBuf {
        if name.contains('/') { self.root.join(name) } else { name.into() }
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// Each of `files` is a path, a space and a text.
    fn folder_with(files: &[&str]) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (file, text) in files.iter().map(|file| file.split_once(' ').unwrap()) {
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        folder
    }

    #[test]
    fn included_files_come_between_their_includer_and_the_folder_above() {
        let folder = folder_with(&[
            ".cargo/config.toml key = ['above']",
            "app/.cargo/config.toml key = ['own']\ninclude = ['a.toml', { path = 'in/b.toml' }]",
            "app/.cargo/a.toml key = ['a']\ninclude = [{ path = 'no.toml', optional = true }]",
            "app/.cargo/in/b.toml key = ['b']\ninclude = ['c.toml']",
            "app/.cargo/in/c.toml key = ['c']\ntool = 'bin/tool'",
        ]);
        let app = folder.path().join("app");
        let layers = Layers::read(&app, &[], true).unwrap();
        assert_eq!(layers.list(&["key"]), ["above", "a", "c", "b", "own"]);
        assert_eq!(layers.get(&["tool"]).unwrap().program("bin/tool"), app.join(".cargo/bin/tool"));
        assert_eq!(Layers::read(&app, &[], false).unwrap().list(&["key"]), ["above", "own"]);
    }

    #[test]
    fn what_an_argument_includes_counts_as_an_argument() {
        let folder = folder_with(&[
            ".cargo/config.toml key = 'file'",
            "ci/a.toml include = ['b.toml']",
            "ci/b.toml key = 'b'",
        ]);
        for value in ["ci/a.toml", "include = ['ci/a.toml']"] {
            let layers = Layers::read(folder.path(), &["key = 'earlier'", value], true).unwrap();
            assert_eq!(layers.in_arguments(&["key"]).unwrap().words(), ["b"]);
            assert_eq!(layers.list(&["key"]), ["b"]);
        }
    }

    #[test]
    fn a_circle_or_a_missing_file_is_an_error() {
        let folder = folder_with(&["a.toml include = ['./a.toml']", "b.toml include = ['c.toml']"]);
        let error = |file| Layers::read(folder.path(), &[file], true).err().unwrap().to_string();
        assert!(error("a.toml").contains("includes itself"));
        assert!(error("b.toml").contains("c.toml"));
    }
}
