//! Asks which worker it is on, as only tokio's unstable API can.

use tokio::runtime::worker_index;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn only_tasks_are_on_workers() {
    for task in [(); 4].map(|()| tokio::spawn(async { worker_index() })) {
        assert!(task.await.unwrap().unwrap() < 2);
    }
    assert_eq!(worker_index(), None);
}
