//! Who may use the admin API.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::{StatusCode, header, http::request::Parts};

use super::reply::ApiError;
use crate::util::digest::Digest;

const LEAST_TOKEN_BYTES: usize = 16;

pub(super) struct Access {
    /// Hashes are compared, so the time that takes says nothing of the token.
    token: Option<Digest>,
}

/// The name or address in a `Host` header, without the port.
pub(super) fn host_name(host: &str) -> &str {
    host.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|it| it.is_ascii_digit()))
        .map_or(host, |(name, _)| name)
}

fn is_loopback(host: &str) -> bool {
    let name = host_name(host);
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

impl Access {
    pub(super) fn new(address: SocketAddr, token: Option<String>) -> io::Result<Self> {
        match token {
            Some(token) if token.len() < LEAST_TOKEN_BYTES => Err(io::Error::other(
                "the admin token is shorter than 16 bytes; choose a longer one",
            )),
            None if !address.ip().is_loopback() => Err(io::Error::other(
                "off loopback the admin API needs a token; set TICKWRIGHT_ADMIN_TOKEN, or use 127.0.0.1",
            )),
            token => Ok(Self { token: token.map(|token| Digest::of(token.as_bytes())) }),
        }
    }

    pub(super) fn check(&self, request: &Parts) -> Result<(), ApiError> {
        let text = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let (host, forbid) =
            (text(header::HOST), |why| Err(ApiError::new(StatusCode::FORBIDDEN, why)));
        if text(header::ORIGIN).is_some_and(|origin| {
            origin.split_once("://").map(|(_, site)| site).is_none_or(|site| Some(site) != host)
        }) {
            return forbid("the request comes from another site's page");
        }
        let Some(token) = self.token else {
            // Another site can point its own name at this machine, and is then its own origin.
            return if host.is_none_or(is_loopback) {
                Ok(())
            } else {
                forbid(
                    "with no token, it answers only to a loopback name; use 127.0.0.1, or set a token",
                )
            };
        };
        if matches!(request.uri.path(), "/healthz" | "/readyz")
            || text(header::AUTHORIZATION).and_then(presented) == Some(token)
        {
            return Ok(());
        }
        Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "the admin token is missing or wrong; send it as `Authorization: Bearer TOKEN`",
        ))
    }
}

fn presented(authorization: &str) -> Option<Digest> {
    let (scheme, credentials) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(Digest::of(credentials.trim().as_bytes()));
    }
    let pair = BASE64_STANDARD
        .decode(credentials.trim())
        .ok()
        .filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    pair.splitn(2, |&byte| byte == b':').nth(1).map(Digest::of)
}
