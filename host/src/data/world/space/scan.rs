//! A short search, which measures every entity in the cells that its radius reaches.
//!
//! No branch depends on a distance. A group of scans is planned before any is run, so that their
//! entities are on their way from memory by then.

use std::{f64::consts::PI, hint::black_box, ops::Range};

use super::{
    Cell, Centre, Grid, SearchLimits, SearchWork, Slot, SpatialIndex, grid::round,
    index::TILE_WIDTH, search::Hit,
};
use crate::util::prefetch::prefetch_bytes;

/// The longest radius, in cells.
const MAX_RADIUS: f64 = 2.0;
/// The most entities that one scan measures.
const MAX_CANDIDATES: usize = 256;
/// The most hits that are put in order by counting, which takes time by their square.
const MAX_RANKED: usize = 32;
/// A scan stays within this many cells of the origin, where [`SLACK`] covers all rounding.
const MAX_CELL: f64 = (1 << 24) as f64;
const SLACK: f64 = 1e-6;
/// Among many entities, a scan first tries a radius that should hold this many times those it needs.
const SURPLUS: f64 = 2.2;

/// The members of some cells in one line of a tile.
struct Span {
    first: Slot,
    len: usize,
}

/// What one scan is to measure.
pub(super) struct Plan {
    /// Its part of the scanner's spans.
    spans: Range<usize>,
    /// The search's own, or a shorter one that likely holds enough neighbours.
    radius: f64,
}

pub(super) struct Scanner {
    spans: Vec<Span>,
    /// Those that a scan found within the radius, and their squared distances.
    slots: [Slot; MAX_CANDIDATES],
    distances: [f64; MAX_CANDIDATES],
    ranked: [Slot; MAX_RANKED],
    hits: Vec<Hit>,
}

impl Default for Scanner {
    fn default() -> Self {
        Self {
            spans: Vec::new(),
            slots: [Slot::NONE; _],
            distances: [0.0; _],
            ranked: [Slot::NONE; _],
            hits: Vec::new(),
        }
    }
}

impl Scanner {
    /// Forgets all plans.
    pub(super) fn clear(&mut self) {
        self.spans.clear();
    }

    /// Finds the members that a scan must measure. It gives `None` if they or their cells are too many.
    #[inline(always)]
    pub(super) fn plan(
        &mut self,
        index: &SpatialIndex,
        grid: &Grid,
        centre: &Centre,
        radius: f64,
        work: &mut SearchWork,
    ) -> Option<Plan> {
        let [x, y, cells] =
            [centre.point[0], centre.point[1], radius].map(|it| it * grid.cells_per_unit);
        if cells > MAX_RADIUS || x.abs() > MAX_CELL || y.abs() > MAX_CELL {
            return None;
        }
        let corner = |reach: f64| Cell {
            realm: centre.realm.into(),
            x: round(x + reach - 0.5),
            y: round(y + reach - 0.5),
        };
        let (low, high) = (corner(-cells - SLACK), corner(cells + SLACK));

        let (first, mut candidates) = (self.spans.len(), 0);
        for y in low.tile().y..high.tile().y + 1 {
            for x in low.tile().x..high.tile().x + 1 {
                let Some(number) = index.tile_number(Cell { x, y, ..low }) else { continue };
                let tile = &index.tiles()[number as usize];
                let within = |cell: i32, tile: i32| {
                    (cell - tile * TILE_WIDTH).clamp(0, TILE_WIDTH - 1) as usize
                };
                let (left, right) = (within(low.x, x), within(high.x, x) + 1);
                for line in within(low.y, y)..within(high.y, y) + 1 {
                    let [start, end] = [left, right]
                        .map(|cell| tile.starts[line * TILE_WIDTH as usize + cell] as usize);
                    if tile.has_crowd && end - start > grid.crowd_size {
                        return None;
                    }
                    // A constant length spares a branch, and covers most spans.
                    prefetch_bytes(tile.points.as_ptr().wrapping_add(start), 256);
                    self.spans.push(Span { first: Slot::new(number, start), len: end - start });
                    candidates += end - start;
                }
            }
        }
        if candidates > MAX_CANDIDATES {
            return None;
        }
        work.candidates += candidates;
        Some(Plan { spans: first..self.spans.len(), radius })
    }

    /// Runs a planned scan, and appends the neighbours to `found`, nearest first. It appends nothing
    /// and fails if the plan's radius was too short.
    #[inline(always)]
    pub(super) fn scan(
        &mut self,
        index: &SpatialIndex,
        grid: &Grid,
        centre: &Centre,
        SearchLimits { radius, limit }: SearchLimits,
        plan: &Plan,
        found: &mut Vec<Slot>,
    ) -> bool {
        let (reach, limit) = (plan.radius * plan.radius, limit as usize);
        let mut count = self.measure_in_plane(index, centre, reach, plan.spans.clone());
        if !grid.is_flat() || centre.point[2] != 0.0 {
            count = self.measure_heights(index, centre, reach, count);
        }
        if plan.radius < radius && count <= limit {
            return false;
        }
        let is_ranked = match count {
            0..=8 => self.rank::<8>(count, reach),
            9..=16 => self.rank::<16>(count, reach),
            17..=24 => self.rank::<24>(count, reach),
            25..=MAX_RANKED => self.rank::<MAX_RANKED>(count, reach),
            _ => false,
        };
        if is_ranked {
            // The centre's own entity is the nearest, as there were no ties.
            let others =
                &self.ranked[usize::from(count > 0 && self.ranked[0] == centre.own)..count];
            let nearest = &others[..others.len().min(limit)];
            for &slot in nearest {
                index.prefetch_member(slot);
            }
            found.extend(nearest.iter().copied());
        } else {
            self.sort(index, centre, count, limit);
            found.extend(self.hits.iter().map(|hit| hit.slot));
        }
        true
    }

    /// Plans and runs a scan of the search's whole radius, unless that is too large.
    #[inline(never)]
    pub(super) fn scan_in_full(
        &mut self,
        index: &SpatialIndex,
        grid: &Grid,
        centre: &Centre,
        within: SearchLimits,
        work: &mut SearchWork,
        found: &mut Vec<Slot>,
    ) -> bool {
        let plan = self.plan(index, grid, centre, within.radius, work);
        plan.is_some_and(|plan| self.scan(index, grid, centre, within, &plan, found))
    }

    /// Keeps the members that are within reach by x and y, and gives their number.
    #[inline(never)]
    fn measure_in_plane(
        &mut self,
        index: &SpatialIndex,
        centre: &Centre,
        reach: f64,
        spans: Range<usize>,
    ) -> usize {
        let ([centre_x, centre_y, _], mut count) = (centre.point, 0);
        for &Span { first: mut slot, len } in &self.spans[spans] {
            for [x, y] in &index.tiles()[slot.tile()].points[slot.member()..][..len] {
                let (x, y) = (x - centre_x, y - centre_y);
                let squared = x * x + y * y;
                self.slots[count % MAX_CANDIDATES] = slot;
                self.distances[count % MAX_CANDIDATES] = squared;
                count += usize::from(squared <= reach);
                slot = slot.next();
            }
        }
        count
    }

    /// Keeps those of the first `count` that are within reach by z too, and gives their number.
    fn measure_heights(
        &mut self,
        index: &SpatialIndex,
        centre: &Centre,
        reach: f64,
        count: usize,
    ) -> usize {
        for (&slot, distance) in self.slots[..count].iter().zip(&mut self.distances) {
            let z = index.member(slot).z - centre.point[2];
            *distance += z * z;
        }
        let mut kept = 0;
        for n in 0..count {
            let (slot, squared) = (self.slots[n], self.distances[n]);
            self.slots[kept % MAX_CANDIDATES] = slot;
            self.distances[kept % MAX_CANDIDATES] = squared;
            kept += usize::from(squared <= reach);
        }
        kept
    }

    /// Orders up to `N` hits by counting for each how many are nearer, which compiles to vector
    /// compares with no branch. It fails if two are equally far to 15 bits.
    #[inline(never)]
    fn rank<const N: usize>(&mut self, count: usize, reach: f64) -> bool {
        let (scale, hits) = (f64::from(i16::MAX - 1) / reach, count as i16);
        let mut keys = [0; N];
        for (n, (key, distance)) in (0..).zip(keys.iter_mut().zip(&self.distances)) {
            let padding = if n < hits { 0 } else { i16::MAX };
            *key = round(distance * scale) as i16 & i16::MAX | padding;
        }
        // Each key meets the others as they rotate past it. Seen through, that becomes slow shuffles.
        let (twice, mut nearer) = (black_box([keys; 2]), [0i16; N]);
        for others in twice.as_flattened()[1..2 * N - 1].windows(N) {
            for ((nearer, key), other) in nearer.iter_mut().zip(&keys).zip(others) {
                *nearer += i16::from(other < key);
            }
        }
        for (&rank, &slot) in nearer.iter().zip(&self.slots) {
            self.ranked[rank as usize % MAX_RANKED] = slot;
        }
        // Each pair of hits adds one to the sum, unless they tie. All are nearer than the padding.
        nearer.iter().sum::<i16>() == hits * (hits - 1) / 2 + hits * (N as i16 - hits)
    }

    /// Puts the nearest `limit` of the first `count` in `self.hits`.
    fn sort(&mut self, index: &SpatialIndex, centre: &Centre, count: usize, limit: usize) {
        let hits = &mut self.hits;
        hits.clear();
        for (&slot, distance) in self.slots[..count].iter().zip(&self.distances) {
            if slot != centre.own {
                let entity = index.member(slot).entity;
                hits.push(Hit { squared_distance: distance.to_bits(), entity, slot });
            }
        }
        if hits.len() > limit {
            hits.select_nth_unstable(limit);
            hits.truncate(limit);
        }
        hits.sort_unstable();
    }
}

/// Gives for a centre the radius to scan first. Where its cell is well filled, that is less than the search's.
#[inline(always)]
pub(super) fn first_radius(
    index: &SpatialIndex,
    grid: &Grid,
    SearchLimits { radius, limit }: SearchLimits,
) -> impl Fn(&Centre) -> f64 {
    let squared_cells = SURPLUS * (f64::from(limit) + 1.0) / PI;
    let cells = radius * grid.cells_per_unit;
    // Where the gain is small, the scans that fall short cost more.
    let least_population = 2.0 * squared_cells / (cells * cells);
    move |centre| match f64::from(index.population(centre.own)) {
        population if population > least_population => {
            (squared_cells / population).sqrt() * grid.cell_size
        }
        _ => radius,
    }
}
