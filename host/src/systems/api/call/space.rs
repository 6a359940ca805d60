//! Look-ups by distance, and the reach of a checkerboard's writes.

use std::sync::Arc;

use foldhash::HashSet;
use parking_lot::RwLockWriteGuard;

use super::{
    Call,
    data::{columns, columns_of},
};
use crate::{
    data::{
        schema::Entity,
        world::{Buffer, Cell, Columns, Grid, Hit, Ids, Location, Point, RowRange, Search, World},
    },
    systems::api::{Failure, FaultKind, Mode, Usage, quota::Meter},
};

/// Work is charged in steps of this much, so that workers do not fight over the meters.
const WORK_PER_CHARGE: usize = 4096;
/// An id and three offsets.
const NEIGHBOUR_BYTES: usize = 20;

/// How far a search goes.
#[derive(Clone, Copy)]
pub(crate) struct SearchLimits {
    pub radius: f64,
    /// The most neighbours for each centre.
    pub limit: u32,
}

/// The neighbours of several centres, end to end.
#[derive(Clone, Default)]
pub(crate) struct Neighbourhoods {
    /// For each centre, where its neighbours end in the other lists.
    pub ends: Arc<Vec<u32>>,
    pub ids: Ids,
    /// From the centre, three for each neighbour.
    pub offsets: Arc<Vec<f32>>,
    pub rows: Buffer,
}

#[derive(Default)]
pub(super) struct SpaceScratch {
    found: Neighbourhoods,
    hits: Vec<Hit>,
    /// The cells of the present batch and their edge neighbours, once it has written by id.
    pub writable_cells: HashSet<Cell>,
}

impl SpaceScratch {
    pub(super) fn check_writable(
        &mut self,
        world: &World,
        batch: &[RowRange],
        at: Location,
    ) -> Result<(), Failure> {
        let cell_of = |at: Location| world.space().place_of(at).map(|place| place.cell);
        if self.writable_cells.is_empty() {
            let own = batch.iter().flat_map(|range| range.rows()).filter_map(cell_of);
            self.writable_cells.extend(own.flat_map(Cell::and_edge_neighbours));
        }
        if cell_of(at).is_some_and(|cell| self.writable_cells.contains(&cell)) {
            return Ok(());
        }
        let why = "it wrote by id to an entity that is neither in its batch's cells nor next to them; send an event instead";
        Err(Failure::of(FaultKind::Access, why))
    }
}

/// Where a search starts from.
struct Centre {
    /// The realm's number.
    realm: u32,
    point: Point,
    /// The entity that is there, which is not its own neighbour.
    entity: Entity,
}

impl Call {
    /// The nearest entities to each point. A realm of [`Entity::NONE`] is the main one.
    pub(crate) fn near(
        &mut self,
        port: u32,
        realm: Entity,
        points: impl Iterator<Item = Point>,
        within: SearchLimits,
    ) -> Result<Neighbourhoods, Failure> {
        self.search(port, points, within, |world, _, _, point| {
            Some(Centre { realm: world.space().realm_number(realm)?, point, entity: Entity::NONE })
        })
    }

    /// The nearest others to each entity, in its own realm.
    pub(crate) fn around(
        &mut self,
        port: u32,
        entities: &[Entity],
        within: SearchLimits,
    ) -> Result<Neighbourhoods, Failure> {
        self.search(port, entities.iter().copied(), within, |world, grid, positions, entity| {
            let at = world.locate(entity)?;
            Some(Centre {
                realm: world.space().realm_of(at),
                point: grid.read(positions.row(at)?)?,
                entity,
            })
        })
    }

    fn search<T>(
        &mut self,
        port: u32,
        centres: impl Iterator<Item = T>,
        SearchLimits { radius, limit }: SearchLimits,
        place: impl Fn(&World, &Grid, &Columns, T) -> Option<Centre>,
    ) -> Result<Neighbourhoods, Failure> {
        let (world, run) = (&*self.world, &*self.run);
        let bound =
            run.port(port, "look up by distance", |usage| matches!(usage, Usage::Nearby(_)))?;
        let grid = run.system.grid.as_deref().expect("binding gave it one");
        let (data, projection) = (bound.data(), bound.projection());
        let (positions, columns) = (columns_of(world, bound, grid.position), columns(world, bound));
        let mut index = run.indexes[bound.slot].read();
        if !index.is_built {
            drop(index);
            let mut unbuilt = run.indexes[bound.slot].write();
            if !unbuilt.is_built {
                unbuilt.build(world, grid, &positions, data);
            }
            index = RwLockWriteGuard::downgrade(unbuilt);
        }

        let SpaceScratch { found, hits, .. } = &mut self.scratch.space;
        let (ends, ids, offsets, rows) = (
            emptied(&mut found.ends),
            emptied(&mut found.ids),
            emptied(&mut found.offsets),
            emptied(&mut found.rows),
        );
        let (mut work, mut bytes) = (0, 0);
        let charge = |work: &mut usize, bytes: &mut usize| {
            run.charge(Meter::Lookups, std::mem::take(work) as u64)?;
            run.charge(Meter::Bytes, std::mem::take(bytes) as u64)
        };
        for centre in centres {
            let search =
                place(world, grid, &positions, centre).map(|Centre { realm, point, entity }| {
                    Search { realm, centre: point, radius, limit: limit as usize, except: entity }
                });
            hits.clear();
            work += 1 + search.as_ref().map_or(0, |search| index.search(grid, search, hits));
            bytes += hits.len() * (NEIGHBOUR_BYTES + projection.view_bytes);
            if work >= WORK_PER_CHARGE {
                charge(&mut work, &mut bytes)?;
            }
            let centre = search.map_or([0.0; 3], |search| search.centre);
            for found in hits.iter().map(|hit| index.point(hit)) {
                ids.push(found.entity.0);
                offsets.extend([0, 1, 2].map(|axis| (found.point[axis] - centre[axis]) as f32));
                let row = match bound.usage {
                    Usage::Nearby(Mode::Snapshot) => columns.row(found.at),
                    _ => self.output.writes.read_row(&columns, data, found.at),
                };
                projection.read(row.unwrap_or_default(), rows);
            }
            ends.push(ids.len() as u32);
        }
        charge(&mut work, &mut bytes)?;
        Ok(found.clone())
    }
}

fn emptied<T: Clone>(buffer: &mut Arc<Vec<T>>) -> &mut Vec<T> {
    let items = Arc::make_mut(buffer);
    items.clear();
    items
}
