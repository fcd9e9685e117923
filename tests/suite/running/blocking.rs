//! Code that bridges from sync to async with `block_on`, as a destructor may.

use std::pin::pin;

use futures::{FutureExt, SinkExt, StreamExt, executor::block_on, poll, stream};
use interleavings::{async_wrap, async_wrap_stream, maybe_cancel, time, yield_now};

use super::{SECOND, never_fails, outcomes};
use crate::support::{assert_contains, explore, only_failure};

#[test]
fn wraps_pass_straight_through_a_block_on_inside_a_run() {
    never_fails(async || {
        let blocking = async {
            block_on(async {
                maybe_cancel(yield_now()).await;
                async_wrap_stream(Vec::new()).send(7).await.unwrap();
                time::timeout(SECOND, async_wrap_stream(stream::iter(0..3)).count()).await
            })
        };
        assert_eq!(async_wrap(blocking).await, Ok(3));

        let mut begun = pin!(async_wrap(async_wrap(async {})));
        if poll!(&mut begun).is_pending() {
            block_on(begun);
        }
        yield_now().await;
    });
}

#[test]
fn a_timer_inside_block_on_is_a_failure_and_not_a_hang() {
    let report = explore(async || block_on(time::sleep(SECOND)));
    assert_contains(only_failure(&report).message(), "cannot pass inside `block_on`");
}

#[test]
fn a_harness_that_is_itself_inside_block_on_still_delays() {
    let results = block_on(async { outcomes(async || async_wrap(async {}).now_or_never()) });
    assert_eq!(results, [None, Some(())].into());
}
