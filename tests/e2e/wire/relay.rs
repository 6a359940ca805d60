//! Stands between clients and a server, on TCP and UDP, so that a test can break their connections.

use std::{
    collections::{HashMap, hash_map::Entry},
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use tokio::{
    net::{TcpListener, TcpStream, UdpSocket},
    runtime::{self, Runtime},
    sync::watch,
};

pub struct Relay {
    pub url: String,
    /// Connections that were made before this last changed are broken.
    cuts: watch::Sender<()>,
    state: Arc<State>,
    _runtime: Runtime,
}

#[derive(Default)]
struct State {
    is_down: AtomicBool,
    blocks_udp: AtomicBool,
    blocked_datagrams: AtomicU32,
}

impl Relay {
    pub fn to(server: SocketAddr) -> Self {
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (tcp, udp) = runtime.block_on(async {
            loop {
                let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
                if let Ok(udp) = UdpSocket::bind(tcp.local_addr().unwrap()).await {
                    break (tcp, udp);
                }
            }
        });
        let (url, (cuts, cut), state) = (
            format!("ws://{}/play", tcp.local_addr().unwrap()),
            watch::channel(()),
            Arc::<State>::default(),
        );
        runtime.spawn(relay_tcp(tcp, server, cut.clone(), state.clone()));
        runtime.spawn(relay_udp(udp.into(), server, cut, state.clone()));
        Self { url, cuts, state, _runtime: runtime }
    }

    /// Breaks all connections, and takes no others until it is mended.
    pub fn cut(&self) {
        self.state.is_down.store(true, Relaxed);
        self.cuts.send_replace(());
    }

    pub fn mend(&self) {
        self.state.is_down.store(false, Relaxed);
    }

    pub fn block_udp(&self) {
        self.state.blocks_udp.store(true, Relaxed);
    }

    pub fn blocked_datagrams(&self) -> u32 {
        self.state.blocked_datagrams.load(Relaxed)
    }
}

async fn relay_tcp(
    listener: TcpListener,
    server: SocketAddr,
    mut cut: watch::Receiver<()>,
    state: Arc<State>,
) {
    while let Ok((mut near, _)) = listener.accept().await {
        cut.mark_unchanged();
        if let (false, Ok(mut far)) =
            (state.is_down.load(Relaxed), TcpStream::connect(server).await)
        {
            let mut cut = cut.clone();
            tokio::spawn(async move {
                _ = near.set_nodelay(true).and(far.set_nodelay(true));
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut near, &mut far) => {}
                    _ = cut.changed() => {}
                }
            });
        }
    }
}

async fn relay_udp(
    near: Arc<UdpSocket>,
    server: SocketAddr,
    mut cut: watch::Receiver<()>,
    state: Arc<State>,
) {
    let (mut clients, mut buffer) = (HashMap::new(), [0; 2048]);
    while let Ok((length, client)) = near.recv_from(&mut buffer).await {
        if state.blocks_udp.load(Relaxed) {
            state.blocked_datagrams.fetch_add(1, Relaxed);
            continue;
        } else if let Entry::Vacant(entry) = clients.entry(client) {
            cut.mark_unchanged();
            let far = Arc::new(UdpSocket::bind("127.0.0.1:0").await.unwrap());
            entry.insert((far.clone(), cut.clone()));
            let (near, cut, mut buffer) = (near.clone(), cut.clone(), [0; 2048]);
            tokio::spawn(async move {
                while let (Ok(length), Ok(false)) = (far.recv(&mut buffer).await, cut.has_changed())
                {
                    _ = near.send_to(&buffer[..length], client).await;
                }
            });
        }
        let (far, cut) = &clients[&client];
        if cut.has_changed().is_ok_and(|it| !it) {
            _ = far.send_to(&buffer[..length], server).await;
        }
    }
}
