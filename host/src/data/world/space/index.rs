//! Rows by the cell that they are in. It is updated row by row, and never built afresh.
//!
//! Cells are stored in tiles of 8 by 8. A tile holds its members sorted by cell, line by line, so a
//! search reads a few runs of memory, and a change sorts only its own tile.

use std::ops::Range;

use foldhash::HashMap;
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::{Cell, Point};
use crate::{
    data::{
        schema::Entity,
        world::{Location, RowRange},
    },
    util::prefetch::prefetch,
};

pub(super) const TILE_WIDTH: i32 = 8;
const TILE_CELLS: usize = (TILE_WIDTH * TILE_WIDTH) as usize;
/// The `cell` of a member that has left, which sorts after all others.
const LEFT: u16 = TILE_CELLS as u16;
/// How many rows ahead an update prefetches.
const ROWS_AHEAD: usize = 12;

impl Cell {
    /// The tile that it is in, with the coordinates of a grid of tiles.
    #[inline]
    pub(super) fn tile(self) -> Self {
        Self { x: self.x >> TILE_WIDTH.ilog2(), y: self.y >> TILE_WIDTH.ilog2(), ..self }
    }

    #[inline]
    pub(super) fn place_in_tile(self) -> usize {
        ((self.y & (TILE_WIDTH - 1)) * TILE_WIDTH + (self.x & (TILE_WIDTH - 1))) as usize
    }
}

/// An indexed row. Its location is spelt out so that the cell fits in what would be padding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub entity: Entity,
    pub(super) z: f64,
    page: u32,
    row: u16,
    cell: u16,
}

impl Member {
    #[inline]
    pub(crate) fn at(&self) -> Location {
        Location { page: self.page, row: self.row }
    }
}

#[derive(Debug)]
pub(super) struct Tile {
    key: Cell,
    /// Where each cell's members begin, and where the last cell's end.
    pub starts: [u32; TILE_CELLS + 1],
    /// Each member's x and y. They are apart since a search reads many more of them.
    pub points: Vec<[f64; 2]>,
    pub members: Vec<Member>,
    /// Whether any cell holds more than the crowd size.
    pub has_crowd: bool,
    occupied_cells: u8,
    is_unsorted: bool,
}

impl Tile {
    #[inline]
    pub(super) fn span(&self, place: usize) -> Range<usize> {
        self.starts[place] as usize..self.starts[place + 1] as usize
    }

    #[inline]
    pub(super) fn member(&self, index: usize) -> (&Member, Point) {
        let (member, [x, y]) = (&self.members[index], self.points[index]);
        (member, [x, y, member.z])
    }

    fn cell(&self, place: usize) -> Cell {
        let (x, y) = (place as i32 % TILE_WIDTH, place as i32 / TILE_WIDTH);
        Cell { x: self.key.x * TILE_WIDTH + x, y: self.key.y * TILE_WIDTH + y, ..self.key }
    }

    /// The cells that have members.
    pub(super) fn cells(&self) -> impl Iterator<Item = (Cell, &[Member])> {
        let occupied = (0..TILE_CELLS).filter(|&place| !self.span(place).is_empty());
        occupied.map(|place| (self.cell(place), &self.members[self.span(place)]))
    }
}

/// Where a row is in the index: the number of its tile, and its place among the members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u64);

impl Slot {
    pub(crate) const NONE: Self = Self(u64::MAX);

    #[inline]
    pub(super) fn new(tile: u32, member: usize) -> Self {
        Self(u64::from(tile) << 32 | member as u64)
    }

    #[inline]
    pub(super) fn tile(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline]
    pub(super) fn member(self) -> usize {
        self.0 as u32 as usize
    }

    /// The slot of the tile's next member.
    #[inline]
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

#[derive(Debug, Default)]
struct PageSlots {
    /// The page's place in the order of rows.
    order: u64,
    rows: Vec<Slot>,
}

/// An occupied cell, and the number of its tile.
#[derive(Clone, Copy, Debug)]
pub(super) struct ListedCell {
    first_row: (u64, u16),
    pub cell: Cell,
    pub tile: u32,
}

#[derive(Debug, Default)]
pub(crate) struct SpatialIndex {
    tiles: Vec<Tile>,
    tile_numbers: HashMap<Cell, u32>,
    free_tiles: Vec<u32>,
    unsorted_tiles: Vec<u32>,
    pages: Vec<PageSlots>,
    occupied_cells: usize,
    /// The room for members in all tiles.
    member_capacity: usize,
    /// Empty until a search needs it.
    listed_cells: RwLock<Vec<ListedCell>>,
    /// A tile's members and points as they were before it was sorted.
    unsorted: (Vec<Member>, Vec<[f64; 2]>),
    crowd: Vec<(Member, [f64; 2])>,
}

/// Updating.
impl SpatialIndex {
    /// Takes in some rows of a page that now has `len` rows to index. `order` is the page's place in
    /// the order of rows, which decides who is looked at first in a crowd. [`Self::sort`] must follow.
    #[inline]
    pub(crate) fn update(
        &mut self,
        rows: RowRange,
        len: usize,
        order: u64,
        read: impl Fn(Location) -> Option<(Entity, Cell, Point)>,
    ) {
        let page = rows.page as usize;
        if page >= self.pages.len() {
            self.pages.resize_with(page + 1, PageSlots::default);
        }
        let mut slots = std::mem::take(&mut self.pages[page].rows);
        let is_reordered = std::mem::replace(&mut self.pages[page].order, order) != order;
        let kept = if is_reordered { 0 } else { len.min(slots.len()) };
        for slot in slots.drain(kept..) {
            self.remove(slot);
        }
        slots.resize(len, Slot::NONE);
        let rows = if is_reordered { RowRange::of_page(rows.page) } else { rows };
        for row in usize::from(rows.start)..len.min(rows.span(1).end) {
            if let Some(ahead) = slots.get(row + ROWS_AHEAD)
                && let Some(tile) = self.tiles.get(ahead.tile())
            {
                prefetch(tile.members.as_ptr().wrapping_add(ahead.member()));
                prefetch(tile.points.as_ptr().wrapping_add(ahead.member()));
            }
            let (at, slot) = (Location { page: rows.page, row: row as u16 }, &mut slots[row]);
            let Some((entity, cell, [x, y, z])) = read(at) else {
                self.remove(std::mem::replace(slot, Slot::NONE));
                continue;
            };
            let place = cell.place_in_tile() as u16;
            if let Some(tile) = self.tiles.get_mut(slot.tile())
                && tile.key == cell.tile()
            {
                tile.points[slot.member()] = [x, y];
                let member = &mut tile.members[slot.member()];
                (member.entity, member.z) = (entity, z);
                if std::mem::replace(&mut member.cell, place) != place {
                    self.note_unsorted(slot.tile());
                }
            } else {
                self.remove(*slot);
                let member = Member { entity, z, page: at.page, row: at.row, cell: place };
                *slot = self.add(cell.tile(), member, [x, y]);
            }
        }
        self.pages[page].rows = slots;
    }

    fn remove(&mut self, slot: Slot) {
        if let Some(tile) = self.tiles.get_mut(slot.tile()) {
            tile.members[slot.member()].cell = LEFT;
            self.note_unsorted(slot.tile());
        }
    }

    fn add(&mut self, key: Cell, member: Member, point: [f64; 2]) -> Slot {
        let number = *self.tile_numbers.entry(key).or_insert_with(|| {
            self.free_tiles.pop().unwrap_or_else(|| {
                self.tiles.push(Tile {
                    key,
                    starts: [0; _],
                    points: Vec::new(),
                    members: Vec::new(),
                    has_crowd: false,
                    occupied_cells: 0,
                    is_unsorted: false,
                });
                self.tiles.len() as u32 - 1
            })
        });
        self.note_unsorted(number as usize);
        let tile = &mut self.tiles[number as usize];
        tile.key = key;
        tile.points.push(point);
        let before = tile.members.capacity();
        tile.members.push(member);
        self.member_capacity += tile.members.capacity() - before;
        Slot::new(number, tile.members.len() - 1)
    }

    #[inline]
    fn note_unsorted(&mut self, tile: usize) {
        if !std::mem::replace(&mut self.tiles[tile].is_unsorted, true) {
            self.unsorted_tiles.push(tile as u32);
        }
    }

    /// Ends a round of updates. A cell with more than `crowd_size` members gets them in the order of
    /// their rows, so that who is found there does not depend on how the crowd came about.
    pub(crate) fn sort(&mut self, crowd_size: usize) {
        while let Some(number) = self.unsorted_tiles.pop() {
            self.listed_cells.get_mut().clear();
            self.sort_tile(number, crowd_size);
            let tile = &mut self.tiles[number as usize];
            // A crowd that passes through must not leave its size behind in every tile.
            if tile.members.capacity() > 4 * tile.members.len() + TILE_CELLS {
                let before = tile.members.capacity();
                tile.members.shrink_to_fit();
                self.member_capacity -= before - tile.members.capacity();
                tile.points.shrink_to_fit();
            }
            if tile.members.is_empty() {
                self.tile_numbers.remove(&tile.key);
                self.free_tiles.push(number);
            }
        }
    }

    /// A counting sort, which drops those that have left.
    fn sort_tile(&mut self, number: u32, crowd_size: usize) {
        let Self { tiles, pages, unsorted: (members, points), occupied_cells, .. } = self;
        let tile = &mut tiles[number as usize];
        let mut next = [0; TILE_CELLS + 1];
        for member in &tile.members {
            next[usize::from(member.cell)] += 1;
        }
        let counts = &next[..TILE_CELLS];
        *occupied_cells -= usize::from(tile.occupied_cells);
        tile.occupied_cells = counts.iter().map(|&count| u8::from(count > 0)).sum();
        *occupied_cells += usize::from(tile.occupied_cells);
        tile.has_crowd = counts.iter().any(|&count| count as usize > crowd_size);
        let mut start = 0;
        for count in &mut next {
            (*count, start) = (start, start + *count);
        }
        tile.starts = next;
        tile.is_unsorted = false;

        members.clone_from(&tile.members);
        points.clone_from(&tile.points);
        for (&member, &point) in members.iter().zip(&*points).filter(|(it, _)| it.cell != LEFT) {
            let next = &mut next[usize::from(member.cell)];
            let index = std::mem::replace(next, *next + 1) as usize;
            (tile.members[index], tile.points[index]) = (member, point);
            pages[member.page as usize].rows[usize::from(member.row)] = Slot::new(number, index);
        }
        let len = tile.starts[TILE_CELLS] as usize;
        tile.members.truncate(len);
        tile.points.truncate(len);
        if tile.has_crowd {
            self.sort_crowds(number, crowd_size);
        }
    }

    fn sort_crowds(&mut self, number: u32, crowd_size: usize) {
        let Self { tiles, pages, crowd, .. } = self;
        let tile = &mut tiles[number as usize];
        for place in 0..TILE_CELLS {
            let span = tile.span(place);
            if span.len() <= crowd_size {
                continue;
            }
            crowd.clear();
            crowd.extend(span.clone().map(|index| (tile.members[index], tile.points[index])));
            crowd.sort_by_key(|(it, _)| (pages[it.page as usize].order, it.row));
            for (index, &(member, point)) in span.zip(&*crowd) {
                (tile.members[index], tile.points[index]) = (member, point);
                pages[member.page as usize].rows[usize::from(member.row)] =
                    Slot::new(number, index);
            }
        }
    }
}

/// Reading.
impl SpatialIndex {
    #[inline]
    pub(super) fn tile_number(&self, key: Cell) -> Option<u32> {
        self.tile_numbers.get(&key).copied()
    }

    /// By number. Those that are not in use are empty.
    #[inline]
    pub(super) fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    /// About the memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        let members = self.member_capacity + self.unsorted.0.capacity();
        members * (size_of::<Member>() + size_of::<[f64; 2]>() + size_of::<Slot>())
            + self.tiles.capacity() * (size_of::<Tile>() + size_of::<(Cell, u32)>())
    }

    pub(super) fn occupied_cells(&self) -> usize {
        self.occupied_cells
    }

    #[inline]
    pub(super) fn member(&self, slot: Slot) -> &Member {
        &self.tiles[slot.tile()].members[slot.member()]
    }

    /// How many members share a slot's cell, or 0 for [`Slot::NONE`].
    #[inline]
    pub(super) fn population(&self, slot: Slot) -> u32 {
        let in_cell = |tile: &Tile| tile.span(tile.members[slot.member()].cell.into()).len();
        self.tiles.get(slot.tile()).map_or(0, in_cell) as u32
    }

    #[inline]
    pub(super) fn prefetch_member(&self, slot: Slot) {
        if let Some(tile) = self.tiles.get(slot.tile()) {
            prefetch(tile.members.as_ptr().wrapping_add(slot.member()));
        }
    }

    #[inline]
    pub(crate) fn member_and_point(&self, slot: Slot) -> (&Member, Point) {
        self.tiles[slot.tile()].member(slot.member())
    }

    pub(crate) fn members_of(&self, cell: Cell) -> impl Iterator<Item = (&Member, Point)> {
        let tile = self.tile_number(cell.tile()).map(|number| &self.tiles[number as usize]);
        tile.into_iter()
            .flat_map(move |tile| tile.span(cell.place_in_tile()).map(|index| tile.member(index)))
    }

    /// A row's slot, which is [`Slot::NONE`] if it is not in the index.
    #[inline]
    pub(crate) fn slot_of(&self, at: Location) -> Slot {
        let page = self.pages.get(at.page as usize);
        page.and_then(|it| it.rows.get(usize::from(at.row))).copied().unwrap_or(Slot::NONE)
    }

    /// A row's cell, or `None` if it is not in the index.
    #[inline]
    pub(super) fn cell_of(&self, at: Location) -> Option<Cell> {
        let slot = self.slot_of(at);
        let tile = self.tiles.get(slot.tile())?;
        Some(tile.cell(tile.members[slot.member()].cell.into()))
    }

    /// The occupied cells, in the order of their first rows.
    pub(super) fn listed_cells(&self) -> MappedRwLockReadGuard<'_, [ListedCell]> {
        let mut listed = self.listed_cells.read();
        if listed.is_empty() {
            drop(listed);
            let mut empty = self.listed_cells.write();
            if empty.is_empty() {
                self.list_cells(&mut empty);
            }
            listed = RwLockWriteGuard::downgrade(empty);
        }
        RwLockReadGuard::map(listed, Vec::as_slice)
    }

    fn list_cells(&self, listed: &mut Vec<ListedCell>) {
        for (number, tile) in (0..).zip(&self.tiles) {
            for (cell, members) in tile.cells() {
                let rows = members.iter().map(|it| (self.pages[it.page as usize].order, it.row));
                let first_row = rows.min().unwrap_or_default();
                listed.push(ListedCell { first_row, cell, tile: number });
            }
        }
        listed.sort_unstable_by_key(|it| it.first_row);
    }
}
