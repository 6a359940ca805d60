//! A listening socket, with a runtime of its own.

use std::{collections::BTreeMap, io, net::SocketAddr, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::{Builder, Runtime},
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
};

/// What the system buffers for a client. Any more, and a slow one would be sent stale frames.
const SEND_BUFFER_BYTES: u32 = 128 << 10;
const BACKLOG: u32 = 4096;

/// Connections that have yet to prove themselves, oldest first, each with the way to evict it.
type Lobby = Arc<Mutex<BTreeMap<u64, oneshot::Sender<()>>>>;

/// How many connections a server holds.
pub(super) struct Room<F> {
    pub connections: usize,
    /// Gives how many of them may be in the lobby.
    pub lobby: F,
}

/// A connection's place, which it keeps until this is dropped. It begins in the lobby.
pub(super) struct Place {
    _permit: OwnedSemaphorePermit,
    lobby: Lobby,
    number: u64,
}

impl Place {
    /// From now on the connection is not closed to make room for another.
    pub(super) fn leave_lobby(&self) {
        self.lobby.lock().remove(&self.number);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.leave_lobby();
    }
}

pub(super) struct Arrival {
    pub stream: TcpStream,
    pub place: Place,
    /// Completes with a value if the connection must close to make room for a newer one.
    pub eviction: oneshot::Receiver<()>,
}

#[derive(Debug)]
pub(super) struct TcpServer {
    runtime: Option<Runtime>,
    pub address: SocketAddr,
}

impl TcpServer {
    /// `serve` is called on the runtime, for each connection.
    pub(super) fn start(
        name: &str,
        address: SocketAddr,
        threads: usize,
        room: Room<impl Fn() -> usize + Send + 'static>,
        mut serve: impl FnMut(Arrival) + Send + 'static,
    ) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .max_blocking_threads(32)
            .thread_name(name)
            .enable_all()
            .build()?;
        let mut server = Self { runtime: Some(runtime), address };
        let runtime = server.runtime.as_ref().expect("it was just set");
        let listener = {
            let _inside = runtime.enter();
            listen(address)?
        };
        let bound = listener.local_addr()?;
        runtime.spawn(async move {
            let (places, lobby) = (Arc::new(Semaphore::new(room.connections)), Lobby::default());
            for number in 0.. {
                let Ok((stream, _)) = listener.accept().await else {
                    // Most likely there are no descriptors left, until somebody leaves.
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    continue;
                };
                _ = stream.set_nodelay(true);
                make_room(&lobby, (room.lobby)(), places.available_permits() == 0);
                let Ok(_permit) = places.clone().acquire_owned().await else { return };
                let (evict, eviction) = oneshot::channel();
                lobby.lock().insert(number, evict);
                serve(Arrival {
                    stream,
                    place: Place { _permit, lobby: lobby.clone(), number },
                    eviction,
                });
            }
        });
        server.address = bound;
        Ok(server)
    }
}

/// The oldest goes, so that those who never speak cannot keep out one who would.
fn make_room(lobby: &Lobby, most: usize, is_full: bool) {
    let mut waiting = lobby.lock();
    for _ in 0..(waiting.len() + 1).saturating_sub(most).max(is_full.into()) {
        if let Some((_, evict)) = waiting.pop_first() {
            _ = evict.send(());
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Drop for TcpServer {
    fn drop(&mut self) {
        // Unlike a plain drop, this is allowed inside the embedder's own runtime.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
