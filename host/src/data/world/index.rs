//! A component's entities in the order of one field.
//!
//! An index holds ids and not places, so a row that moves costs it nothing. It is kept up to date as
//! rows are committed, added and removed, and is never saved.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::{MappedRwLockReadGuard, Mutex, RwLockReadGuard};

use super::{Columns, World};
use crate::data::schema::{
    Catalog, DataId, Entity, Key, Layout, Projection, StoredField, decode_field,
};

#[derive(Debug)]
pub(crate) struct FieldIndex {
    pub field: StoredField,
    /// If the field is unique, its default, which any number of entities may have.
    shared_key: Option<Key>,
    entries: BTreeSet<(Key, Entity)>,
    /// The keys that committed runs will give to entities when their commands apply. They have a lock
    /// of their own, as a run that spawns does not wait for those that read the rows.
    pub(super) claims: Mutex<BTreeMap<Key, Entity>>,
}

/// Take a copy between ticks, when there are no claims.
impl Clone for FieldIndex {
    fn clone(&self) -> Self {
        let Self { field, shared_key, entries, .. } = self;
        Self {
            field: field.clone(),
            shared_key: shared_key.clone(),
            entries: entries.clone(),
            claims: Mutex::default(),
        }
    }
}

impl FieldIndex {
    /// An empty one for each indexed field, in order of their names.
    fn all_of(layout: &Layout) -> impl Iterator<Item = Self> {
        layout.indexes.iter().filter_map(|(name, &is_unique)| {
            let field = layout.field(name)?.clone();
            let shared_key = is_unique.then(|| Key::new(&field.ty, &layout.defaults[field.span()]));
            Some(Self { field, shared_key, entries: BTreeSet::new(), claims: Mutex::default() })
        })
    }

    pub(crate) fn is_unique(&self) -> bool {
        self.shared_key.is_some()
    }

    /// Whether at most one entity may have this key.
    pub(super) fn is_exclusive(&self, key: &Key) -> bool {
        self.shared_key.as_ref().is_some_and(|shared| shared != key)
    }

    fn key_in(&self, row: &[u8]) -> Key {
        Key::new(&self.field.ty, &row[self.field.span()])
    }

    pub(super) fn insert(&mut self, entity: Entity, row: &[u8]) {
        self.entries.insert((self.key_in(row), entity));
    }

    pub(super) fn remove(&mut self, entity: Entity, row: &[u8]) {
        self.entries.remove(&(self.key_in(row), entity));
    }

    /// Follows the rows of some entities from `old` to `new`.
    pub(super) fn update(&mut self, ids: &[Entity], row_bytes: usize, old: &[u8], new: &[u8]) {
        let span = self.field.span();
        for ((&entity, old), new) in
            ids.iter().zip(old.chunks_exact(row_bytes)).zip(new.chunks_exact(row_bytes))
        {
            if old[span.clone()] != new[span.clone()] {
                self.remove(entity, old);
                self.insert(entity, new);
            }
        }
    }

    /// The entities whose keys are from `low` to `high`, by key and then by id.
    pub(crate) fn range(
        &self,
        low: Option<Key>,
        high: Option<Key>,
    ) -> impl DoubleEndedIterator<Item = Entity> {
        use std::ops::Bound::{Included, Unbounded};
        let is_empty = low.as_ref().zip(high.as_ref()).is_some_and(|(low, high)| low > high);
        let low = low.map_or(Unbounded, |key| Included((key, Entity::NONE)));
        let high = high.map_or(Unbounded, |key| Included((key, Entity(u64::MAX))));
        let entries = (!is_empty).then(|| self.entries.range((low, high)));
        entries.into_iter().flatten().map(|&(_, entity)| entity)
    }

    /// The entities with one key, by id. It descends the tree once, where a range does so twice.
    pub(crate) fn holders<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = Entity> {
        let from = self.entries.range((key.clone(), Entity::NONE)..);
        from.take_while(move |it| it.0 == *key).map(|&(_, entity)| entity)
    }
}

impl World {
    /// A component's indexes, in order of their fields' names.
    pub(crate) fn indexes(&self, data: DataId) -> MappedRwLockReadGuard<'_, [FieldIndex]> {
        RwLockReadGuard::map(self.stores[data.index()].read(), |it| &it.indexes[..])
    }

    /// Gives a component the indexes that its layout has. It builds only those that are new.
    pub(super) fn rebuild_indexes(&mut self, data: DataId, layout: &Layout) {
        let mut old = std::mem::take(&mut self.stores[data.index()].get_mut().indexes);
        let mut indexes: Vec<FieldIndex> = FieldIndex::all_of(layout).collect();
        for index in &mut indexes {
            let is_same = |it: &&mut FieldIndex| {
                it.field.name == index.field.name && it.field.ty == index.field.ty
            };
            index.entries = match old.iter_mut().find(is_same) {
                Some(kept) => std::mem::take(&mut kept.entries),
                None => {
                    let columns = self.columns(data);
                    self.rows_of(data, &columns).map(|(id, row)| (index.key_in(row), id)).collect()
                }
            };
        }
        self.stores[data.index()].get_mut().indexes = indexes;
    }

    /// Every entity that has the component, with its stored row.
    pub(super) fn rows_of<'a>(
        &'a self,
        data: DataId,
        columns: &'a Columns,
    ) -> impl Iterator<Item = (Entity, &'a [u8])> {
        let with_row =
            |at: super::Location| Some((self.ids(at.page)[usize::from(at.row)], columns.row(at)?));
        self.rows_with(data).filter_map(with_row)
    }

    /// Says which entities share a value, if `next` makes a component's field unique that is not.
    pub(crate) fn find_shared_key(&self, data: DataId, next: &Catalog) -> Option<String> {
        let old = next.with_moved_fields(data, self.catalog.layouts().get(data.index())?);
        let (layout, columns, present) =
            (next.layout(data), self.columns(data), self.indexes(data));
        let is_known = |index: &FieldIndex| {
            present
                .iter()
                .any(|it| it.field.name == index.field.name && it.shared_key == index.shared_key)
        };
        for index in FieldIndex::all_of(layout).filter(|it| it.is_unique() && !is_known(it)) {
            let conversion = Projection::new(&old.as_view(), layout);
            let (mut holders, mut row) = (BTreeMap::new(), Vec::new());
            for (entity, stored) in self.rows_of(data, &columns) {
                row.clear();
                conversion.append_new(1, stored, &mut row).ok()?;
                let key = index.key_in(&row);
                if index.is_exclusive(&key)
                    && let Some(other) = holders.insert(key, entity)
                {
                    let StoredField { name, ty, .. } = &index.field;
                    let value = decode_field(ty, &row[index.field.span()]);
                    return Some(format!(
                        "entities {other} and {entity} both have {value} in `{name}`"
                    ));
                }
            }
        }
        None
    }

    /// Says who has a unique value of this stored row, if that is anybody but `entity`.
    pub(crate) fn check_unique(
        &self,
        entity: Entity,
        data: DataId,
        row: &[u8],
    ) -> Result<(), String> {
        for index in self.indexes(data).iter() {
            let key = index.key_in(row);
            if let Some(holder) = index.holders(&key).find(|&it| it != entity)
                && index.is_exclusive(&key)
            {
                return Err(self.explain_taken(data, index, &row[index.field.span()], holder));
            }
        }
        Ok(())
    }

    pub(super) fn explain_taken(
        &self,
        data: DataId,
        index: &FieldIndex,
        value: &[u8],
        holder: Entity,
    ) -> String {
        format!(
            "field `{}` of `{}` is unique, and entity {holder} has {} there",
            index.field.name,
            self.catalog.layout(data).name,
            decode_field(&index.field.ty, value),
        )
    }
}
