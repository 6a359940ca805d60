//! The dashboard's files, and a game's own web client under development.

use std::{
    io::Read,
    path::{Component, Path},
};

use hyper::{
    StatusCode,
    header::{self, HeaderValue},
};
use serde_json::{Value, json};

use super::{
    Shard,
    access::host_name,
    arguments::arguments,
    reply::{ApiError, ApiRequest, ApiResult, content, ok},
};
use crate::{persistence::files::open_file, util::kit};

const MAX_FILE_BYTES: u64 = 64 << 20;
const CLIENT: &str = "tickwright-client.js";

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "json" | "map" => "application/json",
        "txt" => "text/plain; charset=utf-8",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        _ => "application/octet-stream",
    }
}

fn missing() -> ApiError {
    ApiError::unknown("there is no such file")
}

pub(super) fn dashboard(_: &Shard, request: &ApiRequest) -> ApiResult {
    let name = if request.rest.is_empty() { "index.html" } else { &request.rest };
    kit::file("dashboard", name).map(|bytes| content(media_type(name), bytes)).ok_or_else(missing)
}

fn web(shard: &Shard) -> Result<&(std::path::PathBuf, std::net::SocketAddr), ApiError> {
    shard.web.as_ref().filter(|it| it.0.is_dir()).ok_or_else(|| {
        ApiError::unknown("this host serves no web client; under `dev`, make a `web` folder in the project, and under `run`, add `--web DIR`")
    })
}

pub(super) fn game(shard: &Shard, request: &ApiRequest) -> ApiResult {
    let (dir, _) = web(shard)?;
    if request.rest.is_empty() {
        let mut response = content("text/plain", "");
        *response.status_mut() = StatusCode::FOUND;
        let location = HeaderValue::from_str(&format!("game/{}", request.search));
        response.headers_mut().insert(header::LOCATION, location.map_err(|_| missing())?);
        return Ok(response);
    }
    let name = request.rest.strip_prefix('/').ok_or_else(missing)?;
    let name = if name.is_empty() || name.ends_with('/') {
        format!("{name}index.html")
    } else {
        name.to_owned()
    };
    let is_plain = |part| matches!(part, Component::Normal(part) if !part.as_encoded_bytes().starts_with(b"."));
    if !Path::new(&name).components().all(is_plain) {
        return Err(missing());
    }
    let mut bytes = Vec::new();
    match open_file(&dir.join(&name))
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
    {
        Ok(size) if size as u64 > MAX_FILE_BYTES => {
            return Err(ApiError::conflict("the file is over 64 MiB; serve it from elsewhere"));
        }
        Ok(_) => {}
        Err(_) => {
            bytes =
                kit::file("client", &name).filter(|_| name == CLIENT).ok_or_else(missing)?.to_vec()
        }
    }
    let mut response = content(media_type(&name), bytes);
    // The page is the game's own, and may load what it likes.
    response.headers_mut().insert(
        header::CONTENT_SECURITY_POLICY,
        HeaderValue::from_static("frame-ancestors 'self'"),
    );
    Ok(response)
}

pub(super) fn ticket(shard: &Shard, request: &ApiRequest) -> ApiResult {
    let &(_, listen) = web(shard)?;
    arguments!(request, key: String, role: Option<String>, data: Value);
    let mut ticket = shard.door.ticket_for(key);
    ticket.role = role.unwrap_or_default();
    ticket.data = data;
    if !ticket.fits() {
        return Err(ApiError::bad(
            "a key is 1 to 128 bytes, a role at most 32, and data at most 4,096",
        ));
    }
    let address = if listen.ip().is_unspecified() {
        format!("{}:{}", host_name(&request.host), listen.port())
    } else {
        listen.to_string()
    };
    ok(&json!({"ticket": shard.door.sign(&ticket), "url": format!("ws://{address}/play")}))
}
