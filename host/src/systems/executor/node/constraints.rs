//! What a run's writes and commands must keep to as a whole: unique fields, whose children are whose,
//! and who sees what.

use super::transaction::Transaction;
use crate::{
    data::{
        schema::Entity,
        world::{Claims, Effect, Position, World},
    },
    systems::api::{Failure, FaultKind, IndexId, Run, System},
};

/// Charges for the keys that a run changes, and fails it if two entities would share a unique one.
/// Gives the claims for which a commit must reserve keys.
pub(super) fn check_keys(
    world: &World,
    run: &Run,
    transaction: &Transaction,
) -> Result<Vec<(IndexId, Claims)>, Failure> {
    let mut all = Vec::new();
    for &id in &run.system.altered_indexes {
        let indexes = world.indexes(id.data);
        let (index, mut changed) = (&indexes[id.place], 0);
        for output in transaction.outputs() {
            world.visit_new_keys(&output.writes, (id.data, index), |_, _| changed += 1);
        }
        run.charge_keys(changed)?;
        if !index.is_unique() {
            continue;
        }
        let mut claims = Claims::default();
        for output in transaction.outputs() {
            if changed > 0 {
                world.visit_new_keys(&output.writes, (id.data, index), |entity, row| {
                    claims.note_write(index, entity, row)
                });
            }
            claims.note_commands((id.data, index), &output.commands, |port| run.system.shape(port));
        }
        claims.check(world, id.data, index).map_err(|why| {
            Failure::of(FaultKind::Data, format_args!("{why}; ask the index for the key first"))
        })?;
        if !claims.is_empty() {
            all.push((id, claims));
        }
    }
    Ok(all)
}

/// Fails a limited run that links or unlinks any entity but its plugin's own. It could despawn the
/// game's entities that way, or fill their lists of children.
pub(super) fn check_links(
    world: &World,
    system: &System,
    transaction: &Transaction,
) -> Result<(), Failure> {
    let Some(child_of) = system.confined_links else { return Ok(()) };
    let (plugin, mut foreign) = (&system.declared.plugin, None);
    for output in transaction.outputs() {
        output.commands.visit(
            Position::default(),
            |port| system.shape(port),
            |child, effect| {
                let linked = match effect {
                    Effect::Put(part, row) if part.data == child_of => {
                        [child, bytemuck::pod_read_unaligned(row)]
                    }
                    Effect::Remove(data) if data == child_of => [child; 2],
                    _ => return,
                };
                foreign =
                    foreign.or(linked.into_iter().find(|&it| world.lane_owner(it) != Some(plugin)));
            },
        );
    }
    let Some(entity) = foreign else { return Ok(()) };
    let why = format_args!(
        "it is limited, and used `tickwright.child-of` on entity {entity}, which is not its own; link only its own, or add that name to `sandbox.limited.{plugin}.grants`"
    );
    Err(Failure::of(FaultKind::Access, why))
}

/// Fails a limited run that could show players what the game has hidden. It may only give a visibility
/// to entities that it is spawning, and put players in groups of its own.
pub(super) fn check_visibility(
    world: &World,
    system: &System,
    transaction: &Transaction,
) -> Result<(), Failure> {
    let Some(confined @ [in_group, ..]) = system.confined_visibility else { return Ok(()) };
    let is_own = |entity: Entity| world.lane_owner(entity) == Some(&system.declared.plugin);
    let mut refused = None;
    for output in transaction.outputs() {
        let check = |entity, effect: Effect<'_>| match effect {
            Effect::Put(part, row) if confined.contains(&part.data) => {
                let is_new = is_own(entity) && world.locate(entity).is_none();
                if !is_new || (part.data == in_group && !is_own(bytemuck::pod_read_unaligned(row)))
                {
                    refused = refused.or(Some((part.data, entity)));
                }
            }
            Effect::Remove(data) if confined.contains(&data) => {
                refused = refused.or(Some((data, entity)));
            }
            _ => {}
        };
        output.commands.visit(Position::default(), |port| system.shape(port), check);
    }
    let Some((data, entity)) = refused else { return Ok(()) };
    let why = format_args!(
        "it is limited, and changed `{}` of entity {entity}; it may give that only to entities as it spawns them, and put players only in groups that it spawned",
        world.catalog().layout(data).name
    );
    Err(Failure::of(FaultKind::Access, why))
}
