//! Realms, cells, tiers and the indexes for searches. Each follows the rows that have changed.
//!
//! Realms, cells and tiers are brought up to date at the start of a tick, and stay fixed through it.
//! So systems that divide them between themselves never miss an entity or take it twice, whatever
//! moves meanwhile. An index for searches is brought up to date by the first search that needs it.

mod grid;
mod index;
mod realms;
mod rings;
mod scan;
mod search;
#[cfg(test)]
mod tests;
mod tiers;

use std::sync::Arc;

pub(crate) use grid::{Cell, Grid, Point};
pub(crate) use index::{Slot, SpatialIndex};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard};
pub(super) use realms::Builtin;
pub(crate) use realms::{MAIN_KIND, Realms};
pub(crate) use search::{CENTRES_PER_GROUP, Centre, SearchLimits, SearchWork, Searcher};
pub(crate) use tiers::{TIERS, Tiers};

use super::{Columns, Location, RowRange, World};
use crate::data::schema::DataId;

/// What an index for searches holds. All ports with one key share one index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IndexKey {
    pub component: DataId,
    /// Whether its positions are those of the start of the tick.
    pub is_snapshot: bool,
}

/// What a plan's systems ask of space between them.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct SpaceNeeds {
    /// `None` unless some system uses cells or distances.
    pub grid: Option<Arc<Grid>>,
    pub uses_cells: bool,
    pub indexes: Vec<IndexKey>,
    /// The places in `indexes` that any trusted system searches.
    pub trusted_indexes: Vec<usize>,
}

/// An index of the rows that have one component and a finite position.
#[derive(Default)]
struct ComponentIndex {
    index: SpatialIndex,
    /// Of the positions that it holds.
    version: Option<u64>,
    changes: Vec<RowRange>,
}

impl ComponentIndex {
    /// Follows the changes of the position. Commands count as such for every row that they touch,
    /// and so do changes of realm.
    fn update(&mut self, world: &World, grid: &Grid, positions: &Columns, component: DataId) {
        let since = self.version.replace(positions.version());
        world.stores[grid.position.index()].read().changes(since, positions, &mut self.changes);
        for &rows in &self.changes {
            let page = &world.pages[rows.page as usize];
            let is_indexed = positions.page(rows.page).is_some()
                && world.archetypes[page.archetype as usize].has(component);
            let ids = if is_indexed { world.ids(rows.page) } else { &[] };
            // The order in which queries visit pages.
            let order = u64::from(page.archetype) << 32 | u64::from(page.rank);
            self.index.update(rows, ids.len(), order, |at| {
                let point = grid.read(positions.row(at)?)?;
                Some((
                    ids[usize::from(at.row)],
                    grid.cell(world.space.realms.of(at).into(), point),
                    point,
                ))
            });
        }
        self.index.sort(grid.crowd_size);
    }
}

#[derive(Default)]
pub(crate) struct Space {
    needs: SpaceNeeds,
    pub realms: Realms,
    pub tiers: Tiers,
    /// All rows that have a position, if cells are used.
    cells: ComponentIndex,
    /// One for each of `needs.indexes`.
    indexes: Vec<RwLock<ComponentIndex>>,
}

impl Space {
    /// A row's cell, or `None` if it has no finite position.
    #[inline]
    pub(crate) fn cell_of(&self, at: Location) -> Option<Cell> {
        self.cells.index.cell_of(at)
    }

    /// Keeps the indexes that still serve, so that a deploy builds only those that are new.
    fn adopt(&mut self, needs: &SpaceNeeds) {
        let is_same_grid = self.needs.grid == needs.grid;
        let mut old = std::mem::take(&mut self.indexes);
        for key in &needs.indexes {
            let kept = self.needs.indexes.iter().position(|it| it == key).filter(|_| is_same_grid);
            self.indexes.push(kept.map(|it| std::mem::take(&mut old[it])).unwrap_or_default());
        }
        if !is_same_grid || !needs.uses_cells {
            (self.cells, self.tiers) = Default::default();
        }
        self.needs = needs.clone();
    }
}

impl World {
    pub(crate) fn space(&self) -> &Space {
        &self.space
    }

    /// Takes on what the plan needs, and brings realms up to date.
    pub(crate) fn update_space(&mut self, needs: &SpaceNeeds) {
        if self.space.needs != *needs {
            self.space.adopt(needs);
        }
        let position = needs.grid.as_ref().map(|grid| grid.position);
        if let Some(position) = position {
            self.stores[position.index()].get_mut().start_log();
        }
        self.update_realms(position);
    }

    /// Brings cells and tiers up to date. A tick in which no system uses them can leave that out.
    pub(crate) fn update_cells(&mut self, needs: &SpaceNeeds) {
        let Some(grid) = needs.grid.as_ref().filter(|_| needs.uses_cells) else { return };
        if self.space.cells.version == Some(self.columns(grid.position).version()) {
            return;
        }
        let (mut cells, mut tiers) =
            (std::mem::take(&mut self.space.cells), std::mem::take(&mut self.space.tiers));
        cells.update(self, grid, &self.columns(grid.position), grid.position);
        let observers = self.builtin.iter().flat_map(|builtin| self.rows_with(builtin.observer));
        let observers = observers.filter_map(|at| cells.index.cell_of(at));
        tiers.update(&cells.index, grid, observers.take(grid.max_observers));
        (self.space.cells, self.space.tiers) = (cells, tiers);
    }

    /// Brings the index at this place among the plan's up to date, and says whether it was behind.
    pub(crate) fn update_search_index(
        &self,
        number: usize,
        grid: &Grid,
        positions: &Columns,
    ) -> bool {
        let (lock, version) = (&self.space.indexes[number], Some(positions.version()));
        if lock.read().version == version {
            return false;
        }
        let mut index = lock.write();
        if index.version != version {
            index.update(self, grid, positions, self.space.needs.indexes[number].component);
        }
        true
    }

    /// Whether any trusted system searches the index at this place.
    pub(crate) fn is_index_trusted(&self, number: usize) -> bool {
        self.space.needs.trusted_indexes.contains(&number)
    }

    /// The memory of the index at this place. It has none before the plan's first tick.
    pub(crate) fn index_bytes(&self, number: usize) -> usize {
        self.space.indexes.get(number).map_or(0, |it| it.read().index.bytes())
    }

    /// Empties an index, which the next search builds again. Gives what it held, to be freed.
    pub(crate) fn clear_index(&mut self, number: usize) -> impl Send + use<> {
        self.space.indexes.get_mut(number).map(std::mem::take)
    }

    pub(crate) fn search_index(&self, number: usize) -> MappedRwLockReadGuard<'_, SpatialIndex> {
        RwLockReadGuard::map(self.space.indexes[number].read(), |it| &it.index)
    }
}
