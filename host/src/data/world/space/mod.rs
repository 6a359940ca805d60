//! Realms, cells and tiers, worked out afresh at the start of each tick.
//!
//! They stay fixed through the tick, so systems that divide the tiers or realms between them
//! never miss an entity or take it twice, whatever moves meanwhile.

mod grid;
mod nearby;
mod realms;

use foldhash::HashMap;
pub(crate) use grid::{Cell, Grid, Point};
pub(crate) use nearby::{Hit, NearbyIndex, Search};
pub(super) use realms::Builtin;
pub(crate) use realms::{MAIN_KIND, RealmInfo};

use super::{Location, RowTable, World};
use crate::data::schema::Entity;

pub(crate) const TIERS: u8 = 4;

/// The cell that an entity was in at the start of the tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub cell: Cell,
    pub tier: u8,
}

#[derive(Default)]
pub(crate) struct Space {
    /// The main realm is 0, and has no entry until there is another.
    realms: Vec<RealmInfo>,
    realm_numbers: HashMap<Entity, u32>,
    realm_of: RowTable<u32>,
    places: Vec<Place>,
    place_numbers: HashMap<Cell, u32>,
    /// Counts from 1, so that a row with no position has none.
    place_of: RowTable<u32>,
    /// Each observer's cell, after the block of cells that it lies in. Sorted and distinct.
    observers: Vec<(Cell, Cell)>,
}

impl Space {
    pub(crate) fn realms(&self) -> &[RealmInfo] {
        &self.realms
    }

    #[inline]
    pub(crate) fn realm_of(&self, at: Location) -> u32 {
        self.realm_of.get(at)
    }

    /// A realm's number in this tick, or `None` if it does not exist.
    pub(crate) fn realm_number(&self, realm: Entity) -> Option<u32> {
        if realm == Entity::NONE { Some(0) } else { self.realm_numbers.get(&realm).copied() }
    }

    /// A row's cell and tier, or `None` if it has no finite position.
    #[inline]
    pub(crate) fn place_of(&self, at: Location) -> Option<&Place> {
        self.places.get(self.place_of.get(at).checked_sub(1)? as usize)
    }

    fn find_observers(&mut self, world: &World, grid: &Grid) {
        let Some(builtin) = &world.builtin else { return };
        let positions = world.columns(grid.position);
        let cell_of =
            |at: Location| Some(grid.cell(self.realm_of.get(at), grid.read(positions.row(at)?)?));
        let cells = world.rows_with(builtin.observer).filter_map(cell_of).take(grid.max_observers);
        self.observers.extend(cells.map(|cell| (grid.block(cell), cell)));
        self.observers.sort_unstable();
        self.observers.dedup();
    }

    fn find_places(&mut self, world: &World, grid: &Grid) {
        let positions = world.columns(grid.position);
        for at in world.rows_with(grid.position) {
            let Some(point) = positions.row(at).and_then(|row| grid.read(row)) else { continue };
            let cell = grid.cell(self.realm_of.get(at), point);
            let number = *self.place_numbers.entry(cell).or_insert_with(|| {
                self.places.push(Place { cell, tier: tier(cell, &self.observers, grid) });
                self.places.len() as u32
            });
            self.place_of.set(at, number);
        }
    }
}

/// A block is as wide as the last tier's radius, so only nine can hold an observer that counts.
fn tier(cell: Cell, observers: &[(Cell, Cell)], grid: &Grid) -> u8 {
    let (home, mut nearest) = (grid.block(cell), u64::MAX);
    for x in home.x.saturating_sub(1)..=home.x.saturating_add(1) {
        let [first, last] =
            [home.y.saturating_sub(1), home.y.saturating_add(1)].map(|y| Cell { x, y, ..home });
        let from_first = &observers[observers.partition_point(|&(block, _)| block < first)..];
        for (_, observer) in from_first.iter().take_while(|&&(block, _)| block <= last) {
            let [dx, dy] =
                [observer.x.abs_diff(cell.x), observer.y.abs_diff(cell.y)].map(u64::from);
            nearest = nearest.min(dx * dx + dy * dy);
        }
    }
    grid.tier_radii.iter().filter(|&&radius| nearest > u64::from(radius).pow(2)).count() as u8
}

impl World {
    pub(crate) fn space(&self) -> &Space {
        &self.space
    }

    /// Finds every row's realm and, given a grid, its cell and tier.
    pub(crate) fn update_space(&mut self, grid: Option<&Grid>) {
        let mut space = std::mem::take(&mut self.space);
        space.find_realms(self);
        space.places.clear();
        space.place_numbers.clear();
        space.place_of.clear();
        space.observers.clear();
        if let Some(grid) = grid {
            space.find_observers(self, grid);
            space.find_places(self, grid);
        }
        self.space = space;
    }
}
