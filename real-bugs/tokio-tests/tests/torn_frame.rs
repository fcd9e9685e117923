//! A `select!` drops a read that has taken a frame's length and not yet its contents.

use std::pin::pin;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex},
    sync::mpsc,
    time::timeout,
};

async fn read_frame(wire: &mut DuplexStream) -> Option<Vec<u8>> {
    let mut contents = vec![0; usize::from(wire.read_u8().await.ok()?)];
    wire.read_exact(&mut contents).await.ok()?;
    Some(contents)
}

async fn next_frame(mut wire: DuplexStream, mut pings: mpsc::Receiver<()>) -> Option<Vec<u8>> {
    loop {
        let mut reading = pin!(read_frame(&mut wire));
        tokio::select! {
            frame = &mut reading => return frame,
            Some(()) = pings.recv() => {}
        }
        if tokio_tests::is_fixed() {
            return reading.await;
        }
    }
}

async fn a_ping_does_not_disturb_a_frame() {
    let ((mut peer, wire), (ping, pings)) = (duplex(64), mpsc::channel(1));
    let reader = tokio::spawn(next_frame(wire, pings));
    tokio::spawn(async move {
        peer.write_u8(2).await.unwrap();
        peer.write_all(b"hi").await.unwrap();
    });
    tokio::spawn(async move { ping.send(()).await });
    let frame = timeout(tokio_tests::PATIENCE, reader).await.unwrap().unwrap();
    assert_eq!(frame.as_deref(), Some(&b"hi"[..]));
}

tokio_tests::tests_of!(a_ping_does_not_disturb_a_frame);
