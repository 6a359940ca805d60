//! The routes that change something. Each answers once it has taken effect.

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Shard,
    reply::{ApiError, ApiRequest, ApiResult, ok},
    wait_for,
};
use crate::{
    server::driver::Reloaded,
    simulation::Deployed,
    timing::clock::RATE_RANGE,
    util::{rejection::Rejection, text::printable},
};

const STEP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_KICK_MESSAGE_BYTES: usize = 1024;

macro_rules! arguments {
    ($request:expr $(, $name:ident: $ty:ty)*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Arguments { $($name: $ty),* }
        let Arguments { $($name),* } = $request.arguments()?;
    };
}

/// Waits for the tick thread to have taken in what was sent, and adds the tick to the answer.
fn done(shard: &Shard, mut answer: Value) -> ApiResult {
    answer["tick"] = shard.ask(|driver| driver.host().ticks())?.into();
    ok(&answer)
}

fn deployed(deploy: Option<Deployed>) -> Value {
    let Deployed {
        loaded,
        removed,
        set_aside,
        refused,
        pruned,
        config_changed,
        assets_changed,
        ..
    } = deploy.unwrap_or_default();
    let loaded: Vec<&String> = loaded.iter().map(|it| &it.plugin).collect();
    let explained = |all: Vec<Rejection>| -> Value {
        all.iter().map(|it| json!({"plugin": it.plugins.first(), "reason": it.reason})).collect()
    };
    json!({
        "loaded": loaded, "removed": removed, "set_aside": explained(set_aside), "refused": explained(refused),
        "pruned": pruned, "config": config_changed, "assets": assets_changed,
    })
}

pub(super) fn freeze(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    shard.remote.freeze()?;
    done(shard, json!({}))
}

pub(super) fn unfreeze(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    shard.remote.unfreeze()?;
    done(shard, json!({}))
}

pub(super) fn step(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, ticks: Option<u32>);
    if ticks == Some(0) {
        return Err(ApiError::bad("`ticks` is 0; make it 1 or more"));
    }
    shard.remote.step(ticks.unwrap_or(1).into())?;
    let start = Instant::now();
    while shard.ask(|driver| driver.pacer().steps_left())? > 0 && start.elapsed() < STEP_TIMEOUT {
        std::thread::sleep(Duration::from_millis(5));
    }
    done(shard, json!({"steps": shard.status().steps}))
}

pub(super) fn rate(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, rate: f64);
    if !RATE_RANGE.contains(&rate) {
        return Err(ApiError::bad(format_args!(
            "`rate` is {rate}; it must be from {} to {}",
            RATE_RANGE.start(),
            RATE_RANGE.end()
        )));
    }
    shard.remote.set_rate(rate)?;
    done(shard, json!({"rate": rate}))
}

pub(super) fn sprint(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, ticks: u64);
    match ticks {
        0 => shard.remote.stop_sprint()?,
        _ if shard.status().is_frozen => {
            return Err(ApiError::conflict("a frozen shard cannot sprint; unfreeze it, or step"));
        }
        _ => shard.remote.start_sprint(ticks)?,
    }
    done(shard, json!({}))
}

pub(super) fn reload(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, force: Option<bool>);
    let outcome = shard.ask(move |driver| driver.reload(force.unwrap_or(false)))?;
    let Reloaded { deployed: deploy, held, is_config_held, are_assets_held, compiling } =
        wait_for(&outcome.ok_or_else(|| {
            ApiError::conflict("this host has no plugin folder, or too many reloads wait")
        })?)??;
    let mut answer = deployed(deploy);
    answer["held"] = held.into();
    answer["config_held"] = is_config_held.into();
    answer["assets_held"] = are_assets_held.into();
    answer["compiling"] = compiling.into();
    done(shard, answer)
}

pub(super) fn rollback(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, plugin: Option<String>);
    let staging = shard.deployer.roll_back(plugin.as_deref())?;
    shard.ask(|_| ())?;
    done(shard, deployed(staging.wait()?))
}

pub(super) fn prune(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    let staging = shard.deployer.prune()?;
    shard.ask(|_| ())?;
    done(shard, deployed(staging.wait()?))
}

pub(super) fn disable(shard: &Shard, request: &ApiRequest) -> ApiResult {
    switch(shard, request, false)
}

pub(super) fn enable(shard: &Shard, request: &ApiRequest) -> ApiResult {
    switch(shard, request, true)
}

fn switch(shard: &Shard, request: &ApiRequest, on: bool) -> ApiResult {
    arguments!(request, system: String);
    if on { shard.inbox.enable(&system) } else { shard.inbox.disable(&system) }?;
    tracing::info!("the operator {} `{system}`", if on { "enabled" } else { "disabled" });
    done(shard, json!({})).inspect(|_| shard.monitor.switched(&system, on))
}

pub(super) fn drain(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    shard.door.drain();
    // An empty shard may be gone before it could be asked.
    ok(&json!({"tick": shard.status().tick, "population": shard.door.stats().population}))
}

pub(super) fn kick(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, player: Value, message: Option<String>);
    let message = message.unwrap_or_default();
    if message.len() > MAX_KICK_MESSAGE_BYTES || !(player.is_string() || player.is_u64()) {
        return Err(ApiError::bad(
            "give `player` as a key or an id, and a `message` of at most 1 KiB",
        ));
    }
    let players = shard.door.players();
    let id = player.as_u64().or_else(|| player.as_str()?.parse().ok());
    let found = players
        .iter()
        .find(|it| player == it.key)
        .or_else(|| players.iter().find(|it| Some(it.id.into()) == id));
    match found.filter(|it| shard.door.kick(it.id, &message)) {
        Some(kicked) => {
            ok(&json!({"tick": shard.status().tick, "id": kicked.id, "key": kicked.key}))
        }
        None => Err(ApiError::unknown(format_args!(
            "there is no player {} here; see /v1/players",
            printable(&player.to_string(), 200)
        ))),
    }
}

pub(super) fn snapshot(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    let (tick, started) = shard.ask(|driver| (driver.host().ticks(), driver.save()))?;
    let file = wait_for(&started.map_err(ApiError::conflict)?)?
        .map_err(|why| ApiError::new(hyper::StatusCode::INTERNAL_SERVER_ERROR, why))?;
    ok(&json!({"tick": tick, "file": file.to_string_lossy()}))
}

pub(super) fn inject(shard: &Shard, request: &ApiRequest) -> ApiResult {
    shard.inbox.inject(&request.rest, &request.arguments()?)?;
    done(shard, json!({}))
}
