//! Releasing the last permit of a closed `mpsc` channel did not wake the receiver.

use interleavings::{Harness, spawn, yield_now};
use real_bugs::{Bug, Symptom};
use tokio::sync::mpsc;

fn main() {
    Bug::new(Harness::new(), Symptom::Deadlock).check(async || {
        let (sender, mut receiver) = mpsc::channel::<()>(1);
        let _spare = sender.clone();
        let producer = spawn(async move {
            if let Ok(permit) = sender.reserve_owned().await {
                yield_now().await;
                permit.release();
            }
        });
        let consumer = spawn(async move {
            receiver.close();
            while receiver.recv().await.is_some() {}
        });
        futures::try_join!(producer, consumer).unwrap();
    });
}
