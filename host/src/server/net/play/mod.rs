//! The players' port: a WebSocket, and with a certificate WebTransport too. `docs/protocol.md` gives
//! their messages.

mod certificate;
mod patience;
mod upgrade;
mod websocket;
mod webtransport;

use std::{
    io,
    net::{SocketAddr, UdpSocket},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

pub use certificate::Certificate;
use serde_json::json;

use super::{
    descriptors,
    tcp_server::{Room, TcpServer},
};
use crate::players::{admission::Refusal, door::Door};

const PATH: &str = "/play";
/// The codes that a client closes with: once another shard has admitted it, and to resume elsewhere.
const TRANSFERRED: u16 = 4001;
const RESUMING: u16 = 4002;
/// How long a client has to take its last messages.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// With port 0, how often to look for one that is free for UDP as well.
const PORT_TRIES: usize = 16;

/// What all of a listener's connections share.
#[derive(Clone)]
struct Port {
    door: Door,
    certificate: Option<Certificate>,
    /// Each seated connection holds it.
    seated: Weak<()>,
}

impl Port {
    fn handshake_time(&self) -> Duration {
        Duration::from_millis(self.door.config().door.handshake_ms.into())
    }

    fn silence(&self) -> Duration {
        Duration::from_millis(self.door.config().door.silence_ms.into())
    }
}

fn refusal_notice(refusal: Refusal) -> String {
    let mut notice = json!({"refused": refusal.reason()});
    if let Some(detail) = refusal.detail() {
        notice["detail"] = detail.into();
    }
    notice.to_string()
}

/// Serves `/play` for one door, until it is dropped.
#[derive(Debug)]
pub struct Listener {
    server: TcpServer,
    seated: Arc<()>,
}

impl Listener {
    /// Takes WebSockets. Port 0 picks a free one.
    pub fn bind(address: SocketAddr, door: Door) -> io::Result<Self> {
        Self::start(address, door, None).map(|it| it.0)
    }

    /// Takes WebSockets with and without TLS, and WebTransport on the same port of UDP.
    pub fn bind_with_certificate(
        address: SocketAddr,
        door: Door,
        certificate: Certificate,
    ) -> io::Result<Self> {
        let mut tries = if address.port() == 0 { PORT_TRIES } else { 1 };
        loop {
            let (listener, port) = Self::start(address, door.clone(), Some(certificate.clone()))?;
            tries -= 1;
            match UdpSocket::bind(listener.address()) {
                Ok(socket) => {
                    let inside = listener.server.enter();
                    webtransport::start(socket, port, &certificate)?;
                    drop(inside);
                    return Ok(listener);
                }
                Err(error) if tries == 0 => return Err(error),
                Err(_) => {}
            }
        }
    }

    fn start(
        address: SocketAddr,
        door: Door,
        certificate: Option<Certificate>,
    ) -> io::Result<(Self, Port)> {
        let (seated, connections) = (Arc::new(()), descriptors::for_players());
        let threads =
            std::thread::available_parallelism().map_or(1, |it| (it.get() / 4).clamp(1, 4));
        let seats = door.config().door.capacity;
        if connections < seats as usize {
            tracing::warn!(
                "the limit on open files leaves room for {connections} players, and `door.capacity` is {seats}; raise it with `ulimit -n`"
            );
        }
        let port = Port { door: door.clone(), certificate, seated: Arc::downgrade(&seated) };
        let (room, shared) = (
            Room { connections, lobby: move || door.config().door.handshakes as usize },
            port.clone(),
        );
        let server = TcpServer::start("tw-play", address, threads, room, move |arrival| {
            tokio::spawn(websocket::serve(arrival, shared.clone()));
        })?;
        Ok((Self { server, seated }, port))
    }

    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.server.address
    }

    /// After the host has been dropped, gives its clients up to a second to hear of it.
    pub fn close(self) {
        let start = Instant::now();
        while Arc::strong_count(&self.seated) > 1 && start.elapsed() < CLOSE_TIMEOUT / 2 {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
