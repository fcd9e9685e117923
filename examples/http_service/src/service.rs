//! The code under test. It knows nothing of the harness.

use std::{convert::Infallible, sync::Arc, time::Duration};

use http_body_util::{BodyExt, Empty};
use hyper::{
    Request, Response, StatusCode,
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    time::timeout,
};

use crate::pool::Pool;

const REQUEST_TIMEOUT: Duration = Duration::from_millis(120);

#[derive(Clone, Copy)]
pub enum Handler {
    CheckThenBook,
    BookIfFree,
}

pub struct Service {
    pool: Pool,
    handler: Handler,
}

impl Service {
    pub fn new(pool: Pool, handler: Handler) -> Self {
        Self { pool, handler }
    }

    /// Answers the requests of one connection.
    pub async fn serve(
        self: Arc<Self>,
        socket: impl AsyncRead + AsyncWrite + Unpin,
    ) -> hyper::Result<()> {
        let service = service_fn(|request| self.respond(request));
        // The date would come from the real clock.
        http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(socket), service)
            .await
    }

    async fn respond(
        &self,
        request: Request<Incoming>,
    ) -> Result<Response<Empty<Bytes>>, Infallible> {
        let mut response = Response::default();
        *response.status_mut() = match timeout(REQUEST_TIMEOUT, self.book(request)).await {
            Ok(Ok(())) => StatusCode::CREATED,
            Ok(Err(refusal)) => refusal,
            Err(_) => StatusCode::GATEWAY_TIMEOUT,
        };
        Ok(response)
    }

    /// `PUT /seats/{seat}`, with the customer as the body.
    async fn book(&self, request: Request<Incoming>) -> Result<(), StatusCode> {
        let (head, body) = request.into_parts();
        let seat = head.uri.path().strip_prefix("/seats/").ok_or(StatusCode::NOT_FOUND)?;
        let body = body.collect().await.map_err(|_| StatusCode::BAD_REQUEST)?.to_bytes();
        let customer = str::from_utf8(&body).map_err(|_| StatusCode::BAD_REQUEST)?;

        let connection = self.pool.get().await.ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
        let is_booked = match self.handler {
            Handler::CheckThenBook => {
                let is_free = connection.owner(seat).await.is_none();
                if is_free {
                    connection.set_owner(seat, customer).await;
                }
                is_free
            }
            Handler::BookIfFree => connection.set_owner_if_free(seat, customer).await,
        };
        if is_booked { Ok(()) } else { Err(StatusCode::CONFLICT) }
    }
}
