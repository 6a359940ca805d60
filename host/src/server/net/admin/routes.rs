//! Which handler answers each method and path.

use std::sync::LazyLock;

use hyper::{Method, StatusCode};
use matchit::Router;

use super::{
    Shard, bandwidth, controls, deploys, inspector, metrics, pages, profile, readings,
    reply::{ApiError, ApiRequest, ApiResult},
    trace,
};

type Handler = fn(&Shard, &ApiRequest) -> ApiResult;

pub(super) struct Route {
    is_post: bool,
    path: &'static str,
    pub handler: Handler,
    /// Whether the handler may wait, and so needs a thread of its own.
    pub is_blocking: bool,
}

const fn get(path: &'static str, handler: Handler) -> Route {
    Route { is_post: false, path, handler, is_blocking: false }
}

const fn post(path: &'static str, handler: Handler) -> Route {
    Route { is_post: true, ..get(path, handler) }
}

impl Route {
    const fn blocking(self) -> Self {
        Self { is_blocking: true, ..self }
    }
}

static ROUTES: &[Route] = &[
    get("/healthz", readings::healthz),
    get("/readyz", readings::readyz),
    get("/metrics", metrics::metrics),
    get("/v1/status", readings::status),
    get("/v1/systems", readings::systems),
    get("/v1/plan", readings::plan),
    get("/v1/ticks", readings::ticks),
    get("/v1/history", readings::history),
    get("/v1/players", readings::players),
    get("/v1/bandwidth", bandwidth::bandwidth),
    get("/v1/deploys", deploys::deploys).blocking(),
    get("/v1/slowest", trace::slowest),
    get("/v1/trace", trace::trace).blocking(),
    get("/v1/world", inspector::world).blocking(),
    get("/v1/entities", inspector::entities).blocking(),
    get("/v1/entities/{*rest}", inspector::entity).blocking(),
    get("/v1/resources/{*rest}", inspector::resource).blocking(),
    post("/v1/tick/freeze", controls::freeze).blocking(),
    post("/v1/tick/unfreeze", controls::unfreeze).blocking(),
    post("/v1/tick/step", controls::step).blocking(),
    post("/v1/tick/rate", controls::rate).blocking(),
    post("/v1/tick/sprint", controls::sprint).blocking(),
    post("/v1/reload", deploys::reload).blocking(),
    post("/v1/rollback", deploys::rollback).blocking(),
    post("/v1/disable", controls::disable).blocking(),
    post("/v1/enable", controls::enable).blocking(),
    post("/v1/drain", controls::drain).blocking(),
    post("/v1/kick", controls::kick).blocking(),
    post("/v1/snapshot", controls::snapshot).blocking(),
    post("/v1/prune", deploys::prune).blocking(),
    post("/v1/profile", profile::profile).blocking(),
    post("/v1/events/{*rest}", controls::inject).blocking(),
    get("/", pages::dashboard),
    get("/dashboard/{*rest}", pages::dashboard),
    post("/game/ticket", pages::ticket),
    get("/game{*rest}", pages::game).blocking(),
];

static GET: LazyLock<Router<&Route>> = LazyLock::new(|| router(false));
static POST: LazyLock<Router<&Route>> = LazyLock::new(|| router(true));

fn router(is_post: bool) -> Router<&'static Route> {
    let mut router = Router::new();
    for route in ROUTES.iter().filter(|route| route.is_post == is_post) {
        router.insert(route.path, route).expect("the routes are distinct");
        // The router's wildcard takes one character or more, and here the rest may be empty.
        if let Some(prefix) = route.path.strip_suffix("{*rest}") {
            router.insert(prefix, route).expect("the routes are distinct");
        }
    }
    router
}

/// The route, and what its `{*rest}` stands for.
pub(super) fn find<'a>(
    method: &Method,
    path: &'a str,
) -> Result<(&'static Route, &'a str), ApiError> {
    let wrong_method = |right| {
        Err(ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {right}")))
    };
    match (method, GET.at(path), POST.at(path)) {
        (&Method::GET | &Method::HEAD, Ok(found), _) | (&Method::POST, _, Ok(found)) => {
            Ok((found.value, found.params.get("rest").unwrap_or_default()))
        }
        (_, _, Ok(_)) => wrong_method(Method::POST),
        (_, Ok(_), _) => wrong_method(Method::GET),
        _ => Err(ApiError::unknown("there is no such route; see docs/admin.md")),
    }
}
