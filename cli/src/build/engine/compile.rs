//! Has Cargo compile the engine, once for each compiler, target and mode.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use rustix::fs::{FlockOperation, flock};
use toml::Value;

use super::sources::{self, PACKAGE, PROFILE};
use crate::{
    build::{
        cache::{Cache, output_of},
        config::Config,
        platform::{Mode, Platform},
    },
    cargo_arguments::CargoArguments,
};

/// The name by which the linker knows the engine.
pub const LIBRARY: &str = "interleavings_engine";

/// One build of the engine.
pub struct Engine<'a> {
    /// It holds the sources and Cargo's target folder. All builds share it, so that a new engine
    /// does not compile its dependencies again.
    pub folder: &'a Path,
    /// The target that it is for.
    pub platform: &'a Platform,
    /// What kind of engine it is.
    pub mode: Mode,
    /// It names the user's Cargo.
    pub config: &'a Config,
    /// They may say how to reach the registry.
    pub arguments: &'a CargoArguments,
}

impl Engine<'_> {
    /// The folder of the library. `version` is what `rustc -vV` says.
    pub fn build(&self, cache: &Cache, version: &str) -> Result<PathBuf> {
        let (files, triple) = (sources::workspace()?, &self.platform.triple);
        fs::create_dir_all(self.folder)?;
        // Another call may be building the same engine, or one with other sources.
        let lock = File::create(self.folder.join("lock"))?;
        flock(&lock, FlockOperation::LockExclusive)?;
        let built = cache.folder(LIBRARY, (&files, version, triple, self.flags()), |folder| {
            eprintln!("{:>12} the engine for {triple} (once)", "Compiling");
            files.write(&self.folder.join("sources"))?;
            output_of(&mut self.cargo())?;
            let products = self.folder.join("target").join(triple).join(PROFILE);
            fs::copy(products.join(self.file_name()), folder.join(self.file_name()))?;
            Ok(())
        });
        built.with_context(|| format!("cannot build the engine for {triple}"))
    }

    fn file_name(&self) -> String {
        match self.mode {
            Mode::Static => format!("lib{LIBRARY}.a"),
            _ if self.platform.is_apple() => format!("lib{LIBRARY}.dylib"),
            _ => format!("lib{LIBRARY}.so"),
        }
    }

    /// The last arguments of `cargo rustc`. Those after `--` are for the engine's crate alone.
    fn flags(&self) -> Vec<String> {
        let lto = format!("--config=profile.{PROFILE}.lto='fat'");
        let install_name = format!("-Clink-arg=-Wl,-install_name,@rpath/{}", self.file_name());
        let mut flags = match self.mode {
            Mode::StandIns => vec!["--crate-type=cdylib", "--", "--cfg=stand_ins"],
            Mode::Portable => vec!["--crate-type=cdylib", "--"],
            // LTO hides the engine's std, which would otherwise be merged with the program's.
            Mode::Static => vec!["--crate-type=staticlib", &lto, "--", "--cfg=static_link"],
        };
        flags.push("--cfg=linked");
        flags.extend(self.platform.is_apple().then_some(&*install_name));
        flags.into_iter().map(str::to_owned).collect()
    }

    /// Cargo starts in the user's folder, and so has their toolchain, registry and linker.
    fn cargo(&self) -> Command {
        let target_folder = self.folder.join("target");
        let mut cargo = Command::new(self.config.cargo());
        cargo.args(["rustc", "--quiet", "--lib", "--package", PACKAGE, "--profile", PROFILE]);
        cargo.arg("--manifest-path").arg(self.folder.join("sources/Cargo.toml"));
        cargo.args(["--target", &self.platform.triple, "--target-dir"]).arg(&target_folder);
        cargo.args(self.arguments.values("--config").flat_map(|value| ["--config", value]));
        if self.config.has_build_folder() {
            let folder = Value::from(&*target_folder.to_string_lossy());
            cargo.arg(format!("--config=build.build-dir={folder}"));
        }
        if self.arguments.has("--offline") || self.arguments.has("--frozen") {
            cargo.arg("--offline");
        }
        cargo.args(self.flags());

        // These variables win over all of the user's own settings.
        let sign = if self.mode == Mode::Static { '+' } else { '-' };
        let rustflags = format!(
            "--cap-lints=warn\x1f-Cforce-frame-pointers=yes\x1f-Ctarget-feature={sign}crt-static"
        );
        cargo.env("CARGO_ENCODED_RUSTFLAGS", rustflags).env("CARGO_INCREMENTAL", "0");
        cargo.env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        cargo
    }
}
