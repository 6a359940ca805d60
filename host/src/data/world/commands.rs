//! Changes of structure, queued by a run and applied at the end of the tick.

use super::{ArchetypeCounts, IdRange, RowRange, World};
use crate::data::schema::{DataId, Entity, Projection};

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
}

impl Shape {
    pub(crate) fn new(parts: Vec<Part>) -> Self {
        let mut sorted: Vec<DataId> = parts.iter().map(|part| part.data).collect();
        sorted.sort_unstable();
        Self { parts, sorted }
    }

    pub(crate) fn view_bytes(&self) -> usize {
        self.parts.iter().map(|part| part.projection.view_bytes).sum()
    }

    pub(crate) fn stored_bytes(&self) -> usize {
        self.parts.iter().map(|part| part.projection.stored_bytes).sum()
    }
}

/// `shape` indexes the shapes that [`World::apply`] is given. Rows follow each other in `bytes`.
#[derive(Clone, Copy)]
pub(super) enum Command {
    Spawn { shape: u32, ids: IdRange, count: u32 },
    Insert { shape: u32, entity: Entity },
    Remove { component: DataId, entity: Entity },
    Despawn(Entity),
}

#[derive(Default)]
pub(crate) struct Commands {
    pub(super) commands: Vec<Command>,
    bytes: Vec<u8>,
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
        self.commands.push(Command::Spawn { shape: index, ids, count });
        Ok(())
    }

    pub(crate) fn insert(
        &mut self,
        index: u32,
        shape: &Shape,
        entities: &[Entity],
        rows: &[u8],
    ) -> Result<(), String> {
        shape.parts[0].projection.append_new(entities.len(), rows, &mut self.bytes)?;
        self.commands
            .extend(entities.iter().map(|&entity| Command::Insert { shape: index, entity }));
        Ok(())
    }

    pub(crate) fn remove(&mut self, component: DataId, entities: &[Entity]) {
        self.commands.extend(entities.iter().map(|&entity| Command::Remove { component, entity }));
    }

    pub(crate) fn despawn(&mut self, entities: &[Entity]) {
        self.commands.extend(entities.iter().copied().map(Command::Despawn));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.commands.clear();
        self.bytes.clear();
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
}

impl World {
    /// Applies the commands in order and empties them.
    pub(crate) fn apply<'a>(
        &mut self,
        queued: &mut Commands,
        shapes: impl Fn(u32) -> &'a Shape,
        source: CommandSource<'_>,
        counts: &mut CommandCounts,
    ) {
        let mut bytes = &queued.bytes[..];
        let mut take = |len: usize| bytes.split_off(..len).unwrap_or_default();
        for &command in &queued.commands {
            match command {
                Command::Spawn { shape, ids, count } => {
                    let shape = shapes(shape);
                    let columns = take(count as usize * shape.stored_bytes());
                    let components = shape.parts.iter().map(|part| part.data);
                    match self.archetype_for(&shape.sorted, source) {
                        Some(archetype) => {
                            self.spawn(archetype, ids, count as usize, components, columns)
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
                Command::Remove { component, entity } => {
                    self.set_component(entity, component, None, source, counts)
                }
            }
        }
        queued.clear();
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
        let is_stale = value.is_some_and(|it| self.names_a_dead_realm(component, it.row));
        let Some(at) = self.locate(entity).filter(|_| !is_stale) else {
            counts.stale += 1;
            return;
        };
        match (self.archetype_at(at).has(component), value) {
            (false, None) => {}
            (true, Some(NewRow { projection, row })) => {
                if projection.copy_fields(row, self.stores[component.index()].get_mut().row_mut(at))
                {
                    self.ledgers.mark(component, RowRange::of_row(at), Some(source.system));
                }
            }
            _ => {
                let Some(archetype) = self.archetype_toggling(at, component, source) else {
                    counts.refused += 1;
                    return;
                };
                let to = self.relocate(entity, at, archetype, value.map_or(&[], |it| it.row));
                match value {
                    Some(_) => self.ledgers.mark(component, RowRange::of_row(to), None),
                    None => {
                        self.may_have_orphans |=
                            self.builtin.is_some_and(|builtin| builtin.realm == component)
                    }
                }
            }
        }
    }
}
