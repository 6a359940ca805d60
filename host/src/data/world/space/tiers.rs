//! How near each row is to an observer. Only the rows near one are visited, and the rest are in the
//! last tier.

use super::{Cell, Grid, SpatialIndex, index::TILE_WIDTH};
use crate::data::world::{
    Location, PAGE_ROWS,
    changes::{NO_MARKS, PageMarks, is_marked, mark_row, set_bits},
};

pub(crate) const TIERS: u8 = 4;
const NEAR_TIERS: usize = TIERS as usize - 1;

const _: () = assert!(PAGE_ROWS / 64 <= u32::BITS as usize);

#[derive(Default)]
pub(crate) struct Tiers {
    /// By page and tier, its rows.
    rows: Vec<[PageMarks; NEAR_TIERS]>,
    /// By page and tier, a bit for each word of `rows` that is not 0.
    words: Vec<[u32; NEAR_TIERS]>,
    /// Each observer's cell, after the block of cells that it lies in. Sorted and distinct.
    observers: Vec<(Cell, Cell)>,
    near_tiles: Vec<u32>,
    /// The observers that count for one block.
    near_observers: Vec<Cell>,
}

impl Tiers {
    #[inline]
    pub(crate) fn of(&self, at: Location) -> u8 {
        let is_in = |rows: &PageMarks| is_marked(rows, at.row);
        let near = self.rows.get(at.page as usize).and_then(|tiers| tiers.iter().position(is_in));
        near.unwrap_or(NEAR_TIERS) as u8
    }

    /// A page's rows in the tiers that have a bit in `tiers`, in order. The last tier must have none.
    #[inline]
    pub(crate) fn rows(&self, page: u32, tiers: u8) -> impl Iterator<Item = Location> {
        let wanted = move || (0..NEAR_TIERS).filter(move |tier| tiers >> tier & 1 != 0);
        let words = self.words.get(page as usize).copied().unwrap_or_default();
        set_bits(wanted().fold(0, |all, tier| all | words[tier]).into()).flat_map(move |word| {
            let rows = &self.rows[page as usize];
            let bits = wanted().fold(0, |all, tier| all | rows[tier][usize::from(word)]);
            set_bits(bits).map(move |bit| Location { page, row: word * 64 + bit })
        })
    }

    pub(super) fn update(
        &mut self,
        index: &SpatialIndex,
        grid: &Grid,
        observers: impl Iterator<Item = Cell>,
    ) {
        for (words, rows) in self.words.iter_mut().zip(&mut self.rows) {
            for (words, rows) in words.iter_mut().zip(rows) {
                for word in set_bits(std::mem::take(words).into()) {
                    rows[usize::from(word)] = 0;
                }
            }
        }
        self.observers.clear();
        self.observers.extend(observers.map(|cell| (grid.block(cell), cell)));
        self.observers.sort_unstable();
        self.observers.dedup();
        self.find_near_tiles(index, grid);

        for &tile in &self.near_tiles {
            let tile = &index.tiles()[tile as usize];
            let mut block = None;
            for (cell, members) in tile.cells() {
                if block.replace(grid.block(cell)) != block {
                    find_observers(grid.block(cell), &self.observers, &mut self.near_observers);
                }
                let tier = tier(cell, &self.near_observers, grid);
                if tier == NEAR_TIERS {
                    continue;
                }
                for Location { page, row } in members.iter().map(|member| member.at()) {
                    let page = page as usize;
                    if page >= self.rows.len() {
                        self.rows.resize(page + 1, [NO_MARKS; _]);
                        self.words.resize(page + 1, [0; _]);
                    }
                    mark_row(&mut self.rows[page][tier], row);
                    self.words[page][tier] |= 1 << (row / 64);
                }
            }
        }
    }

    /// Finds the tiles that an observer's tiers reach, or takes all where that is less work.
    fn find_near_tiles(&mut self, index: &SpatialIndex, grid: &Grid) {
        let radius = grid.tier_radii[NEAR_TIERS - 1] as i32;
        let tiles_across = (2 * radius / TILE_WIDTH + 2) as usize;
        self.near_tiles.clear();
        if self.observers.len() * tiles_across.pow(2) > index.tiles().len() {
            return self.near_tiles.extend(0..index.tiles().len() as u32);
        }
        for &(_, cell) in &self.observers {
            let [low, high] = [-radius, radius].map(|step| {
                Cell { x: cell.x.saturating_add(step), y: cell.y.saturating_add(step), ..cell }
                    .tile()
            });
            for y in low.y..=high.y {
                let line =
                    (low.x..=high.x).filter_map(|x| index.tile_number(Cell { x, y, ..cell }));
                self.near_tiles.extend(line);
            }
        }
        self.near_tiles.sort_unstable();
        self.near_tiles.dedup();
    }
}

/// A block is as wide as the last tier's radius, so only nine can hold an observer that counts.
fn find_observers(home: Cell, observers: &[(Cell, Cell)], near: &mut Vec<Cell>) {
    near.clear();
    for x in home.x.saturating_sub(1)..=home.x.saturating_add(1) {
        let [first, last] =
            [home.y.saturating_sub(1), home.y.saturating_add(1)].map(|y| Cell { x, y, ..home });
        let from_first = &observers[observers.partition_point(|&(block, _)| block < first)..];
        near.extend(from_first.iter().take_while(|&&(block, _)| block <= last).map(|it| it.1));
    }
}

fn tier(cell: Cell, observers: &[Cell], grid: &Grid) -> usize {
    let squared_distance = |observer: &Cell| {
        let [dx, dy] = [observer.x.abs_diff(cell.x), observer.y.abs_diff(cell.y)].map(u64::from);
        dx * dx + dy * dy
    };
    let nearest = observers.iter().map(squared_distance).min().unwrap_or(u64::MAX);
    grid.tier_radii.iter().filter(|&&radius| nearest > u64::from(radius).pow(2)).count()
}
