//! Many WebSocket clients, on one thread.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use futures_util::{SinkExt, StreamExt};
use tickwright::Door;
use tokio::{net::TcpStream, time};
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};

const INPUT_PERIOD: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Tally {
    pub frames: AtomicU64,
    pub bytes: AtomicU64,
    /// Visits that the server ended or refused.
    pub lost: AtomicU64,
}

/// Each player steers 20 times a second, and after `stay` leaves and comes back under another key.
pub fn start(players: u32, address: SocketAddr, door: &Door, stay: Duration) -> Result<Arc<Tally>> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    }
    let (tally, runtime) = (
        Arc::<Tally>::default(),
        tokio::runtime::Builder::new_current_thread().enable_all().build()?,
    );
    for number in 0..players {
        let (tally, door) = (tally.clone(), door.clone());
        runtime.spawn(async move {
            time::sleep(Duration::from_secs(3) * number / players).await;
            for visit in 0.. {
                let ticket = door.sign(&door.ticket_for(format!("player-{number}-{visit}")));
                let stay = stay + stay * number / players;
                if time::timeout(stay, play(number, address, ticket, &tally)).await.is_ok() {
                    tally.lost.fetch_add(1, Relaxed);
                    time::sleep(Duration::from_secs(1)).await;
                }
            }
        });
    }
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(tally)
}

async fn play(number: u32, address: SocketAddr, ticket: String, tally: &Tally) -> Result<()> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    let config = WebSocketConfig::default().read_buffer_size(4096);
    let (mut socket, _) = tokio_tungstenite::client_async_with_config(
        format!("ws://{address}/play"),
        stream,
        Some(config),
    )
    .await?;
    socket.send(Message::text(ticket)).await?;
    let (mut inputs, mut sequence) = (time::interval(INPUT_PERIOD), 0u32);
    inputs.set_missed_tick_behavior(time::MissedTickBehavior::Skip);
    loop {
        tokio::select! {
            message = socket.next() => {
                let message = message.context("it closed")??;
                tally.frames.fetch_add(message.is_binary().into(), Relaxed);
                tally.bytes.fetch_add(message.len() as u64, Relaxed);
            }
            _ = inputs.tick() => {
                sequence += 1;
                let (y, x) = (number as f32 + sequence as f32 / 40.0).sin_cos();
                socket.send(Message::binary([&sequence.to_le_bytes()[..], &[1, (x * 127.0) as i8 as u8, (y * 127.0) as i8 as u8]].concat())).await?;
            }
        }
    }
}
