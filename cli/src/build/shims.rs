//! Compiles the two small archives that join a program to the engine.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use super::{
    cache::{Cache, output_of},
    files::Files,
};

/// Backtraces pass through both shims, so they keep their unwind tables and frame pointers.
const FLAGS: &[&str] = &[
    "--crate-type=lib",
    "--edition=2024",
    "--emit=obj",
    "--cap-lints=allow",
    "-Copt-level=3",
    "-Ccodegen-units=1",
    "-Cforce-unwind-tables=yes",
    "-Cforce-frame-pointers=yes",
];

/// A crate that is compiled to one object, and linked as if it were a C library.
#[derive(Hash)]
pub struct Shim {
    name: &'static str,
    files: Files,
    panic: &'static str,
}

impl Shim {
    /// The library name of [`Shim::atomics`].
    pub const ATOMICS: &str = "interleavings_atomics";
    /// The library name of [`Shim::start`].
    pub const START: &str = "interleavings_start";

    /// The functions that instrumented code calls. They need no symbol from elsewhere.
    pub fn atomics() -> Self {
        let operation = interleavings_protocol::SOURCES.src.get_file("atomics.rs");
        let operation = operation.and_then(|file| file.contents_utf8());
        let mut files = Files::default();
        files.insert("lib.rs", include_str!("../../shim/atomics.rs"));
        files.insert("operation.rs", operation.expect("the protocol describes atomics"));
        Self { name: Self::ATOMICS, files, panic: "-Cpanic=abort" }
    }

    /// The constructor that starts the engine. It uses the std of the program that it is linked to.
    pub fn start() -> Self {
        let mut files = Files::hooks_in("");
        files.insert("lib.rs", include_str!("../../shim/start.rs"));
        Self { name: Self::START, files, panic: "-Cpanic=unwind" }
    }

    /// The folder of its archive. `version` is what `rustc -vV` says.
    pub fn build(
        &self,
        cache: &Cache,
        rustc: &Path,
        version: &str,
        triple: &str,
    ) -> Result<PathBuf> {
        let name = self.name;
        let built = cache.folder(name, (self, FLAGS, version, triple), |folder| {
            let (sources, object) = (folder.join("src"), folder.join(format!("{name}.o")));
            self.files.write(&sources)?;
            let mut rustc = Command::new(rustc);
            rustc.args(FLAGS).args([self.panic, "--crate-name", name, "--target", triple]);
            output_of(rustc.arg("-o").arg(&object).arg(sources.join("lib.rs")))?;
            let archive = folder.join(format!("lib{name}.a"));
            output_of(Command::new("ar").arg("crs").args([archive, object])).map(drop)
        });
        built.with_context(|| format!("cannot build `{name}` for {triple}"))
    }
}
