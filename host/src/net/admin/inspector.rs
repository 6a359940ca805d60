//! Reads the world. The tick thread only shares its pages, or looks up one entity.

use serde_json::{Value, json};

use super::{
    Shard,
    reply::{Answer, Call, Refusal, ok},
};
use crate::{
    schema::{DataKind, Entity},
    world::World,
};

const MAX_LISTED: usize = 500;

fn still(shard: &Shard) -> Result<(World, u64, usize), Refusal> {
    shard.ask(|driver| {
        (driver.host().still(), driver.host().ticks(), driver.host().world().entity_count())
    })
}

pub(super) fn world(shard: &Shard, _: &Call) -> Answer {
    let (world, tick, entities) = still(shard)?;
    ok(&json!({"tick": tick, "entities": entities, "schemas": world.schemas()}))
}

pub(super) fn entities(shard: &Shard, call: &Call) -> Answer {
    call.takes(&["with", "offset", "limit"])?;
    let (offset, limit) =
        (call.parameter("offset")?.unwrap_or(0), call.parameter("limit")?.unwrap_or(50));
    if limit > MAX_LISTED {
        return Err(Refusal::bad(format_args!(
            "`limit` is at most {MAX_LISTED}; use `offset` for the rest"
        )));
    }
    let (world, ..) = still(shard)?;
    let component = call
        .parameter::<String>("with")?
        .map(|name| world.catalog().find(DataKind::Component, &name));
    let component = component.transpose().map_err(Refusal::unknown)?;
    let mut located = world.located_entities();
    located.retain(|&(_, at)| component.is_none_or(|it| world.columns(it).page(at.page).is_some()));
    let listed = located
        .iter()
        .skip(offset)
        .take(limit)
        .map(|&(id, at)| json!({"id": id.to_string(), "components": world.components_at(at)}));
    ok(&json!({"total": located.len(), "entities": listed.collect::<Value>()}))
}

pub(super) fn entity(shard: &Shard, call: &Call) -> Answer {
    let id =
        Entity(call.rest.parse().map_err(|_| Refusal::bad("an entity's id is a whole number"))?);
    let found = shard
        .ask(move |driver| Some((driver.host().world().locate(id)?, driver.host().still())))?;
    let (at, world) = found.ok_or_else(|| {
        Refusal::unknown(format_args!("there is no entity {id}; it may have been despawned"))
    })?;
    ok(&json!({"id": id.to_string(), "components": world.components_at(at)}))
}

pub(super) fn resource(shard: &Shard, call: &Call) -> Answer {
    let (world, ..) = still(shard)?;
    world.catalog().find(DataKind::Resource, &call.rest).map_err(Refusal::unknown)?;
    ok(&json!(world.resource(&call.rest)))
}
