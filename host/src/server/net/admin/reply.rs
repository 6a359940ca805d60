//! A request as a handler sees it, and its answer.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use http_body_util::Full;
use hyper::{
    Response, StatusCode,
    body::Bytes,
    header::{self, HeaderName, HeaderValue},
    http::request::Parts,
};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

use crate::{
    host::InjectError,
    server::driver::RemoteError,
    util::{rejection::Rejection, text::printable},
};

pub(super) type ApiResult = Result<Response<Full<Bytes>>, ApiError>;

pub(super) struct ApiError(StatusCode, String);

impl ApiError {
    pub(super) fn new(status: StatusCode, why: impl Display) -> Self {
        Self(status, why.to_string())
    }

    pub(super) fn bad(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub(super) fn unknown(why: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, why)
    }

    pub(super) fn conflict(why: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, why)
    }

    pub(super) fn unavailable(why: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, why)
    }
}

impl From<RemoteError> for ApiError {
    fn from(error: RemoteError) -> Self {
        Self::unavailable(error)
    }
}

impl From<Rejection> for ApiError {
    fn from(rejection: Rejection) -> Self {
        Self::conflict(rejection)
    }
}

impl From<InjectError> for ApiError {
    fn from(error: InjectError) -> Self {
        match error {
            InjectError::Unknown(_) => Self::unknown(error),
            InjectError::Invalid(_) => Self::bad(error),
            InjectError::Full => Self::unavailable(error),
        }
    }
}

pub(super) fn content(kind: &'static str, body: impl Into<Bytes>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body.into()));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

pub(super) fn ok(value: &Value) -> ApiResult {
    Ok(content("application/json", value.to_string()))
}

pub(super) fn finish(answer: ApiResult) -> Response<Full<Bytes>> {
    let mut response = answer.unwrap_or_else(|ApiError(status, why)| {
        let mut response = content("application/json", json!({"error": why}).to_string());
        *response.status_mut() = status;
        response
    });
    if response.status() == StatusCode::UNAUTHORIZED {
        let challenge = HeaderValue::from_static("Basic realm=\"Tickwright\"");
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    let guards = [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in guards {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub(super) struct ApiRequest {
    /// What the route's `{*rest}` stood for.
    pub rest: String,
    pub host: String,
    /// The query as it came, with its `?`, or nothing.
    pub search: String,
    query: BTreeMap<String, String>,
    body: Bytes,
}

impl ApiRequest {
    pub(super) fn new(head: &Parts, rest: &str, body: Bytes) -> Self {
        let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let host = head
            .headers
            .get(header::HOST)
            .and_then(|it| it.to_str().ok())
            .unwrap_or_default()
            .to_owned();
        Self {
            rest: percent_decode_str(rest).decode_utf8_lossy().into_owned(),
            host,
            search: head.uri.query().map(|it| format!("?{it}")).unwrap_or_default(),
            query: query.into_owned().collect(),
            body,
        }
    }

    /// The body, which is a JSON object. An empty one counts as `{}`.
    pub(super) fn body(&self) -> Result<Map<String, Value>, ApiError> {
        if self.body.trim_ascii().is_empty() {
            return Ok(Map::new());
        }
        let fault = match serde_json::from_slice::<Value>(&self.body) {
            Ok(Value::Object(fields)) => return Ok(fields),
            Ok(_) => "is no object".to_owned(),
            Err(error) if error.is_eof() => "ends too soon".to_owned(),
            Err(error) => format!("goes wrong at line {}, column {}", error.line(), error.column()),
        };
        Err(ApiError::bad(format_args!(
            r#"the JSON {fault}; write an object, such as `{{"name": 1}}`"#
        )))
    }

    /// Refuses any parameter but these.
    pub(super) fn takes(&self, names: &[&str]) -> Result<(), ApiError> {
        match self.query.keys().find(|name| !names.contains(&name.as_str())) {
            Some(name) => Err(ApiError::bad(format_args!(
                "unknown parameter `{}`; {}",
                printable(name, 80),
                crate::util::text::suggest(name, names.iter().copied())
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn parameter<T: FromStr>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let parse = |text: &String| {
            text.parse().map_err(|_| ApiError::bad(format_args!("`{name}` must be a whole number")))
        };
        self.query.get(name).map(parse).transpose()
    }
}
