//! Decides what to change for each crate.

use std::{env, ffi::OsString, fs, path::Path, process::ExitStatus};

use anyhow::{Context, Result, bail};

use super::{
    atomics,
    call::{self, Call},
    dep_info::{Corrections, Stamp},
    flags,
};
use crate::{
    build::{Build, digest},
    edits::{EDITED_CRATES, EditedCrate, Sources},
    workspace::LIBRARY,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Tells the edited `#[tokio::test]` what the crate calls the library.
const LIBRARY_VARIABLE: &str = "INTLV_INTERNAL_LIBRARY";

pub fn run(build: &Build, words: Vec<OsString>) -> Result<ExitStatus> {
    let inner_wrapper = build.inner_wrapper.as_deref();
    let Some(mut call) = Call::of_crate(&words).filter(|call| is_in_build(call, build)) else {
        return call::run(inner_wrapper, &words, &[]);
    };
    let mut corrections = Corrections::default();
    let target = call.value("--target").map(str::to_owned);
    if let Some(target) = &target {
        add_flags(&mut call, build, target)?;
        corrections.stamps.push(flags_stamp());
    }
    let is_macro = call.value("--crate-type") == Some("proc-macro");
    if let Some(edited) = edited_crate(&call).filter(|_| target.is_some() || is_macro) {
        use_edited_copy(&mut call, build, edited, &mut corrections)?;
    }
    let status = call.run(inner_wrapper)?;
    if status.success() && !corrections.stamps.is_empty() {
        corrections.apply(&call.dep_info().context("Cargo gave rustc no `--out-dir`")?)?;
    }
    Ok(status)
}

/// A test may start a Cargo of its own, which inherits the wrapper and must build as usual.
fn is_in_build(call: &Call, build: &Build) -> bool {
    let output = call.value("--out-dir").and_then(|folder| fs::canonicalize(folder).ok());
    output
        .zip(build.folder.canonicalize().ok())
        .is_some_and(|(output, ours)| output.starts_with(ours))
}

/// What the command must put in Cargo's environment.
pub fn stamps() -> impl Iterator<Item = Stamp> {
    EDITED_CRATES.iter().map(edits_stamp).chain([flags_stamp()])
}

fn flags_stamp() -> Stamp {
    let value = digest((VERSION, flags::ALL, atomics::SOURCE));
    Stamp { variable: "INTLV_INTERNAL_FLAGS", value }
}

fn edits_stamp(edited: &EditedCrate) -> Stamp {
    Stamp { variable: edited.stamp_variable, value: digest(edited.edits) }
}

fn add_flags(call: &mut Call, build: &Build, target: &str) -> Result<()> {
    let is_linux = target.contains("-linux-") && !target.contains("-android");
    let preempts = build.preempts && is_linux;
    let mut added = flags::KEEP_DEBUG_INFO.to_vec();
    if matches!(call.codegen("debuginfo"), None | Some("0" | "none" | "line-directives-only")) {
        added.extend(flags::ADD_DEBUG_INFO);
    }
    if flags::BUSY_CRATES.into_iter().chain([LIBRARY]).any(|name| call.is_library_of(name)) {
        added.extend(flags::OPTIMISE);
    }
    if call.is_library_of("tokio") && matches!(call.codegen("opt-level"), None | Some("0")) {
        added.extend(flags::OPTIMISE_TOKIO);
        added.extend(
            flags::KEEP_ASSERTIONS.iter().filter(|_| call.codegen("debug-assertions").is_none()),
        );
    }
    if call.is_library_of(LIBRARY) {
        check_library(call)?;
        added.extend(flags::LIBRARY);
        added.extend(flags::LIBRARY_WITH_PREEMPTION.iter().filter(|_| preempts));
    } else if preempts {
        added.extend(flags::INSTRUMENT);
    }
    call.add(added);
    if let Some(name) = call.extern_name(LIBRARY) {
        call.variables.push((LIBRARY_VARIABLE, name.to_owned()));
    }
    if preempts { atomics::link(call, build, target) } else { Ok(()) }
}

/// The library calls the code that we add to tokio, so the two must be of one release.
fn check_library(call: &Call) -> Result<()> {
    let version = env::var("CARGO_PKG_VERSION")?;
    let manifest = fs::read_to_string(env::var("CARGO_MANIFEST_PATH")?)?;
    if version != VERSION {
        bail!(
            "this is cargo-interleavings {VERSION}, and the tests use interleavings {version}. \
             The two must be the same. Run one of:\n\n    \
             cargo install cargo-interleavings --version {version}\n    \
             cargo add --dev interleavings@={VERSION} --features tokio\n"
        );
    }
    if !manifest.contains("cfg(interleavings_command)") {
        bail!(
            "the tests use an interleavings that is older than `cargo interleavings`. Update it \
             with:\n\n    cargo update interleavings\n"
        );
    }
    if let Some(feature) = ["tokio", "process"].into_iter().find(|name| !call.has_feature(name)) {
        bail!(
            "`cargo interleavings` needs the `{feature}` feature of interleavings. Turn it on \
             with:\n\n    cargo add --dev interleavings --features tokio,process\n"
        );
    }
    Ok(())
}

fn edited_crate(call: &Call) -> Option<&'static EditedCrate> {
    let major = env::var("CARGO_PKG_VERSION_MAJOR").ok()?;
    EDITED_CRATES.iter().find(|edited| call.is_library_of(edited.package) && edited.major == major)
}

fn use_edited_copy(
    call: &mut Call,
    build: &Build,
    edited: &EditedCrate,
    corrections: &mut Corrections,
) -> Result<()> {
    let version = env::var("CARGO_PKG_VERSION")?;
    let root = call.root_mut().context("Cargo gave rustc no source file")?;
    let original = Path::new(root).parent().context("the crate's root has no folder")?.to_owned();
    let mut sources = Sources::read(&original)?;
    corrections.originals = Some(sources.paths().map(|file| original.join(file)).collect());
    corrections.stamps.push(edits_stamp(edited));

    edited.edit(&version, &mut sources)?;
    let name = format!("{}-{version}-{}", edited.package, digest(&sources));
    let copy = build.cached(&name, |folder| sources.write(folder))?;
    *root = copy.join("lib.rs").display().to_string();
    call.add([&*format!("--remap-path-prefix={}={}", copy.display(), original.display())]);
    Ok(())
}
