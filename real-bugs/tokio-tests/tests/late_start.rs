//! A test sleeps for a moment in place of waiting for its task to start.

use std::time::Duration;

use tokio::{
    sync::{oneshot, watch},
    time::sleep,
};

async fn cancels_a_running_job() {
    let (cancel, mut is_cancelled) = watch::channel(false);
    let (announce, has_started) = oneshot::channel();
    let job = tokio::spawn(async move {
        let was_in_time = !*is_cancelled.borrow();
        let _ = announce.send(());
        is_cancelled.wait_for(|is_cancelled| *is_cancelled).await.unwrap();
        was_in_time
    });
    match tokio_tests::is_fixed() {
        true => has_started.await.unwrap(),
        false => sleep(Duration::from_millis(5)).await,
    }
    cancel.send_replace(true);
    assert!(job.await.unwrap(), "the job was cancelled before it began");
}

tokio_tests::tests_of!(cancels_a_running_job);
