//! A native system's searches by the value of a field. Each `K` is that field's type in the view.

use std::ops::RangeInclusive;

use bytemuck::{NoUninit, Pod, bytes_of};

use super::{Batch, Rows};
use crate::{
    data::schema::Entity,
    systems::api::{Failure, KeyRange, Port},
};

impl Batch<'_> {
    /// The first entity with this key. For a unique field it also finds the one that will have the
    /// key once this tick's commands so far have applied.
    pub fn holder<K: NoUninit>(&mut self, port: Port, key: K) -> Result<Option<Entity>, Failure> {
        self.attempt(|call| call.holder(port.0, bytes_of(&key)))
    }

    /// At most `limit` entities whose keys are in the range, or with `None` of all, as the run began.
    /// They are in order of key and then of id.
    pub fn find<K: NoUninit, T: Pod>(
        &mut self,
        port: Port,
        keys: Option<RangeInclusive<K>>,
        limit: u32,
    ) -> Result<Vec<(Entity, T)>, Failure> {
        self.search(port, keys.as_ref(), false, limit)
    }

    /// Like [`Self::find`], from the other end.
    pub fn find_descending<K: NoUninit, T: Pod>(
        &mut self,
        port: Port,
        keys: Option<RangeInclusive<K>>,
        limit: u32,
    ) -> Result<Vec<(Entity, T)>, Failure> {
        self.search(port, keys.as_ref(), true, limit)
    }

    fn search<K: NoUninit, T: Pod>(
        &mut self,
        port: Port,
        keys: Option<&RangeInclusive<K>>,
        descending: bool,
        limit: u32,
    ) -> Result<Vec<(Entity, T)>, Failure> {
        let (low, high) =
            keys.map(|it| (bytes_of(it.start()), bytes_of(it.end()))).unwrap_or_default();
        let range = KeyRange { low, high, descending, limit };
        let (ids, rows) = self.typed::<T, _>(port, |call| call.find(port.0, range))?;
        Ok(ids
            .iter()
            .map(|&id| Entity(id))
            .zip(Rows::<T>::new(ids.len(), rows).iter().copied())
            .collect())
    }
}
