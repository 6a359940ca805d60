//! A link that loses 5% of its packets in each direction, and takes 100 ms there and back.
//!
//! Datagrams are dropped. A program cannot drop a TCP segment, so that is modelled: the segment, and all behind it,
//! wait until it would have been sent again. TCP's window does not shrink as it would, which flatters it.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Result;
use fastrand::Rng;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream, UdpSocket,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::mpsc,
    time::{self, Instant},
};

const LOSS: f64 = 0.05;
const ONE_WAY: Duration = Duration::from_millis(50);
/// The sender learns of a loss when the next frame is acknowledged: 50 ms and a round trip later.
const RESENDING: Duration = Duration::from_millis(150);
const SEGMENT_BYTES: usize = 1448;

/// Serves one client, on the runtime that it is called in.
pub async fn start(server: SocketAddr, seed: u64) -> Result<SocketAddr> {
    let (listener, mut random) = (TcpListener::bind("127.0.0.1:0").await?, Rng::with_seed(seed));
    let address = listener.local_addr()?;
    let (near, far) = (UdpSocket::bind(address).await?, UdpSocket::bind("127.0.0.1:0").await?);
    far.connect(server).await?;
    let (near, far, up, down) = (Arc::new(near), Arc::new(far), random.fork(), random.fork());
    tokio::spawn(async move {
        near.connect(near.peek_sender().await?).await?;
        tokio::try_join!(
            pass_datagrams(near.clone(), far.clone(), up),
            pass_datagrams(far, near, down)
        )
    });
    tokio::spawn(async move {
        let (near, far) = (listener.accept().await?.0, TcpStream::connect(server).await?);
        near.set_nodelay(true).and(far.set_nodelay(true))?;
        let (near, far) = (near.into_split(), far.into_split());
        tokio::try_join!(
            pass_stream(near.0, far.1, random.fork()),
            pass_stream(far.0, near.1, random)
        )
    });
    Ok(address)
}

async fn pass_datagrams(from: Arc<UdpSocket>, to: Arc<UdpSocket>, mut random: Rng) -> Result<()> {
    let (sender, mut on_its_way) = mpsc::unbounded_channel::<(Instant, Vec<u8>)>();
    tokio::spawn(async move {
        while let Some((arrival, datagram)) = on_its_way.recv().await {
            time::sleep_until(arrival).await;
            _ = to.send(&datagram).await;
        }
    });
    let mut buffer = [0; 2048];
    loop {
        let length = from.recv(&mut buffer).await?;
        if random.f64() >= LOSS {
            sender.send((Instant::now() + ONE_WAY, buffer[..length].to_vec()))?;
        }
    }
}

async fn pass_stream(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    mut random: Rng,
) -> Result<()> {
    let (sender, mut on_its_way) = mpsc::unbounded_channel::<(Instant, Vec<u8>)>();
    tokio::spawn(async move {
        while let Some((arrival, segment)) = on_its_way.recv().await {
            time::sleep_until(arrival).await;
            _ = to.write_all(&segment).await;
        }
    });
    let mut buffer = [0; SEGMENT_BYTES];
    while let length @ 1.. = from.read(&mut buffer).await? {
        let losses = (0..).take_while(|_| random.f64() < LOSS).count() as u32;
        sender.send((Instant::now() + ONE_WAY + RESENDING * losses, buffer[..length].to_vec()))?;
    }
    Ok(())
}
