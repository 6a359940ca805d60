use std::{marker::PhantomData, slice};

use crate::{
    Access, Component, Data, Entity, Param,
    cache::{self, Cache},
    call_state::Global,
    host::{data, declarations::System},
    plugin::Call,
    rows::{Rows, bytes_of},
};

/// A component of any entity, by id. `A` is `&T`, `&mut T` or [`Snapshot<T>`](crate::Snapshot).
///
/// A serial system sees its own writes at once. A parallel one can only read, and sees the world
/// as its run began. Where look-ups are many, they are served from a cache in the plugin's own memory,
/// so one `get` or `update` for each entity is fast.
pub struct Lookup<A: Access> {
    port: u32,
    cache: &'static Global<Cache>,
    access: PhantomData<A>,
}

impl<A: Access> Lookup<A> {
    /// `None` if the entity is gone, is not there yet, or lacks the component.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<A::Of> {
        self.cache.with(|cache| cache.get(entity.0))
    }

    /// Looks up all of the entities with one call to the host, and caches nothing.
    pub fn get_many(&self, entities: &[Entity]) -> Found<A::Of> {
        self.cache.with(Cache::send_writes);
        let (found, rows) = data::get(self.port, Entity::raw(entities));
        Found { found, rows: Rows::from_host(entities.len(), rows) }
    }
}

impl<T: Component> Lookup<&mut T> {
    /// Overwrites the component, and says whether the entity has it.
    #[inline]
    pub fn set(&mut self, entity: Entity, value: &T) -> bool {
        self.cache.with(|cache| cache.set(entity.0, bytes_of(slice::from_ref(value))))
    }

    /// Writes one value to each entity, in order, and gives how many of them have the component.
    pub fn set_many(&mut self, entities: &[Entity], values: &[T]) -> usize {
        self.cache.with(|cache| {
            cache.send_writes();
            if cache.has_blocks() {
                for (entity, value) in entities.iter().zip(values) {
                    cache.patch(entity.0, bytes_of(slice::from_ref(value)));
                }
            }
        });
        data::set(self.port, Entity::raw(entities), bytes_of(values)) as usize
    }

    /// Reads, changes and writes the component, if the entity has it.
    #[inline]
    pub fn update<R>(&mut self, entity: Entity, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        cache::update(self.cache, entity.0, change)
    }
}

impl<A: Access> Param for Lookup<A> {
    fn declare(system: &System) {
        system.lookup(&A::Of::describe(), A::MODE);
    }

    fn fetch(call: &mut Call) -> Self {
        let port = call.port();
        Self { port, cache: Cache::of(port), access: PhantomData }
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
