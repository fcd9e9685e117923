//! What the engine can do on each target.

use std::{path::Path, process::Command};

use anyhow::Result;
use cargo_metadata::cargo_platform::Cfg;
use serde::{Deserialize, Serialize};

use super::cache::output_of;

/// How the engine is built for a target, and linked to its programs.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// It is a shared library that stands in for the C library.
    StandIns,
    /// It is a shared library that only hosts tokio's runtimes.
    Portable,
    /// It only hosts tokio's runtimes, and is a static library, as the program can load no other.
    Static,
}

/// The `cfg` settings that rustc has for one target.
pub struct Platform {
    /// The target's name.
    pub triple: String,
    /// The settings, such as `unix` and `target_os = "linux"`.
    pub cfgs: Vec<Cfg>,
}

impl Platform {
    /// Asks `rustc`. The user's `flags` matter, since they can ask for static linking.
    pub fn ask(rustc: &Path, triple: &str, flags: &[String]) -> Result<Self> {
        let mut rustc = Command::new(rustc);
        Self::parse(
            triple,
            &output_of(rustc.args(["--print=cfg", "--target", triple]).args(flags))?,
        )
    }

    fn parse(triple: &str, lines: &str) -> Result<Self> {
        let cfgs = lines.lines().map(str::parse).collect::<Result<_, _>>()?;
        Ok(Self { triple: triple.to_owned(), cfgs })
    }

    fn has(&self, key: &str, value: &str) -> bool {
        self.cfgs.iter().any(|cfg| matches!(cfg, Cfg::KeyPair(k, v) if *k == *key && v == value))
    }

    /// Whether its shared libraries are Apple's kind.
    pub fn is_apple(&self) -> bool {
        self.has("target_vendor", "apple")
    }

    /// `None` if the engine cannot be built for it.
    pub fn mode(&self) -> Option<Mode> {
        let has_stand_ins = self.has("target_os", "linux")
            && self.has("target_env", "gnu")
            && self.has("target_pointer_width", "64")
            && (self.has("target_arch", "x86_64") || self.has("target_arch", "aarch64"));
        if !self.has("target_family", "unix") || self.has("target_family", "wasm") {
            None
        } else if self.has("target_feature", "crt-static") {
            Some(Mode::Static)
        } else if has_stand_ins {
            Some(Mode::StandIns)
        } else {
            Some(Mode::Portable)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mode(triple: &str, flags: &[&str]) -> Option<Mode> {
        let flags = Vec::from_iter(flags.iter().map(ToString::to_string));
        Platform::ask(Path::new("rustc"), triple, &flags).unwrap().mode()
    }

    #[test]
    fn only_dynamic_64_bit_glibc_on_two_processors_has_stand_ins() {
        assert_eq!(mode("x86_64-unknown-linux-gnu", &[]), Some(Mode::StandIns));
        assert_eq!(mode("aarch64-unknown-linux-gnu", &[]), Some(Mode::StandIns));
        assert_eq!(mode("x86_64-unknown-linux-gnux32", &[]), Some(Mode::Portable));
        assert_eq!(mode("riscv64gc-unknown-linux-gnu", &[]), Some(Mode::Portable));
        assert_eq!(mode("aarch64-apple-darwin", &[]), Some(Mode::Portable));
        assert_eq!(mode("wasm32-wasip1", &[]), None);
    }

    #[test]
    fn static_linking_comes_from_the_target_or_from_the_flags() {
        let flags = ["-Ctarget-feature=+crt-static"];
        assert_eq!(mode("x86_64-unknown-linux-gnu", &flags), Some(Mode::Static));
        assert_eq!(mode("x86_64-unknown-linux-musl", &[]), Some(Mode::Static));
    }
}
