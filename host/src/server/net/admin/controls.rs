//! The routes that steer the clock, the systems and the players. Each answers once it has taken effect.

use std::{
    num::NonZeroU32,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    Shard,
    arguments::arguments,
    reply::{ApiError, ApiRequest, ApiResult, ok},
    wait_for,
};
use crate::{timing::clock::RATE_RANGE, util::text::printable};

const STEP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_KICK_MESSAGE_BYTES: usize = 1024;

/// Waits for the tick thread to have taken in what was sent, and adds the tick to the answer.
pub(super) fn done(shard: &Shard, mut answer: Value) -> ApiResult {
    answer["tick"] = shard.ask(|driver| driver.host().ticks())?.into();
    ok(&answer)
}

/// Like [`done`], for a control that the history tells of.
fn noted(shard: &Shard, event: Value, answer: Value) -> ApiResult {
    done(shard, answer).inspect(|_| shard.monitor.note(event))
}

pub(super) fn freeze(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    shard.remote.freeze()?;
    noted(shard, json!({"event": "frozen"}), json!({}))
}

pub(super) fn unfreeze(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    shard.remote.unfreeze()?;
    noted(shard, json!({"event": "unfrozen"}), json!({}))
}

pub(super) fn step(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, ticks: Option<NonZeroU32>);
    let ticks = ticks.map_or(1, NonZeroU32::get);
    shard.remote.step(ticks.into())?;
    shard.monitor.note(json!({"event": "step", "ticks": ticks}));
    let start = Instant::now();
    while shard.ask(|driver| driver.pacer().steps_left())? > 0 && start.elapsed() < STEP_TIMEOUT {
        std::thread::sleep(Duration::from_millis(5));
    }
    let (tick, steps) = shard.ask(|driver| (driver.host().ticks(), driver.pacer().steps_left()))?;
    ok(&json!({"tick": tick, "steps": steps}))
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
    noted(shard, json!({"event": "rate", "rate": rate}), json!({"rate": rate}))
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
    noted(shard, json!({"event": "sprint", "ticks": ticks}), json!({}))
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
    // A key may be all digits, so a string never stands for an id.
    let players = shard.door.players();
    let found = players.iter().find(|it| player == it.key || player == it.id);
    let Some(kicked) = found.filter(|it| shard.door.kick(it.id, &message)) else {
        let wanted = match player.as_str() {
            Some(key) => format!("key `{}`", printable(key, 200)),
            None => format!("id {player}"),
        };
        return Err(ApiError::unknown(format_args!(
            "there is no player with the {wanted} here; they may have left"
        )));
    };
    let (id, key) = (kicked.id, &kicked.key);
    shard.monitor.note(json!({"event": "kicked", "id": id, "key": key, "message": message}));
    ok(&json!({"tick": shard.status().tick, "id": id, "key": key}))
}

pub(super) fn snapshot(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    let (tick, started) = shard.ask(|driver| (driver.host().ticks(), driver.save()))?;
    let file = wait_for(&started.map_err(ApiError::conflict)?)?
        .map_err(|why| ApiError::new(hyper::StatusCode::INTERNAL_SERVER_ERROR, why))?;
    ok(&json!({"tick": tick, "file": file.to_string_lossy()}))
}

pub(super) fn inject(shard: &Shard, request: &ApiRequest) -> ApiResult {
    shard.inbox.inject(&request.rest, &Value::Object(request.body()?))?;
    noted(shard, json!({"event": "injected", "name": request.rest}), json!({}))
}
