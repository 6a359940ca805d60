//! Applying a run's commands, at the end of the tick.

use super::{
    ArchetypeCounts, Commands, IdRange, Location, Part, RowRange, Shape, World,
    commands::{Command, NewRow},
    editor::Editor,
    tracking::Loss,
};
use crate::{
    data::schema::{DataId, Entity},
    util::prefetch::GROUP,
};

/// Whose commands are being applied.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CommandSource<'a> {
    /// The system's place in the plan.
    pub system: usize,
    pub plugin: &'a str,
    /// The most archetypes that its commands may lead to.
    pub max_archetypes: ArchetypeCounts,
    /// Whether it may despawn what other plugins spawned. A run that tries faults, but only if that
    /// entity is there already.
    pub may_despawn: bool,
    /// Whether a spawn of no components takes the inserts that follow it along.
    pub joins_inserts: bool,
}

impl CommandSource<'_> {
    pub(super) const HOST: Self = Self {
        system: usize::MAX,
        plugin: "",
        max_archetypes: ArchetypeCounts { world: usize::MAX, plugin: usize::MAX },
        may_despawn: true,
        joins_inserts: false,
    };
}

/// Commands that did nothing, counted by entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CommandCounts {
    /// The entity, or the realm or parent that it was to have, was dead.
    pub stale: u64,
    /// The command would have needed an archetype beyond the limit, or made a cycle or too deep a line of parents.
    pub refused: u64,
    /// The command went through, and limited plugins' components were taken off the entity to make way.
    pub stripped: u64,
}

impl World {
    /// Applies the commands of each buffer in order, and empties them.
    pub(crate) fn apply<'a, 'b>(
        &mut self,
        buffers: impl Iterator<Item = &'b mut Commands>,
        shapes: impl Fn(u32) -> &'a Shape,
        source: CommandSource<'_>,
        counts: &mut CommandCounts,
    ) {
        let is_trusted = !self.limited.has(source.plugin);
        let mut editor = self.edit();
        editor.charges_upkeep = is_trusted;
        for queued in buffers {
            editor.apply(queued, &shapes, source, counts);
            queued.clear();
        }
    }
}

impl Editor<'_> {
    fn apply<'a>(
        &mut self,
        queued: &Commands,
        shapes: impl Fn(u32) -> &'a Shape,
        source: CommandSource<'_>,
        counts: &mut CommandCounts,
    ) {
        let mut bytes = &queued.bytes[..];
        let mut take = |len: usize| bytes.split_off(..len).unwrap_or_default();
        // The last shape that was spawned, and its archetype.
        let mut last_spawn = None;
        // The commands before this one have been applied with a spawn.
        let mut next = 0;
        for (n, &command) in queued.commands.iter().enumerate() {
            if n % GROUP == 0 {
                for entity in queued.commands[n..].iter().take(GROUP).filter_map(Command::entity) {
                    self.world.locations.prefetch(entity);
                }
            }
            match command {
                _ if n < next => {}
                Command::Spawn { shape, ids, count: 1 }
                    if source.joins_inserts && shapes(shape).parts.is_empty() =>
                {
                    let inserts = queued.commands[n + 1..].iter().map_while(|it| match *it {
                        Command::Insert { shape, entity } if entity.0 == ids.first => {
                            Some(shapes(shape))
                        }
                        _ => None,
                    });
                    next = n + 1 + self.spawn_with_inserts(ids, inserts, &mut take, source, counts);
                }
                Command::Spawn { shape: index, ids, count } => {
                    let shape = shapes(index);
                    let columns = take(count as usize * shape.stored_bytes());
                    if last_spawn.is_none_or(|(last, _)| last != index) {
                        last_spawn =
                            self.world.archetype_for(&shape.sorted, source).map(|it| (index, it));
                    }
                    match last_spawn {
                        Some((_, archetype)) => {
                            self.world.note_spawns_into_dead_realms(shape, count as usize, columns);
                            counts.stale +=
                                self.spawn(archetype, ids, count as usize, &shape.places, columns);
                        }
                        None => counts.refused += u64::from(count),
                    }
                }
                Command::Despawn(entity) => {
                    // Only the host despawns a player's entity.
                    if entity.player_id().is_some() || !self.despawn_for(entity, source) {
                        counts.stale += 1;
                    }
                }
                Command::Cancel { shape, entity } => {
                    let archetype = self.world.locate(entity).map(|at| self.world.archetype_at(at));
                    if archetype
                        .is_some_and(|it| shapes(shape).sorted.iter().all(|&data| it.has(data)))
                    {
                        self.despawn_for(entity, source);
                    }
                }
                Command::Insert { shape, entity } => {
                    let Part { data: component, projection } = &shapes(shape).parts[0];
                    let value =
                        NewRow { projection: Some(projection), row: take(projection.stored_bytes) };
                    self.set_component(entity, *component, Some(value), source, counts);
                }
                Command::Remove { shape, entity } => {
                    self.set_component(entity, shapes(shape).parts[0].data, None, source, counts)
                }
            }
        }
    }

    #[inline]
    fn despawn_for(&mut self, entity: Entity, source: CommandSource<'_>) -> bool {
        let is_own = || self.world.lane_owner(entity).is_some_and(|it| **it == *source.plugin);
        (source.may_despawn || is_own()) && self.despawn(entity)
    }

    /// Spawns one entity straight into the archetype that its inserts would take it to, up to the first
    /// that repeats a component. Gives how many of them that applied.
    fn spawn_with_inserts<'a, 'b>(
        &mut self,
        ids: IdRange,
        inserts: impl Iterator<Item = &'a Shape> + Clone,
        take_bytes: impl FnOnce(usize) -> &'b [u8],
        source: CommandSource<'_>,
        counts: &mut CommandCounts,
    ) -> usize {
        let (mut components, mut places) = (
            std::mem::take(&mut self.scratch.components),
            std::mem::take(&mut self.scratch.places),
        );
        components.clear();
        for component in inserts.clone().map(|it| it.parts[0].data) {
            let Err(place) = components.binary_search(&component) else { break };
            components.insert(place, component);
        }
        let inserts = inserts.take(components.len());
        let columns = take_bytes(inserts.clone().map(Shape::stored_bytes).sum());
        places.clear();
        let mut rest = columns;
        for shape in inserts {
            places.push(components.partition_point(|&it| it < shape.parts[0].data));
            let row = rest.split_off(..shape.stored_bytes()).unwrap_or_default();
            self.world.note_spawns_into_dead_realms(shape, 1, row);
        }
        match self.world.archetype_for(&components, source) {
            Some(archetype) => counts.stale += self.spawn(archetype, ids, 1, &places, columns),
            None => counts.refused += 1,
        }
        (self.scratch.components, self.scratch.places) = (components, places);
        self.scratch.places.len()
    }

    /// Takes limited plugins' components off an entity whose archetype would stop a trusted command,
    /// and says whether it had any.
    #[cold]
    fn strip_limited(&mut self, entity: Entity, at: Location, source: CommandSource<'_>) -> bool {
        let (limited, present) = (&self.world.limited, &self.world.archetype_at(at).components);
        let kept: Vec<DataId> =
            present.iter().copied().filter(|&it| limited.owner_of(it).is_none()).collect();
        let is_timer = self.world.builtin.is_some_and(|it| present.contains(&it.timer));
        if limited.has(source.plugin) || kept.len() == present.len() || is_timer {
            return false;
        }
        let Some(archetype) = self.world.archetype_for(&kept, source) else { return false };
        self.untrack_each(entity, at, Loss::Removed, |world, it| {
            world.limited.owner_of(it).is_some()
        });
        self.narrow(entity, at, archetype);
        true
    }

    /// Inserts a stored row of a component or, given none, removes the component.
    pub(super) fn set_component(
        &mut self,
        entity: Entity,
        component: DataId,
        value: Option<NewRow<'_>>,
        source: CommandSource<'_>,
        counts: &mut CommandCounts,
    ) {
        let is_stale = value.is_some_and(|it| self.world.names_a_dead_realm(component, it.row));
        let Some(at) = self.world.locate(entity).filter(|_| !is_stale) else {
            counts.stale += 1;
            return;
        };
        let is_tracked = self.world.is_tracked(component);
        let is_link = is_tracked && self.world.builtin.is_some_and(|it| it.child_of == component);
        if let Some(NewRow { row, .. }) = value.filter(|_| is_link) {
            let parent = bytemuck::pod_read_unaligned(row);
            if !self.world.contains(parent) {
                counts.stale += 1;
                return;
            } else if !self.world.hierarchy.can_link(entity, parent) {
                counts.refused += 1;
                return;
            }
        }
        match (self.world.archetype_at(at).components.binary_search(&component), value) {
            (Err(_), None) => return,
            (Ok(place), Some(value)) => {
                if is_tracked {
                    self.untrack(entity, at, place, Loss::Overwritten);
                }
                if value.write_over(self.row_mut(at, place)) {
                    self.world.ledgers.mark(component, RowRange::of_row(at), Some(source.system));
                }
                if is_tracked {
                    self.track(entity, at, place);
                }
            }
            (Ok(place) | Err(place), _) => {
                let Some(archetype) = self.world.archetype_toggling(at, component, source) else {
                    if self.strip_limited(entity, at, source) {
                        counts.stripped += 1;
                        return self.set_component(entity, component, value, source, counts);
                    }
                    counts.refused += 1;
                    return;
                };
                if is_tracked && value.is_none() {
                    self.untrack(entity, at, place, Loss::Removed);
                }
                let to = self.relocate(entity, at, archetype, place, value.map(|it| it.row));
                if value.is_some() {
                    self.world.ledgers.mark(component, RowRange::of_row(to), None);
                    if is_tracked {
                        self.track(entity, to, place);
                    }
                } else if let Some(builtin) = self.world.builtin {
                    self.world.may_have_orphans |= builtin.realm == component;
                    // What is set free stays where it is, and is nobody's.
                    if is_link {
                        self.put_entity(entity, builtin.owner, None);
                    }
                }
            }
        }
        if self.world.is_inherited(component) {
            self.world.hierarchy.unsettle(entity);
        }
    }
}
