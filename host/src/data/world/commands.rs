//! Changes of structure, queued by a run and applied at the end of the tick.

use super::{ArchetypeCounts, IdRange, Location, RowRange, World, editor::Editor};
use crate::{
    data::schema::{DataId, Entity, Projection},
    util::{bytes::capacity_bytes, prefetch::GROUP},
};

/// One name, and how a view's rows map to its stored ones.
#[derive(Debug)]
pub(crate) struct Part {
    pub data: DataId,
    pub projection: Projection,
}

/// The data that a port reaches, or that a command carries or removes.
#[derive(Debug, Default)]
pub(crate) struct Shape {
    /// In the order that their rows come in.
    pub parts: Vec<Part>,
    pub(super) sorted: Vec<DataId>,
    /// Each part's place in `sorted`.
    places: Vec<usize>,
    view_bytes: usize,
    stored_bytes: usize,
}

impl Shape {
    pub(crate) fn new(parts: Vec<Part>) -> Self {
        let mut sorted: Vec<DataId> = parts.iter().map(|part| part.data).collect();
        sorted.sort_unstable();
        Self {
            places: parts.iter().map(|part| sorted.partition_point(|&it| it < part.data)).collect(),
            view_bytes: parts.iter().map(|part| part.projection.view_bytes).sum(),
            stored_bytes: parts.iter().map(|part| part.projection.stored_bytes).sum(),
            parts,
            sorted,
        }
    }

    #[inline]
    pub(crate) fn view_bytes(&self) -> usize {
        self.view_bytes
    }

    #[inline]
    pub(crate) fn stored_bytes(&self) -> usize {
        self.stored_bytes
    }
}

/// `shape` indexes the shapes that [`World::apply`] is given. Rows follow each other in `bytes`.
#[derive(Clone, Copy)]
pub(super) enum Command {
    Spawn { shape: u32, ids: IdRange, count: u32 },
    Insert { shape: u32, entity: Entity },
    Remove { shape: u32, entity: Entity },
    Despawn(Entity),
}

impl Command {
    /// The entity that it is for, unless it makes new ones.
    #[inline]
    fn entity(&self) -> Option<Entity> {
        match *self {
            Self::Spawn { .. } => None,
            Self::Insert { entity, .. } | Self::Remove { entity, .. } | Self::Despawn(entity) => {
                Some(entity)
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Commands {
    pub(super) commands: Vec<Command>,
    bytes: Vec<u8>,
    /// A bit for each shape that is spawned, and for each that is inserted or removed.
    pub(super) spawned_shapes: u128,
    pub(super) toggled_shapes: u128,
}

impl Commands {
    /// Queues spawns of the shape at `index`. `columns` holds `count` view rows for each part of the shape in turn.
    pub(crate) fn spawn(
        &mut self,
        index: u32,
        shape: &Shape,
        ids: IdRange,
        count: u32,
        mut columns: &[u8],
    ) -> Result<(), String> {
        for Part { projection, .. } in &shape.parts {
            let (rows, rest) = columns.split_at(count as usize * projection.view_bytes);
            projection.append_new(count as usize, rows, &mut self.bytes)?;
            columns = rest;
        }
        self.push_spawn(index, ids, count);
        Ok(())
    }

    /// Like [`Self::spawn`], given each entity's view rows together.
    #[inline]
    pub(crate) fn spawn_each<'a>(
        &mut self,
        index: u32,
        shape: &Shape,
        ids: IdRange,
        entities: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    ) -> Result<(), String> {
        let mut offset = 0;
        for Part { projection, .. } in &shape.parts {
            for rows in entities.clone() {
                projection.append_new(
                    1,
                    &rows[offset..][..projection.view_bytes],
                    &mut self.bytes,
                )?;
            }
            offset += projection.view_bytes;
        }
        self.push_spawn(index, ids, entities.len() as u32);
        Ok(())
    }

    #[inline]
    fn push_spawn(&mut self, shape: u32, ids: IdRange, count: u32) {
        self.spawned_shapes |= 1 << shape;
        self.commands.push(Command::Spawn { shape, ids, count });
    }

    #[inline]
    pub(crate) fn insert(
        &mut self,
        index: u32,
        shape: &Shape,
        entities: &[Entity],
        rows: &[u8],
    ) -> Result<(), String> {
        shape.parts[0].projection.append_new(entities.len(), rows, &mut self.bytes)?;
        self.toggled_shapes |= 1 << index;
        self.commands
            .extend(entities.iter().map(|&entity| Command::Insert { shape: index, entity }));
        Ok(())
    }

    #[inline]
    pub(crate) fn remove(&mut self, shape: u32, entities: &[Entity]) {
        self.toggled_shapes |= 1 << shape;
        self.commands.extend(entities.iter().map(|&entity| Command::Remove { shape, entity }));
    }

    #[inline]
    pub(crate) fn despawn(&mut self, entities: &[Entity]) {
        self.commands.extend(entities.iter().copied().map(Command::Despawn));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// The memory that it keeps from one run to the next.
    pub(crate) fn bytes(&self) -> usize {
        capacity_bytes(&self.commands) + self.bytes.capacity()
    }

    pub(crate) fn clear(&mut self) {
        self.commands.clear();
        self.bytes.clear();
        (self.spawned_shapes, self.toggled_shapes) = (0, 0);
    }
}

/// A stored row to insert. If the entity has the component already, only the projection's fields are written.
#[derive(Clone, Copy)]
pub(super) struct NewRow<'a> {
    pub projection: &'a Projection,
    pub row: &'a [u8],
}

/// Whose commands are being applied.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CommandSource<'a> {
    /// The system's place in the plan.
    pub system: usize,
    pub plugin: &'a str,
    /// The most archetypes that its commands may lead to.
    pub max_archetypes: ArchetypeCounts,
}

impl CommandSource<'_> {
    pub(super) const HOST: Self = Self {
        system: usize::MAX,
        plugin: "",
        max_archetypes: ArchetypeCounts { world: usize::MAX, plugin: usize::MAX },
    };
}

/// Commands that did nothing, counted by entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct CommandCounts {
    /// The entity, or the realm that it was to move to, was dead.
    pub stale: u64,
    /// The command would have needed an archetype beyond the limit.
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
        for (n, &command) in queued.commands.iter().enumerate() {
            if n % GROUP == 0 {
                for entity in queued.commands[n..].iter().take(GROUP).filter_map(Command::entity) {
                    self.world.locations.prefetch(entity);
                }
            }
            match command {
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
                            self.spawn(archetype, ids, count as usize, &shape.places, columns);
                        }
                        None => counts.refused += u64::from(count),
                    }
                }
                Command::Despawn(entity) => {
                    // Only the host despawns a player's entity.
                    if entity.player_id().is_some() || !self.despawn(entity) {
                        counts.stale += 1;
                    }
                }
                Command::Insert { shape, entity } => {
                    let Part { data: component, projection } = &shapes(shape).parts[0];
                    let value = NewRow { projection, row: take(projection.stored_bytes) };
                    self.set_component(entity, *component, Some(value), source, counts);
                }
                Command::Remove { shape, entity } => {
                    self.set_component(entity, shapes(shape).parts[0].data, None, source, counts)
                }
            }
        }
    }

    /// Takes limited plugins' components off an entity whose archetype would stop a trusted command,
    /// and says whether it had any.
    #[cold]
    fn strip_limited(&mut self, entity: Entity, at: Location, source: CommandSource<'_>) -> bool {
        let (limited, present) = (&self.world.limited, &self.world.archetype_at(at).components);
        let kept: Vec<DataId> =
            present.iter().copied().filter(|&it| limited.owner_of(it).is_none()).collect();
        if limited.has(source.plugin) || kept.len() == present.len() {
            return false;
        }
        let archetype = self.world.archetype_for(&kept, source);
        archetype.inspect(|&it| self.narrow(entity, at, it)).is_some()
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
        match (self.world.archetype_at(at).components.binary_search(&component), value) {
            (Err(_), None) => {}
            (Ok(place), Some(NewRow { projection, row })) => {
                if projection.copy_fields(row, self.row_mut(at, place)) {
                    self.world.ledgers.mark(component, RowRange::of_row(at), Some(source.system));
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
                let to = self.relocate(entity, at, archetype, place, value.map(|it| it.row));
                let world = &mut *self.world;
                match value {
                    Some(_) => world.ledgers.mark(component, RowRange::of_row(to), None),
                    None => {
                        world.may_have_orphans |=
                            world.builtin.is_some_and(|builtin| builtin.realm == component)
                    }
                }
            }
        }
    }
}
