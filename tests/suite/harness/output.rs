//! The output of runs that share the test's process.

use interleavings::{choose, test};

use crate::support::Child;

#[test]
fn the_run_in_the_report_prints_last_under_a_heading() {
    let body = async || {
        let size = choose(100);
        println!("<size {size}>");
        assert_ne!(size % 50, 7, "too large");
    };
    let Some(child) = Child::running(|| drop(test(500, 0, body))) else { return };
    let text = child.run([("INTLVS", "")]).text;
    let (_, last) = text.split_once("---- output of the run in the report").unwrap();
    let printed = Vec::from_iter(last.lines().filter(|line| line.starts_with("<size")));

    let schedule = text.split_once("schedule: ").unwrap().1.split(' ').next().unwrap();
    let replayed = child.run([("INTLVS", schedule)]).text;
    assert_eq!(printed, Vec::from_iter(replayed.lines().filter(|line| line.starts_with("<size"))));
    assert!(printed.len() == 1 && !replayed.contains("---- output"));
}
