//! What `src/main.rs` runs under the command.

use std::{
    env, fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

#[tokio::test]
async fn pipeline() {
    tokio_programs::pipeline().await;
}

#[tokio::test(start_paused = true)]
async fn pool() {
    tokio_programs::pool().await;
}

#[tokio::test]
async fn http() {
    tokio_programs::http().await;
}

/// `TASKS` tasks make `OPERATIONS` atomic operations each. The peak of memory goes to `PEAK_FILE`.
#[tokio::test]
async fn growth() {
    let size = |name| env::var(name).map_or(2, |size| size.parse().unwrap());
    let (tasks, operations, count) =
        (size("TASKS"), size("OPERATIONS"), Arc::<AtomicUsize>::default());
    let counters = (0..tasks).map(|_| Arc::clone(&count)).map(|count| {
        tokio::spawn(async move {
            for _ in 0..operations {
                count.fetch_add(1, SeqCst);
            }
        })
    });
    for counter in Vec::from_iter(counters) {
        counter.await.unwrap();
    }
    assert_eq!(count.load(SeqCst), tasks * operations);
    if let Some(file) = env::var_os("PEAK_FILE") {
        fs::write(file, fs::read("/proc/self/status").unwrap()).unwrap();
    }
}
