//! Decides what to change in each call of rustc.

use std::{
    env,
    ffi::OsString,
    fs,
    path::Path,
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result};

use super::{
    dep_info::Corrections,
    edited_copy::{self, Attempt},
    flags,
    stamp::Stamp,
};
use crate::build::{
    call::Call,
    edits::EditedCrate,
    plan::{Linkage, Plan},
    platform::Mode,
    sidecar::Sidecar,
};

/// Runs the compiler that `words` name, with our changes.
pub fn wrap_rustc(plan: &Plan, words: Vec<OsString>) -> Result<ExitStatus> {
    let inner_wrapper = plan.inner_wrapper.iter().map(OsString::from);
    let mut call = Call::new(inner_wrapper.chain(words).collect())?;
    let target = call.value("--target").and_then(|triple| plan.linkages.get_key_value(triple));
    let Some(output) = call.output().filter(|output| is_in_build(&call, output, plan)) else {
        // The answer tells Cargo which of rustix's dependencies to build, and reaches its build script.
        if call.has("--print=cfg") && target.is_some_and(|(_, it)| it.mode == Mode::StandIns) {
            call.add([flags::RUSTIX_USES_LIBC]);
        }
        return call.run(Command::status);
    };
    let mut sidecar = describe(&call)?;
    let Some((triple, linkage)) = target else {
        // The runner is given the tests of procedural macros too, and must know what they are.
        if call.makes_executable() {
            sidecar.write(&output)?;
        }
        return call.run(Command::status);
    };

    let mut corrections = Corrections::default();
    flags::add(&mut call, linkage, plan.preempts);
    corrections.stamps.push(Stamp::of_flags(triple, linkage));
    if call.makes_executable() {
        corrections.stamps.push(Stamp::of_engine(triple, linkage));
        sidecar.has_engine = true;
        sidecar.notes.extend(missing_stand_ins(triple, linkage));
    }
    // Cargo starts on the crates that use this one before rustc has ended, and they read the file.
    sidecar.write(&output)?;
    let status = match EditedCrate::compiled_by(&call) {
        None => call.run(Command::status)?,
        Some(edited) => {
            corrections.stamps.push(Stamp::of_edits(edited));
            match edited_copy::compile(&call, edited, &plan.cache)? {
                Attempt::Ended { status, originals } => {
                    corrections.originals = Some(originals);
                    status
                }
                Attempt::Unfit { note } => {
                    sidecar.notes.insert(note);
                    sidecar.write(&output)?;
                    call.run(Command::status)?
                }
            }
        }
    };
    if status.success() {
        corrections.apply(&output.with_extension("d"))?;
    }
    Ok(status)
}

/// A build script may start a Cargo of its own, which inherits the wrapper and must build as usual.
fn is_in_build(call: &Call, output: &Path, plan: &Plan) -> bool {
    call.compiles_crate() && output.starts_with(&plan.target_folder)
}

fn describe(call: &Call) -> Result<Sidecar> {
    let root = call.root()?;
    Ok(Sidecar {
        package: env::var("CARGO_PKG_NAME")?,
        name: env::var("CARGO_CRATE_NAME")?,
        root: root.to_owned(),
        root_path: fs::canonicalize(root).with_context(|| format!("cannot read {root:?}"))?,
        is_libtest: call.has("--test"),
        has_engine: false,
        notes: call
            .dependencies()
            .filter_map(Sidecar::of_library)
            .flat_map(|it| it.notes)
            .collect(),
    })
}

fn missing_stand_ins(triple: &str, linkage: &Linkage) -> Option<String> {
    let place = match linkage.mode {
        Mode::StandIns => return None,
        Mode::Portable => format!("On {triple}"),
        Mode::Static => "In a statically linked program".to_owned(),
    };
    Some(format!(
        "{place}, only tokio's tasks are reordered, and only at awaits. Threads, other runtimes, \
         files, servers and faults are not explored, which needs x86_64 or aarch64 Linux with a \
         dynamically linked glibc."
    ))
}
