//! Supplies the functions that instrumented code calls.
//!
//! Rustc bundles their archive into each rlib, and the linker takes the first copy that it needs.
//! So even what is linked without the wrapper, as a doctest is, has them.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};

use super::{call::Call, flags};
use crate::build::{Build, digest};

pub const SOURCE: &str = include_str!("../../shim/atomics.rs");

pub fn link(call: &mut Call, build: &Build, target: &str) -> Result<()> {
    let name = format!("atomics-{}", digest((SOURCE, flags::ATOMICS, target)));
    let folder = build.cached(&name, |folder| make_archive(call, target, folder)).context(
        "cannot build the hooks for atomic operations, which `--no-preempt` does without",
    )?;
    call.add([&*format!("-Lnative={}", folder.display()), "-lstatic=interleavings_atomics"]);
    Ok(())
}

fn make_archive(call: &Call, target: &str, folder: &Path) -> Result<()> {
    let (source, object) = (folder.join("atomics.rs"), folder.join("interleavings_atomics.o"));
    fs::write(&source, SOURCE)?;
    let mut rustc = Command::new(call.rustc());
    run(rustc.args(flags::ATOMICS).args(["--target", target, "-o"]).args([&object, &source]))?;
    run(Command::new("ar").arg("crs").args([folder.join("libinterleavings_atomics.a"), object]))
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_owned();
    let output = command.output().with_context(|| format!("cannot start {program:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program:?} failed: {errors}");
    Ok(())
}
