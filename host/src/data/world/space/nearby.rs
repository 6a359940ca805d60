//! Finding entities by distance.

use std::{collections::BinaryHeap, ops::Range};

use foldhash::HashMap;

use super::{Cell, Grid, Point};
use crate::data::{
    schema::{DataId, Entity},
    world::{Columns, Location, World},
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexedPoint {
    pub point: Point,
    pub entity: Entity,
    pub at: Location,
}

/// Ordered by distance and then by id, so that results do not depend on where rows lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hit {
    /// The bits of a float that is not negative, which order as it does.
    squared_distance: u64,
    entity: Entity,
    entry: u32,
}

pub(crate) struct Search {
    pub realm: u32,
    pub centre: Point,
    pub radius: f64,
    pub limit: usize,
    /// The entity that is searching, if any.
    pub except: Entity,
}

/// The entities that have one component and a finite position, by cell.
#[derive(Debug, Default)]
pub(crate) struct NearbyIndex {
    pub is_built: bool,
    /// The occupied cells in order of first appearance, each with its part of `entries`.
    cells: Vec<(Cell, Range<u32>)>,
    cell_numbers: HashMap<Cell, u32>,
    entries: Vec<IndexedPoint>,
    unsorted: Vec<(u32, IndexedPoint)>,
}

impl NearbyIndex {
    /// Indexes the entities that have `component`, by a counting sort on their cells.
    pub(crate) fn build(
        &mut self,
        world: &World,
        grid: &Grid,
        positions: &Columns,
        component: DataId,
    ) {
        self.cells.clear();
        self.cell_numbers.clear();
        self.unsorted.clear();
        for at in world.rows_with(component) {
            let Some(point) = positions.row(at).and_then(|row| grid.read(row)) else { continue };
            let cell = grid.cell(world.space().realm_of(at), point);
            let number = *self.cell_numbers.entry(cell).or_insert_with(|| {
                self.cells.push((cell, 0..0));
                self.cells.len() as u32 - 1
            });
            self.cells[number as usize].1.end += 1;
            self.unsorted.push((
                number,
                IndexedPoint { point, entity: world.ids(at.page)[usize::from(at.row)], at },
            ));
        }
        let mut start = 0;
        for (_, span) in &mut self.cells {
            (*span, start) = (start..start, start + span.end);
        }
        self.entries.clear();
        self.entries.extend(self.unsorted.iter().map(|&(_, entry)| entry));
        for &(number, entry) in &self.unsorted {
            let span = &mut self.cells[number as usize].1;
            self.entries[span.end as usize] = entry;
            span.end += 1;
        }
        self.is_built = true;
    }

    pub(crate) fn point(&self, hit: &Hit) -> &IndexedPoint {
        &self.entries[hit.entry as usize]
    }

    /// Fills `hits`, nearest first, and gives the number of cells and entities that it looked at.
    /// That is at most a few times the size of the index, whatever the radius.
    pub(crate) fn search(&self, grid: &Grid, search: &Search, hits: &mut Vec<Hit>) -> usize {
        hits.clear();
        if search.limit == 0
            || search.radius.is_nan()
            || search.radius < 0.0
            || !search.centre.iter().all(|it| it.is_finite())
        {
            return 1;
        }
        let home = grid.cell(search.realm, search.centre);
        let best = BinaryHeap::from(std::mem::take(hits));
        let mut finder = Finder {
            index: self,
            grid,
            search,
            home,
            best,
            reach: search.radius * search.radius,
            work: 0,
        };
        finder.sweep();
        *hits = finder.best.into_sorted_vec();
        finder.work
    }
}

struct Finder<'a> {
    index: &'a NearbyIndex,
    grid: &'a Grid,
    search: &'a Search,
    home: Cell,
    best: BinaryHeap<Hit>,
    /// The squared distance beyond which nothing can be a hit any more.
    reach: f64,
    work: usize,
}

impl Finder<'_> {
    /// Goes outwards ring by ring, until it is cheaper to go through the occupied cells.
    fn sweep(&mut self) {
        let (home, index) = (self.home, self.index);
        self.look_in(home);
        for ring in 1i32.. {
            if (f64::from(ring - 1) * self.grid.cell_size).powi(2) > self.reach {
                return;
            }
            if (2 * ring as usize - 1).pow(2) > index.cells.len() {
                let beyond = |cell: &Cell| {
                    cell.x.abs_diff(home.x).max(cell.y.abs_diff(home.y)) >= ring as u32
                };
                self.work += index.cells.len();
                for (cell, span) in
                    index.cells.iter().filter(|(cell, _)| cell.realm == home.realm && beyond(cell))
                {
                    if self.is_within_reach(*cell) {
                        self.look_at(span.clone());
                    }
                }
                return;
            }
            for along in -ring..ring {
                for (x, y) in [(along, -ring), (ring, along), (-along, ring), (-ring, -along)] {
                    let cell = home
                        .x
                        .checked_add(x)
                        .zip(home.y.checked_add(y))
                        .map(|(x, y)| Cell { x, y, ..home });
                    if let Some(cell) = cell
                        && self.is_within_reach(cell)
                    {
                        self.look_in(cell);
                    }
                }
            }
        }
    }

    fn is_within_reach(&self, cell: Cell) -> bool {
        let gap = |index: i32, centre: f64| {
            let low = f64::from(index) * self.grid.cell_size;
            (low - centre).max(centre - low - self.grid.cell_size).max(0.0)
        };
        // The slack covers rounding at a cell's edge.
        gap(cell.x, self.search.centre[0]).powi(2) + gap(cell.y, self.search.centre[1]).powi(2)
            <= self.reach * (1.0 + 1e-9)
    }

    fn look_in(&mut self, cell: Cell) {
        self.work += 1;
        if let Some(&number) = self.index.cell_numbers.get(&cell) {
            self.look_at(self.index.cells[number as usize].1.clone());
        }
    }

    fn look_at(&mut self, span: Range<u32>) {
        let Search { centre, limit, except, .. } = *self.search;
        for (seen, entry) in span.enumerate() {
            // In a crowd, enough neighbours must do in place of the very nearest.
            if seen >= self.grid.crowd_size && self.best.len() == limit {
                return;
            }
            self.work += 1;
            let IndexedPoint { point, entity, .. } = self.index.entries[entry as usize];
            let squared: f64 = (0..3).map(|axis| (point[axis] - centre[axis]).powi(2)).sum();
            if squared > self.reach || entity == except {
                continue;
            }
            let hit = Hit { squared_distance: squared.to_bits(), entity, entry };
            if self.best.len() < limit {
                self.best.push(hit);
            } else if let Some(mut worst) = self.best.peek_mut().filter(|worst| hit < **worst) {
                *worst = hit;
            }
            if let Some(worst) = self.best.peek().filter(|_| self.best.len() == limit) {
                self.reach = f64::from_bits(worst.squared_distance);
            }
        }
    }
}
