//! Who will have each unique key once a run has landed, so that a run can be refused whole.
//!
//! Only the end counts: a run may swap two keys, or free one and use it again.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Commands, FieldIndex, Shape, World, Writes,
    commands::{Effect, Position},
};
use crate::data::schema::{DataId, Entity, Key};

/// What a run does to one entity's key.
struct Planned {
    /// The field's bytes, or `None` if the entity loses the component.
    value: Option<Box<[u8]>>,
    /// Commands apply after all writes, and so outlast any.
    is_by_command: bool,
}

/// A run's changes to one unique index.
#[derive(Default)]
pub(crate) struct Claims {
    planned: BTreeMap<Entity, Planned>,
    holders: BTreeSet<(Key, Entity)>,
    /// How far the commands have been read.
    position: Position,
}

impl Claims {
    fn plan(
        &mut self,
        index: &FieldIndex,
        entity: Entity,
        row: Option<&[u8]>,
        is_by_command: bool,
    ) {
        if !is_by_command && self.planned.get(&entity).is_some_and(|it| it.is_by_command) {
            return;
        }
        let value = row.map(|row| &row[index.field.span()]);
        let old =
            self.planned.insert(entity, Planned { value: value.map(Box::from), is_by_command });
        if let Some(old) = old.and_then(|it| it.value) {
            self.holders.remove(&(Key::new(&index.field.ty, &old), entity));
        }
        if let Some(value) = value {
            self.holders.insert((Key::new(&index.field.ty, value), entity));
        }
    }

    /// Whether it gives no entity a key.
    pub(crate) fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    /// Notes that an entity's stored row will be this.
    pub(crate) fn note_write(&mut self, index: &FieldIndex, entity: Entity, row: &[u8]) {
        self.plan(index, entity, Some(row), false);
    }

    /// Notes the commands that have been queued since the last call.
    pub(crate) fn note_new_commands<'a>(
        &mut self,
        (data, index): (DataId, &FieldIndex),
        commands: &Commands,
        shapes: impl Fn(u32) -> &'a Shape,
    ) {
        self.position = commands.visit(self.position, shapes, |entity, effect| match effect {
            Effect::Put(part, row)
                if part.data == data && part.projection.has_field_at(index.field.offset) =>
            {
                self.plan(index, entity, Some(row), true);
            }
            Effect::Remove(removed) if removed == data => self.plan(index, entity, None, true),
            Effect::Despawn => self.plan(index, entity, None, true),
            _ => {}
        });
    }

    /// Notes all of a buffer that follows those so far.
    pub(crate) fn note_commands<'a>(
        &mut self,
        index: (DataId, &FieldIndex),
        commands: &Commands,
        shapes: impl Fn(u32) -> &'a Shape,
    ) {
        self.position = Position::default();
        self.note_new_commands(index, commands, shapes);
    }

    /// The entities that will have this key, by this run's doing, by an earlier one's or as things are.
    pub(crate) fn holders<'a>(
        &'a self,
        index: &'a FieldIndex,
        key: &'a Key,
    ) -> impl Iterator<Item = Entity> {
        let own =
            self.holders.range((key.clone(), Entity::NONE)..).take_while(move |it| it.0 == *key);
        let is_overruled = |it: &Entity| self.planned.get(it).is_some_and(|it| it.is_by_command);
        let earlier = index.claims.lock().get(key).copied().filter(|it| !is_overruled(it));
        let present = index.holders(key).filter(|it| !self.planned.contains_key(it));
        own.map(|it| it.1).chain(earlier).chain(present)
    }

    /// Says which key two entities would have, if any.
    pub(crate) fn check(
        &self,
        world: &World,
        data: DataId,
        index: &FieldIndex,
    ) -> Result<(), String> {
        for (key, entity) in self.holders.iter().filter(|(key, _)| index.is_exclusive(key)) {
            if let Some(holder) = self.holders(index, key).find(|it| it != entity) {
                let value = self.planned[entity].value.as_deref().unwrap_or_default();
                let taken = world.explain_taken(data, index, value, holder);
                return Err(format!("{taken}, which it would give to entity {entity} too"));
            }
        }
        Ok(())
    }
}

impl World {
    /// Gives `visit` each entity whose field in `index` these writes alter, with its new stored row.
    pub(crate) fn visit_new_keys(
        &self,
        writes: &Writes,
        (data, index): (DataId, &FieldIndex),
        mut visit: impl FnMut(Entity, &[u8]),
    ) {
        let (store, span) = (self.stores[data.index()].read(), index.field.span());
        writes.visit(self, data, |at, row| {
            if store.columns().row(at).is_some_and(|old| old[span.clone()] != row[span.clone()]) {
                visit(self.ids(at.page)[usize::from(at.row)], row);
            }
        });
    }

    /// Keeps the keys that a committed run's commands will take from the later runs of this tick.
    pub(crate) fn reserve_keys(&self, data: DataId, place: usize, claims: Claims) {
        let Claims { planned, holders, .. } = claims;
        let by_command = holders.into_iter().filter(|(_, entity)| planned[entity].is_by_command);
        self.indexes(data)[place].claims.lock().extend(by_command);
    }

    /// Call it once the tick's commands have applied.
    pub(crate) fn release_keys(&mut self, data: DataId) {
        for index in &mut self.stores[data.index()].get_mut().indexes {
            index.claims.get_mut().clear();
        }
    }
}
