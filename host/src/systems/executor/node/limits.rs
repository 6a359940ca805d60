//! The limits on what the world and each plugin hold, checked before a run commits.

use super::transaction::Transaction;
use crate::{
    config::Rules,
    data::{
        schema::DataId,
        world::{ArchetypeCounts, CommandSource, World},
    },
    systems::{
        api::{Failure, FaultKind, System, Totals},
        executor::account::PluginAccount,
    },
};

/// Each run is checked alone, and those of one tick can make more archetypes between them. Up to
/// this many times the limit, they still land whole.
const ARCHETYPE_LEEWAY: usize = 2;

fn source(system: &System, index: usize, leeway: usize) -> CommandSource<'_> {
    let max_archetypes = ArchetypeCounts {
        world: system.config.limits.archetypes as usize * leeway,
        plugin: system.quota.totals.archetypes as usize * leeway,
    };
    let is_present = system.config.rules == Rules::Present;
    CommandSource {
        system: index,
        plugin: &system.declared.plugin,
        max_archetypes,
        may_despawn: !is_present || system.declared.sandbox.is_none_or(|it| it.may_despawn),
        joins_inserts: is_present,
    }
}

pub(super) fn source_when_applying(system: &System, index: usize) -> CommandSource<'_> {
    source(system, index, ARCHETYPE_LEEWAY)
}

fn over(what: impl std::fmt::Display, setting: &str) -> Result<(), Failure> {
    Err(Failure::over_total(FaultKind::Quota, what, setting))
}

/// Fails a run whose commands would take the world, or its plugin, past a total.
pub(super) fn check_totals(
    world: &World,
    system: &System,
    index: usize,
    transaction: &Transaction,
    account: &PluginAccount,
) -> Result<(), Failure> {
    if transaction.outputs().all(|output| output.commands.is_empty()) {
        return Ok(());
    }
    let (totals, limits, plugin) =
        (&system.quota.totals, &system.config.limits, &system.declared.plugin);
    // The plugin's earlier runs of this tick count as well.
    let (own, earlier) = (transaction.growth(), account.pending());
    let (spawned, added) = (own.entities + earlier.entities, own.bytes + earlier.bytes);

    let limit = limits.entities;
    if own.entities > 0
        && world.entity_count() as u64 + spawned > limit
        && world.entities_beside(plugin) + spawned > limit
    {
        return over(format!("its spawns would take the world past {limit} entities"), "entities");
    }
    if own.entities > 0 && world.entities_of(plugin) + spawned > totals.entities {
        let what = format!("its plugin would have more than {} entities", totals.entities);
        return over(what, "entities_per_plugin");
    }

    let passes = |owned: &[DataId], limit: u64| {
        own.bytes > 0 && world.bytes_in(owned, world.catalog()) + added > limit
    };
    if passes(&system.owned, totals.world_bytes) {
        let what = format!(
            "its plugin's components would take more than {} KiB",
            totals.world_bytes >> 10
        );
        return over(what, "world_mb_per_plugin");
    }
    // Granted rows count towards their owner's total, of which a limited plugin must leave half.
    let half = Totals::new(limits, None).world_bytes / 2;
    if system.granted.iter().any(|owned| passes(owned, half)) {
        let what = format!(
            "it is limited, and would take another plugin's components past {} KiB",
            half >> 10
        );
        return over(what, "world_mb_per_plugin");
    }

    let room = world.room_for_archetypes(source(system, index, 1));
    let commands = transaction.outputs().map(|output| &output.commands);
    if world.needs_more_archetypes(commands, |port| system.shape(port), plugin, room.least()) {
        let setting = if room.world < room.plugin { "archetypes" } else { "archetypes_per_plugin" };
        return over("its commands would make too many different sets of components", setting);
    }
    Ok(())
}
