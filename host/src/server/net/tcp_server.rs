//! A listening socket, with a runtime of its own.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::{Builder, EnterGuard, Runtime},
    sync::{OwnedSemaphorePermit, Semaphore},
};

use super::lobby::{Eviction, Lobby, LobbyPlace};

/// What the system buffers for a client. Any more, and a slow one would be sent stale frames.
const SEND_BUFFER_BYTES: u32 = 128 << 10;
const BACKLOG: u32 = 4096;

/// How many connections a server holds.
pub(super) struct Room<F> {
    pub connections: usize,
    /// Gives how many of them may be in the lobby.
    pub lobby: F,
}

/// A connection's place, which it keeps until this is dropped. It begins in the lobby.
pub(super) struct Place {
    _permit: OwnedSemaphorePermit,
    in_lobby: LobbyPlace,
}

impl Place {
    /// From now on the connection is not closed to make room for another.
    pub(super) fn leave_lobby(&self) {
        self.in_lobby.leave();
    }
}

pub(super) struct Arrival {
    pub stream: TcpStream,
    pub place: Place,
    pub eviction: Eviction,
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
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Most likely there are no descriptors left, until somebody leaves.
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    continue;
                };
                _ = stream.set_nodelay(true);
                lobby.make_room((room.lobby)(), places.available_permits() == 0);
                let Ok(_permit) = places.clone().acquire_owned().await else { return };
                let (in_lobby, eviction) = lobby.enter();
                serve(Arrival { stream, place: Place { _permit, in_lobby }, eviction });
            }
        });
        server.address = bound;
        Ok(server)
    }

    /// While the guard lives, tasks are spawned on this server's runtime.
    pub(super) fn enter(&self) -> Option<EnterGuard<'_>> {
        self.runtime.as_ref().map(Runtime::enter)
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
