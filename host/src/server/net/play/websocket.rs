//! One WebSocket, of either protocol.

use bytes::Bytes;
use futures_util::{
    SinkExt, StreamExt,
    stream::{SplitSink, SplitStream},
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time;
use tokio_tungstenite::tungstenite::{
    Error, Message,
    error::ProtocolError,
    protocol::{CloseFrame, frame::coding::CloseCode},
};

use super::{
    CLOSE_TIMEOUT, Certificate, Port, RESUMING, TRANSFERRED,
    patience::{self, PING, Watchdog},
    refusal_notice,
    upgrade::{self, Socket},
};
use crate::{
    players::door::{Connection, Outgoing},
    server::net::tcp_server::Arrival,
};

const RAW_MESSAGE: u8 = 2;

/// The pings of protocol 1 that have had no answer. They are random, so only a client that reads can answer one.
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

struct Seated {
    connection: Connection,
    /// `None` under protocol 2, whose reports show that the client is there.
    pings: Option<Pings>,
    watchdog: Watchdog,
}

pub(super) async fn serve(Arrival { stream, place, eviction }: Arrival, port: Port) {
    let admitted = tokio::select! {
        admitted = handshake(stream, &port) => admitted,
        _ = eviction => None,
    };
    place.leave_lobby();
    let Some((socket, seated)) = admitted else { return };
    let (_counted, (sink, mut stream)) = (port.seated.upgrade(), socket.split());
    let mut writing = std::pin::pin!(seated.write(sink));
    let is_writing = tokio::select! {
        biased;
        () = seated.read(&mut stream) => true,
        _ = &mut writing => false,
        () = seated.watchdog.expiry() => {
            seated.connection.suspend("timed-out");
            true
        }
    };
    seated.connection.suspend("closed");
    if is_writing {
        _ = time::timeout(CLOSE_TIMEOUT, writing).await;
    }
    _ = time::timeout(CLOSE_TIMEOUT, discard_input(&mut stream)).await;
}

async fn handshake(stream: tokio::net::TcpStream, port: &Port) -> Option<(Socket, Seated)> {
    let mut deadline = std::pin::pin!(patience::wait(port.handshake_time()));
    let mut socket = tokio::select! {
        socket = upgrade::accept(stream, port.certificate.as_ref()) => socket?,
        () = &mut deadline => return None,
    };
    let first = tokio::select! {
        first = first_message(&mut socket) => first.unwrap_or_default(),
        () = deadline => Bytes::new(),
    };
    let is_notice = first.starts_with(b"{");
    let admitted = match is_notice {
        true => port.door.greet_offering(
            &first,
            None,
            port.certificate.as_ref().map(Certificate::offer),
        ),
        false => port.door.admit(str::from_utf8(&first).unwrap_or_default()),
    };
    match admitted {
        Ok(connection) => {
            let (pings, watchdog) =
                ((!is_notice).then(Pings::default), Watchdog::new(port.silence()));
            Some((socket, Seated { connection, pings, watchdog }))
        }
        Err(refusal) => {
            let refuse = async {
                socket.feed(Message::text(refusal_notice(refusal))).await?;
                socket.send(closing(refusal.reason())).await?;
                discard_input(&mut socket).await;
                Ok::<(), Error>(())
            };
            _ = time::timeout(CLOSE_TIMEOUT, refuse).await;
            None
        }
    }
}

async fn first_message(socket: &mut Socket) -> Option<Bytes> {
    // A few pings may come first.
    for _ in 0..8 {
        match socket.next().await?.ok()? {
            Message::Ping(_) | Message::Pong(_) => {}
            message => return Some(message.into_data()),
        }
    }
    None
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

impl Seated {
    /// Passes input on until the connection ends.
    async fn read(&self, stream: &mut SplitStream<Socket>) {
        let (connection, mut sequence) = (&self.connection, 0u32);
        while connection.is_seated() {
            match (stream.next().await, &self.pings) {
                (Some(Ok(message @ (Message::Binary(_) | Message::Text(_)))), None) => {
                    self.watchdog.hear();
                    connection.receive(&message.into_data());
                }
                (Some(Ok(Message::Binary(bytes))), _) => match bytes.split_first_chunk() {
                    Some((&number, data)) => {
                        sequence = u32::from_le_bytes(number);
                        connection.input(sequence, data);
                    }
                    None => connection.leave("protocol"),
                },
                (Some(Ok(Message::Text(text))), _) => {
                    sequence = sequence.wrapping_add(1);
                    connection.input(sequence, text.as_bytes());
                }
                (Some(Ok(Message::Close(frame))), _) => match frame.map(|it| it.code) {
                    None | Some(CloseCode::Normal | CloseCode::Away) => connection.leave("closed"),
                    Some(code) if u16::from(code) == TRANSFERRED => connection.leave_for_transfer(),
                    Some(_) => return,
                },
                // Under protocol 1 only a pong shows that the client reads, so nothing else puts off the timeout.
                (Some(Ok(control)), pings) => {
                    if connection.spend()
                        && control.is_pong()
                        && pings.as_ref().is_some_and(|it| it.is_answer(&control.into_data()))
                    {
                        self.watchdog.hear();
                    }
                }
                (Some(Err(Error::Capacity(_))), _) => connection.leave("too-big"),
                (
                    None
                    | Some(Err(
                        Error::Io(_)
                        | Error::ConnectionClosed
                        | Error::Protocol(ProtocolError::ResetWithoutClosingHandshake),
                    )),
                    _,
                ) => return,
                (Some(Err(_)), _) => connection.leave("protocol"),
            }
        }
    }

    async fn write(&self, mut sink: SplitSink<Socket, Message>) -> Result<(), Error> {
        let (connection, mut mark) = (&self.connection, 0);
        let mut timer = self.watchdog.ping_timer();
        if self.pings.is_some() {
            let player = connection.player();
            sink.send(Message::text(
                json!({"admitted": {"id": player.id, "key": player.key}}).to_string(),
            ))
            .await?;
            timer = patience::timer(self.watchdog.silence / 3);
        }
        loop {
            let mut next = tokio::select! {
                next = connection.next() => match next {
                    None => return sink.send(Message::Close(Some(CloseFrame { code: RESUMING.into(), reason: "".into() }))).await,
                    next => next,
                },
                _ = timer.tick() => {
                    let silent = self.watchdog.is_silent_since(&mut mark).then(|| Message::binary(&PING[..]));
                    let Some(ping) = self.pings.as_ref().map(Pings::make).or(silent) else { continue };
                    sink.feed(ping).await.map(|()| None)?
                }
            };
            // Bounded, so that a client that never catches up is still pinged.
            for left in (0..8).rev() {
                let Some(item) = next else { break };
                let message = match item {
                    Outgoing::Schema(text) | Outgoing::Transfer(text) => Message::text(text),
                    Outgoing::Frame(bytes) | Outgoing::Datagram(bytes) => Message::binary(bytes),
                    Outgoing::Stream(bytes) => Message::binary(Bytes::from_owner(bytes)),
                    Outgoing::Message(bytes) => Message::binary([&[RAW_MESSAGE], &*bytes].concat()),
                    Outgoing::Kicked(message) => {
                        sink.feed(Message::text(
                            json!({"kicked": {"message": message}}).to_string(),
                        ))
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
}
