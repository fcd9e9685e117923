//! Hyper's client says "channel closed" in place of what was wrong with the connection.

use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use tokio::{io::AsyncWriteExt, net::TcpListener, time::timeout};

async fn tells_why_a_request_failed() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    let server = tokio::spawn(async move {
        let (mut client, _) = listener.accept().await.unwrap();
        client.write_all(b"SSH-2.0\r\n").await.unwrap();
        client
    });
    let client = Client::builder(TokioExecutor::new()).build_http::<String>();
    let request = tokio::spawn(client.get(address.parse().unwrap()));
    // That the request can also hang is another bug.
    if let Ok(outcome) = timeout(tokio_tests::PATIENCE, request).await {
        let error = format!("{:?}", outcome.unwrap().unwrap_err());
        assert!(!error.contains("ChannelClosed"), "{error}");
    }
    server.abort();
}

tokio_tests::tests_of!(tells_why_a_request_failed);
