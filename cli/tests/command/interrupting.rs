//! A signal ends all that the command has started, and loses nothing that it has found.

use std::{fs, path::Path};

use crate::support::{Outcome, Project};

/// Starts the command in a process group of its own, and calls `kill` once something has written
/// to `$STARTED`. The signal's name comes first in `kill`, and a `-` at its end means the group.
fn interrupt(project: &Project, arguments: &str, kill: &str) -> Outcome {
    let outcome = project.run(&format!(
        "export STARTED=$SCRATCH/started TMPDIR=$SCRATCH/tmp; mkdir $TMPDIR; \
         setsid cargo interleavings test {arguments} & command=$!; \
         while [ ! -s $STARTED ] && kill -0 $command; do sleep 0.05; done; \
         kill -s {kill}$command; wait $command"
    ));
    let ids = fs::read_to_string(outcome.scratch.path().join("started")).expect(&outcome.text);
    for id in ids.split_whitespace() {
        let state = fs::read_to_string(Path::new("/proc").join(id).join("stat"));
        assert!(state.is_err() || state.unwrap().contains(") Z "), "{id} lives:\n{}", outcome.text);
    }
    outcome
}

#[test]
fn the_tests_end_and_their_failures_are_printed() {
    let skip = "[package.metadata.interleavings]\nskip = ['b_never_ends']\n";
    let project = Project::package("interrupted", skip);
    project.write("src/lib.rs", include_str!("samples/endless.rs"));
    for (kill, code) in [("INT -- -", 130), ("TERM ", 143)] {
        let outcome = interrupt(&project, "--lib -- --test-threads 1", kill);
        let outcome = outcome.says("---- a_fails stdout ----").says("the first report");
        let outcome = outcome.says("a verdict:\n    b_never_ends\n").says("1 unfinished, 1 failed");
        assert_eq!(outcome.code, code, "{}", outcome.text);
        assert_eq!(fs::read_dir(outcome.scratch.path().join("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_build_ends() {
    let project = Project::package("interrupted_build", "");
    // It stops the build at Cargo's first question, when no other call waits for Cargo's lock.
    project.write_script("wrapper", "echo $$ $PPID > \"$STARTED\"; exec sleep 600");
    let arguments = "--lib --config 'build.rustc-workspace-wrapper=\"./wrapper\"'";
    assert_eq!(interrupt(&project, arguments, "TERM ").never_says("explored").code, 143);
}
