//! What `src/search/` runs under the command.

use thread_programs::{Actor, passes_on_threads, programs, run_log::Run, with_programs};

fn on_threads(test: &str, program: fn() -> Vec<Actor>) {
    let Some(run) = Run::start(test) else { return };
    assert!(passes_on_threads(program()));
    run.end_well();
}

async fn on_tasks(test: &str, program: fn() -> Vec<Actor>) {
    let Some(run) = Run::start(test) else { return };
    let tasks = program().into_iter().map(|actor| tokio::spawn(async { actor() }));
    for task in Vec::from_iter(tasks) {
        task.await.unwrap();
    }
    run.end_well();
}

macro_rules! tests {
    ($($name:ident)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn threads() {
                on_threads(concat!(stringify!($name), ".threads"), programs::$name);
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
            async fn tasks() {
                on_tasks(concat!(stringify!($name), ".tasks"), programs::$name).await;
            }
        }
    )*};
}

with_programs!(tests);
