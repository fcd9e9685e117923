//! A newcomer installs the command outside the checkout, and finds and replays a race in a new crate.

use std::{fs, path::Path};

use crate::support::{Project, checkout, work_folder};

/// The first Rust example on the command's page of the manual.
fn example() -> String {
    let page = fs::read_to_string(checkout().join("docs/command.md")).unwrap();
    let lines = page.lines().skip_while(|line| !line.starts_with("```rust")).skip(1);
    lines.take_while(|&line| line != "```").map(|line| format!("{line}\n")).collect()
}

/// Installs with these arguments, and makes a crate beside the installation.
fn newcomer(home: &Path, source: &str) -> Project {
    let install = format!("cargo install --quiet --debug --root installed {source}");
    let shell = Project::at(home.to_owned());
    shell
        .run(&format!("{install} --locked --target-dir {:?}", work_folder().join("install")))
        .passes();
    shell.run("cargo new --lib --vcs none bank").passes();
    let project = Project { folder: home.join("bank"), bin_folder: home.join("installed/bin") };
    project.write("tests/bank.rs", &example());
    project
}

fn finds_and_replays_the_race(project: &Project, options: &str) {
    let outcome = project.run(&format!("cargo interleavings test {options}"));
    let outcome = outcome.fails().says("\nrace: ").says("tests/bank.rs:");
    outcome.replays()[0].fails_the_same_way(project).never_says("Compiling");
}

/// It also has the oldest tokio, and the user's own settings for Cargo.
#[test]
#[ignore = "slow"]
fn from_a_package() {
    let home = tempfile::tempdir().unwrap();
    let packages = work_folder().join("packages");
    let package = format!(
        "cargo package --quiet -p interleavings -p interleavings-macros -p cargo-interleavings \
         --allow-dirty --no-verify --manifest-path {:?} --target-dir {packages:?}",
        checkout().join("Cargo.toml"),
    );
    let shell = Project::at(home.path().to_owned());
    shell.run(&package).passes();
    for name in ["cargo-interleavings", "interleavings", "interleavings-macros"] {
        let file = packages.join(format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")));
        let unpack = format!("mkdir {name} && tar -xzmf {file:?} -C {name} --strip-components 1");
        shell.run(&unpack).passes();
    }

    let project = newcomer(home.path(), "--path cargo-interleavings");
    project.write(
        ".cargo/config.toml",
        // Until it is published, the package cannot find its macros in the registry.
        "patch.crates-io.interleavings-macros.path = \"../interleavings-macros\"\n\
         build.rustc-wrapper = \"./wrapper\"\n\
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
    project.run("cargo add tokio@~1.47 --features full").passes();
    project.run("cargo add --dev interleavings --features tokio --path ../interleavings").passes();
    finds_and_replays_the_race(&project, "--no-preempt --release");
    project.run("cargo interleavings test --no-preempt --release --lib").passes().says("1 passed");
}

#[test]
#[ignore = "slow"]
fn from_a_git_url() {
    let home = tempfile::tempdir().unwrap();
    let snapshot = format!(
        "mkdir repository && (cd {:?} && cp -R Cargo.toml Cargo.lock README.md benches cli examples macros src \"$OLDPWD/repository\") \
         && cd repository && git init --quiet && git add . \
         && git -c user.name=ci -c user.email=ci@localhost commit --quiet --message snapshot",
        checkout(),
    );
    Project::at(home.path().to_owned()).run(&snapshot).passes();
    let url = format!("--git file://{}/repository", home.path().display());

    let project = newcomer(home.path(), &format!("{url} cargo-interleavings"));
    project.run("cargo add tokio --features full").passes();
    project.run(&format!("cargo add --dev interleavings --features tokio {url}")).passes();
    finds_and_replays_the_race(&project, "");
}
