//! Reads the world. The tick thread only shares its pages, or looks up one entity.

use serde_json::{Value, json};

use super::{
    Shard,
    reply::{ApiError, ApiRequest, ApiResult, ok},
};
use crate::data::{
    schema::{DataKind, Entity},
    world::{FrozenWorld, Location},
};

const MAX_LISTED: usize = 500;

fn freeze(shard: &Shard) -> Result<FrozenWorld, ApiError> {
    shard.ask(|driver| driver.host().world().freeze())
}

pub(super) fn world(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let (tick, world) =
        shard.ask(|driver| (driver.host().ticks(), driver.host().world().freeze()))?;
    ok(&json!({"tick": tick, "entities": world.entity_count(), "schemas": world.schemas()}))
}

pub(super) fn entities(shard: &Shard, request: &ApiRequest) -> ApiResult {
    request.takes(&["with", "offset", "limit"])?;
    let (offset, limit) =
        (request.parameter("offset")?.unwrap_or(0), request.parameter("limit")?.unwrap_or(50));
    if limit > MAX_LISTED {
        return Err(ApiError::bad(format_args!(
            "`limit` is at most {MAX_LISTED}; use `offset` for the rest"
        )));
    }
    let world = freeze(shard)?;
    let component = request
        .parameter::<String>("with")?
        .map(|name| world.catalog().find(DataKind::Component, &name));
    let component = component.transpose().map_err(ApiError::unknown)?;
    let mut located = world.located_entities();
    located.retain(|&(_, at)| component.is_none_or(|it| world.columns(it).page(at.page).is_some()));
    let listed = located
        .iter()
        .skip(offset)
        .take(limit)
        .map(|&(id, at)| json!({"id": id.to_string(), "components": world.components_at(at)}));
    ok(&json!({"total": located.len(), "entities": listed.collect::<Value>()}))
}

pub(super) fn entity(shard: &Shard, request: &ApiRequest) -> ApiResult {
    let id = Entity(
        request.rest.parse().map_err(|_| ApiError::bad("an entity's id is a whole number"))?,
    );
    let found = shard.ask(move |driver| {
        Some((driver.host().world().locate(id)?, driver.host().world().freeze()))
    })?;
    let (at, world) = found.ok_or_else(|| {
        ApiError::unknown(format_args!("there is no entity {id}; it may have been despawned"))
    })?;
    ok(&json!({"id": id.to_string(), "components": world.components_at(at)}))
}

pub(super) fn resource(shard: &Shard, request: &ApiRequest) -> ApiResult {
    let world = freeze(shard)?;
    let resource =
        world.catalog().find(DataKind::Resource, &request.rest).map_err(ApiError::unknown)?;
    ok(&json!(world.decode(resource, Location::RESOURCE)))
}
