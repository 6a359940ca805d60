//! The admin API, the probes and the dashboard. `docs/admin.md` lists the routes.

mod access;
mod arguments;
mod bandwidth;
mod controls;
mod deploys;
mod inspector;
mod metrics;
mod pages;
mod profile;
mod readings;
mod reply;
mod routes;
mod trace;

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    path::PathBuf,
    sync::{Arc, mpsc},
    time::Duration,
};

use http_body_util::{BodyExt, Limited};
use hyper::{Request, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};

use self::{
    access::Access,
    reply::{ApiError, ApiRequest, ApiResult},
};
use super::{
    descriptors,
    tcp_server::{Arrival, Place, Room, TcpServer},
};
use crate::{
    host::{Directory, Inbox},
    players::door::Door,
    plugins::Deployer,
    server::driver::{Driver, Remote, SharedUndeployed, monitor::Monitor},
    timing::clock::Clock,
};

const MAX_BODY_BYTES: usize = 1 << 20;
/// How long a request may take to arrive, and a connection may lie idle.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTION_LIFE: Duration = Duration::from_secs(120);
/// How long to wait for the tick thread, and then again for a deploy or a snapshot.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// How an [`Admin`] server is guarded, and what else it serves.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct AdminOptions {
    /// A token of 16 bytes or more. It is needed unless the address is a loopback one.
    pub token: Option<String>,
    /// For development: a web client's folder, to serve at `/game/`, and the address of the
    /// [`Listener`](super::Listener) that it is handed tickets for.
    pub web: Option<(PathBuf, SocketAddr)>,
}

crate::util::text::debug_by_name!(AdminOptions);

/// Serves the admin API of one driver, until it is dropped.
#[derive(Debug)]
pub struct Admin(TcpServer);

/// All that the routes can reach. None of it waits for a tick, but for [`Shard::ask`].
struct Shard {
    access: Access,
    web: Option<(PathBuf, SocketAddr)>,
    monitor: Monitor,
    undeployed: SharedUndeployed,
    remote: Remote,
    door: Door,
    inbox: Inbox,
    deployer: Deployer,
    directory: Directory,
    clock: Arc<dyn Clock>,
    started: Duration,
    /// Held while a profile is taken.
    profiling: parking_lot::Mutex<()>,
}

impl Admin {
    /// Port 0 picks a free one.
    pub fn bind(
        address: SocketAddr,
        driver: &mut Driver,
        options: AdminOptions,
    ) -> io::Result<Self> {
        let (access, monitor, host) =
            (Access::new(address, options.token)?, driver.monitor(), driver.host());
        let shard = Arc::new(Shard {
            access,
            web: options.web,
            monitor,
            undeployed: driver.undeployed(),
            remote: driver.remote(),
            door: host.door(),
            inbox: host.inbox(),
            deployer: host.deployer(),
            directory: host.directory(),
            clock: host.clock().clone(),
            started: host.clock().now(),
            profiling: parking_lot::Mutex::default(),
        });
        let room = Room { connections: descriptors::for_admin(), lobby: || usize::MAX };
        let server = TcpServer::start("tw-admin", address, 1, room, move |arrival| {
            let Arrival { stream, place, eviction } = arrival;
            let (shard, place) = (shard.clone(), Arc::new(place));
            let service = service_fn(move |request| {
                let answer = answer(shard.clone(), place.clone(), request);
                async { Ok::<_, Infallible>(reply::finish(answer.await)) }
            });
            let serve = async move {
                let mut builder = http1::Builder::new();
                let serving = builder
                    .timer(TokioTimer::new())
                    .header_read_timeout(READ_TIMEOUT)
                    .serve_connection(TokioIo::new(stream), service);
                let mut serving = std::pin::pin!(serving);
                if tokio::time::timeout(CONNECTION_LIFE / 4, &mut serving).await.is_err() {
                    serving.as_mut().graceful_shutdown();
                    _ = tokio::time::timeout(CONNECTION_LIFE * 3 / 4, serving).await;
                }
            };
            tokio::spawn(async {
                tokio::select! {
                    () = serve => {}
                    Ok(()) = eviction => {}
                }
            });
        })?;
        Ok(Self(server))
    }

    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }
}

async fn answer(shard: Arc<Shard>, place: Arc<Place>, request: Request<Incoming>) -> ApiResult {
    let (head, body) = request.into_parts();
    shard.access.check(&head)?;
    let (route, rest) = routes::find(&head.method, head.uri.path())?;
    let body =
        tokio::time::timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await;
    let body = body.ok().and_then(Result::ok).ok_or_else(|| {
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB, or never came whole")
    })?;
    if route.is_blocking {
        // Its answer may take a while, and any other can be asked for again.
        place.leave_lobby();
    }
    let request = ApiRequest::new(&head, rest, body.to_bytes());
    if !route.is_blocking {
        return (route.handler)(&shard, &request);
    }
    let handled = tokio::task::spawn_blocking(move || (route.handler)(&shard, &request)).await;
    handled.unwrap_or_else(|_| Err(ApiError::unavailable("the host is stopping")))
}

impl Shard {
    /// Runs this on the tick thread, once all that was sent before has taken effect.
    fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Driver) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        let (sender, answer) = mpsc::sync_channel(1);
        self.remote.call(move |driver| _ = sender.send(question(driver)))?;
        wait_for(&answer)
    }
}

fn wait_for<T>(answer: &mpsc::Receiver<T>) -> Result<T, ApiError> {
    answer.recv_timeout(ANSWER_TIMEOUT).map_err(|_| {
        ApiError::unavailable("it was not done within 30 seconds, and may yet be; see the history")
    })
}
