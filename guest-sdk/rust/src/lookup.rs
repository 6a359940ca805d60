use std::{marker::PhantomData, slice};

use crate::{
    Access, Component, Data, Entity, Param,
    host::{data, declarations::System},
    plugin::Call,
    rows::{Rows, bytes_of},
};

/// A component of any entity, by id. `A` is `&T`, `&mut T` or [`Snapshot<T>`](crate::Snapshot).
///
/// A serial system sees its own writes at once. A parallel one can only read, and sees the world
/// as its run began. Each method is one call to the host, so in a loop over many entities prefer
/// those that take a slice.
pub struct Lookup<A: Access> {
    port: u32,
    access: PhantomData<A>,
}

impl<A: Access> Lookup<A> {
    /// `None` if the entity is gone, is not there yet, or lacks the component.
    pub fn get(&self, entity: Entity) -> Option<A::Of> {
        let Found { found, rows } = self.get_many(&[entity]);
        (found[0] != 0).then(|| rows.into_one())
    }

    /// Looks up all of the entities at once.
    pub fn get_many(&self, entities: &[Entity]) -> Found<A::Of> {
        let (found, rows) = data::get(self.port, Entity::raw(entities));
        Found { found, rows: Rows::from_host(entities.len(), rows) }
    }
}

impl<T: Component> Lookup<&mut T> {
    /// Overwrites the component, and says whether the entity has it.
    pub fn set(&mut self, entity: Entity, value: &T) -> bool {
        self.set_many(&[entity], slice::from_ref(value)) == 1
    }

    /// Writes one value to each entity, in order, and gives how many of them have the component.
    pub fn set_many(&mut self, entities: &[Entity], values: &[T]) -> usize {
        data::set(self.port, Entity::raw(entities), bytes_of(values)) as usize
    }

    /// Reads, changes and writes the component, if the entity has it.
    pub fn update<R>(&mut self, entity: Entity, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        let mut value = self.get(entity)?;
        let result = change(&mut value);
        self.set(entity, &value);
        Some(result)
    }
}

impl<A: Access> Param for Lookup<A> {
    fn declare(system: &System) {
        system.lookup(&A::Of::describe(), A::MODE);
    }

    fn fetch(call: &mut Call) -> Self {
        Self { port: call.port(), access: PhantomData }
    }
}

/// The answers of [`Lookup::get_many`], in the order of the ids.
pub struct Found<T> {
    found: Vec<u8>,
    rows: Rows<T>,
}

impl<T: Component> Found<T> {
    /// The answer for the id at `index`.
    pub fn get(&self, index: usize) -> Option<&T> {
        self.rows.as_slice().get(index).filter(|_| self.found[index] != 0)
    }

    /// One answer for each id.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Option<&T>> {
        self.rows
            .as_slice()
            .iter()
            .zip(&self.found)
            .map(|(row, &found)| (found != 0).then_some(row))
    }
}
