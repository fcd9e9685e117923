//! A customer's side of a connection.

use http_body_util::Full;
use hyper::{Request, StatusCode, body::Bytes, client::conn::http1};
use hyper_util::rt::TokioIo;
use interleavings::spawn_tokio;
use tokio::io::DuplexStream;

use crate::BoxError;

pub async fn book(
    socket: DuplexStream,
    seat: &str,
    customer: &'static str,
) -> Result<StatusCode, BoxError> {
    let (mut sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
    spawn_tokio(connection);
    let request = Request::put(format!("/seats/{seat}")).body(Full::<Bytes>::from(customer))?;
    Ok(sender.send_request(request).await?.status())
}
