//! What reaches the terminal and the user's panic hook.

use std::{
    panic,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use interleavings::{spawn, test};

use crate::support::{Child, Output, assert_contains, explore, lost_update, only_failure};

const NO_VARIABLES: [(&str, &str); 0] = [];

fn shown(child: &Child) -> String {
    Output::of(child.command().arg("--nocapture")).text
}

#[test]
fn a_hundred_failing_runs_print_one_report() {
    let body = async || drop(spawn(async { panic!("out of stock") }).await);
    let Some(child) = Child::running(|| drop(test(100, 0, body))) else { return };
    for text in [child.run(NO_VARIABLES).text, shown(&child)] {
        assert_eq!(text.matches("panicked at").count(), 1, "{text}");
        assert_eq!(text.matches("out of stock").count(), 1, "{text}");
        assert_contains(text, format!("panicked at {}", file!()));
    }
}

#[test]
fn a_users_hook_sees_the_report_and_other_threads_but_not_the_runs() {
    let Some(child) = Child::running(|| {
        panic::set_hook(Box::new(|info| println!("hook: {info}")));
        test(3, 0, async || {
            drop(thread::spawn(|| panic!("elsewhere")).join());
            lost_update().await;
            panic!("always")
        });
    }) else {
        return;
    };
    let text = shown(&child);
    assert_contains(&text, "plainly broken");
    assert_contains(&text, "elsewhere");
    assert_eq!(text.matches("hook: ").count(), text.matches("elsewhere").count() + 1, "{text}");
}

#[test]
fn a_hook_that_is_set_between_harnesses_is_treated_the_same() {
    let Some(child) = Child::running(|| {
        let before = explore(lost_update);
        panic::set_hook(Box::new(|_| println!("hook")));
        assert_eq!(
            only_failure(&explore(lost_update)).to_string().lines().next(),
            only_failure(&before).to_string().lines().next()
        );
        drop(panic::catch_unwind(|| panic!("after the runs")));
    }) else {
        return;
    };
    let text = shown(&child);
    assert_contains(&text, "1 passed");
    assert_eq!(text.matches("hook\n").count(), 1, "{text}");
}

#[test]
fn under_a_seed_the_body_runs_once_and_its_panic_shows_as_usual() {
    fn the_culprit() {
        panic!("out of stock");
    }
    let line = line!() - 2;
    let body = async || {
        println!("the body began");
        the_culprit();
    };
    let Some(child) = Child::running(|| drop(test(100, 0, body))) else { return };
    let output = child.run([("INTLVS", "7"), ("RUST_BACKTRACE", "1")]);
    assert!(!output.status.success());
    assert_eq!(output.text.matches("the body began").count(), 1, "{}", output.text);
    assert_contains(&output.text, format!("panicked at {}:{line}", file!()));
    assert_contains(&output.text, "::the_culprit");
}

#[test]
fn a_double_panic_gives_its_seed_before_the_process_aborts() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("second");
        }
    }
    let body = async || {
        let _bomb = Bomb;
        panic!("first")
    };
    let Some(child) = Child::running(|| drop(test(100, 7, body))) else { return };
    // An abort may leave a core file.
    let folder = tempfile::tempdir().unwrap();
    let text = Output::of(child.command().current_dir(&folder)).text;
    ["INTLVS=7", "first", "second"].into_iter().for_each(|part| assert_contains(&text, part));
}

#[test]
fn a_hook_that_is_set_between_runs_does_not_split_one_bug_in_two() {
    let Some(child) = Child::running(|| {
        let is_first = AtomicBool::new(true);
        let report = explore(async || {
            if is_first.swap(false, Relaxed) {
                return panic::set_hook(Box::new(|_| println!("hook")));
            }
            panic!("out of stock");
        });
        println!("{}", only_failure(&report));
    }) else {
        return;
    };
    let text = shown(&child);
    assert_contains(&text, "(99 runs)");
    assert!(!text.contains("hook\n") && !text.contains("is not known"), "{text}");
}

#[test]
fn a_panic_that_no_hook_saw_says_that_its_line_is_not_known() {
    let report = explore(async || panic::resume_unwind(Box::new("out of stock")));
    assert_eq!(only_failure(&report).message(), "out of stock");
    assert_contains(&report, "is not known");
}

#[test]
fn a_harness_in_a_loop_warns_once() {
    let Some(child) = Child::running(|| (0..5).for_each(|_| drop(test(2, 0, async || {})))) else {
        return;
    };
    let text = child.run(NO_VARIABLES).text;
    assert_eq!(text.matches("nothing here was interleaved").count(), 1, "{text}");
}
