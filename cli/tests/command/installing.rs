//! A newcomer installs the command outside the checkout, and finds and replays a race in a new crate.

use std::path::Path;

use crate::support::{Project, checkout, work_folder};

const COMMAND: &str = "cargo-interleavings";
const LIBRARIES: [&str; 5] = [
    "interleavings",
    "interleavings-core",
    "interleavings-engine",
    "interleavings-macros",
    "interleavings-protocol",
];

/// Installs with these arguments, and makes a crate beside the installation.
fn newcomer(home: &Path, source: &str) -> Project {
    let (shell, build) = (Project::at(home.to_owned()), work_folder().join("install"));
    shell
        .run(&format!("cargo install --debug --root installed --target-dir {build:?} {source}"))
        .passes();
    shell.run("cargo new --lib --vcs none bank").passes();
    let project = Project { folder: home.join("bank"), bin_folder: home.join("installed/bin") };
    project.write("tests/bank.rs", include_str!("samples/threads.rs"));
    project
}

fn finds_and_replays_the_race(project: &Project, options: &str) {
    let outcome = project.run(&format!("cargo interleavings test {options}"));
    let outcome = outcome.fails().says("\nrace: ").says("tests/bank.rs:");
    outcome.replays()[0].fails_the_same_way(project).never_says("Compiling");
}

/// It also has the user's own settings for Cargo.
#[test]
#[ignore = "it installs the command"]
fn from_a_package() {
    let home = tempfile::tempdir().unwrap();
    let (shell, packages) = (Project::at(home.path().to_owned()), work_folder().join("packages"));
    let (libraries, manifest) = (LIBRARIES.join(" -p "), checkout().join("Cargo.toml"));
    let package = format!(
        "cargo package -p {COMMAND} -p {libraries} --allow-dirty --no-verify \
         --manifest-path {manifest:?} --target-dir {packages:?}",
    );
    shell.run(&package).passes();
    for name in LIBRARIES.into_iter().chain([COMMAND]) {
        let file = packages.join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        let unpack = format!("mkdir {name} && tar -xzmf {file:?} -C {name} --strip-components 1");
        shell.run(&unpack).passes();
    }

    // Until they are published, the packages cannot find each other in the registry.
    let patch =
        |name| format!("--config 'patch.crates-io.{name}.path={:?}'", home.path().join(name));
    let project =
        newcomer(home.path(), &format!("--path {COMMAND} {}", LIBRARIES.map(patch).join(" ")));
    project.write(
        ".cargo/config.toml",
        "build.rustc-wrapper = \"./wrapper\"\n\
         build.rustflags = [\"--cfg\", \"from_flags\"]\n\
         profile.release = { opt-level = 0, strip = true }\n",
    );
    project.write_script("wrapper", "exec \"$@\" --cfg from_wrapper");
    project.write(
        "src/lib.rs",
        "#![allow(unexpected_cfgs)]\n\
         #[test]\n\
         fn settings_apply_and_frames_have_lines() {\n\
             assert!(cfg!(from_flags) && cfg!(from_wrapper) && !cfg!(debug_assertions));\n\
             assert!(std::backtrace::Backtrace::force_capture().to_string().contains(\"lib.rs:5\"));\n\
         }\n",
    );
    finds_and_replays_the_race(&project, "--release");
    project.run("cargo interleavings test --release --lib").passes().says("1 passed");
}

#[test]
#[ignore = "it installs the command"]
fn from_a_git_url() {
    let home = tempfile::tempdir().unwrap();
    let snapshot = format!("{:?} repository", checkout().join(".ci/snapshot"));
    Project::at(home.path().to_owned()).run(&snapshot).passes();
    let source = format!("--git file://{}/repository {COMMAND}", home.path().display());
    finds_and_replays_the_race(&newcomer(home.path(), &source), "");
}
