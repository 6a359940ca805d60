//! The limits on what the world and each plugin hold, checked before a run commits.

use super::transaction::Transaction;
use crate::{
    data::world::{ArchetypeCounts, CommandSource, World},
    systems::api::{Failure, FaultKind, System},
};

/// Each run is checked alone, and those of one tick can make more archetypes between them. Up to
/// this many times the limit, they still land whole.
const ARCHETYPE_LEEWAY: usize = 2;

fn source(system: &System, index: usize, leeway: usize) -> CommandSource<'_> {
    let max_archetypes = ArchetypeCounts {
        world: system.config.limits.archetypes as usize * leeway,
        plugin: system.quota.totals.archetypes as usize * leeway,
    };
    CommandSource { system: index, plugin: &system.declared.plugin, max_archetypes }
}

pub(super) fn source_when_applying(system: &System, index: usize) -> CommandSource<'_> {
    source(system, index, ARCHETYPE_LEEWAY)
}

fn over(what: impl std::fmt::Display, setting: &str) -> Result<(), Failure> {
    Err(Failure::over_limit(FaultKind::Quota, what, setting))
}

/// Fails a run whose commands would take the world, or its plugin, past a total.
pub(super) fn check_totals(
    world: &World,
    system: &System,
    index: usize,
    transaction: &Transaction,
) -> Result<(), Failure> {
    if transaction.outputs().all(|output| output.commands.is_empty()) {
        return Ok(());
    }
    let totals = &system.quota.totals;

    let spawned: u64 = transaction.outputs().map(|output| output.spawned).sum();
    let limit = system.config.limits.entities;
    if spawned > 0 && world.entity_count() as u64 + spawned > limit {
        return over(format!("its spawns would take the world past {limit} entities"), "entities");
    }
    if spawned > 0 && world.entities_of(&system.declared.plugin) + spawned > totals.entities {
        let what = format!("its plugin would have more than {} entities", totals.entities);
        return over(what, "entities_per_plugin");
    }

    let added: u64 = transaction.outputs().map(|output| output.added_bytes).sum();
    if added > 0 && world.bytes_in(&system.owned, world.catalog()) + added > totals.world_bytes {
        let what = format!(
            "its plugin's components would take more than {} KiB",
            totals.world_bytes >> 10
        );
        return over(what, "world_mb_per_plugin");
    }

    let room = world.room_for_archetypes(source(system, index, 1));
    let commands = transaction.outputs().map(|output| &output.commands);
    if world.needs_more_archetypes(commands, |port| system.shape(port), room.least()) {
        let setting = if room.world < room.plugin { "archetypes" } else { "archetypes_per_plugin" };
        return over("its commands would make too many different sets of components", setting);
    }
    Ok(())
}
