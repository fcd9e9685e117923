//! `#[async_test]`. The errors for wrong arguments are tested in the `macros` crate.

use std::{cell::Cell, num::ParseIntError, time::Duration};

use interleavings::{Isolation, Search, async_test, async_wrap, choose, spawn, time, yield_now};

use crate::support::{Child, Output, assert_contains, lost_update};

/// What one of this file's ignored tests prints when it is asked for.
fn output_of(ignored_test: &str, variables: &[(&str, &str)]) -> String {
    let name = format!("isolation::attribute::{ignored_test}");
    let mut command = Child::running(|| {}).unwrap().command();
    Output::of(command.args(["--ignored", "--nocapture", &name]).envs(variables.iter().copied()))
        .text
}

#[async_test]
async fn the_body_is_in_a_run() {
    let (left, right) = (spawn(async { 1 }), spawn(async { 2 }));
    assert_eq!(left.await.unwrap() + right.await.unwrap(), 3);
}

#[async_test(runs = 1)]
async fn it_may_return_a_result() -> Result<(), ParseIntError> {
    assert_eq!("7".parse::<u8>()?, 7);
    Ok(())
}

#[async_test]
#[should_panic(expected = "InvalidDigit")]
async fn an_error_fails_the_test() -> Result<(), ParseIntError> {
    "seven".parse::<u8>().map(drop)
}

#[should_panic(expected = "race: ")]
#[async_test(ignore_env)]
async fn should_panic_may_come_first() {
    lost_update().await;
}

const FAILING_LINE: u32 = line!() + 4;
#[async_test(runs = 3 * 4, seed = 77, diagnose = false)]
#[ignore = "other tests run it, and read its report"]
#[should_panic(expected = "deadlock")]
async fn stalls() {
    std::future::pending::<()>().await;
}

#[test]
fn the_report_has_the_settings_the_functions_line_and_its_name() {
    let text = output_of("stalls", &[]);
    assert_contains(&text, "all 12 runs failed");
    assert_contains(&text, format!("the body of the test at {}:{FAILING_LINE}", file!()));
    assert_contains(&text, "replay: INTLVS=77 ");
    assert_contains(&text, "--exact isolation::attribute::stalls");
    assert!(!text.contains("schedule:"), "{text}");
}

#[test]
fn variables_override_the_arguments() {
    assert_contains(output_of("stalls", &[("INTLVR", "5")]), "all 5 runs failed");
}

#[async_test(max_steps = 10, ignore_env = true)]
#[should_panic(expected = "within 10 steps")]
async fn it_takes_max_steps() {
    loop {
        yield_now().await;
    }
}

#[async_test(search = Search::Exhaustive, ignore_env,)]
#[should_panic(expected = "1 of 3 runs failed")]
async fn it_takes_a_search() {
    assert_ne!(choose(3), 1);
}

#[async_test(runs = 1, allow_task_panics)]
async fn a_switch_alone_is_on() {
    assert!(spawn(async { panic!() }).await.is_err());
}

#[async_test(runs = 1, allow_task_panics = false)]
#[should_panic(expected = "in the task spawned at")]
async fn a_switch_can_be_off() {
    assert!(spawn(async { panic!() }).await.is_err());
}

#[async_test(latency = Duration::from_secs(1), ignore_env)]
#[should_panic(expected = "it took time")]
async fn it_takes_latency() {
    async_wrap(async {}).await;
    assert!(time::elapsed().is_zero(), "it took time");
}

#[async_test(strict_wakers, ignore_env)]
#[should_panic(expected = "deadlock")]
async fn it_takes_strict_wakers() {
    let (mut is_first, is_done) = (true, std::rc::Rc::new(Cell::new(false)));
    std::future::poll_fn(|cx| {
        if std::mem::take(&mut is_first) {
            let (waker, is_done) = (cx.waker().clone(), is_done.clone());
            spawn(async move {
                is_done.set(true);
                waker.wake();
            });
        }
        if is_done.get() { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
    })
    .await;
}

#[async_test(
    runs = 20,
    jobs = 2,
    isolation = Isolation::Thread,
    time_budget = Duration::from_secs(60),
    timeout = Duration::from_secs(30),
)]
async fn it_takes_isolation_jobs_and_times() {
    thread_local!(static IS_USED: Cell<bool> = const { Cell::new(false) });
    assert!(!IS_USED.replace(true));
    futures::join!(yield_now(), yield_now());
}

async fn fails_on_the_last_of_many() {
    assert_ne!(choose(50), 49);
}

fn its_schedule() -> interleavings::Schedule {
    let harness = crate::support::harness().search(Search::Exhaustive);
    harness.explore(fails_on_the_last_of_many).unwrap().failures()[0].schedule().unwrap().clone()
}

#[async_test(replay = its_schedule())]
#[should_panic(expected = "1 of 1 run failed")]
async fn it_takes_a_schedule() {
    fails_on_the_last_of_many().await;
}

#[cfg(feature = "tokio")]
#[async_test(runs = 1, tokio)]
async fn it_takes_tokio() {
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert_eq!(time::elapsed(), Duration::from_secs(60));
}

#[cfg(all(feature = "process", target_os = "linux"))]
#[async_test(runs = 2, isolation = Isolation::Process)]
#[should_panic(expected = "SIGABRT")]
async fn it_takes_process_isolation() {
    std::process::abort()
}

/// Names that the expansion might trip over.
#[expect(dead_code, non_upper_case_globals)]
mod among_awkward_names {
    use ::interleavings::*;

    mod core {}
    struct Harness;
    const harness: u64 = 1;

    #[async_test(runs = harness)]
    async fn r#match() {
        #![allow(unused_variables)]
        let unused = ();
        assert_eq!(choose(1), 0);
    }

    macro_rules! generate {
        ($name:ident, $runs:expr) => {
            #[async_test(runs = $runs, ignore_env)]
            #[should_panic(expected = "all 2 runs failed")]
            async fn $name() {
                unimplemented!()
            }
        };
    }
    generate!(a_macro_may_write_it, 1 + 1);
}
