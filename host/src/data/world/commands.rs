//! Changes of structure, as a run queues them.

use super::IdRange;
use crate::{
    data::schema::{DataId, Entity, Projection},
    util::bytes::capacity_bytes,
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
    pub(super) places: Vec<usize>,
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

/// `shape` indexes the shapes that [`World::apply`](super::World::apply) is given. Rows follow each other in `bytes`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Command {
    Spawn {
        shape: u32,
        ids: IdRange,
        count: u32,
    },
    Insert {
        shape: u32,
        entity: Entity,
    },
    Remove {
        shape: u32,
        entity: Entity,
    },
    Despawn(Entity),
    /// Despawns the entity if it has all that the shape has, which is a timer and its event.
    Cancel {
        shape: u32,
        entity: Entity,
    },
}

impl Command {
    /// The entity that it is for, unless it makes new ones.
    #[inline]
    pub(super) fn entity(&self) -> Option<Entity> {
        match *self {
            Self::Spawn { .. } => None,
            Self::Insert { entity, .. }
            | Self::Remove { entity, .. }
            | Self::Cancel { entity, .. }
            | Self::Despawn(entity) => Some(entity),
        }
    }
}

/// What a command does to one entity.
pub(crate) enum Effect<'a> {
    /// It is spawned with this stored row, or that is inserted.
    Put(&'a Part, &'a [u8]),
    Remove(DataId),
    Despawn,
}

/// A place between two queued commands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    commands: usize,
    bytes: usize,
}

#[derive(Default, PartialEq)]
pub(crate) struct Commands {
    pub(super) commands: Vec<Command>,
    pub(super) bytes: Vec<u8>,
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

    pub(crate) fn cancel(&mut self, shape: u32, entity: Entity) {
        self.commands.push(Command::Cancel { shape, entity });
    }

    /// Gives `visit` the effects of the commands from a position on, and gives the position after them.
    pub(crate) fn visit<'a>(
        &self,
        from: Position,
        shapes: impl Fn(u32) -> &'a Shape,
        mut visit: impl FnMut(Entity, Effect<'_>),
    ) -> Position {
        let mut bytes = &self.bytes[from.bytes..];
        let mut row =
            |part: &Part| bytes.split_off(..part.projection.stored_bytes).unwrap_or_default();
        for &command in &self.commands[from.commands..] {
            match command {
                Command::Spawn { shape, ids, count } => {
                    for part in &shapes(shape).parts {
                        for n in 0..count as usize {
                            visit(ids.nth(n), Effect::Put(part, row(part)));
                        }
                    }
                }
                Command::Insert { shape, entity } => {
                    let part = &shapes(shape).parts[0];
                    visit(entity, Effect::Put(part, row(part)));
                }
                Command::Remove { shape, entity } => {
                    visit(entity, Effect::Remove(shapes(shape).parts[0].data))
                }
                Command::Despawn(entity) if entity.player_id().is_none() => {
                    visit(entity, Effect::Despawn)
                }
                Command::Despawn(_) | Command::Cancel { .. } => {}
            }
        }
        Position { commands: self.commands.len(), bytes: self.bytes.len() }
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
    /// `None` stands for all fields.
    pub projection: Option<&'a Projection>,
    pub row: &'a [u8],
}

impl NewRow<'_> {
    /// Says whether that altered the row.
    #[inline]
    pub(super) fn write_over(self, old: &mut [u8]) -> bool {
        let Some(projection) = self.projection else {
            let is_altered = old != self.row;
            old.copy_from_slice(self.row);
            return is_altered;
        };
        projection.copy_fields(self.row, old)
    }
}
