//! One call of rustc or rustdoc, as Cargo made it.

use std::{
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

/// A call whose arguments can be read and changed.
#[derive(Clone)]
pub struct Call {
    /// The compiler, after any wrappers of the user's.
    programs: Vec<OsString>,
    arguments: Vec<OsString>,
    /// Cargo moves the arguments to a file when they are too long for the system.
    uses_file: bool,
}

impl Call {
    /// `words` begin with the program, or with a wrapper of it.
    pub fn new(mut words: Vec<OsString>) -> Result<Self> {
        let is_argument = |word: &OsString| word.to_string_lossy().starts_with(['-', '@']);
        let mut arguments =
            words.split_off(words.iter().position(is_argument).unwrap_or(words.len()));
        let file = arguments.first().and_then(|word| word.to_str()?.strip_prefix('@'));
        let text = file.map(fs::read_to_string).transpose().context("cannot read the arguments")?;
        if let Some(text) = &text {
            arguments.splice(..1, text.lines().map(OsString::from));
        }
        Ok(Self { programs: words, arguments, uses_file: text.is_some() })
    }

    /// Whether `word` is one of the arguments.
    pub fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.arguments.iter().enumerate().filter_map(move |(at, word)| {
            match word.to_str()?.strip_prefix(option)? {
                "" => self.arguments.get(at + 1)?.to_str(),
                joined if option.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            }
        })
    }

    /// The last value of `option`.
    pub fn value(&self, option: &str) -> Option<&str> {
        self.values(option).last()
    }

    /// The value of `-C name=value`, which is empty for a bare `-C name`.
    pub(super) fn codegen(&self, name: &str) -> Option<&str> {
        let pairs = self.values("-C").map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs.filter(|&(key, _)| key == name).map(|(_, value)| value).last()
    }

    /// Whether Cargo is compiling a crate. Cargo and build scripts also ask rustc questions.
    pub(super) fn compiles_crate(&self) -> bool {
        env::var("CARGO_CRATE_NAME").is_ok_and(|name| self.value("--crate-name") == Some(&name))
    }

    /// Whether it makes a program. Cargo gives a test no crate type, with or without a harness.
    pub(super) fn makes_executable(&self) -> bool {
        self.values("--crate-type").all(|kind| kind == "bin")
    }

    /// Whether this is the library of `package`, and not that library's tests.
    pub(super) fn is_library_of(&self, package: &str) -> bool {
        env::var("CARGO_PKG_NAME").is_ok_and(|name| name == package)
            && self.value("--crate-name") == Some(&package.replace('-', "_"))
            && !self.makes_executable()
    }

    /// The files of the crates that it depends on directly.
    pub(super) fn dependencies(&self) -> impl Iterator<Item = &Path> {
        self.values("--extern").filter_map(|pair| Some(Path::new(pair.split_once('=')?.1)))
    }

    /// The crate's root file. Cargo gives it as the first argument that is not part of an option.
    pub(super) fn root(&self) -> Result<&str> {
        let mut words = self.arguments.iter().skip(2).filter_map(|word| word.to_str());
        words.find(|word| !word.starts_with('-')).context("Cargo gave rustc no source file")
    }

    /// The path of what rustc writes, with no `lib` prefix and no extension.
    pub(super) fn output(&self) -> Option<PathBuf> {
        let (name, suffix) = (self.value("--crate-name")?, self.codegen("extra-filename"));
        Some(Path::new(self.value("--out-dir")?).join(format!("{name}{}", suffix.unwrap_or(""))))
    }

    /// Adds arguments at the end, where they override earlier ones.
    pub fn add(&mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    /// Puts `new` in place of the argument `old`.
    pub(super) fn replace(&mut self, old: &str, new: &Path) {
        self.arguments.iter_mut().filter(|word| *word == old).for_each(|word| *word = new.into());
    }

    /// Takes out each `option` and the word that follows it.
    pub fn remove(&mut self, option: &str) {
        while let Some(at) = self.arguments.iter().position(|word| word == option) {
            self.arguments.drain(at..self.arguments.len().min(at + 2));
        }
    }

    /// Makes the call by means of `start`, such as [`Command::status`].
    pub fn run<T>(&self, start: impl FnOnce(&mut Command) -> io::Result<T>) -> Result<T> {
        let (program, wrapped) = self.programs.split_first().context("Cargo named no compiler")?;
        let mut command = Command::new(program);
        command.args(wrapped);
        let file = self.uses_file.then(tempfile::NamedTempFile::new).transpose()?;
        match &file {
            Some(file) => {
                fs::write(file, self.arguments.join("\n".as_ref()).as_encoded_bytes())?;
                command.arg(format!("@{}", file.path().display()))
            }
            None => command.args(&self.arguments),
        };
        start(&mut command).with_context(|| format!("cannot run {program:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(line: &str) -> Call {
        Call::new(line.split(' ').map(OsString::from).collect()).unwrap()
    }

    #[test]
    fn it_reads_what_cargo_gives_rustc() {
        let call = call(
            "sccache rustc --crate-name app --edition=2024 tests/app.rs --test -C lto \
             -C extra-filename=-1a --out-dir deps --extern priv:dep=deps/libdep-2b.rlib",
        );
        assert_eq!(call.root().unwrap(), "tests/app.rs");
        assert_eq!(call.output().unwrap(), Path::new("deps/app-1a"));
        assert_eq!(Vec::from_iter(call.dependencies()), [Path::new("deps/libdep-2b.rlib")]);
        assert_eq!((call.codegen("lto"), call.codegen("extra")), (Some(""), None));
        assert!(call.makes_executable());
    }

    #[test]
    fn arguments_in_a_file_are_passed_on_in_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "--keep\na b\n--drop\nc").unwrap();
        let mut call = call(&format!("rustc @{}", file.path().display()));
        call.remove("--drop");
        let passed = call.run(|command| {
            let word = command.get_args().next().unwrap().to_str().unwrap();
            fs::read_to_string(word.strip_prefix('@').unwrap())
        });
        assert_eq!(passed.unwrap(), "--keep\na b");
    }
}
