//! The user's own settings for Cargo.

use crate::support::Project;

const TEST: &str = "cargo interleavings test --lib";

const INCLUDED: &str = r#"
build.build-dir = "elsewhere"
build.rustc-wrapper = "./wrapper"
build.rustflags = ["--cfg", "from_flags"]
build.target = "host-tuple"
"#;

const CHECKS: &str = r#"
#![allow(unexpected_cfgs)]
#[test]
fn the_settings_apply() {
    assert!(cfg!(from_flags) && cfg!(from_wrapper) && std::env::var("FROM_RUNNER").is_ok());
}
"#;

/// The minor version of the Cargo that `project` uses, and the name of its machine's target.
struct Toolchain {
    minor: u32,
    host: String,
}

impl Toolchain {
    fn of(project: &Project) -> Self {
        let text = project.run("cargo -vV").passes().text;
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        let minor = field("release: ").split('.').nth(1).unwrap().parse().unwrap();
        Self { minor, host: field("host: ").to_owned() }
    }
}

#[test]
fn included_settings_apply() {
    let project = Project::package("including", "");
    let Toolchain { minor, host } = Toolchain::of(&project);
    // An older Cargo has no `include`.
    if minor < 94 {
        return;
    }
    project.write("src/lib.rs", CHECKS);
    project.write_script("wrapper", "exec \"$@\" --cfg from_wrapper");
    project.write_script("runner", "FROM_RUNNER=1 exec \"$@\"");
    project.write("ci/included.toml", &format!("{INCLUDED}target.{host}.runner = ['./runner']"));
    project.write("ci/outer.toml", "include = ['included.toml']");
    for (own, option) in [("include = ['../ci/outer.toml']", ""), ("", "--config ci/outer.toml")] {
        project.write(".cargo/config.toml", own);
        project.run(&format!("{TEST} {option}")).passes().says("1 with one order only");
    }
}

#[test]
fn the_tests_of_a_procedural_macro_may_lack_the_engine() {
    let project = Project::package("macro_tests", "[lib]\nproc-macro = true\n");
    project.write("src/lib.rs", "#[test] fn expands() {}");
    project.run(TEST).passes().says("1 not explored, 0 failed");
}
