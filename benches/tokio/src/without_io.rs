use std::{sync::Arc, time::Duration};

use super::runtime::{
    spawn,
    sync::{Mutex, Semaphore, mpsc},
    time::{sleep, timeout},
};

const STAGES: u64 = 4;
const MESSAGES: u64 = 330;
const CONNECTIONS: usize = 3;
const CLIENTS: usize = 12;
const QUERIES: usize = 4;

/// Numbers go through stages, over channels that hold two.
pub async fn pipeline() {
    let (source, mut input) = mpsc::channel(2);
    spawn(async move {
        for number in 0..MESSAGES {
            source.send(number).await.unwrap();
        }
    });
    for _ in 0..STAGES {
        let (sender, receiver) = mpsc::channel(2);
        let mut own = std::mem::replace(&mut input, receiver);
        spawn(async move {
            while let Some(number) = own.recv().await {
                sender.send(number + 1).await.unwrap();
            }
        });
    }
    for number in 0..MESSAGES {
        assert_eq!(input.recv().await, Some(number + STAGES));
    }
}

/// Clients share a few connections, and would give up if they waited long for one.
pub async fn pool() {
    let pool = Arc::new((Semaphore::new(CONNECTIONS), Mutex::new(vec![0; CONNECTIONS])));
    let clients = [(); CLIENTS].map(|()| {
        let pool = Arc::clone(&pool);
        spawn(async move {
            let (permits, idle) = &*pool;
            for _ in 0..QUERIES {
                let _permit = timeout(Duration::from_secs(5), permits.acquire()).await.unwrap();
                let uses = idle.lock().await.pop().unwrap();
                sleep(Duration::from_millis(10)).await;
                idle.lock().await.push(uses + 1);
            }
        })
    });
    for client in clients {
        client.await.unwrap();
    }
    assert_eq!(pool.1.lock().await.iter().sum::<usize>(), CLIENTS * QUERIES);
}
