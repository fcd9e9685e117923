//! A queued `reserve_many` gave its permits back to a closed channel without waking the receiver.

use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom};
use tokio::sync::mpsc;

fn main() {
    Bug::new(Harness::new(), Symptom::Deadlock).check(async || {
        let (sender, mut receiver) = mpsc::channel(2);
        sender.send("header").await.unwrap();
        let producer = spawn({
            let sender = sender.clone();
            async move {
                for permit in sender.reserve_many(2).await.into_iter().flatten() {
                    permit.send("row");
                }
            }
        });
        let consumer = spawn(async move {
            receiver.close();
            while receiver.recv().await.is_some() {
                yield_now().await;
            }
        });
        futures::try_join!(producer, consumer).unwrap();
    });
}
