//! Real loopback sockets. Each exchange is under a timeout, which must not fire.

use std::{
    io::{self, Read, Write},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use interleavings::{FailureKind, Isolation, choose, settle, time};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream, UdpSocket, UnixStream},
    time::timeout,
};

use super::{
    Log, MILLI, Passes, SECOND, Via, assert_correct, assert_passes, certain_failure, hosted,
    race_in,
};
use crate::support::assert_contains;

async fn tcp_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let client = TcpStream::connect(listener.local_addr()?).await?;
    Ok((client, listener.accept().await?.0))
}

/// Sends each of `writes` on its own, and has a task send them all back, `rounds` times.
async fn echo<S>(via: Via, pair: (S, S), writes: &[usize], rounds: usize) -> io::Result<()>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let ((mut near, mut far), total) = (pair, writes.iter().sum());
    via.detach(async move {
        let mut bytes = vec![0; total];
        while far.read_exact(&mut bytes).await.is_ok() {
            far.write_all(&bytes).await.unwrap();
        }
    });
    let exchange = async {
        for _ in 0..rounds {
            for &size in writes {
                near.write_all(&vec![7; size]).await?;
            }
            let mut bytes = vec![0; total];
            near.read_exact(&mut bytes).await?;
            assert!(bytes == vec![7; total]);
        }
        Ok(())
    };
    timeout(MILLI, exchange).await?
}

#[test]
fn small_writes_arrive_in_no_time() {
    assert_correct(async |via| echo(via, tcp_pair().await?, &[1, 1, 1], 3).await);
}

#[test]
fn small_writes_arrive_even_with_nagles_algorithm_turned_back_on() {
    assert_correct(async |via| {
        let (near, far) = tcp_pair().await?;
        near.set_nodelay(false)?;
        echo(via, (near, far), &[1, 1, 1], 3).await
    });
}

#[test]
fn large_writes_arrive_in_no_time() {
    for via in Via::ALL {
        let harness = hosted().runs(4);
        assert_passes(&harness, via, async || echo(via, tcp_pair().await?, &[8 << 20], 1).await);
        assert_passes(&harness, via, async || echo(via, UnixStream::pair()?, &[1 << 20], 1).await);
    }
}

#[test]
fn small_buffers_hold_nothing_up() {
    hosted().runs(4).passes(async || {
        let (server, client) = (TcpSocket::new_v4()?, TcpSocket::new_v4()?);
        for socket in [&server, &client] {
            socket.set_recv_buffer_size(4_096)?;
            socket.set_send_buffer_size(4_096)?;
        }
        server.bind(([127, 0, 0, 1], 0).into())?;
        let listener = server.listen(1)?;
        let near = client.connect(listener.local_addr()?).await?;
        echo(Via::Tokio, (near, listener.accept().await?.0), &[1 << 16], 1).await
    });
}

#[test]
fn datagrams_arrive_in_no_time() {
    assert_correct(async |via| {
        let server = UdpSocket::bind("127.0.0.1:0").await?;
        let (client, address) = (UdpSocket::bind("127.0.0.1:0").await?, server.local_addr()?);
        via.detach(async move {
            let (_, from) = server.recv_from(&mut [0; 4]).await.unwrap();
            server.send_to(b"pong", from).await.unwrap();
        });
        client.send_to(b"ping", address).await?;
        let mut reply = [0; 4];
        timeout(MILLI, client.recv(&mut reply)).await??;
        assert_eq!(&reply, b"pong");
        io::Result::Ok(())
    });
}

#[test]
fn localhost_is_found_by_name() {
    let report = hosted().runs(10).passes(async || {
        let listener = TcpListener::bind("localhost:0").await?;
        let connecting = TcpStream::connect(("localhost", listener.local_addr()?.port()));
        let near = timeout(MILLI, connecting).await??;
        echo(Via::SpawnTokio, (near, listener.accept().await?.0), &[1], 1).await
    });
    assert!(!report.to_string().contains("another OS thread"), "{report}");
}

#[test]
fn settle_waits_for_what_a_write_sets_off() {
    assert_correct(async |via| {
        let ((mut near, mut far), log) = (tcp_pair().await?, Log::default());
        let in_task = log.clone();
        via.detach(async move { in_task.push(far.read_u8().await.unwrap()) });
        settle().await;
        near.write_u8(7).await?;
        settle().await;
        assert_eq!(log.entries(), [7]);
        io::Result::Ok(())
    });
}

#[test]
fn a_peer_that_does_not_read_lets_a_timeout_fire() {
    hosted().runs(3).passes(async || {
        let (mut near, _far) = tcp_pair().await.unwrap();
        assert!(timeout(SECOND, near.write_all(&vec![0; 64 << 20])).await.is_err());
        assert_eq!(time::elapsed(), SECOND);
    });
}

#[test]
fn a_read_that_nobody_answers_is_a_deadlock() {
    let body = async || tcp_pair().await?.0.read_u8().await.map(drop);
    assert_eq!(certain_failure(hosted(), body).kind(), FailureKind::Deadlock);
}

#[test]
fn a_race_between_two_clients_is_found_and_replays_at_each_level() {
    let body = async || {
        let log = Log::default();
        for name in [1, 2] {
            let ((mut near, mut far), log) = (tcp_pair().await.unwrap(), log.clone());
            Via::SpawnTokio.detach(async move { log.push(far.read_u8().await.unwrap()) });
            Via::SpawnTokio.detach(async move { near.write_u8(name).await.unwrap() });
        }
        settle().await;
        assert_eq!(log.entries(), [1, 2]);
    };
    let report = hosted().explore(body).unwrap();
    let failure = race_in(&report);
    assert_eq!(failure.is_reproducible(), Some(true));
    assert!(failure.race().is_some(), "{report}");
    for &seed in failure.seeds() {
        assert_eq!(hosted().runs(1).seed(seed).diagnose(false).explore(body).unwrap().failed(), 1);
    }
    let isolated = hosted().isolation(Isolation::Thread).diagnose(false).explore(body).unwrap();
    assert_eq!(race_in(&isolated).seeds(), failure.seeds());
}

#[test]
fn a_socket_that_only_later_runs_open_works_even_if_its_task_may_panic() {
    let runs = AtomicU64::new(0);
    let report = hosted().allow_task_panics(true).passes(async || {
        if runs.fetch_add(1, Relaxed) > 0 && choose(2) == 1 {
            let opened = tokio::spawn(tcp_pair()).await;
            assert!(opened.is_ok_and(|pair| pair.is_ok()));
        }
    });
    assert_eq!(report.passed(), 30);
}

#[test]
fn a_server_on_a_thread_is_waited_for_and_the_report_warns_of_it() {
    let report = hosted().runs(3).passes(async || {
        let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
        let mut near = TcpStream::connect(listener.local_addr()?).await?;
        thread::spawn(move || {
            let (mut far, _) = listener.accept()?;
            far.read_exact(&mut [0])?;
            thread::sleep(20 * MILLI);
            far.write_all(&[7])
        });
        near.write_u8(1).await?;
        assert_eq!(near.read_u8().await?, 7);
        io::Result::Ok(())
    });
    assert_contains(report, "woken from another OS thread");
}
