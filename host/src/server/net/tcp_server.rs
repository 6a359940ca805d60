//! A listening socket, with a runtime of its own.

use std::{io, net::SocketAddr, time::Duration};

use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::{Builder, Runtime},
};

/// What the system buffers for a client. Any more, and a slow one would be sent stale frames.
const SEND_BUFFER_BYTES: u32 = 128 << 10;
const BACKLOG: u32 = 4096;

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
        mut serve: impl FnMut(TcpStream) + Send + 'static,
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
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        _ = stream.set_nodelay(true);
                        serve(stream);
                    }
                    // Most likely there are no descriptors left, until somebody leaves.
                    Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
                }
            }
        });
        server.address = bound;
        Ok(server)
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
