//! What a user is told after a common mistake.

use interleavings::spawn_tokio;
use tokio::time::{pause, resume, sleep};

use super::{SECOND, certain_failure, hosted};
use crate::support::{assert_contains, harness};

#[test]
fn spawn_tokio_with_no_runtime_names_the_setting_and_the_line() {
    let failure = certain_failure(harness(), async || drop(spawn_tokio(async {})));
    assert_contains(&failure, format!("{}:{}", file!(), line!() - 1));
    assert_contains(failure, "add `.tokio()`");
}

#[test]
fn tokios_own_functions_with_no_runtime_name_the_setting() {
    let spawning = certain_failure(harness(), async || drop(tokio::spawn(async {})));
    let sleeping = certain_failure(harness(), async || sleep(SECOND).await);
    for failure in [spawning, sleeping] {
        assert_contains(failure, "add `.tokio()`");
    }
}

#[test]
fn pausing_the_clock_again_is_explained() {
    assert_contains(certain_failure(hosted(), async || pause()), "starts with the clock paused");
}

#[test]
fn resuming_the_clock_is_a_failure_that_says_why() {
    let failure = certain_failure(hosted(), async || {
        resume();
        sleep(SECOND).await;
    });
    assert_contains(failure, "leave out `tokio::time::resume`");
}

#[test]
fn a_socket_is_explained() {
    let body = async || tokio::net::TcpListener::bind("127.0.0.1:0").await.map(drop);
    assert_contains(certain_failure(hosted(), body), "Use `tokio::io::duplex`");
}
