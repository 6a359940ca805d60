//! Makes a WebSocket of a connection, or answers its request with an HTTP error.

use std::convert::Infallible;

use hyper::{
    Request, Response, StatusCode,
    body::Incoming,
    header::{self, HeaderValue},
    server::conn::http1,
    service::service_fn,
    upgrade::Upgraded,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::server::create_response_with_body,
        protocol::{Role, WebSocketConfig},
    },
};

use super::{Certificate, PATH};
use crate::players::admission::MAX_TICKET_BYTES;

/// The first byte of a TLS handshake, with which no HTTP request begins.
const TLS_HANDSHAKE: u8 = 22;
/// Room for a ticket in its notice.
pub(super) const MAX_HELLO_BYTES: usize = MAX_TICKET_BYTES + 1024;
const MAX_REQUEST_BYTES: usize = 64 << 10;

pub(super) type Socket = WebSocketStream<TokioIo<Upgraded>>;

pub(super) async fn accept(stream: TcpStream, certificate: Option<&Certificate>) -> Option<Socket> {
    let mut first = [0];
    stream.peek(&mut first).await.ok()?;
    let upgraded = match certificate.filter(|_| first == [TLS_HANDSHAKE]) {
        Some(certificate) => {
            Box::pin(async { answer(certificate.acceptor().accept(stream).await.ok()?).await })
                .await
        }
        None => Box::pin(answer(stream)).await,
    };
    let limits = WebSocketConfig::default()
        .read_buffer_size(2048)
        .max_message_size(Some(MAX_HELLO_BYTES))
        .max_frame_size(Some(MAX_HELLO_BYTES));
    Some(
        WebSocketStream::from_raw_socket(TokioIo::new(upgraded?), Role::Server, Some(limits)).await,
    )
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Option<Upgraded> {
    let upgrade = Mutex::new(None);
    let service = service_fn(|mut request: Request<Incoming>| {
        let response = respond(&request);
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            *upgrade.lock() = Some(hyper::upgrade::on(&mut request));
        }
        async { Ok::<_, Infallible>(response) }
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(MAX_REQUEST_BYTES).half_close(true);
    builder.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok()?;
    upgrade.into_inner()?.await.ok()
}

fn respond(request: &Request<Incoming>) -> Response<String> {
    let (status, why) = match create_response_with_body(request, String::new) {
        _ if request.uri().path() != PATH => {
            (StatusCode::NOT_FOUND, format!("players connect at {PATH}\n"))
        }
        Ok(response) => return response,
        Err(error) => {
            (StatusCode::UPGRADE_REQUIRED, format!("{error}; connect here with a WebSocket\n"))
        }
    };
    let mut response = Response::new(why);
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, "text/plain; charset=utf-8"),
        (header::CONNECTION, "upgrade, close"),
        (header::UPGRADE, "websocket"),
        (header::SEC_WEBSOCKET_VERSION, "13"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
