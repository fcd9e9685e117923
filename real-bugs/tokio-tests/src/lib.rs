//! What the scenarios share. Each is one `#[tokio::test]`, which knows nothing of interleavings.

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    time::{Duration, Instant},
};

/// Longer than anything in a scenario takes, unless it hangs.
pub const PATIENCE: Duration = Duration::from_millis(500);
const STRESS_TIME: Duration = Duration::from_secs(10);

/// Whether a model of a bug is to have its fix.
pub fn is_fixed() -> bool {
    env::var_os("FIXED").is_some()
}

/// Repeats `scenario` on multi-thread tokio, and prints how long it took to fail.
pub fn stress(scenario: impl AsyncFn()) {
    let (runtime, started) = (tokio::runtime::Runtime::new().unwrap(), Instant::now());
    let mut failures = 0;
    panic::set_hook(Box::new(|_| ()));
    while started.elapsed() < STRESS_TIME {
        let round = AssertUnwindSafe(|| runtime.block_on(scenario()));
        failures += u32::from(panic::catch_unwind(round).is_err());
    }
    match started.elapsed().checked_div(failures) {
        Some(time) => println!("stress: {} ms", time.as_millis()),
        None => println!("stress: none in {STRESS_TIME:?}"),
    }
}

/// Makes the two tests of a scenario.
#[macro_export]
macro_rules! tests_of {
    ($scenario:ident) => {
        #[tokio::test]
        async fn scenario() {
            $scenario().await;
        }

        #[test]
        #[ignore = "it takes ten seconds"]
        fn stress() {
            $crate::stress($scenario);
        }
    };
}
