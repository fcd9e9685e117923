//! What the command refuses, and the cures that it gives. Empty crates stand in for the real ones.

use crate::support::Project;

fn project_with(name: &str, version: &str, manifest: &str) -> (tempfile::TempDir, Project) {
    let folder = tempfile::tempdir().unwrap();
    let project = Project::at(folder.path().to_owned());
    let package = |name, version| {
        format!("[package]\nname = {name:?}\nversion = {version:?}\nedition = \"2024\"\n")
    };
    project.write(
        "Cargo.toml",
        &format!("{}[dev-dependencies]\n{name}.path = \"dependency\"\n", package("app", "0.1.0")),
    );
    project.write("dependency/Cargo.toml", &format!("{}{manifest}", package(name, version)));
    project.write("src/lib.rs", "");
    project.write("dependency/src/lib.rs", "");
    (folder, project)
}

const TEST: &str = "cargo interleavings test --offline --target-dir out";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const KNOWS_THE_COMMAND: &str = "# cfg(interleavings_command)\n";

#[test]
fn a_missing_library() {
    let (_folder, project) = project_with("other", "1.0.0", "");
    project.run(TEST).fails().says("cargo add --dev interleavings --features tokio");
    assert!(!project.folder.join("out").exists() && !project.folder.join("Cargo.lock").exists());
    let fixtures = Project::fixtures();
    for selection in
        ["-p plain", "-p 'pl*'", "--workspace --exclude suite", "--manifest-path plain/Cargo.toml"]
    {
        fixtures.run(&format!("{TEST} {selection}")).fails().says("cargo add -p plain --dev");
    }
}

#[test]
fn a_library_of_another_version() {
    let (_folder, project) = project_with("interleavings", "9.9.9", KNOWS_THE_COMMAND);
    project.run(TEST).fails().says("cargo install cargo-interleavings --version 9.9.9");
    let built = std::fs::read_dir(project.folder.join("out")).unwrap();
    assert_eq!(Vec::from_iter(built.map(|entry| entry.unwrap().file_name())), ["interleavings"]);
}

#[test]
fn a_library_from_before_the_command() {
    let (_folder, project) = project_with("interleavings", VERSION, "");
    project.run(TEST).fails().says("cargo update interleavings");
}

#[test]
fn a_missing_feature() {
    let (_folder, project) = project_with("interleavings", VERSION, KNOWS_THE_COMMAND);
    project.run(TEST).fails().says("needs the `tokio` feature").says("--features tokio,process");
}

#[test]
fn an_unknown_tokio() {
    let manifest = "[dependencies]\ntokio.path = \"../tokio\"\n";
    let (_folder, project) = project_with("interleavings", VERSION, manifest);
    project.write(
        "tokio/Cargo.toml",
        "[package]\nname = \"tokio\"\nversion = \"1.999.0\"\n[lib]\npath = \"src/other.rs\"\n",
    );
    project.write("tokio/src/other.rs", "");
    let outcome = project.run(TEST).fails().says("does not know tokio 1.999.0");
    outcome.says("It works with tokio 1.47").says("cargo update tokio --precise 1.");
}

#[test]
fn a_folder_for_reports_may_be_under_the_home_folder() {
    let (_folder, project) = project_with("interleavings", VERSION, "");
    let homes = "export CARGO_HOME=${CARGO_HOME:-~/.cargo} RUSTUP_HOME=${RUSTUP_HOME:-~/.rustup}";
    project.run(&format!("{homes}; HOME=$PWD/home INTLV_OUT='~/reports' {TEST}"));
    assert!(project.folder.join("home/reports").exists() && !project.folder.join("~").exists());
    project.run(&format!("INTLV_OUT='$HOME/reports' {TEST}")).fails().says("only `~/` is expanded");
}

#[test]
fn a_time_that_is_too_long_to_hold() {
    let (_folder, project) = project_with("interleavings", VERSION, "");
    let outcome = project.run("cargo interleavings test --time '18446744073709551615s 1000ms'");
    assert_eq!(outcome.says("--time").never_says("panicked").code, 2);
}

#[test]
fn a_mistyped_setting() {
    let (_folder, project) = project_with("interleavings", VERSION, "");
    let manifest = std::fs::read_to_string(project.folder.join("Cargo.toml")).unwrap();
    project
        .write("Cargo.toml", &format!("{manifest}[package.metadata.interleavings]\nskips = []\n"));
    project.run(TEST).fails().says("takes only `skip = ").says("unknown field `skips`");
}
