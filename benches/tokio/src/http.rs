use http_body_util::BodyExt;
use hyper::{Request, Response, body::Incoming, client, server, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

const CLIENTS: usize = 2;
const REQUESTS: usize = 5;

/// Clients send requests to an echo server, over the loopback network.
pub async fn http() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let server = server::conn::http1::Builder::new();
            tokio::spawn(server.serve_connection(TokioIo::new(socket), service_fn(echo)));
        }
    });
    let clients = [(); CLIENTS].map(|()| {
        tokio::spawn(async move {
            let socket = TokioIo::new(TcpStream::connect(address).await.unwrap());
            let (mut sender, connection) = client::conn::http1::handshake(socket).await.unwrap();
            tokio::spawn(connection);
            for _ in 0..REQUESTS {
                sender.ready().await.unwrap();
                let reply = sender.send_request(Request::new("hello".to_owned())).await.unwrap();
                assert_eq!(reply.collect().await.unwrap().to_bytes(), "hello");
            }
        })
    });
    for client in clients {
        client.await.unwrap();
    }
}

async fn echo(request: Request<Incoming>) -> hyper::Result<Response<String>> {
    let body = request.collect().await?.to_bytes();
    Ok(Response::new(String::from_utf8_lossy(&body).into_owned()))
}
