//! The command that ends a report.

use std::{env, thread};
#[cfg(unix)]
use std::{fs, process::Command};

use interleavings::test;

use crate::support::{Child, Output, assert_contains, lost_update};

fn command_in(output: &Output) -> &str {
    let line = output.text.lines().find_map(|line| line.strip_prefix("replay: "));
    line.unwrap_or_else(|| panic!("no command in:\n{}", output.text))
}

fn this_test() -> String {
    thread::current().name().unwrap().to_owned()
}

#[test]
fn it_names_the_target_its_features_and_the_test() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let output = Output::of(child.command().arg("--test-threads=1"));
    let command = command_in(&output);
    assert!(command.contains(" cargo ") && command.contains(" test "), "{command}");
    assert_contains(command, " --test suite ");
    assert!(command.ends_with(&format!(" -- --exact {}", this_test())), "{command}");
    let features = command.split_once("--test suite").unwrap().1;
    let has_tokio = features.contains("--all-features") || features.contains("tokio");
    assert_eq!(has_tokio, cfg!(feature = "tokio"), "{command}");
}

#[test]
fn it_includes_ignored_tests_if_this_run_did() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let output = Output::of(child.command().arg("--include-ignored"));
    assert!(command_in(&output).ends_with(" --include-ignored"));
}

#[test]
fn on_a_thread_of_the_users_it_repeats_the_filter() {
    let Some(child) = Child::running(|| {
        let worker = thread::Builder::new().name(env::var("THREAD").unwrap());
        worker.spawn(|| test(100, 0, lost_update)).unwrap().join().unwrap();
    }) else {
        return;
    };
    let another_test = "harness::replay_command::it_names_the_target_its_features_and_the_test";
    for name in ["pool-1", "worker", "db::writer", "main", another_test] {
        let output = child.run([("THREAD", name)]);
        assert!(command_in(&output).ends_with(&format!(" -- --exact {}", this_test())), "{name}");
    }
}

#[test]
fn it_keeps_the_toolchain_and_the_cfgs_that_were_set_for_one_command() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let output = child.run([
        ("RUSTFLAGS", "--cfg slow"),
        ("RUSTUP_TOOLCHAIN", "beta"),
        ("RUSTUP_TOOLCHAIN_SOURCE", "cli"),
    ]);
    assert_contains(command_in(&output), " env 'RUSTFLAGS=--cfg slow' cargo +beta test ");
}

/// A target folder of the package `bank`, with this executable in the places where Cargo puts one.
#[cfg(unix)]
struct Target(tempfile::TempDir);

#[cfg(unix)]
impl Target {
    fn with(executables: &[&str], fingerprint: &str, compile_kind: u64) -> Self {
        let folder = tempfile::tempdir_in(env::current_exe().unwrap().parent().unwrap()).unwrap();
        let place = |path: &str| {
            let path = folder.path().join(path.replace("HASH", "0123456789abcdef"));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            path
        };
        for executable in executables {
            fs::hard_link(env::current_exe().unwrap(), place(executable)).unwrap();
        }
        let json = serde_json::json!({
            "features": r#"["audit"]"#,
            "declared_features": r#"["audit", "default"]"#,
            "compile_kind": compile_kind,
        });
        fs::write(place(fingerprint), json.to_string()).unwrap();
        Self(folder)
    }

    fn run(&self, child: &Child, executable: &str) -> Output {
        let path = self.0.path().join(executable.replace("HASH", "0123456789abcdef"));
        let mut command = child.command_through(path, [""; 0]);
        Output::of(command.env("CARGO_PKG_NAME", "bank").env("CARGO_MANIFEST_DIR", self.0.path()))
    }
}

#[cfg(unix)]
#[test]
fn it_reads_both_of_cargos_layouts_for_tests_examples_and_binaries() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let cases: [(&[_], _, _, _); 6] = [
        (
            &["debug/deps/pay-HASH"],
            "debug/.fingerprint/bank-HASH/test-integration-test-pay.json",
            0,
            "test -p bank --test pay",
        ),
        (
            &["release/build/bank/HASH/out/bank-HASH"],
            "release/build/bank/HASH/fingerprint/test-lib-bank.json",
            0,
            "test -p bank --release --lib",
        ),
        (
            &["i686-linux/fast/deps/bank-HASH"],
            "i686-linux/fast/.fingerprint/bank-HASH/test-lib-bank.json",
            7,
            "test -p bank --profile fast --target i686-linux --lib",
        ),
        (
            &["debug/examples/a-b", "debug/examples/a_b-HASH"],
            "debug/.fingerprint/bank-HASH/example-a-b.json",
            0,
            "run -p bank --example a-b",
        ),
        (
            &["debug/examples/pay", "debug/build/bank/HASH/out/pay"],
            "debug/build/bank/HASH/fingerprint/example-pay.json",
            0,
            "run -p bank --example pay",
        ),
        (
            &["debug/pay", "debug/deps/pay-HASH"],
            "debug/.fingerprint/bank-HASH/bin-pay.json",
            0,
            "run -p bank --bin pay",
        ),
    ];
    for (executables, fingerprint, compile_kind, expected) in cases {
        let output =
            Target::with(executables, fingerprint, compile_kind).run(&child, executables[0]);
        let expected = format!(" {expected} --no-default-features --features audit -- --exact ");
        assert_contains(command_in(&output), expected);
    }
}

#[cfg(unix)]
#[test]
fn in_a_layout_that_is_not_known_it_starts_the_executable() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let target = Target::with(&["debug/new/pay-HASH"], "debug/elsewhere.json", 0);
    let output = target.run(&child, "debug/new/pay-HASH");
    let command = command_in(&output);
    assert!(command.contains("/new/pay-0123") && !command.contains("cargo "), "{command}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_doctest_takes_its_options_from_rustdoc_or_else_says_that_it_may_run_nothing() {
    use std::os::unix::process::CommandExt;

    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let target = Target::with(&["rust_out"], "unused.json", 0);
    assert_contains(target.run(&child, "rust_out").text, "This command may run no test");

    // A shell under rustdoc's name, which ignores the arguments after its script.
    let script = format!("\"$0\" --exact {}; true", this_test());
    let mut rustdoc = Command::new("/bin/bash");
    rustdoc
        .arg0("/toolchain/bin/rustdoc")
        .args(["-c", &script])
        .arg(target.0.path().join("rust_out"));
    rustdoc.args(["--crate-name", "bank", "-L", "dependency=/bank/target/release/deps"]);
    rustdoc.args(["--cfg", r#"feature="audit""#, "--cfg", r#"feature="default""#]);
    rustdoc.args(["--check-cfg", r#"cfg(feature, values("audit", "default", "tls"))"#]);
    let variables = child.command();
    let output = Output::of(
        rustdoc.envs(variables.get_envs().map(|(name, value)| (name, value.unwrap_or_default()))),
    );
    assert_contains(command_in(&output), " --release --doc --features audit -- --exact ");
    assert!(!output.text.contains("may run no test"));
}

#[cfg(unix)]
#[test]
fn without_cargo_it_starts_the_executable_and_a_shell_replays_the_failure() {
    let Some(child) = Child::running(|| drop(test(100, 0, lost_update))) else { return };
    let mut command = child.command();
    let search = Output::of(command.env_remove("CARGO_PKG_NAME"));
    let mut shell = Command::new("sh");
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let replay = Output::of(shell.args(["-c", command_in(&search)]));
    assert_contains(&replay.text, "1 of 1 run failed");
    assert_contains(&replay.text, search.text.lines().find(|line| line.contains("left:")).unwrap());
}
