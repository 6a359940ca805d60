//! One connection, which a task of its own reads and writes.

use std::{
    error::Error,
    net::{Ipv6Addr, UdpSocket},
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use futures_util::{SinkExt, StreamExt};
use tokio::{
    io::AsyncReadExt,
    runtime::{Builder, Handle, Runtime},
    sync::{Notify, mpsc},
    time,
};
use tokio_tungstenite::tungstenite::{
    Message,
    protocol::{CloseFrame, WebSocketConfig},
};
use url::Url;
use web_transport_quinn::{ClientBuilder, RecvStream, SendStream, quinn};

use super::Transmit;

/// The codes that a connection is closed with.
pub(super) const LEAVING: u16 = 1000;
pub(super) const TRANSFERRED: u16 = 4001;
const RESUMING: u16 = 4002;

const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Messages that wait for the game to poll. With more, the socket is not read.
const MAX_WAITING: usize = 256;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// For a game that has no runtime of its own.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("tickwright-client")
        .enable_all()
        .build()
});

type Failure = Box<dyn Error + Send + Sync>;

pub(super) enum Incoming {
    /// WebTransport is ready for the hello.
    Opened {
        datagram_bytes: usize,
    },
    Message(Vec<u8>, Instant),
    /// With the cause, if it broke.
    Ended(String),
}

enum Outgoing {
    Transmit(Transmit),
    Close(u16),
}

/// The task's side of a link.
struct Ends {
    incoming: mpsc::Sender<Incoming>,
    waker: Arc<Notify>,
}

impl Ends {
    async fn give(&self, incoming: Incoming) {
        // Once the link is gone, the task only waits for its close to go out.
        _ = self.incoming.send(incoming).await;
        self.waker.notify_one();
    }
}

/// Dropping it closes the connection, and leaves the seat held.
pub(super) struct Link {
    incoming: mpsc::Receiver<Incoming>,
    /// A session bounds the input that can wait here.
    outgoing: mpsc::UnboundedSender<Outgoing>,
    pub is_webtransport: bool,
    pub started_at: Instant,
}

impl Link {
    pub(super) fn websocket(url: &str, waker: &Arc<Notify>) -> Self {
        let url = url.to_owned();
        Self::start(false, waker, |ends, outgoing| run_websocket(url, ends, outgoing))
    }

    /// To the same host, port and path as a WebSocket's `url`.
    pub(super) fn webtransport(
        url: &str,
        certificate_hash: Option<String>,
        waker: &Arc<Notify>,
    ) -> Self {
        let url = url.to_owned();
        Self::start(true, waker, |ends, outgoing| {
            run_webtransport(url, certificate_hash, ends, outgoing)
        })
    }

    fn start<F: Future<Output = Result<(), Failure>> + Send + 'static>(
        is_webtransport: bool,
        waker: &Arc<Notify>,
        run: impl FnOnce(Arc<Ends>, mpsc::UnboundedReceiver<Outgoing>) -> F,
    ) -> Self {
        // Without a default, rustls panics in a game that links two providers. The game's own choice stays.
        _ = quinn::rustls::crypto::aws_lc_rs::default_provider().install_default();
        let ((to_game, incoming), (outgoing, from_game)) =
            (mpsc::channel(MAX_WAITING), mpsc::unbounded_channel());
        let ends = Arc::new(Ends { incoming: to_game, waker: waker.clone() });
        let running = run(ends.clone(), from_game);
        let task = async move {
            let abandoned = async {
                ends.incoming.closed().await;
                time::sleep(CLOSE_TIMEOUT).await;
            };
            tokio::select! {
                result = running => ends.give(Incoming::Ended(result.err().map(|it| it.to_string()).unwrap_or_default())).await,
                () = abandoned => {}
            }
        };
        // With no runtime the task is dropped, which reads as a connection that has ended.
        if let Some(runtime) =
            Handle::try_current().ok().or_else(|| Some(RUNTIME.as_ref().ok()?.handle().clone()))
        {
            runtime.spawn(task);
        }
        Self { incoming, outgoing, is_webtransport, started_at: Instant::now() }
    }

    pub(super) fn try_next(&mut self) -> Option<Incoming> {
        match self.incoming.try_recv() {
            Ok(incoming) => Some(incoming),
            Err(mpsc::error::TryRecvError::Empty) => None,
            Err(mpsc::error::TryRecvError::Disconnected) => Some(Incoming::Ended(String::new())),
        }
    }

    pub(super) fn send(&self, transmit: Transmit) {
        _ = self.outgoing.send(Outgoing::Transmit(transmit));
    }

    /// Gives what completes once the server has been told, or cannot be.
    pub(super) fn close(self, code: u16) -> impl Future<Output = ()> + use<> {
        _ = self.outgoing.send(Outgoing::Close(code));
        let outgoing = self.outgoing;
        async move { outgoing.closed().await }
    }
}

async fn run_websocket(
    url: String,
    ends: Arc<Ends>,
    mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
) -> Result<(), Failure> {
    let config = WebSocketConfig::default()
        .read_buffer_size(8 << 10)
        .max_message_size(Some(MAX_MESSAGE_BYTES));
    let (socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(config), true).await?;
    let (mut sink, mut stream) = socket.split();
    let reading = async {
        while let Some(message) = stream.next().await.transpose()? {
            if message.is_binary() || message.is_text() {
                ends.give(Incoming::Message(message.into_data().into(), Instant::now())).await;
            }
        }
        Ok(())
    };
    let writing = async {
        loop {
            match outgoing.recv().await.unwrap_or(Outgoing::Close(RESUMING)) {
                Outgoing::Transmit(Transmit::Stream(bytes) | Transmit::Datagram(bytes)) => {
                    sink.send(Message::binary(bytes)).await?;
                }
                Outgoing::Close(code) => {
                    return sink
                        .send(Message::Close(Some(CloseFrame {
                            code: code.into(),
                            reason: "".into(),
                        })))
                        .await;
                }
            }
        }
    };
    until_read(reading, writing).await
}

/// Reads on after writing has ended, as the server's last messages may still come.
async fn until_read(
    reading: impl Future<Output = Result<(), Failure>>,
    writing: impl Future,
) -> Result<(), Failure> {
    let mut reading = std::pin::pin!(reading);
    tokio::select! {
        result = &mut reading => result,
        _ = writing => reading.await,
    }
}

async fn run_webtransport(
    url: String,
    certificate_hash: Option<String>,
    ends: Arc<Ends>,
    mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
) -> Result<(), Failure> {
    let given = Url::parse(&url)?;
    let (host, port) =
        (given.host_str().unwrap_or_default(), given.port_or_known_default().unwrap_or_default());
    // The library panics where it cannot bind this address.
    UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?;
    let client = match certificate_hash {
        Some(hash) => {
            ClientBuilder::new().with_server_certificate_hashes(vec![hex::decode(hash)?])?
        }
        None => ClientBuilder::new().with_system_roots()?,
    };
    let session = Closer(
        client.connect(Url::parse(&format!("https://{host}:{port}{}", given.path()))?).await?,
    );
    let (session, (mut sender, mut receiver)) = (&session.0, session.0.open_bi().await?);
    ends.give(Incoming::Opened { datagram_bytes: session.max_datagram_size() }).await;
    let datagrams = async {
        while let Ok(datagram) = session.read_datagram().await {
            ends.give(Incoming::Message(datagram.into(), Instant::now())).await;
        }
        std::future::pending().await
    };
    let writing = async {
        let code = loop {
            match outgoing.recv().await.unwrap_or(Outgoing::Close(RESUMING)) {
                Outgoing::Transmit(Transmit::Datagram(bytes)) => {
                    _ = session.send_datagram(bytes.into())
                }
                Outgoing::Transmit(Transmit::Stream(bytes)) => {
                    _ = write_message(&mut sender, &bytes).await
                }
                Outgoing::Close(code) => break code,
            }
        };
        session.close(if code == LEAVING { 0 } else { code.into() }, b"");
        quinn::Connection::closed(session).await;
        Ok(())
    };
    tokio::select! {
        result = read_messages(&mut receiver, &ends) => result,
        result = writing => result,
        result = datagrams => result,
    }
}

/// Closes a session when it is dropped. The library's own task would keep it open.
struct Closer(web_transport_quinn::Session);

impl Drop for Closer {
    fn drop(&mut self) {
        self.0.close(RESUMING.into(), b"");
    }
}

async fn write_message(sender: &mut SendStream, message: &[u8]) -> Result<(), Failure> {
    Ok(sender.write_all(&[&(message.len() as u32).to_le_bytes(), message].concat()).await?)
}

async fn read_messages(receiver: &mut RecvStream, ends: &Ends) -> Result<(), Failure> {
    loop {
        let length =
            Some(receiver.read_u32_le().await? as usize).filter(|&it| it <= MAX_MESSAGE_BYTES);
        let mut message = vec![0; length.ok_or("a message is over 1 MiB")?];
        AsyncReadExt::read_exact(receiver, &mut message).await?;
        ends.give(Incoming::Message(message, Instant::now())).await;
    }
}
