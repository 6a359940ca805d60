//! Finding entities by the value of a field.

use std::{marker::PhantomData, ops::RangeInclusive, slice};

use crate::{
    ChildOf, Component, Entity, Field, Param, Text, cache, command_buffer,
    host::{declarations::System, indexes},
    plugin::Call,
    rows::{Rows, bytes_of},
};

/// A component that has `#[field(index)]` or `#[field(unique)]` on the field that `N` stands for. The derive implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no indexed field, or has several",
    note = "put `#[field(index)]` or `#[field(unique)]` on the field to search by",
    note = "among several, name one, as in `Index<Hero, {{ Hero::BY_SCORE }}>`"
)]
pub trait Indexed<const N: usize>: Component {
    /// The field's type.
    type Key: Field;
    #[doc(hidden)]
    const FIELD: &str;
}

/// What can be searched for in a field of type `K`: a `K`, or for text, a `&str`.
pub trait Key<K> {
    /// `None` if no `K` equals it.
    #[doc(hidden)]
    fn into_key(self) -> Option<K>;
}

impl<K: Field> Key<K> for K {
    fn into_key(self) -> Option<K> {
        Some(self)
    }
}

impl<const N: usize> Key<Text<N>> for &str {
    fn into_key(self) -> Option<Text<N>> {
        self.try_into().ok()
    }
}

/// Finds entities by an indexed field of `T`, with no scan.
///
/// Where `T` has several, `N` says which. The derive gives each a constant, as in
/// `Index<Hero, { Hero::BY_SCORE }>`. Results are as the run began, in order of key and then of id.
pub struct Index<T: Indexed<N>, const N: usize = 0>(u32, PhantomData<T>);

impl<T: Indexed<N>, const N: usize> Index<T, N> {
    /// The first entity with this key.
    ///
    /// For a unique field it also finds the entity that will have the key once this tick's commands
    /// so far have applied. So in a serial system, a key that it does not find is free to take.
    pub fn get(&self, key: impl Key<T::Key>) -> Option<Entity> {
        let key = key.into_key()?;
        cache::send_writes();
        command_buffer::hand_over();
        Some(Entity(indexes::get(self.0, bytes_of(slice::from_ref(&key)))))
            .filter(|&it| it != Entity::NONE)
    }

    /// Every entity with this key.
    pub fn find(&self, key: impl Key<T::Key>) -> Matches<T> {
        match key.into_key() {
            Some(key) => self.between(key..=key, u32::MAX),
            None => self.lowest(0),
        }
    }

    /// At most `limit` entities whose keys are in the range, lowest first.
    pub fn between(&self, keys: RangeInclusive<T::Key>, limit: u32) -> Matches<T> {
        self.search(slice::from_ref(keys.start()), slice::from_ref(keys.end()), false, limit)
    }

    /// The same, highest first.
    pub fn between_descending(&self, keys: RangeInclusive<T::Key>, limit: u32) -> Matches<T> {
        self.search(slice::from_ref(keys.start()), slice::from_ref(keys.end()), true, limit)
    }

    /// The entities with the lowest keys, lowest first.
    pub fn lowest(&self, limit: u32) -> Matches<T> {
        self.search(&[], &[], false, limit)
    }

    /// The entities with the highest keys, highest first.
    pub fn highest(&self, limit: u32) -> Matches<T> {
        self.search(&[], &[], true, limit)
    }

    fn search(&self, low: &[T::Key], high: &[T::Key], descending: bool, limit: u32) -> Matches<T> {
        let (ids, rows) = indexes::find(self.0, bytes_of(low), bytes_of(high), descending, limit);
        Matches { rows: Rows::from_host(ids.len(), rows), ids }
    }
}

impl<T: Indexed<N>, const N: usize> Param for Index<T, N> {
    fn declare(system: &System) {
        system.index(&T::describe(), T::FIELD);
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port(), PhantomData)
    }
}

/// What an [`Index`] found.
pub struct Matches<T> {
    ids: Vec<u64>,
    rows: Rows<T>,
}

impl<T: Component> Matches<T> {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Their ids.
    pub fn entities(&self) -> &[Entity] {
        Entity::wrap(&self.ids)
    }

    /// Each with its component. `for (entity, value) in &matches` does the same.
    pub fn iter(&self) -> <&Self as IntoIterator>::IntoIter {
        self.entities().iter().copied().zip(self.rows.as_slice())
    }
}

impl<'a, T: Component> IntoIterator for &'a Matches<T> {
    type Item = (Entity, &'a T);
    type IntoIter = std::iter::Zip<std::iter::Copied<slice::Iter<'a, Entity>>, slice::Iter<'a, T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Lists the entities that are a [`ChildOf`] another.
pub struct Children(Index<ChildOf>);

impl Children {
    /// The parent's own children, in id order, as the tick began.
    pub fn of(&self, parent: Entity) -> Vec<Entity> {
        self.0.find(parent).ids.into_iter().map(Entity).collect()
    }
}

impl Param for Children {
    fn declare(system: &System) {
        Index::<ChildOf>::declare(system);
    }

    fn fetch(call: &mut Call) -> Self {
        Self(Index::fetch(call))
    }
}
