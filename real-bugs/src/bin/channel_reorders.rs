//! A receiver that was polled without a wake-up got messages out of order.

use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom};

const MESSAGE: &str = "the messages came out of order";

fn main() {
    Bug::new(Harness::new().strict_wakers(true), Symptom::Panic(MESSAGE)).check(async || {
        let (sender, receiver) = flume::bounded(4);
        let producer = spawn(async move {
            for message in 0..6 {
                sender.send_async(message).await.unwrap();
                if message % 3 == 2 {
                    yield_now().await;
                }
            }
        });
        let consumer = spawn(async move {
            let mut received = Vec::new();
            while let Ok(message) = receiver.recv_async().await {
                received.push(message);
            }
            received
        });
        let ((), received) = futures::try_join!(producer, consumer).unwrap();
        assert_eq!(received, [0, 1, 2, 3, 4, 5], "{MESSAGE}");
    });
}
