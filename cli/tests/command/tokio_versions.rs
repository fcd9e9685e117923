//! The edits apply to each minor version of tokio, and the result compiles.

use std::fs;

use crate::support::{CHECK, Project, checkout, work_folder};

const OLDEST_MINOR: u64 = 47;

const SOURCE: &str = r#"
#[tokio::test(start_paused = true)]
async fn uses_the_edited_macros() {
    tokio::select! { result = tokio::spawn(async {}) => result.unwrap() }
}
"#;

fn project(requirement: &str, features: &str) -> Project {
    let project = Project::at(work_folder().join("versions"));
    project.write(
        "Cargo.toml",
        &format!(
            "[package]\nname = \"versions\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n\
             tokio = {{ version = {requirement:?}, features = [{features}] }}\n\
             interleavings = {{ path = {:?}, default-features = false, features = [\"process\", \"tokio\"] }}\n",
            checkout(),
        ),
    );
    project.write("src/lib.rs", SOURCE);
    project.write_checking_cargo();
    project.run("cargo update").passes();
    project
}

fn minor_in(project: &Project) -> u64 {
    let lock = fs::read_to_string(project.folder.join("Cargo.lock")).unwrap();
    let (_, rest) = lock.split_once("name = \"tokio\"\nversion = \"1.").unwrap();
    rest.split('.').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "slow"]
fn each_minor_version_takes_the_edits() {
    let newest = minor_in(&project("1", "\"full\""));
    // The other tests run races on the oldest and the newest.
    for minor in OLDEST_MINOR + 1..newest {
        let project = project(&format!("~1.{minor}"), "\"full\"");
        assert_eq!(minor_in(&project), minor);
        project.run(CHECK).passes();
    }
    // Its text differs from that of the later 1.53 releases.
    project("=1.53.0", "\"full\"").run(CHECK).passes();
}

#[test]
#[ignore = "slow"]
fn with_the_fewest_features_new_edits_rebuild_only_tokio_and_its_users() {
    let project = project("1", "\"macros\"");
    project.run(CHECK).passes();
    project.run(CHECK).passes().never_says("Checking").never_says("Compiling");
    let with_other_edits = format!("OVERRIDE=INTLV_INTERNAL_TOKIO_EDITS=other {CHECK}");
    project.run(&with_other_edits).passes().says("Checking tokio v").never_says("Checking futures");
}
