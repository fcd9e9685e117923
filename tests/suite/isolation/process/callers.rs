//! The places from which a harness may be called, and the errors for those from which it may not.

use std::{env, fs, process, thread};

use interleavings::{Error, Harness, Isolation, choose, yield_now};
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use super::forking;
use crate::support::{Child, Output, assert_contains, harness, lost_update, only_failure};

async fn interleaves() {
    futures::join!(yield_now(), yield_now());
}

/// True in the test's first process, and false in the copy.
fn is_first_process() -> bool {
    fs::File::create_new(env::var_os("SUITE_MARK").unwrap()).is_ok()
}

fn run_with_mark(child: &Child) -> String {
    let folder = tempfile::tempdir().unwrap();
    child.run([("SUITE_MARK", folder.path().join("mark"))]).text
}

#[test]
fn harnesses_in_a_loop_each_run_their_own_body() {
    for round in 0..4 {
        let report = forking().runs(2).explore(async || Err::<(), _>(round)).unwrap();
        assert_eq!(only_failure(&report).message(), round.to_string());
    }
}

#[test]
fn the_code_between_harnesses_sees_their_results_in_the_copy_too() {
    let error = forking().runs(0).explore(interleaves).unwrap_err();
    assert!(matches!(error, Error::Setting { name: "runs", .. }));
    let found = forking().explore(lost_update).unwrap();
    let seed = found.failing_seeds()[0];
    assert_eq!(harness().runs(1).seed(seed).explore(lost_update).unwrap().failed(), 1);

    let report = forking().runs(1).explore(async || Err::<(), _>(seed)).unwrap();
    assert_eq!(only_failure(&report).message(), seed.to_string());
}

#[test]
fn proptest_with_a_fixed_seed_shrinks_a_crash() {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&(0..100_u32), |size| {
        let report = forking().runs(1).diagnose(false).explore(async || {
            if size >= 60 {
                process::abort();
            }
        });
        proptest::prop_assert_eq!(report.unwrap().failed(), 0);
        Ok(())
    });
    assert!(matches!(result, Err(TestError::Fail(_, 60))), "{result:?}");
}

#[test]
#[should_panic(expected = "race: ")]
fn it_works_under_should_panic() {
    forking().test(lost_update);
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn it_works_inside_a_tokio_runtime() {
    assert!(forking().tokio().explore(lost_update).unwrap().failed() > 0);
}

#[test]
#[ignore = "another test runs it"]
fn ignored() {
    forking().test(interleaves);
}

#[test]
fn it_works_in_an_ignored_test_and_with_one_test_thread() {
    let mut command = Child::running(|| {}).unwrap().command();
    command.args(["--ignored", "isolation::process::callers::ignored", "--test-threads=1"]);
    assert_contains(Output::of(&mut command).text, "ok. 1 passed");
}

#[test]
fn a_schedule_in_intlvs_reaches_its_own_harness() {
    let Some(child) = Child::running(|| {
        let forking = Harness::new().isolation(Isolation::Process);
        assert_eq!(forking.test(interleaves).runs(), 100);
        assert_eq!(Harness::new().test(interleaves).runs(), 100);
        forking.test(lost_update);
    }) else {
        return;
    };
    let text = child.run([("INTLV_BASE", "5")]).text;
    let schedule = text.split_once("schedule: ").unwrap().1.split(' ').next().unwrap();
    assert_contains(child.run([("INTLVS", schedule)]).text, "1 of 1 run failed");
}

#[cfg(feature = "files")]
#[test]
fn each_harness_writes_its_files_once() {
    let Some(child) = Child::running(|| {
        Harness::new().test(interleaves);
        Harness::new().isolation(Isolation::Process).jobs(2).test(lost_update);
    }) else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    assert_contains(child.run([("INTLV_OUT", folder.path())]).text, "race: ");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3, "two JSON files, and one page");
}

#[test]
fn an_ordinary_harness_may_be_nested_in_it() {
    let body = async || drop(harness().runs(10).test(async || assert_eq!(choose(1), 0)));
    assert_eq!(forking().runs(2).explore(body).unwrap().passed(), 2);
}

#[test]
fn it_cannot_be_nested() {
    for outer in [forking(), harness()] {
        let body = async || forking().explore(interleaves).map(drop);
        let report = outer.runs(1).explore(body).unwrap();
        assert_contains(only_failure(&report).message(), "inside another one's run");
    }
}

#[test]
fn it_cannot_be_called_on_another_thread() {
    for builder in [thread::Builder::new(), thread::Builder::new().name("helper".to_owned())] {
        let result = builder.spawn(|| forking().explore(interleaves)).unwrap().join().unwrap();
        let error = result.unwrap_err();
        assert!(matches!(error, Error::Isolation { .. }));
        assert_contains(error, "the test's own thread");
    }
}

#[test]
fn earlier_code_that_fails_the_second_time_is_an_error_with_its_message() {
    let Some(child) = Child::running(|| {
        assert!(is_first_process(), "the port is taken");
        forking().test(interleaves);
    }) else {
        return;
    };
    let text = run_with_mark(&child);
    assert_contains(&text, "ended before it came to this harness");
    assert_contains(&text, "the port is taken");
}

#[test]
fn earlier_code_that_takes_another_path_is_an_error() {
    let Some(child) = Child::running(|| {
        if is_first_process() {
            forking().test(lost_update);
        } else {
            forking().test(interleaves);
        }
    }) else {
        return;
    };
    assert_contains(run_with_mark(&child), "must take the same path each time");
}

#[test]
#[ignore = "it waits for half a minute"]
fn earlier_code_that_blocks_the_second_time_is_an_error() {
    let Some(child) = Child::running(|| {
        if !is_first_process() {
            crate::isolation::block();
        }
        forking().timeout(std::time::Duration::from_secs(1)).test(interleaves);
    }) else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let mut command = child.command();
    command.arg("--ignored").env("SUITE_MARK", folder.path().join("mark"));
    assert_contains(Output::of(&mut command).text, "did not come to this harness in time");
}

#[test]
fn intlv_time_bounds_an_earlier_harness_in_the_copy_too() {
    let Some(child) = Child::running(|| {
        Harness::new().runs(1 << 40).test(interleaves);
        Harness::new().time_budget(std::time::Duration::MAX).test(interleaves);
        Harness::new().isolation(Isolation::Process).test(interleaves);
    }) else {
        return;
    };
    for runs in ["1_000_000_000", ""] {
        let output = child.run([("INTLV_TIME", "20ms"), ("INTLVR", runs)]);
        assert!(output.status.success(), "{}", output.text);
    }
}

#[cfg(target_env = "gnu")]
#[test]
fn it_works_when_the_dynamic_loader_is_started_by_name() {
    let Some(child) = Child::running(|| drop(forking().test(lost_update))) else { return };
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-")).unwrap();
    let program = env::current_exe().unwrap();
    let words = ["--library-path".as_ref(), "/nowhere".as_ref(), program.as_os_str()];
    let text = Output::of(&mut child.command_through(loader, words)).text;
    assert_contains(&text, "race: ");
    assert_contains(&text, " --test suite ");
}

#[test]
#[ignore = "it needs valgrind"]
fn it_works_under_valgrind() {
    let search = || drop(forking().runs(5).diagnose(false).test(interleaves));
    let Some(child) = Child::running(search) else { return };
    let program = env::current_exe().unwrap();
    for children in ["--trace-children=no", "--trace-children=yes"] {
        let words = ["--tool=none".as_ref(), children.as_ref(), program.as_os_str()];
        let output = Output::of(child.command_through("valgrind", words).arg("--ignored"));
        assert_contains(output.text, "ok. 1 passed");
    }
}

#[test]
fn the_death_of_the_copy_is_an_error() {
    let kill_parent = async || {
        let parent = rustix::process::getppid().unwrap();
        rustix::process::kill_process(parent, rustix::process::Signal::KILL).unwrap();
        crate::isolation::block()
    };
    assert_contains(
        forking().explore(kill_parent).unwrap_err(),
        "the process that forks the runs ended",
    );
}
