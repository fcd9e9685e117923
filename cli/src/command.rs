//! Starts Cargo with the wrapper in place, and sums up afterwards.

use std::{
    env, fs,
    path::{self, Path, PathBuf},
    process::{Command, ExitStatus},
};

use anyhow::{Context, Result, bail, ensure};
use cargo_config2::Config;
use serde_json::json;

use crate::{
    arguments::{Arguments, Options},
    build::Build,
    cargo_arguments::{CargoArguments, Runner},
    summary::Summary,
    workspace::Workspace,
    wrapper,
};

/// The library reads this, as JSON.
const OPTIONS_VARIABLE: &str = "INTLV_INTERNAL_OPTIONS";
/// The file of records again, for the tests of packages that lack the library.
const RECORDS_VARIABLE: &str = "INTLV_INTERNAL_RECORDS";

pub fn run(arguments: &Arguments) -> Result<ExitStatus> {
    let workspace = Workspace::read(&arguments.cargo)?;
    workspace.require_library(&arguments.cargo)?;
    let config = Config::load().context("cannot read Cargo's configuration")?;
    let build = plan_build(arguments, &workspace, &config)?;
    let out = out_folder()?;
    ensure!(build.folder.to_str().is_some(), "{:?} is not valid Unicode", build.folder);
    fs::create_dir_all(&build.folder).with_context(|| format!("cannot make {:?}", build.folder))?;
    let records = tempfile::Builder::new().prefix("records-").tempfile_in(&build.folder)?;

    let mut cargo = cargo_command(&arguments.cargo, &build, &config)?;
    let options = json!({
        "latency": arguments.options.latency,
        "sandbox": arguments.options.sandbox,
        "run_limit": arguments.options.run_limit(),
        "records": records.path(),
        "skip": workspace.skipped_tests()?,
        "replay": replay_command(arguments),
    });
    cargo.env(OPTIONS_VARIABLE, options.to_string()).env(RECORDS_VARIABLE, records.path());
    cargo.envs(out.iter().map(|folder| ("INTLV_OUT", folder)));
    set_limits(&mut cargo, &arguments.options);
    let status = cargo.status().context("cannot start Cargo")?;

    let summary = Summary::read(records.path())?;
    if summary.is_empty() && (!status.success() || arguments.cargo.runs_no_tests()) {
        return Ok(status);
    }
    eprint!("{summary}");
    // The tests' result stands, whatever becomes of the page.
    match out.map(|folder| summary.write_page(&folder)) {
        Some(Ok(page)) => eprintln!("This summary as a page: {}", page.display()),
        Some(Err(error)) => eprintln!("warning: {error:#}"),
        None => {}
    }
    Ok(status)
}

fn plan_build(arguments: &Arguments, workspace: &Workspace, config: &Config) -> Result<Build> {
    let target_folder = match arguments.cargo.values("--target-dir").last() {
        Some(folder) => path::absolute(folder).context("`--target-dir` needs a path")?,
        None => workspace.target_folder(),
    };
    let inner_wrapper = match Build::inherited() {
        // A test under the command has called it again, and the wrapper must not call itself.
        Some(outer) => outer.inner_wrapper,
        None => config.build.rustc_wrapper.clone().filter(|path| path != Path::new("")),
    };
    let preempts = !arguments.options.no_preempt;
    Ok(Build { folder: target_folder.join("interleavings"), preempts, inner_wrapper })
}

fn cargo_command(arguments: &CargoArguments, build: &Build, config: &Config) -> Result<Command> {
    let mut cargo = Command::new(config.cargo());
    match arguments.runner {
        Runner::Cargo => cargo.arg("test"),
        Runner::Nextest => cargo.args(["nextest", "run"]),
    };
    // Only with a target does Cargo compile build scripts, macros and their dependencies apart.
    // A target among the user's arguments comes later, and so wins.
    if config.build.target.is_none() {
        cargo.arg("--config").arg(format!("build.target={}", json!(config.host_triple()?)));
    }
    let folder = build.target_folder();
    cargo.args(arguments.passed_on()).arg("--target-dir").arg(&folder);
    if config.build.build_dir.is_some() || arguments.has("--config") {
        cargo.arg("--config").arg(format!("build.build-dir={}", json!(folder)));
    }
    cargo.args(&arguments.for_tests);
    cargo.env("RUSTC_WRAPPER", env::current_exe().context("cannot find this program's path")?);
    cargo.env(Build::VARIABLE, serde_json::to_string(build)?);
    cargo.envs(wrapper::stamps().map(|stamp| (stamp.variable, stamp.value)));
    Ok(cargo)
}

/// These options are the library's variables under other names.
fn set_limits(cargo: &mut Command, options: &Options) {
    let time = options.time.map(|time| humantime::format_duration(time).to_string());
    cargo.envs(time.map(|time| ("INTLV_TIME", time)));
    cargo.envs(options.runs.map(|runs| ("INTLVR", runs.to_string())));
    cargo.envs(options.jobs.map(|jobs| ("INTLV_JOBS", jobs.to_string())));
}

/// Absolute, since each package's tests run in its own folder.
fn out_folder() -> Result<Option<PathBuf>> {
    let folder = env::var("INTLV_OUT").unwrap_or_default();
    if folder.trim().is_empty() {
        return Ok(None);
    }
    // No shell has seen a value that is in quotes or in a CI file.
    let expanded = match Path::new(folder.trim()).strip_prefix("~") {
        Ok(rest) => {
            env::home_dir().context("INTLV_OUT: there is no home folder for `~`")?.join(rest)
        }
        Err(_) if folder.trim().starts_with(['~', '$']) => {
            bail!("INTLV_OUT={folder:?}: only `~/` is expanded here, so give the path itself")
        }
        Err(_) => folder.trim().into(),
    };
    let made = path::absolute(expanded)
        .and_then(|absolute| fs::create_dir_all(&absolute).map(|()| Some(absolute)));
    made.with_context(|| format!("INTLV_OUT={folder:?}: cannot make this folder"))
}

/// The start of each replay command. The library adds the test's target and name.
fn replay_command(arguments: &Arguments) -> Vec<String> {
    let mut words = Vec::new();
    if let Ok(flags) = env::var("RUSTFLAGS") {
        words.extend(["env".to_owned(), format!("RUSTFLAGS={flags}")]);
    }
    words.push("cargo".to_owned());
    if env::var("RUSTUP_TOOLCHAIN_SOURCE").is_ok_and(|source| source == "cli") {
        words.extend(env::var("RUSTUP_TOOLCHAIN").map(|toolchain| format!("+{toolchain}")));
    }
    words.extend(["interleavings", "test"].map(str::to_owned));
    [words, arguments.options.for_replay(), arguments.cargo.for_same_build()].concat()
}
