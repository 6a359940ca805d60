//! Finding entities by distance.
//!
//! Most searches reach a few cells with a few entities each, and are done by a [scan](super::scan).
//! Any other goes outwards by [rings](super::rings).

use super::{
    Grid, Point, Slot, SpatialIndex, rings,
    scan::{Plan, Scanner, first_radius},
};
use crate::data::schema::Entity;

/// The most centres that are searched together. What their scans read fits in the first-level cache.
pub(crate) const CENTRES_PER_GROUP: usize = 16;

/// Ordered by distance and then by id, so that results do not depend on where rows lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hit {
    /// The bits of a float that is not negative, which order as it does.
    pub squared_distance: u64,
    pub entity: Entity,
    pub slot: Slot,
}

/// How far a search goes.
#[derive(Clone, Copy)]
pub(crate) struct SearchLimits {
    pub radius: f64,
    /// The most neighbours for each centre.
    pub limit: u32,
}

/// Where a search starts from.
#[derive(Clone, Copy)]
pub(crate) struct Centre {
    /// The realm's number.
    pub realm: u32,
    pub point: Point,
    /// The entity that is there, which is not its own neighbour, or [`Slot::NONE`].
    pub own: Slot,
}

impl Centre {
    #[inline]
    pub(super) fn squared_distance(&self, point: Point) -> f64 {
        let [x, y, z] = [0, 1, 2].map(|axis| point[axis] - self.point[axis]);
        x * x + y * y + z * z
    }
}

/// What some searches took. It depends on the world alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SearchWork {
    /// Cells and entities that were looked at one by one. For one search that is at most a few times
    /// the size of the index, whatever the radius.
    pub lookups: usize,
    /// Entities that scans measured.
    pub candidates: usize,
    pub neighbours: usize,
}

enum Method {
    Nothing,
    Scan(Plan),
    Rings,
}

/// A worker's buffers for searching.
#[derive(Default)]
pub(crate) struct Searcher {
    scanner: Scanner,
    methods: Vec<Method>,
    hits: Vec<Hit>,
    /// The last group's neighbours, nearest first for each centre.
    pub found: Vec<Slot>,
    /// For each of its centres, where they end.
    pub ends: Vec<usize>,
}

impl Searcher {
    /// Searches around a group of centres, of which a missing one finds nothing. `charge` hears of the
    /// work after each search that could be long, and at the end.
    #[inline]
    pub(crate) fn search<E>(
        &mut self,
        index: &SpatialIndex,
        grid: &Grid,
        centres: &[Option<Centre>],
        within: SearchLimits,
        mut charge: impl FnMut(SearchWork) -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { scanner, methods, hits, found, ends } = self;
        let mut work = SearchWork { lookups: centres.len(), ..SearchWork::default() };
        let is_possible = |centre: &&Centre| {
            within.limit > 0 && within.radius >= 0.0 && centre.point.iter().all(|it| it.is_finite())
        };
        for centre in centres.iter().flatten() {
            index.prefetch_member(centre.own);
        }
        let radius_for = first_radius(index, grid, within);
        scanner.clear();
        methods.clear();
        methods.extend(centres.iter().map(|centre| {
            let Some(centre) = centre.as_ref().filter(is_possible) else { return Method::Nothing };
            let radius = radius_for(centre);
            scanner.plan(index, grid, centre, radius, &mut work).map_or(Method::Rings, Method::Scan)
        }));

        found.clear();
        ends.clear();
        for (centre, method) in centres.iter().zip(&*methods) {
            let before = found.len();
            let is_done = match (centre, method) {
                (Some(centre), Method::Scan(plan)) => {
                    scanner.scan(index, grid, centre, within, plan, found)
                        || scanner.scan_in_full(index, grid, centre, within, &mut work, found)
                }
                (_, method) => matches!(method, Method::Nothing),
            };
            work.neighbours += found.len() - before;
            if let Some(centre) = centre.as_ref().filter(|_| !is_done) {
                work.lookups += rings::search(index, grid, centre, within, hits) - 1;
                work.neighbours += hits.len();
                charge(std::mem::take(&mut work))?;
                found.extend(hits.iter().map(|hit| hit.slot));
            }
            ends.push(found.len());
        }
        charge(work)
    }
}
