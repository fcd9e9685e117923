//! Calls that prove less than they seem to.

use crate::support::Project;

const TEST: &str = "cargo interleavings test";
const DENYING: &str = "INTLV_DENY_WARNINGS=1 cargo interleavings test";

#[test]
fn a_call_that_explores_nothing_is_no_clean_pass() {
    let project = Project::package("nothing", "[package.metadata.interleavings]\nskip = ['a']\n");
    project.write("src/lib.rs", "#[test] fn a() {}\n#[test] fn b() {}\n");
    let run = |start, arguments| project.run(&format!("{start} --lib {arguments}"));
    run(TEST, "c").passes().says("warning: nothing was explored, because no test ran");
    run(DENYING, "a").fails().says("error: nothing was explored, because each test was skipped");
    run(DENYING, "b").passes().never_says("warning");
    run(DENYING, "-- --list").passes().never_says("explored");
}

#[test]
fn a_number_of_runs_wins_over_a_leftover_seed() {
    let line = format!("INTLVS=5 {TEST} --runs 20 --test policy counts_in_a_static");
    let outcome = Project::fixtures().run(&line).passes();
    outcome.says("note: INTLVS is ignored").says("1 explored in 20 runs");
}

#[test]
fn a_skipped_name_that_matches_nothing_is_warned_of_whatever_is_selected() {
    let skip = "skip = ['made', 'heavy', 'slow', 'tests/slow.rs', 'heavy::tpyo', 'helper']";
    let project =
        Project::package("idle_skips", &format!("[package.metadata.interleavings]\n{skip}"));
    let made = "macro_rules! make { ($name:ident) => { #[test] fn $name() {} } }\nmake!(made);";
    project.write("src/lib.rs", &format!("{made}\n#[test] fn quick() {{}}\npub fn helper() {{}}"));
    project.write("tests/slow.rs", "mod heavy { #[test] fn sums() {} }");
    let idle = |text: &str| {
        let lines = text.lines().filter(|line| line.contains("matches no test"));
        Vec::from_iter(lines.map(|line| line.split('"').nth(1).unwrap().to_owned()))
    };
    let some = project.run(&format!("{TEST} --lib quick")).passes().says("An entry is a test's");
    assert_eq!(idle(&some.text), ["slow", "tests/slow.rs", "heavy::tpyo"]);
    let all = project.run(&format!("{DENYING} --tests quick")).fails();
    assert_eq!(idle(&all.text), ["slow", "tests/slow.rs", "heavy::tpyo", "helper"]);
}

#[test]
fn a_workspace_skips_in_every_member() {
    let project = Project::at(crate::support::work_folder().join("members"));
    let table = "[workspace.metadata.interleavings]\nskip = ['shared', 'only_there']";
    project.write(
        "Cargo.toml",
        &format!("[workspace]\nresolver = '3'\nmembers = ['here', 'there']\n{table}"),
    );
    for name in ["here", "there"] {
        let own = "metadata.interleavings.skip = ['own']";
        project.write(
            &format!("{name}/Cargo.toml"),
            &format!("[package]\nname = '{name}'\nedition = '2024'\n{own}"),
        );
        let tests = ["shared", "own", &format!("only_{name}")]
            .map(|it| format!("#[test] fn {it}() {{}}\n"));
        project.write(&format!("{name}/src/lib.rs"), &tests.concat());
    }
    let outcome = project.run(&format!("{DENYING} --lib -m here/Cargo.toml")).passes();
    outcome.says("1 with one order only, 2 not explored").never_says("matches no test");
}
