//! The admin API, the probes and the dashboard. `docs/admin.md` lists the routes.

mod access;
mod controls;
mod inspector;
mod metrics;
mod pages;
mod readings;
mod reply;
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
use hyper::{
    Method, Request, StatusCode, body::Incoming, server::conn::http1, service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::sync::Semaphore;

use self::{
    access::Access,
    reply::{Answer, Call, Refusal},
};
use super::edge::Edge;
use crate::{
    clock::Clock,
    door::Door,
    driver::{Driver, Remote, monitor::Monitor},
    host::{Deployer, Directory, Inbox},
};

const MAX_CONNECTIONS: usize = 256;
const MAX_BODY_BYTES: usize = 1 << 20;
/// Of a request to arrive, and of a connection to lie idle.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTION_LIFE: Duration = Duration::from_secs(120);
/// For the tick thread, and then for a deploy or a snapshot.
const PATIENCE: Duration = Duration::from_secs(30);

/// How an [`Admin`] server is guarded, and what else it serves.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct AdminOptions {
    /// Of 16 bytes or more. It is needed unless the address is a loopback one.
    pub token: Option<String>,
    /// For development: a web client's folder, to serve at `/game/`, and the address of the
    /// [`Listener`](super::Listener) that it is handed tickets for.
    pub web: Option<(PathBuf, SocketAddr)>,
}

crate::text::debug_by_name!(AdminOptions);

/// Serves the admin API of one driver, until it is dropped.
#[derive(Debug)]
pub struct Admin(Edge);

/// All that the routes can reach. None of it waits for a tick, but for [`Shard::ask`].
struct Shard {
    access: Access,
    web: Option<(PathBuf, SocketAddr)>,
    monitor: Monitor,
    remote: Remote,
    door: Door,
    inbox: Inbox,
    deployer: Deployer,
    directory: Directory,
    clock: Arc<dyn Clock>,
    started: Duration,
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
            remote: driver.remote(),
            door: host.door(),
            inbox: host.inbox(),
            deployer: host.deployer(),
            directory: host.directory(),
            clock: host.clock().clone(),
            started: host.clock().now(),
        });
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let edge = Edge::start("tw-admin", address, 1, move |stream| {
            let Ok(place) = room.clone().try_acquire_owned() else { return };
            let shard = shard.clone();
            let service = service_fn(move |request| {
                let answer = answer(shard.clone(), request);
                async { Ok::<_, Infallible>(reply::finish(answer.await)) }
            });
            tokio::spawn(async move {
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
                drop(place);
            });
        })?;
        Ok(Self(edge))
    }

    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.0.address
    }
}

type Handler = fn(&Shard, &Call) -> Answer;

/// The method, the path, the handler, and whether that may wait. A path that ends in `*` takes any rest.
const ROUTES: &[(Method, &str, Handler, bool)] = &[
    (Method::GET, "/healthz", readings::healthz, false),
    (Method::GET, "/readyz", readings::readyz, false),
    (Method::GET, "/metrics", metrics::metrics, false),
    (Method::GET, "/v1/status", readings::status, false),
    (Method::GET, "/v1/systems", readings::systems, false),
    (Method::GET, "/v1/plan", readings::plan, false),
    (Method::GET, "/v1/ticks", readings::ticks, false),
    (Method::GET, "/v1/history", readings::history, false),
    (Method::GET, "/v1/players", readings::players, false),
    (Method::GET, "/v1/slowest", trace::slowest, false),
    (Method::GET, "/v1/trace", trace::trace, true),
    (Method::GET, "/v1/world", inspector::world, true),
    (Method::GET, "/v1/entities", inspector::entities, true),
    (Method::GET, "/v1/entities/*", inspector::entity, true),
    (Method::GET, "/v1/resources/*", inspector::resource, true),
    (Method::POST, "/v1/tick/freeze", controls::freeze, true),
    (Method::POST, "/v1/tick/unfreeze", controls::unfreeze, true),
    (Method::POST, "/v1/tick/step", controls::step, true),
    (Method::POST, "/v1/tick/rate", controls::rate, true),
    (Method::POST, "/v1/tick/sprint", controls::sprint, true),
    (Method::POST, "/v1/reload", controls::reload, true),
    (Method::POST, "/v1/rollback", controls::rollback, true),
    (Method::POST, "/v1/disable", controls::disable, true),
    (Method::POST, "/v1/enable", controls::enable, true),
    (Method::POST, "/v1/drain", controls::drain, true),
    (Method::POST, "/v1/kick", controls::kick, true),
    (Method::POST, "/v1/snapshot", controls::snapshot, true),
    (Method::POST, "/v1/prune", controls::prune, true),
    (Method::POST, "/v1/events/*", controls::inject, true),
    (Method::GET, "/", pages::dashboard, false),
    (Method::GET, "/dashboard/*", pages::dashboard, false),
    (Method::POST, "/game/ticket", pages::ticket, false),
    (Method::GET, "/game*", pages::game, true),
];

/// The handler, whether it may wait, and the rest of the path.
fn route<'a>(method: &Method, path: &'a str) -> Result<(Handler, bool, &'a str), Refusal> {
    let method = if method == Method::HEAD { &Method::GET } else { method };
    let rest_of = |pattern: &str| {
        pattern
            .strip_suffix('*')
            .map_or((path == pattern).then_some(""), |prefix| path.strip_prefix(prefix))
    };
    let mut routes = ROUTES.iter().filter_map(|route| Some((route, rest_of(route.1)?))).peekable();
    let &((other, ..), _) = routes.peek().ok_or_else(|| {
        Refusal::new(StatusCode::NOT_FOUND, "there is no such route; see docs/admin.md")
    })?;
    let wrong_method =
        || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {other}"));
    let (&(_, _, handler, may_wait), rest) =
        routes.find(|(route, _)| route.0 == method).ok_or_else(wrong_method)?;

    Ok((handler, may_wait, rest))
}

async fn answer(shard: Arc<Shard>, request: Request<Incoming>) -> Answer {
    let (head, body) = request.into_parts();
    shard.access.check(&head)?;
    let (handler, may_wait, rest) = route(&head.method, head.uri.path())?;
    let body =
        tokio::time::timeout(READ_TIMEOUT, Limited::new(body, MAX_BODY_BYTES).collect()).await;
    let body = body.ok().and_then(Result::ok).ok_or_else(|| {
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 1 MiB, or never came whole")
    })?;
    let call = Call::new(&head, rest, body.to_bytes());
    match may_wait {
        true => tokio::task::spawn_blocking(move || handler(&shard, &call))
            .await
            .unwrap_or_else(|_| Err(Refusal::unavailable("the host is stopping"))),
        false => handler(&shard, &call),
    }
}

impl Shard {
    /// Runs this on the tick thread, once all that was sent before has taken effect.
    fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Driver) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (sender, answer) = mpsc::sync_channel(1);
        self.remote.call(move |driver| _ = sender.send(question(driver)))?;
        wait_for(&answer)
    }
}

fn wait_for<T>(answer: &mpsc::Receiver<T>) -> Result<T, Refusal> {
    answer.recv_timeout(PATIENCE).map_err(|_| {
        Refusal::unavailable("it was not done within 30 seconds, and may yet be; see the history")
    })
}
