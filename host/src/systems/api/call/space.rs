//! Look-ups by distance, and the reach of a checkerboard's writes.

use std::sync::{
    Arc,
    atomic::Ordering::{Acquire, Release},
};

use foldhash::HashSet;

use super::{
    Call,
    data::{columns, columns_of, reader},
};
use crate::{
    data::{
        schema::Entity,
        world::{
            Buffer, CENTRES_PER_GROUP, Cell, Centre, Columns, Grid, Ids, Location, Point, RowRange,
            SearchLimits, SearchWork, Searcher, Slot, SpatialIndex, World,
        },
    },
    systems::api::{Failure, FaultKind, Usage, host_fuel, quota::Meter},
    util::{bytes::capacity_bytes, prefetch::GROUP},
};

/// An id and three offsets.
const NEIGHBOUR_BYTES: usize = 20;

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
    searcher: Searcher,
    centres: Vec<Option<Centre>>,
    /// Of the neighbours whose rows have yet to be copied.
    locations: Vec<Location>,
    /// The cells of the present batch and their edge neighbours, once it has written by id.
    pub writable_cells: HashSet<Cell>,
}

impl SpaceScratch {
    /// The memory of the largest result so far.
    pub(super) fn bytes(&self) -> usize {
        let Neighbourhoods { ends, ids, rows, .. } = &self.found;
        capacity_bytes(ends) + ids.capacity() * NEIGHBOUR_BYTES + rows.capacity()
    }

    pub(super) fn check_writable(
        &mut self,
        world: &World,
        batch: &[RowRange],
        at: Location,
    ) -> Result<(), Failure> {
        let cell_of = |at: Location| world.space().cell_of(at);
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

/// What it takes to place a search's centres.
struct Surroundings<'a> {
    world: &'a World,
    grid: &'a Grid,
    positions: &'a Columns,
    index: &'a SpatialIndex,
}

impl Call {
    /// The nearest entities to each point. A realm of [`Entity::NONE`] is the main one.
    pub(crate) fn near(
        &mut self,
        port: u32,
        realm: Entity,
        mut points: impl Iterator<Item = Point>,
        within: SearchLimits,
    ) -> Result<Neighbourhoods, Failure> {
        self.search(port, within, |Surroundings { world, .. }, centres| {
            let realm = world.space().realms.number(realm);
            let group = points.by_ref().take(CENTRES_PER_GROUP);
            centres
                .extend(group.map(|point| Some(Centre { realm: realm?, point, own: Slot::NONE })));
        })
    }

    /// The nearest others to each entity, in its own realm.
    pub(crate) fn around(
        &mut self,
        port: u32,
        entities: &[Entity],
        within: SearchLimits,
    ) -> Result<Neighbourhoods, Failure> {
        let mut groups = entities.chunks(CENTRES_PER_GROUP);
        self.search(port, within, |Surroundings { world, grid, positions, index }, centres| {
            centres.extend(world.locate_group(groups.next().unwrap_or_default()).map(|at| {
                let at = at?;
                let point = grid.read(positions.row(at)?)?;
                Some(Centre { realm: world.space().realms.of(at), point, own: index.slot_of(at) })
            }));
        })
    }

    /// Searches around each group of centres that `next_group` appends, until it appends none.
    fn search(
        &mut self,
        port: u32,
        within: SearchLimits,
        mut next_group: impl FnMut(Surroundings<'_>, &mut Vec<Option<Centre>>),
    ) -> Result<Neighbourhoods, Failure> {
        let (world, run) = (&*self.world, &*self.run);
        let bound =
            run.port(port, "look up by distance", |usage| matches!(usage, Usage::Nearby(_)))?;
        let grid = run.system.grid.as_deref().expect("binding gave it one");
        let (positions, columns) = (columns_of(world, bound, grid.position), columns(world, bound));
        let number = run.system.searches[bound.slot];
        if !run.has_searched[bound.slot].load(Acquire) {
            if world.update_search_index(number, grid, &positions) && world.is_index_trusted(number)
            {
                // The game needs the index anyway, so its upkeep does not count towards this call's time limit.
                self.scratch.cursor.cpu_mark = None;
            }
            run.has_searched[bound.slot].store(true, Release);
        }
        let index = &*world.search_index(number);
        let reader = reader(world, bound, &columns, &mut self.output.writes);

        let SpaceScratch { found, searcher, centres, locations, .. } = &mut self.scratch.space;
        let (ends, ids, offsets, rows) = (
            emptied(&mut found.ends),
            emptied(&mut found.ids),
            emptied(&mut found.offsets),
            emptied(&mut found.rows),
        );
        // Rows are charged for before they are copied, as they can be wide.
        let charge = |SearchWork { lookups, candidates, neighbours }| {
            run.charge(Meter::Lookups, lookups as u64)?;
            run.add_host_fuel(
                candidates as u64 * host_fuel::CANDIDATE + neighbours as u64 * host_fuel::NEIGHBOUR,
            );
            let bytes = neighbours * (NEIGHBOUR_BYTES + bound.shape.view_bytes());
            run.charge(Meter::Bytes, bytes as u64)
        };
        loop {
            centres.clear();
            next_group(Surroundings { world, grid, positions: &positions, index }, centres);
            if centres.is_empty() {
                break;
            }
            searcher.search(index, grid, centres, within, charge)?;
            ends.extend(searcher.ends.iter().map(|end| (ids.len() + end) as u32));
            append_neighbours(index, centres, searcher, ids, offsets, locations);
            for group in locations.chunks(GROUP) {
                reader.gather(group.iter().copied().map(Some), rows, |_, _| {});
            }
        }
        run.add_host_fuel(ends.len() as u64 * host_fuel::SEARCH);
        Ok(found.clone())
    }
}

/// Appends the ids and offsets of the neighbours that `searcher` has found, and fills `locations`.
#[inline(never)]
fn append_neighbours(
    index: &SpatialIndex,
    centres: &[Option<Centre>],
    searcher: &Searcher,
    ids: &mut Vec<u64>,
    offsets: &mut Vec<f32>,
    locations: &mut Vec<Location>,
) {
    let (first, count) = (ids.len(), searcher.found.len());
    ids.resize(first + count, 0);
    offsets.resize(3 * (first + count), 0.0);
    locations.resize(count, Location::default());
    let (ids, offsets, mut start) = (&mut ids[first..], offsets[3 * first..].as_chunks_mut().0, 0);
    for (centre, &end) in centres.iter().zip(&searcher.ends) {
        let Some(Centre { point: centre, .. }) = *centre else { continue };
        let places = ids[start..end].iter_mut().zip(&mut offsets[start..end]);
        let places = places.zip(&mut locations[start..end]);
        for (((id, offset), at), &slot) in places.zip(&searcher.found[start..end]) {
            let (member, point) = index.member_and_point(slot);
            (*id, *at) = (member.entity.0, member.at());
            *offset = [0, 1, 2].map(|axis| (point[axis] - centre[axis]) as f32);
        }
        start = end;
    }
}

fn emptied<T: Clone>(buffer: &mut Arc<Vec<T>>) -> &mut Vec<T> {
    let items = Arc::make_mut(buffer);
    items.clear();
    items
}
