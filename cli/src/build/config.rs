//! The settings of Cargo's that the command must know, since it puts its own in their place.
//!
//! `cargo_config2` reads Cargo's files and variables. This adds the values of `--config`.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::platform::Platform;
use crate::cargo_arguments::CargoArguments;

/// Cargo's configuration, as the user's Cargo will see it.
pub struct Config {
    base: cargo_config2::Config,
    /// The values of `--config`, with the one that wins first.
    overrides: Vec<Override>,
}

/// One value of `--config`.
struct Override {
    table: Table,
    /// The folder that its relative paths start from.
    root: PathBuf,
}

/// One setting in an [`Override`].
#[derive(Clone, Copy)]
struct Setting<'a> {
    value: &'a Value,
    root: &'a Path,
}

impl Config {
    /// Reads it for the current folder.
    pub fn load(arguments: &CargoArguments) -> Result<Self> {
        let base = cargo_config2::Config::load().context("cannot read Cargo's configuration")?;
        let overrides = arguments.values("--config").map(Override::read);
        let mut overrides = overrides.collect::<Result<Vec<_>>>()?;
        overrides.reverse();
        Ok(Self { base, overrides })
    }

    /// The Cargo that started the command.
    pub fn cargo(&self) -> &Path {
        Path::new(self.base.cargo())
    }

    /// The name of this machine's target.
    pub fn host(&self) -> Result<&str> {
        Ok(self.base.host_triple()?)
    }

    /// The compiler, without any wrapper.
    pub fn rustc(&self) -> PathBuf {
        let wrapped = self.base.rustc();
        let rustc = wrapped.args.last().map_or_else(|| wrapped.path.clone(), PathBuf::from);
        self.tool("RUSTC", "rustc").unwrap_or(rustc)
    }

    /// The user's own compiler wrapper.
    pub fn rustc_wrapper(&self) -> Option<PathBuf> {
        let wrapper = self.tool("RUSTC_WRAPPER", "rustc-wrapper");
        wrapper.or(self.base.build.rustc_wrapper.clone()).filter(|path| path != Path::new(""))
    }

    /// The program that runs doctests.
    pub fn rustdoc(&self) -> PathBuf {
        let rustdoc = self.tool("RUSTDOC", "rustdoc");
        rustdoc.or(self.base.build.rustdoc.clone()).unwrap_or("rustdoc".into())
    }

    /// Whether Cargo would keep what it compiles outside the target folder.
    pub fn has_build_folder(&self) -> bool {
        self.base.build.build_dir.is_some() || self.setting(&["build", "build-dir"]).is_some()
    }

    /// The targets to build for, given the values of `--target`.
    pub fn triples<'a>(&self, given: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(given.map(str::to_owned));
        if names.is_empty() {
            names.extend(self.setting(&["build", "target"]).into_iter().flat_map(Setting::words));
        }
        let targets = self.base.build_target_for_config(&names)?;
        Ok(targets.iter().map(|target| target.triple().to_owned()).collect())
    }

    /// What rustc says of a target when it is given the user's flags.
    pub fn platform(&self, triple: &str) -> Result<Platform> {
        let plain = Platform::ask(&self.rustc(), triple, &[])?;
        let mut flags = self.base.rustflags(triple)?.unwrap_or_default().flags;
        // Either variable hides all the flags in the configuration.
        if ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"].map(env::var_os).iter().all(Option::is_none) {
            let added = self.target_setting(&plain, "rustflags");
            let added = added.or(self.setting(&["build", "rustflags"]));
            flags.extend(added.into_iter().flat_map(Setting::words));
        }
        if flags.is_empty() { Ok(plain) } else { Platform::ask(&self.rustc(), triple, &flags) }
    }

    /// The user's own runner and its arguments, or nothing.
    pub fn runner(&self, platform: &Platform) -> Result<Vec<PathBuf>> {
        if let Some(setting) = self.target_setting(platform, "runner") {
            let mut words = setting.words().into_iter();
            let program = words.next().map(|word| setting.program(&word));
            return Ok(program.into_iter().chain(words.map(PathBuf::from)).collect());
        }
        let Some(runner) = self.base.runner(&platform.triple)? else { return Ok(Vec::new()) };
        Ok([runner.path].into_iter().chain(runner.args.into_iter().map(PathBuf::from)).collect())
    }

    /// The runner that `--config` gives to this very target. No variable can replace that one.
    pub fn overriding_runner(&self, triple: &str) -> Option<&Value> {
        self.setting(&["target", triple, "runner"]).map(|setting| setting.value)
    }

    /// A program that `--config` names, unless `variable` does, as that wins.
    fn tool(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let setting = self.setting(&["build", key]).filter(|_| env::var_os(variable).is_none())?;
        Some(setting.program(setting.value.as_str()?))
    }

    fn setting(&self, keys: &[&str]) -> Option<Setting<'_>> {
        self.overrides.iter().find_map(|one| one.setting(keys))
    }

    /// A setting from `[target.<triple>]`, or else from a `[target.'cfg(..)']` that matches.
    fn target_setting(&self, platform: &Platform, key: &str) -> Option<Setting<'_>> {
        let tables = self.overrides.iter().filter_map(|one| one.table.get("target")?.as_table());
        let matching = tables.flat_map(Table::keys).filter(|name| {
            let pattern = name.parse::<cargo_metadata::cargo_platform::Platform>();
            pattern.is_ok_and(|pattern| pattern.matches(&platform.triple, &platform.cfgs))
        });
        let mut names = [&platform.triple].into_iter().chain(matching);
        names.find_map(|name| self.setting(&["target", name, key]))
    }
}

impl Override {
    /// `argument` is a file's path if there is such a file, and otherwise is TOML.
    fn read(argument: &str) -> Result<Self> {
        let (text, root) = match fs::read_to_string(argument) {
            Ok(text) => (text, path::absolute(argument)?.ancestors().nth(2).map(Path::to_owned)),
            Err(_) => (argument.to_owned(), Some(env::current_dir()?)),
        };
        let table = text.parse().with_context(|| format!("cannot read `--config {argument}`"))?;
        Ok(Self { table, root: root.unwrap_or("/".into()) })
    }

    fn setting(&self, keys: &[&str]) -> Option<Setting<'_>> {
        let (first, rest) = keys.split_first()?;
        let value = rest.iter().try_fold(self.table.get(*first)?, |value, key| value.get(key))?;
        Some(Setting { value, root: &self.root })
    }
}

impl Setting<'_> {
    /// Cargo takes a list as an array, or as one string with spaces in it.
    fn words(self) -> Vec<String> {
        match self.value {
            Value::Array(all) => all.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            Value::String(text) => text.split_whitespace().map(str::to_owned).collect(),
            _ => Vec::new(),
        }
    }

    /// A name with no slash is for `PATH` to find.
    fn program(self, name: &str) -> PathBuf {
        if name.contains('/') { self.root.join(name) } else { name.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{build::platform::Mode, cargo_arguments::Subcommand};

    const LINUX: &str = "x86_64-unknown-linux-gnu";

    fn config(values: &[&str]) -> Config {
        let words = values.iter().map(|value| format!("--config={value}"));
        Config::load(&CargoArguments::new(Subcommand::Test, words.collect())).unwrap()
    }

    fn runner(values: &[&str]) -> Vec<PathBuf> {
        let config = config(values);
        config.runner(&config.platform(LINUX).unwrap()).unwrap()
    }

    #[test]
    fn the_last_runner_for_the_very_target_wins() {
        let own = |value| format!("target.{LINUX}.runner={value}");
        let by_cfg = "target.'cfg(unix)'.runner='sudo -E'";
        assert_eq!(runner(&[by_cfg]), ["sudo", "-E"].map(PathBuf::from));
        let found = runner(&[&own("'first'"), &own("['bin/run', 'a b']"), by_cfg]);
        assert_eq!(found, [env::current_dir().unwrap().join("bin/run"), "a b".into()]);
    }

    #[test]
    fn targets_and_flags_may_come_from_the_command_line() {
        let config = config(&[
            "build.target=['aarch64-apple-darwin']",
            "build.rustflags='-C target-feature=+crt-static'",
        ]);
        assert_eq!(config.triples([].into_iter()).unwrap(), ["aarch64-apple-darwin"]);
        assert_eq!(config.triples([LINUX].into_iter()).unwrap(), [LINUX]);
        let is_hidden = env::var_os("RUSTFLAGS").is_some();
        assert!(is_hidden || config.platform(LINUX).unwrap().mode() == Some(Mode::Static));
    }
}
