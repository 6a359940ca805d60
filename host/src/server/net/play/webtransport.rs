//! Protocol 2 over WebTransport: packets and reports in datagrams, and the rest on one stream.

use std::{io, net::UdpSocket, sync::Arc};

use tokio::{io::AsyncReadExt, time};
use web_transport_quinn::{
    RecvStream, Request, SendStream, Session, SessionError, WebTransportError,
    http::StatusCode,
    quinn::{
        self, Endpoint, EndpointConfig, Incoming, ServerConfig, TokioRuntime, TransportConfig,
        crypto::rustls::QuicServerConfig,
    },
};

use super::{
    CLOSE_TIMEOUT, Certificate, PATH, Port, RESUMING, TRANSFERRED,
    patience::{self, PING, Watchdog},
    refusal_notice,
    upgrade::MAX_HELLO_BYTES,
};
use crate::{
    players::door::{Connection, MAX_REPORT_BYTES, Outgoing},
    server::net::lobby::{Eviction, Lobby, LobbyPlace},
};

/// What is buffered for one client, in each direction, of its streams and of its datagrams.
const BUFFER_BYTES: u32 = 128 << 10;
/// Of each kind. HTTP/3 needs a few for itself.
const MAX_STREAMS: u8 = 8;

/// Serves on the runtime that it is called in.
pub(super) fn start(socket: UdpSocket, port: Port, certificate: &Certificate) -> io::Result<()> {
    let mut transport = TransportConfig::default();
    transport
        .max_concurrent_bidi_streams(MAX_STREAMS.into())
        .max_concurrent_uni_streams(MAX_STREAMS.into())
        .stream_receive_window((BUFFER_BYTES / 2).into())
        .receive_window(BUFFER_BYTES.into())
        .send_window(BUFFER_BYTES.into())
        .datagram_receive_buffer_size(Some(BUFFER_BYTES as usize))
        .datagram_send_buffer_size(BUFFER_BYTES as usize)
        // Packets are cut to the size that a connection starts with, which must therefore hold.
        .mtu_discovery_config(None)
        // The watchdog does this, and allows for the server's own pauses.
        .max_idle_timeout(None);
    let tls = QuicServerConfig::try_from(certificate.quic_config()).map_err(io::Error::other)?;
    let mut config = ServerConfig::with_crypto(Arc::new(tls));
    config.transport_config(transport.into()).max_incoming(1 << 12).incoming_buffer_size(16 << 10);
    let endpoint =
        Endpoint::new(EndpointConfig::default(), Some(config), socket, Arc::new(TokioRuntime))?;
    tokio::spawn(async move {
        let lobby = Lobby::default();
        while let Some(incoming) = endpoint.accept().await {
            // A forged address could otherwise push real clients out of the lobby.
            if !incoming.remote_address_validated() {
                _ = incoming.retry();
                continue;
            }
            lobby.make_room(port.door.config().door.handshakes as usize, false);
            tokio::spawn(serve(incoming, lobby.enter(), port.clone()));
        }
    });
    Ok(())
}

/// Closes a connection when it is dropped. The library's own task would keep it open.
struct Closer(quinn::Connection);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.close(0u8.into(), b"");
    }
}

struct Peer {
    session: Session,
    sender: SendStream,
    receiver: RecvStream,
    _closer: Closer,
}

async fn serve(incoming: Incoming, (place, eviction): (LobbyPlace, Eviction), port: Port) {
    let admitted = tokio::select! {
        admitted = handshake(incoming, &port) => admitted,
        () = patience::wait(port.handshake_time()) => None,
        _ = eviction => None,
    };
    drop(place);
    let Some((mut peer, connection)) = admitted else { return };
    let (_counted, watchdog) = (port.seated.upgrade(), Watchdog::new(port.silence()));
    let Peer { session, sender, receiver, .. } = &mut peer;
    let mut writing = std::pin::pin!(write(session, sender, &connection, &watchdog));
    let is_writing = tokio::select! {
        biased;
        () = read_datagrams(session, &connection, &watchdog) => true,
        () = read_stream(receiver, &connection, &watchdog) => true,
        _ = &mut writing => false,
        () = watchdog.expiry() => {
            connection.suspend("timed-out");
            true
        }
    };
    if connection.is_seated() {
        // A browser resets its streams before it says why.
        match time::timeout(CLOSE_TIMEOUT / 4, session.closed()).await {
            Ok(SessionError::WebTransportError(WebTransportError::Closed(0, _))) => {
                connection.leave("closed")
            }
            Ok(SessionError::WebTransportError(WebTransportError::Closed(code, _)))
                if code == u32::from(TRANSFERRED) =>
            {
                connection.leave_for_transfer();
            }
            _ => connection.suspend("closed"),
        }
    }
    if is_writing {
        _ = time::timeout(CLOSE_TIMEOUT, writing).await;
    }
    session.close(RESUMING.into(), b"");
    _ = time::timeout(CLOSE_TIMEOUT, quinn::Connection::closed(session)).await;
}

async fn handshake(incoming: Incoming, port: &Port) -> Option<(Peer, Connection)> {
    let closer = Closer(incoming.await.ok()?);
    let request = Request::accept(closer.0.clone()).await.ok()?;
    if request.url.path() != PATH {
        // `reject` would close the control stream, which a client takes as an error before it reads the status.
        let _answered = request.respond(StatusCode::NOT_FOUND).await;
        _ = time::timeout(CLOSE_TIMEOUT, closer.0.closed()).await;
        return None;
    }
    let session = request.ok().await.ok()?;
    let (mut sender, mut receiver) = session.accept_bi().await.ok()?;
    let hello = read_message(&mut receiver, MAX_HELLO_BYTES).await.ok()?.unwrap_or_default();
    match port.door.greet(&hello, Some(session.max_datagram_size())) {
        Ok(connection) => Some((Peer { session, sender, receiver, _closer: closer }, connection)),
        Err(refusal) => {
            write_message(&mut sender, refusal_notice(refusal).as_bytes()).await?;
            _ = time::timeout(CLOSE_TIMEOUT, finish(&session, &mut sender)).await;
            None
        }
    }
}

/// `None` if it is too large.
async fn read_message(receiver: &mut RecvStream, max_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    let length = receiver.read_u32_le().await? as usize;
    if length > max_bytes {
        return Ok(None);
    }
    let mut message = vec![0; length];
    AsyncReadExt::read_exact(receiver, &mut message).await?;
    Ok(Some(message))
}

async fn write_message(sender: &mut SendStream, message: &[u8]) -> Option<()> {
    sender.write_all(&[&(message.len() as u32).to_le_bytes(), message].concat()).await.ok()
}

/// Waits for the client to close. Were the server to close first, the client could lose what it has yet to read.
async fn finish(session: &Session, sender: &mut SendStream) {
    _ = sender.finish();
    session.closed().await;
}

async fn read_datagrams(session: &Session, connection: &Connection, watchdog: &Watchdog) {
    while connection.is_seated()
        && let Ok(report) = session.read_datagram().await
    {
        watchdog.hear();
        connection.receive(&report);
    }
}

async fn read_stream(receiver: &mut RecvStream, connection: &Connection, watchdog: &Watchdog) {
    while connection.is_seated()
        && let Ok(report) = read_message(receiver, MAX_REPORT_BYTES).await
    {
        watchdog.hear();
        match report {
            Some(report) => connection.receive(&report),
            None => connection.leave("too-big"),
        }
    }
}

async fn write(
    session: &Session,
    sender: &mut SendStream,
    connection: &Connection,
    watchdog: &Watchdog,
) -> Option<()> {
    let (mut timer, mut mark) = (watchdog.ping_timer(), 0);
    loop {
        tokio::select! {
            next = connection.next() => match next? {
                Outgoing::Datagram(packet) => session.send_datagram(packet.into()).ok()?,
                Outgoing::Stream(message) => write_message(sender, &message).await?,
                _ => return time::timeout(CLOSE_TIMEOUT, finish(session, sender)).await.ok(),
            },
            _ = timer.tick() => {
                if watchdog.is_silent_since(&mut mark) {
                    write_message(sender, &PING).await?;
                }
            }
        }
    }
}
