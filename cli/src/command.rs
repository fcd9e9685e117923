//! Starts Cargo with this program in place of its tools, and sums up afterwards.

use std::{
    env, fs,
    path::{self, PathBuf},
};

use anyhow::{Context, Result, ensure};
use interleavings_core::campaign::Variables;
use interleavings_protocol::Options;

use crate::{
    arguments::{self, Arguments},
    build::Cargo,
    cargo_arguments::Subcommand,
    summary::Summary,
    workspace::Workspace,
};

/// Cargo's own exit code for an error.
pub const FAILURE: i32 = 101;

/// Does what the user asked, and gives the exit code.
pub fn run(arguments: &Arguments) -> Result<i32> {
    let workspace = Workspace::read(&arguments.cargo)?;
    let skip = workspace.skipped_tests()?;
    // This path is absolute, as it must be, since each package's tests run in its own folder.
    let out = Variables::read()?.out;
    let folder = own_folder(arguments, &workspace)?;
    let mut cargo = Cargo::prepare(arguments, &workspace, &folder)?;

    let records = tempfile::Builder::new().prefix("records-").tempfile_in(&folder)?;
    let options = Options {
        latency: arguments.options.latency,
        sandbox: arguments.options.sandbox,
        strict: arguments.options.strict,
        run_limit: arguments.options.run_limit(),
        replay: replay_command(arguments),
        records: records.path().to_owned(),
        skip,
    };
    cargo.set_variable(Options::VARIABLE, serde_json::to_string(&options)?);
    if let Some(out) = &out {
        cargo.set_variable("INTLV_OUT", out);
    }
    set_limits(&mut cargo, &arguments.options);
    let status = cargo.run()?;
    let code = status.code().unwrap_or(FAILURE);

    let summary = Summary::read(records.path())?;
    if summary.is_empty() && (!status.success() || arguments.cargo.runs_no_tests()) {
        return Ok(code);
    }
    eprint!("{summary}");
    // The tests' result stands, whatever becomes of the page.
    match out.map(|folder| summary.write_page(&folder)) {
        Some(Ok(page)) => eprintln!("This summary as a page: {}", page.display()),
        Some(Err(error)) => eprintln!("warning: {error:#}"),
        None => {}
    }
    let hides_a_test = status.success() && summary.has_unfinished();
    Ok(if hides_a_test { FAILURE } else { code })
}

/// Makes `interleavings/` under the target folder, where the command keeps all that it builds.
fn own_folder(arguments: &Arguments, workspace: &Workspace) -> Result<PathBuf> {
    let target_folder = match arguments.cargo.values("--target-dir").last() {
        Some(folder) => path::absolute(folder).context("`--target-dir` needs a path")?,
        None => workspace.target_folder(),
    };
    let folder = target_folder.join("interleavings");
    // The path is canonical so that Cargo's own paths begin with it, letter for letter.
    let made = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
    let folder = made.with_context(|| format!("cannot make {folder:?}"))?;
    ensure!(folder.to_str().is_some(), "{folder:?} is not valid Unicode");
    Ok(folder)
}

/// These options are the library's variables under other names.
fn set_limits(cargo: &mut Cargo, options: &arguments::Options) {
    if let Some(time) = options.time {
        cargo.set_variable("INTLV_TIME", humantime::format_duration(time).to_string());
    }
    if let Some(runs) = options.runs {
        cargo.set_variable("INTLVR", runs.to_string());
    }
    if let Some(jobs) = options.jobs {
        cargo.set_variable("INTLV_JOBS", jobs.to_string());
    }
}

/// The start of each replay command. The runner adds the test's target and name.
fn replay_command(arguments: &Arguments) -> Vec<String> {
    let mut words = Vec::new();
    if let Ok(flags) = env::var("RUSTFLAGS") {
        words.extend(["env".to_owned(), format!("RUSTFLAGS={flags}")]);
    }
    words.push("cargo".to_owned());
    if env::var("RUSTUP_TOOLCHAIN_SOURCE").is_ok_and(|source| source == "cli") {
        words.extend(env::var("RUSTUP_TOOLCHAIN").map(|toolchain| format!("+{toolchain}")));
    }
    let verb = if arguments.cargo.subcommand == Subcommand::Run { "run" } else { "test" };
    words.extend(["interleavings", verb].map(str::to_owned));
    [words, arguments.options.for_replay(), arguments.cargo.for_same_build()].concat()
}
