//! What becomes of a run's output.

use std::{cell::Cell, env, process};

use interleavings::{Harness, Isolation, async_wrap};

use super::forking;
use crate::support::{Child, assert_contains, only_failure};

fn obeying_env() -> Harness {
    Harness::new().isolation(Isolation::Process)
}

async fn logged_deposits() {
    let balance = Cell::new(0);
    let deposit = async |name| {
        let seen = async_wrap(async { (balance.get(), println!("<{name} reads>")).0 }).await;
        async_wrap(async { (balance.set(seen + 1), eprintln!("<{name} writes>")) }).await;
    };
    futures::join!(deposit("ana"), deposit("bo"), deposit("cy"));
    assert_eq!(balance.get(), 3);
}

fn logs(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| line.starts_with('<')).collect()
}

#[test]
fn a_failure_shows_the_output_of_the_run_in_its_table_and_no_other() {
    let Some(child) = Child::running(|| {
        println!("[earlier]");
        obeying_env().jobs(2).test(logged_deposits);
    }) else {
        return;
    };
    // Most of these first fail in an order other than the shortest.
    for base in ["0", "10", "20", "30"] {
        let text = child.run([("INTLV_BASE", base), ("INTLVR", "10")]).text;
        assert_eq!(text.matches("[earlier]").count(), 1);
        let schedule = text.split_once("schedule: ").unwrap().1.split(' ').next().unwrap();
        // A replay prints standard output first, and then standard error.
        let replayed = child.run([("INTLVS", schedule)]).text;
        let (reads, writes): (Vec<_>, Vec<_>) =
            logs(&text).into_iter().partition(|line| line.contains("reads"));
        assert_eq!([reads, writes].concat(), logs(&replayed));
        assert_eq!(logs(&text).len(), 6, "{text}");
    }
}

#[test]
fn the_two_streams_are_shown_in_the_order_printed_even_if_the_run_crashes() {
    let body = async || {
        println!("<1>");
        eprintln!("<2>");
        println!("<3>");
        process::abort()
    };
    for diagnose in [true, false] {
        let report = forking().runs(3).diagnose(diagnose).explore(body).unwrap();
        assert_eq!(logs(&only_failure(&report).to_string()), ["<1>", "<2>", "<3>"]);
    }
}

#[test]
fn passing_runs_are_silent_except_under_intlvs() {
    let body = async || println!("\n<hello>");
    let Some(child) = Child::running(|| drop(obeying_env().runs(3).test(body))) else { return };
    let heard =
        |seed| logs(&child.run([("RUST_TEST_NOCAPTURE", "1"), ("INTLVS", seed)]).text).len();
    assert_eq!((heard(""), heard("7")), (0, 1));
}

#[test]
fn a_flood_of_output_keeps_its_start_and_its_end() {
    let body = async || {
        println!("[start]{}[end]", "#".repeat(env::var("FLOOD").unwrap().parse().unwrap()));
        panic!("too chatty")
    };
    let harness = obeying_env().runs(2).diagnose(false);
    let Some(child) = Child::running(|| drop(harness.test(body))) else { return };
    for (seed, most) in [("", 40_000), ("1", 1_100_000)] {
        let text = child.run([("FLOOD", "20000000"), ("INTLVS", seed)]).text;
        assert!(text.contains("[start]#") && text.contains("#[end]") && text.len() < most);
        assert_contains(&text, "bytes of output are left out");
    }
    let more_than_a_pipe_holds = child.run([("FLOOD", "500000"), ("INTLVS", "1")]).text;
    assert!(more_than_a_pipe_holds.contains(&"#".repeat(500_000)));
}

#[cfg(feature = "files")]
#[test]
fn the_page_and_the_json_have_the_output_as_text() {
    let Some(child) = Child::running(|| drop(obeying_env().test(logged_deposits))) else { return };
    let folder = tempfile::tempdir().unwrap();
    child.run([("INTLV_OUT", folder.path()), ("INTLVR", "10".as_ref())]);
    let mut files =
        Vec::from_iter(std::fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()));
    files.sort();
    let [page, json] = [0, 1].map(|index| std::fs::read_to_string(&files[index]).unwrap());
    assert_contains(page, "&lt;ana reads&gt;");
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(logs(json["failures"][0]["output"].as_str().unwrap()).len(), 6);
}
