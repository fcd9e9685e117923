//! `notify_waiters` reaches only those who wait, and a server that is busy does not.

use std::sync::Arc;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::timeout,
};

async fn greet_until_stopped(listener: TcpListener, shutdown: Arc<Notify>) {
    loop {
        let mut client = tokio::select! {
            accepted = listener.accept() => accepted.unwrap().0,
            () = shutdown.notified() => break,
        };
        client.write_u8(1).await.unwrap();
        // It is done with a client once that has hung up.
        client.read_u8().await.unwrap_err();
    }
}

async fn stops_after_its_last_client() {
    let (listener, shutdown) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::default());
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let server = tokio::spawn(greet_until_stopped(listener, Arc::clone(&shutdown)));
    client.read_u8().await.unwrap();
    client.shutdown().await.unwrap();
    client.read_u8().await.unwrap_err();
    match tokio_tests::is_fixed() {
        true => shutdown.notify_one(),
        false => shutdown.notify_waiters(),
    }
    timeout(tokio_tests::PATIENCE, server).await.unwrap().unwrap();
}

tokio_tests::tests_of!(stops_after_its_last_client);
