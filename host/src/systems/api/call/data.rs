//! Columns, look-ups by id, resources and settings.

use std::sync::Arc;

use super::{Call, check_length, invalid};
use crate::{
    data::{
        schema::{DataId, Entity},
        world::{Buffer, ColumnsRef, Ids, Location, Reader, World, Writes},
    },
    systems::api::{Failure, Mode, Run, Usage, host_fuel, quota::Meter, system::BoundPort},
    util::prefetch::GROUP,
};

/// The columns of `data` as of the time that the port's mode sees.
pub(super) fn columns_of<'a>(world: &'a World, bound: &BoundPort, data: DataId) -> ColumnsRef<'a> {
    match bound.usage.mode() {
        Some(Mode::Snapshot) => world.tick_start_columns(data),
        _ => world.columns(data),
    }
}

pub(super) fn columns<'a>(world: &'a World, bound: &BoundPort) -> ColumnsRef<'a> {
    columns_of(world, bound, bound.data())
}

/// What a port sees of its `columns`, under the run's own `writes` if it is to see those.
#[inline]
pub(super) fn reader<'a>(
    world: &'a World,
    bound: &'a BoundPort,
    columns: &'a ColumnsRef<'_>,
    writes: &'a mut Writes,
) -> Reader<'a> {
    let written = if bound.sees_own_writes { writes.written_rows() } else { None };
    Reader { world, data: bound.data(), projection: bound.projection(), columns, written }
}

impl Run {
    pub(super) fn lookup_port(&self, port: u32) -> Result<&BoundPort, Failure> {
        self.port(port, "look up by id", |usage| matches!(usage, Usage::Lookup(_)))
    }
}

impl Call {
    pub(crate) fn entities(&mut self, port: u32) -> Result<Ids, Failure> {
        let bound = self.run.port(port, "read entity ids", |usage| usage == Usage::Entities)?;
        if let Some(set) = bound.set {
            return self.entities_of_set(set);
        }
        self.run.add_host_fuel(host_fuel::for_bytes((self.rows() * size_of::<Entity>()) as u64));
        let ranges = self.run.selection.ranges(self.scratch.cursor.batch);
        if let Some(page) = self.world.whole_page(ranges) {
            return Ok(self.world.shared_ids(page).clone());
        }
        let ids = Arc::make_mut(&mut self.scratch.ids);
        ids.clear();
        for it in ranges {
            ids.extend_from_slice(&self.world.shared_ids(it.page)[it.span(1)]);
        }
        Ok(self.scratch.ids.clone())
    }

    /// The batch's rows of a column, or `None` for an optional one that the batch lacks.
    pub(crate) fn read_column(&mut self, port: u32) -> Result<Option<Buffer>, Failure> {
        let bound =
            self.run.port(port, "read a column", |usage| matches!(usage, Usage::Column { .. }))?;
        if let Some(set) = bound.set {
            return self.read_column_of_set(port, set).map(Some);
        }
        let (projection, columns) = (bound.projection(), columns(&self.world, bound));
        let ranges = self.run.selection.ranges(self.scratch.cursor.batch);
        if ranges.first().is_some_and(|first| columns.page(first.page).is_none()) {
            return Ok(None);
        }
        self.run.add_host_fuel(host_fuel::for_bytes((self.rows() * projection.view_bytes) as u64));
        if let Some(page) = self.world.whole_page(ranges).filter(|_| projection.is_identical()) {
            return Ok(columns.page(page).cloned());
        }
        Ok(Some(self.scratch.buffers.fill(|out| {
            for of_page in ranges.chunk_by(|a, b| a.page == b.page) {
                let column = columns.page(of_page[0].page).map_or(&[][..], |column| column);
                for it in of_page {
                    projection.read(&column[it.span(projection.stored_bytes)], out);
                }
            }
        })))
    }

    pub(crate) fn write_column(&mut self, port: u32, rows: &[u8]) -> Result<(), Failure> {
        let writable = |usage| matches!(usage, Usage::Column { mode: Mode::Write, .. });
        let bound = self.run.port(port, "write a column", writable)?;
        let (data, projection) = (bound.data(), bound.projection());
        if self.scratch.cursor.written & 1 << port != 0 {
            return Err(invalid(format!(
                "it wrote the column `{}` twice in one batch",
                projection.name
            )));
        }
        self.scratch.cursor.written |= 1 << port;
        if let Some(set) = bound.set {
            return self.write_column_of_set(port, set, rows);
        }
        check_length(bound, self.rows(), rows)?;
        let ranges = self.run.selection.ranges(self.scratch.cursor.batch);
        let optional = matches!(bound.usage, Usage::Column { optional: true, .. });
        if optional
            && ranges.first().is_some_and(|it| self.world.columns(data).page(it.page).is_none())
        {
            return Err(invalid(format!(
                "it wrote the column `{}`, which the batch lacks",
                projection.name
            )));
        }
        self.run.add_host_fuel(host_fuel::for_bytes(rows.len() as u64));
        self.output
            .writes
            .write_ranges(&self.world, data, projection, ranges, rows)
            .map_err(invalid)
    }

    /// Looks entities up by id. For each, it gives a flag that says whether it was found, and a row.
    pub(crate) fn get(
        &mut self,
        port: u32,
        entities: &[Entity],
    ) -> Result<(Buffer, Buffer), Failure> {
        let bound = self.run.lookup_port(port)?;
        self.run.charge_items(Meter::Lookups, entities.len(), bound.shape.view_bytes())?;
        let (world, columns) = (&*self.world, columns(&self.world, bound));
        let reader = reader(world, bound, &columns, &mut self.output.writes);
        let found = Arc::make_mut(&mut self.scratch.found);
        found.resize(entities.len(), 0);
        let rows = self.scratch.buffers.fill(|out| {
            for (group, found) in entities.chunks(GROUP).zip(found.chunks_mut(GROUP)) {
                let locations = world.locate_group(group);
                reader.gather(locations, out, |n, is_found| found[n] = is_found.into());
            }
        });
        Ok((self.scratch.found.clone(), rows))
    }

    /// Writes rows by id, and gives the number of ids that were found.
    pub(crate) fn set(
        &mut self,
        port: u32,
        entities: &[Entity],
        rows: &[u8],
    ) -> Result<u32, Failure> {
        let bound =
            self.run.port(port, "write by id", |usage| usage == Usage::Lookup(Mode::Write))?;
        check_length(bound, entities.len(), rows)?;
        let (data, projection) = (bound.data(), bound.projection());
        let columns = columns(&self.world, bound);
        let size = projection.view_bytes;
        self.run.charge_items(Meter::Lookups, entities.len(), bound.shape.stored_bytes())?;
        self.run.add_host_fuel(entities.len() as u64 * host_fuel::WRITE);
        let system = &self.run.system;
        let is_indexed = system.altered_indexes.iter().any(|it| it.data == data);
        if is_indexed {
            self.scratch.own_keys.note_writes(system, data, entities);
        }
        let must_merge = bound.is_aliased
            || system.flags.checkerboard
            || is_indexed
            || self.world.is_watched(data);
        let (writes, mut found) = (&mut self.output.writes, 0);
        for (first, group) in (0..).step_by(GROUP).zip(entities.chunks(GROUP)) {
            let (locations, rows) = (self.world.locate_group(group), &rows[first * size..]);
            if !must_merge && writes.has_room_to_append() {
                found += writes
                    .append_rows(&columns, data, projection, locations, rows)
                    .map_err(invalid)?;
                continue;
            }
            for (n, at) in locations.enumerate() {
                let Some(at) = at else { continue };
                if self.run.system.flags.checkerboard && columns.row(at).is_some() {
                    let batch = self.run.selection.ranges(self.scratch.cursor.batch);
                    self.scratch.space.check_writable(&self.world, batch, at)?;
                }
                let written =
                    writes.write_row(&columns, data, projection, at, &rows[n * size..][..size]);
                found += u32::from(written.map_err(invalid)?);
            }
        }
        Ok(found)
    }

    pub(crate) fn read_value(&mut self, port: u32) -> Result<Buffer, Failure> {
        let readable = |usage| matches!(usage, Usage::Resource { .. } | Usage::Settings);
        let bound = self.run.port(port, "read a resource", readable)?;
        if bound.usage == Usage::Settings {
            let settings = &self.run.system.settings[bound.slot];
            self.run.add_host_fuel(host_fuel::for_bytes(settings.len() as u64));
            return Ok(settings.clone());
        }
        let (data, projection) = (bound.data(), bound.projection());
        let columns = columns(&self.world, bound);
        self.run.charge(Meter::Bytes, projection.view_bytes as u64)?;
        let mut row = columns.row(Location::RESOURCE).unwrap_or_default();
        if bound.usage.mode() == Some(Mode::Write)
            && let Some(written) = self.output.writes.written_rows()
        {
            row = written.over(data, Location::RESOURCE, row);
        }
        Ok(self.scratch.buffers.fill(|out| projection.read(row, out)))
    }

    pub(crate) fn write_value(&mut self, port: u32, row: &[u8]) -> Result<(), Failure> {
        let writable = |usage| matches!(usage, Usage::Resource { mode: Mode::Write, .. });
        let bound = self.run.port(port, "write a resource", writable)?;
        check_length(bound, 1, row)?;
        self.run.charge(Meter::Bytes, row.len() as u64)?;
        let (data, projection) = (bound.data(), bound.projection());
        let columns = columns(&self.world, bound);
        self.output
            .writes
            .write_row(&columns, data, projection, Location::RESOURCE, row)
            .map_err(invalid)?;
        Ok(())
    }
}
