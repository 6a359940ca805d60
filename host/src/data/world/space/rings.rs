//! A search that goes outwards ring by ring, and stops as soon as nothing further out can be a hit.

use std::collections::BinaryHeap;

use super::{Cell, Centre, Grid, SearchLimits, Slot, SpatialIndex, search::Hit};

/// Fills `hits`, nearest first, and gives the number of cells and entities that it looked at.
pub(super) fn search(
    index: &SpatialIndex,
    grid: &Grid,
    centre: &Centre,
    SearchLimits { radius, limit }: SearchLimits,
    hits: &mut Vec<Hit>,
) -> usize {
    hits.clear();
    let home = grid.cell(centre.realm.into(), centre.point);
    let mut finder = Finder {
        index,
        grid,
        centre,
        limit: limit as usize,
        home,
        last_tile: (home.tile(), index.tile_number(home.tile())),
        best: BinaryHeap::from(std::mem::take(hits)),
        reach: radius * radius,
        work: 0,
    };
    finder.sweep();
    *hits = finder.best.into_sorted_vec();
    finder.work
}

struct Finder<'a> {
    index: &'a SpatialIndex,
    grid: &'a Grid,
    centre: &'a Centre,
    limit: usize,
    home: Cell,
    /// The key and number of the tile that was looked up last.
    last_tile: (Cell, Option<u32>),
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
            if (2 * ring as usize - 1).pow(2) > index.occupied_cells() {
                self.work += index.occupied_cells();
                for listed in index.listed_cells().iter() {
                    let Cell { realm, x, y } = listed.cell;
                    let is_beyond = x.abs_diff(home.x).max(y.abs_diff(home.y)) >= ring as u32;
                    if realm == home.realm && is_beyond && self.is_within_reach(listed.cell) {
                        self.look_at(listed.tile, listed.cell);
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
        gap(cell.x, self.centre.point[0]).powi(2) + gap(cell.y, self.centre.point[1]).powi(2)
            <= self.reach * (1.0 + 1e-9)
    }

    fn look_in(&mut self, cell: Cell) {
        self.work += 1;
        if self.last_tile.0 != cell.tile() {
            self.last_tile = (cell.tile(), self.index.tile_number(cell.tile()));
        }
        if let Some(tile) = self.last_tile.1 {
            self.look_at(tile, cell);
        }
    }

    fn look_at(&mut self, number: u32, cell: Cell) {
        let limit = self.limit;
        let tile = &self.index.tiles()[number as usize];
        for (seen, member) in tile.span(cell.place_in_tile()).enumerate() {
            // In a crowd, enough neighbours must do in place of the very nearest.
            if seen >= self.grid.crowd_size && self.best.len() == limit {
                return;
            }
            self.work += 1;
            let (slot, (member, point)) = (Slot::new(number, member), tile.member(member));
            let squared = self.centre.squared_distance(point);
            if squared > self.reach || slot == self.centre.own {
                continue;
            }
            let hit = Hit { squared_distance: squared.to_bits(), entity: member.entity, slot };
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
