//! The players' WebSocket. `docs/protocol.md` gives its messages.

use std::{
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::{
    net::TcpStream,
    time::{self, MissedTickBehavior},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        handshake::server::{ErrorResponse, Request, Response},
        http::StatusCode,
        protocol::{CloseFrame, WebSocketConfig, frame::coding::CloseCode},
    },
};

use super::{
    descriptors,
    tcp_server::{Arrival, Room, TcpServer},
};
use crate::players::{
    admission::MAX_TICKET_BYTES,
    door::{Connection, Door, Outgoing},
};

const MESSAGE: u8 = 2;
const TRANSFERRED: u16 = 4001;
/// How long a client has to take its last messages.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

type Socket = WebSocketStream<TcpStream>;

/// The pings that have had no answer. They are random, so only a client that reads can answer one.
#[derive(Default)]
struct Pings(Mutex<Vec<[u8; 8]>>);

impl Pings {
    fn make(&self) -> Message {
        let nonce = getrandom::u64().unwrap_or_default().to_le_bytes();
        self.0.lock().push(nonce);
        Message::Ping(nonce.to_vec().into())
    }

    fn is_answer(&self, pong: &[u8]) -> bool {
        let mut waiting = self.0.lock();
        let Some(answered) = waiting.iter().position(|nonce| nonce == pong) else { return false };
        waiting.drain(..=answered);
        true
    }
}

/// Serves `/play` for one door, until it is dropped.
#[derive(Debug)]
pub struct Listener {
    server: TcpServer,
    /// Each seated connection holds a clone.
    seated: Arc<()>,
}

impl Listener {
    /// Port 0 picks a free one.
    pub fn bind(address: SocketAddr, door: Door) -> io::Result<Self> {
        let (seated, connections) = (Arc::new(()), descriptors::for_players());
        let (seated_weak, threads) = (
            Arc::downgrade(&seated),
            std::thread::available_parallelism().map_or(1, |it| (it.get() / 4).clamp(1, 4)),
        );
        let seats = door.config().door.capacity;
        if connections < seats as usize {
            tracing::warn!(
                "the limit on open files leaves room for {connections} players, and `door.capacity` is {seats}; raise it with `ulimit -n`"
            );
        }
        let settings = door.clone();
        let room = Room { connections, lobby: move || settings.config().door.handshakes as usize };
        let server = TcpServer::start("tw-play", address, threads, room, move |arrival| {
            let (door, seated_weak) = (door.clone(), seated_weak.clone());
            tokio::spawn(async move {
                let Arrival { stream, place, eviction } = arrival;
                let admitted = tokio::select! {
                    admitted = handshake(stream, &door) => admitted,
                    _ = eviction => None,
                };
                place.leave_lobby();
                if let Some((socket, connection)) = admitted {
                    let _counted = seated_weak.upgrade();
                    serve(
                        socket,
                        connection,
                        Duration::from_millis(door.config().door.silence_ms.into()),
                    )
                    .await;
                }
            });
        })?;
        Ok(Self { server, seated })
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

#[allow(clippy::result_large_err, reason = "the library sets the signature")]
fn check_path(request: &Request, response: Response) -> Result<Response, ErrorResponse> {
    if request.uri().path() == "/play" {
        return Ok(response);
    }
    let mut refusal = ErrorResponse::new(Some("players connect at /play".to_owned()));
    *refusal.status_mut() = StatusCode::NOT_FOUND;
    Err(refusal)
}

async fn handshake(stream: TcpStream, door: &Door) -> Option<(Socket, Connection)> {
    let deadline =
        time::Instant::now() + Duration::from_millis(door.config().door.handshake_ms.into());
    let limits = WebSocketConfig::default()
        .read_buffer_size(2048)
        .max_message_size(Some(MAX_TICKET_BYTES))
        .max_frame_size(Some(MAX_TICKET_BYTES));
    let upgrade = tokio_tungstenite::accept_hdr_async_with_config(stream, check_path, Some(limits));
    let mut socket = time::timeout_at(deadline, upgrade).await.ok()?.ok()?;
    let first = async {
        // A few pings may come first.
        for _ in 0..8 {
            match socket.next().await?.ok()? {
                Message::Ping(_) | Message::Pong(_) => {}
                message => return message.into_text().ok(),
            }
        }
        None
    };
    let token = time::timeout_at(deadline, first).await.ok().flatten();
    match door.admit(token.as_deref().unwrap_or_default()) {
        Ok(connection) => Some((socket, connection)),
        Err(refusal) => {
            let mut answer = json!({"refused": refusal.reason()});
            if let Some(detail) = refusal.detail() {
                answer["detail"] = detail.into();
            }
            let refuse = async {
                socket.feed(Message::text(answer.to_string())).await?;
                socket.send(closing(refusal.reason())).await?;
                discard_input(&mut socket).await;
                Ok::<(), Error>(())
            };
            _ = time::timeout(CLOSE_TIMEOUT, refuse).await;
            None
        }
    }
}

fn closing(reason: &'static str) -> Message {
    let code = match reason {
        "shutdown" => CloseCode::Away,
        "closed" | "transferred" | "kicked" => CloseCode::Normal,
        _ => CloseCode::Policy,
    };
    Message::Close(Some(CloseFrame { code, reason: reason.into() }))
}

/// Reads on until the client closes. Closing with input unread would reset the connection, and lose what the client has yet to read.
async fn discard_input(stream: &mut (impl StreamExt<Item = Result<Message, Error>> + Unpin)) {
    for _ in 0..4096 {
        if !matches!(stream.next().await, Some(Ok(_))) {
            return;
        }
    }
}

async fn serve(socket: Socket, connection: Connection, silence: Duration) {
    let (sink, mut stream) = socket.split();
    let pings = Pings::default();
    let mut writing = std::pin::pin!(write_to_client(sink, &connection, &pings, silence));
    tokio::select! {
        _ = &mut writing => connection.leave("closed"),
        reason = read_from_client(&mut stream, &connection, &pings, silence) => {
            connection.leave(reason);
            _ = time::timeout(CLOSE_TIMEOUT, writing).await;
        }
    }
    _ = time::timeout(CLOSE_TIMEOUT, discard_input(&mut stream)).await;
}

/// Passes input on until the player has to leave, and gives the reason. Only a pong shows that the
/// client reads, so nothing else puts off the timeout.
async fn read_from_client(
    stream: &mut SplitStream<Socket>,
    connection: &Connection,
    pings: &Pings,
    silence: Duration,
) -> &'static str {
    let (mut deadline, mut sequence) = (std::pin::pin!(time::sleep(silence)), 0u32);
    while connection.is_seated() {
        let message = tokio::select! {
            () = &mut deadline => return "timed-out",
            message = stream.next() => message,
        };
        match message {
            Some(Ok(Message::Binary(bytes))) => {
                let Some((&number, data)) = bytes.split_first_chunk() else { return "protocol" };
                sequence = u32::from_le_bytes(number);
                connection.input(sequence, data);
            }
            Some(Ok(Message::Text(text))) => {
                sequence = sequence.wrapping_add(1);
                connection.input(sequence, text.as_bytes());
            }
            Some(Ok(Message::Close(Some(frame)))) if u16::from(frame.code) == TRANSFERRED => {
                connection.leave_for_transfer()
            }
            None | Some(Ok(Message::Close(_)) | Err(Error::Io(_) | Error::ConnectionClosed)) => {
                return "closed";
            }
            Some(Ok(control)) => {
                if connection.spend() && control.is_pong() && pings.is_answer(&control.into_data())
                {
                    deadline.as_mut().reset(time::Instant::now() + silence);
                }
            }
            Some(Err(Error::Capacity(_))) => return "too-big",
            Some(Err(Error::Protocol(
                tokio_tungstenite::tungstenite::error::ProtocolError::ResetWithoutClosingHandshake,
            ))) => return "closed",
            Some(Err(_)) => return "protocol",
        }
    }
    "closed"
}

async fn write_to_client(
    mut sink: SplitSink<Socket, Message>,
    connection: &Connection,
    pings: &Pings,
    silence: Duration,
) -> Result<(), Error> {
    let player = connection.player();
    sink.send(Message::text(json!({"admitted": {"id": player.id, "key": player.key}}).to_string()))
        .await?;
    let mut timer = time::interval_at(time::Instant::now() + silence / 3, silence / 3);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let mut next = tokio::select! {
            next = connection.next() => Some(next.unwrap_or(Outgoing::Closed("closed"))),
            _ = timer.tick() => sink.feed(pings.make()).await.map(|()| None)?,
        };
        // Bounded, so that a client that never catches up is still pinged.
        for left in (0..8).rev() {
            let Some(item) = next else { break };
            let message = match item {
                Outgoing::Schema(text) | Outgoing::Transfer(text) => Message::text(text),
                Outgoing::Frame(bytes) => Message::binary(bytes),
                Outgoing::Message(bytes) => Message::binary([&[MESSAGE], &*bytes].concat()),
                Outgoing::Kicked(message) => {
                    sink.feed(Message::text(json!({"kicked": {"message": message}}).to_string()))
                        .await?;
                    return sink.send(closing("kicked")).await;
                }
                Outgoing::Closed(reason) => return sink.send(closing(reason)).await,
            };
            sink.feed(message).await?;
            next = if left > 0 { connection.try_next() } else { None };
        }
        sink.flush().await?;
    }
}
