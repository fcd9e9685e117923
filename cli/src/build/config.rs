//! The settings of Cargo's that the command must know, since it puts its own in their place.

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cargo_config2::Flags;
use toml::Value;

use super::{layers::Layers, platform::Platform};
use crate::cargo_arguments::CargoArguments;

/// An older Cargo ignores `include` in its configuration, unless it has `-Zconfig-include`.
const FIRST_WITH_INCLUDE: u32 = 94;

/// Cargo's configuration, as the user's Cargo will see it.
pub struct Config {
    /// It knows the toolchain, and what Cargo does when nothing is set.
    base: cargo_config2::Config,
    layers: Layers,
}

impl Config {
    /// Reads it for the current folder.
    pub fn load(arguments: &CargoArguments) -> Result<Self> {
        let base = cargo_config2::Config::load().context("cannot read Cargo's configuration")?;
        let follows_includes = base.cargo_version()?.minor >= FIRST_WITH_INCLUDE
            || arguments.values("-Z").any(|flag| flag == "config-include");
        let values = Vec::from_iter(arguments.values("--config"));
        Ok(Self { base, layers: Layers::read(&env::current_dir()?, &values, follows_includes)? })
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
        self.tool("RUSTC_WRAPPER", "rustc-wrapper")
    }

    /// The program that runs doctests.
    pub fn rustdoc(&self) -> PathBuf {
        self.tool("RUSTDOC", "rustdoc").unwrap_or("rustdoc".into())
    }

    /// Whether Cargo would keep what it compiles outside the target folder.
    pub fn has_build_folder(&self) -> bool {
        self.layers.get(&["build", "build-dir"]).is_some()
    }

    /// The targets to build for, given the values of `--target`.
    pub fn triples<'a>(&self, given: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
        let mut names = Vec::from_iter(given.map(str::to_owned));
        if names.is_empty() {
            names = self.layers.list(&["build", "target"]);
        }
        let targets = self.base.build_target_for_config(&names)?;
        Ok(targets.iter().map(|target| target.triple().to_owned()).collect())
    }

    /// What rustc says of a target when it is given the user's flags.
    pub fn platform(&self, triple: &str) -> Result<Platform> {
        let plain = Platform::ask(&self.rustc(), triple, &[])?;
        let flags = self.rustflags(&plain);
        if flags.is_empty() { Ok(plain) } else { Platform::ask(&self.rustc(), triple, &flags) }
    }

    /// The user's own runner and its arguments, or nothing.
    pub fn runner(&self, platform: &Platform) -> Vec<PathBuf> {
        let mut tables = self.tables_for(platform);
        let setting = tables.find_map(|name| self.layers.get(&["target", name, "runner"]));
        let Some(setting) = setting else { return Vec::new() };
        let mut words = setting.words().into_iter();
        let program = words.next().map(|word| setting.program(&word));
        program.into_iter().chain(words.map(PathBuf::from)).collect()
    }

    /// The runner that `--config` gives to this very target. No variable can replace that one.
    pub fn overriding_runner(&self, triple: &str) -> Option<Value> {
        self.layers.in_arguments(&["target", triple, "runner"]).map(|setting| setting.value)
    }

    /// Cargo takes its flags from only the first of four places that has any.
    fn rustflags(&self, platform: &Platform) -> Vec<String> {
        if let Ok(flags) = env::var("CARGO_ENCODED_RUSTFLAGS") {
            return Flags::from_encoded(&flags).flags;
        } else if let Ok(flags) = env::var("RUSTFLAGS") {
            return Flags::from_space_separated(&flags).flags;
        }
        let of_table = |name| self.layers.flags(&["target", name, "rustflags"]);
        let flags = Vec::from_iter(self.tables_for(platform).flat_map(of_table));
        if flags.is_empty() { self.layers.flags(&["build", "rustflags"]) } else { flags }
    }

    /// The program that `variable` names, or else `key` under `[build]`. An empty name is none.
    fn tool(&self, variable: &str, key: &str) -> Option<PathBuf> {
        let setting = self.layers.variable(variable).or(self.layers.get(&["build", key]))?;
        Some(setting.program(setting.value.as_str().filter(|name| !name.is_empty())?))
    }

    /// The names of the `[target]` tables that apply: the target's own, and then each `cfg(..)`.
    fn tables_for<'a>(&'a self, platform: &'a Platform) -> impl Iterator<Item = &'a str> {
        let matching = self.layers.targets().filter(|name| {
            let pattern = name.parse::<cargo_metadata::cargo_platform::Platform>();
            name.starts_with("cfg(")
                && pattern.is_ok_and(|pattern| pattern.matches(&platform.triple, &platform.cfgs))
        });
        [&*platform.triple].into_iter().chain(BTreeSet::from_iter(matching))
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
        config.runner(&config.platform(LINUX).unwrap())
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
