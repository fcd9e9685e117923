//! Much of the library is compiled only under the command, so plain clippy never sees it.

use crate::support::{CHECK, Project, work_folder};

#[test]
#[ignore = "slow"]
fn the_library_and_the_fixtures_pass_clippy_under_the_command() {
    let tools = Project::at(work_folder().join("tools"));
    tools.write_checking_cargo();
    tools.write_script(
        "clippy",
        // Cargo caps the lints of every crate from a registry.
        "case \"$*\" in *--cap-lints*) exec \"$@\" ;; esac\n\
         [ -n \"$CARGO_CRATE_NAME\" ] || exec \"$@\"\n\
         exec clippy-driver \"$@\" -D warnings",
    );
    let fixtures = Project::fixtures().folder.join("Cargo.toml");
    let line =
        format!("RUSTC_WRAPPER=$PWD/clippy {CHECK} --workspace --manifest-path {fixtures:?}");
    tools.run(&line).passes();
}
