//! One call of rustc, as Cargo made it.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result};

pub struct Call {
    /// The compiler, after any wrappers of the user's.
    programs: Vec<OsString>,
    pub arguments: Vec<String>,
    /// Cargo moves the arguments to a file when they are too long for the system.
    uses_file: bool,
    pub variables: Vec<(&'static str, String)>,
}

impl Call {
    /// `None` unless Cargo is compiling a crate. Cargo and build scripts also ask rustc questions.
    pub fn of_crate(words: &[OsString]) -> Option<Self> {
        let is_argument = |word: &OsString| word.to_string_lossy().starts_with(['-', '@']);
        let (programs, arguments) = words.split_at(words.iter().position(is_argument)?);
        let arguments = arguments.iter().map(|word| word.to_str().map(str::to_owned));
        let mut arguments: Vec<_> = arguments.collect::<Option<_>>()?;
        let file = arguments[0].strip_prefix('@').map(fs::read_to_string).transpose().ok()?;
        if let Some(text) = &file {
            arguments.splice(..1, text.lines().map(str::to_owned));
        }
        let (programs, uses_file) = (programs.to_vec(), file.is_some());
        let call = Self { programs, arguments, uses_file, variables: Vec::new() };
        let is_cargos = call.value("--crate-name")? == env::var("CARGO_CRATE_NAME").ok()?;
        (is_cargos && !call.programs.is_empty()).then_some(call)
    }

    pub fn rustc(&self) -> &OsString {
        self.programs.last().expect("a call has a compiler")
    }

    fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.arguments.iter().enumerate().filter_map(move |(at, word)| {
            match word.strip_prefix(option)? {
                "" => self.arguments.get(at + 1).map(String::as_str),
                joined if option.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined),
            }
        })
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.values(option).last()
    }

    /// The value of `-C name=value`.
    pub fn codegen(&self, name: &str) -> Option<&str> {
        self.values("-C").filter_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).last()
    }

    pub fn has_feature(&self, name: &str) -> bool {
        self.values("--cfg").any(|setting| setting == format!("feature=\"{name}\""))
    }

    /// Whether this is the library target of `package`.
    pub fn is_library_of(&self, package: &str) -> bool {
        env::var("CARGO_PKG_NAME").is_ok_and(|name| name == package)
            && self.value("--crate-name") == Some(&package.replace('-', "_"))
    }

    /// The name by which this crate knows the crate `name`, if it depends on that.
    pub fn extern_name(&self, name: &str) -> Option<&str> {
        self.values("--extern").find_map(|pair| {
            let (alias, path) = pair.split_once('=')?;
            let (stem, _hash) = Path::new(path).file_name()?.to_str()?.rsplit_once('-')?;
            // Options such as `priv:` may come before the alias.
            alias.rsplit(':').next().filter(|_| stem.strip_prefix("lib") == Some(name))
        })
    }

    /// The argument that is the crate's root file.
    pub fn root_mut(&mut self) -> Option<&mut String> {
        self.arguments.iter_mut().find(|word| word.ends_with(".rs") && !word.starts_with('-'))
    }

    /// Where rustc lists the files that it has read.
    pub fn dep_info(&self) -> Option<PathBuf> {
        let (name, suffix) = (self.value("--crate-name")?, self.codegen("extra-filename"));
        Some(Path::new(self.value("--out-dir")?).join(format!("{name}{}.d", suffix.unwrap_or(""))))
    }

    pub fn add<'a>(&mut self, arguments: impl IntoIterator<Item = &'a str>) {
        self.arguments.extend(arguments.into_iter().map(str::to_owned));
    }

    pub fn run(&self, inner_wrapper: Option<&Path>) -> Result<ExitStatus> {
        let file = self.uses_file.then(tempfile::NamedTempFile::new).transpose()?;
        let mut words = self.programs.clone();
        match &file {
            Some(file) => {
                fs::write(file, self.arguments.join("\n"))?;
                words.push(format!("@{}", file.path().display()).into());
            }
            None => words.extend(self.arguments.iter().map(OsString::from)),
        }
        run(inner_wrapper, &words, &self.variables)
    }
}

pub fn run(
    inner_wrapper: Option<&Path>,
    words: &[OsString],
    variables: &[(&str, String)],
) -> Result<ExitStatus> {
    let mut words = inner_wrapper.map(OsString::from).into_iter().chain(words.iter().cloned());
    let program = words.next().context("Cargo named no compiler")?;
    let status = Command::new(&program).args(words).envs(variables.iter().cloned()).status();
    status.with_context(|| format!("cannot start {program:?}"))
}
