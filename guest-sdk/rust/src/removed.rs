use std::slice::Iter;

use crate::{
    Component, Entity, Param,
    host::{declarations::System, events},
    plugin::Call,
    rows::Rows,
};

/// The entities that have lost `T` since this system last ran, by a removal or by being despawned.
///
/// They wait and overflow as [`Events`](crate::Events) do, and a run takes at most `LIMIT`.
pub struct Removed<T: Component, const LIMIT: u32 = 0> {
    port: u32,
    ids: Vec<u64>,
    despawned: Vec<u8>,
    rows: Rows<T>,
}

/// One entity's loss of a component.
#[non_exhaustive]
pub struct Removal<'a, T> {
    /// Who had it.
    pub entity: Entity,
    /// Whether the entity went with it.
    pub despawned: bool,
    /// Its last value.
    pub value: &'a T,
}

impl<T: Component, const LIMIT: u32> Removed<T, LIMIT> {
    /// Oldest first. `for removal in &removed` does the same.
    pub fn iter(&self) -> Removals<'_, T> {
        Removals {
            ids: self.ids.iter(),
            despawned: self.despawned.iter(),
            values: self.rows.as_slice().iter(),
        }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// How many this system lost just before these, because their queue overflowed.
    pub fn dropped(&self) -> u64 {
        events::dropped(self.port)
    }
}

/// What [`Removed::iter`] gives.
pub struct Removals<'a, T> {
    ids: Iter<'a, u64>,
    despawned: Iter<'a, u8>,
    values: Iter<'a, T>,
}

impl<'a, T> Iterator for Removals<'a, T> {
    type Item = Removal<'a, T>;

    fn next(&mut self) -> Option<Self::Item> {
        let (entity, despawned) = (Entity(*self.ids.next()?), *self.despawned.next()? != 0);
        Some(Removal { entity, despawned, value: self.values.next()? })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.ids.size_hint()
    }
}

impl<T> ExactSizeIterator for Removals<'_, T> {}

impl<'a, T: Component, const LIMIT: u32> IntoIterator for &'a Removed<T, LIMIT> {
    type Item = Removal<'a, T>;
    type IntoIter = Removals<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T: Component, const LIMIT: u32> Param for Removed<T, LIMIT> {
    fn declare(system: &System) {
        system.removed(&T::describe(), LIMIT);
    }

    fn fetch(call: &mut Call) -> Self {
        let port = call.port();
        let (ids, despawned, rows) = events::take_removed(port);
        Self { port, rows: Rows::from_host(ids.len(), rows), ids, despawned }
    }
}
