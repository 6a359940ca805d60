//! Columns, look-ups by id, resources and settings.

use std::sync::Arc;

use super::{Call, check_length, invalid};
use crate::{
    data::{
        schema::{DataId, Entity},
        world::{Buffer, ColumnsRef, Ids, Location, World},
    },
    systems::api::{Failure, Mode, Usage, binding::BoundPort, quota::Meter},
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

impl Call {
    pub(crate) fn entities(&mut self, port: u32) -> Result<Ids, Failure> {
        self.run.port(port, "read entity ids", |usage| usage == Usage::Entities)?;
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
        let (projection, columns) = (bound.projection(), columns(&self.world, bound));
        let ranges = self.run.selection.ranges(self.scratch.cursor.batch);
        if ranges.first().is_some_and(|first| columns.page(first.page).is_none()) {
            return Ok(None);
        }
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
        check_length(bound, self.rows(), rows)?;
        let (data, projection) = (bound.data(), bound.projection());
        if self.scratch.cursor.written & 1 << port != 0 {
            return Err(invalid(format!(
                "it wrote the column `{}` twice in one batch",
                projection.name
            )));
        }
        self.scratch.cursor.written |= 1 << port;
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
        let bound =
            self.run.port(port, "look up by id", |usage| matches!(usage, Usage::Lookup(_)))?;
        let (data, projection) = (bound.data(), bound.projection());
        let columns = columns(&self.world, bound);
        self.run.charge_items(Meter::Lookups, entities.len(), projection.view_bytes)?;
        let own_writes =
            (bound.usage != Usage::Lookup(Mode::Snapshot)).then_some(&self.output.writes);
        let found = Arc::make_mut(&mut self.scratch.found);
        found.clear();
        let rows = self.scratch.buffers.fill(|out| {
            for &entity in entities {
                let row = self.world.locate(entity).and_then(|at| match own_writes {
                    Some(writes) => writes.read_row(&columns, data, at),
                    None => columns.row(at),
                });
                found.push(u8::from(row.is_some()));
                match row {
                    Some(row) => projection.read(row, out),
                    None => out.resize(out.len() + projection.view_bytes, 0),
                }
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
        let mut found = 0;
        for (n, &entity) in entities.iter().enumerate() {
            let Some(at) = self.world.locate(entity) else { continue };
            if self.run.system.flags.checkerboard && columns.row(at).is_some() {
                self.scratch.space.check_writable(
                    &self.world,
                    self.run.selection.ranges(self.scratch.cursor.batch),
                    at,
                )?;
            }
            let row = &rows[n * size..][..size];
            found += u32::from(
                self.output
                    .writes
                    .write_row(&columns, data, projection, at, row)
                    .map_err(invalid)?,
            );
        }
        Ok(found)
    }

    pub(crate) fn read_value(&mut self, port: u32) -> Result<Buffer, Failure> {
        let readable = |usage| matches!(usage, Usage::Resource { .. } | Usage::Settings);
        let bound = self.run.port(port, "read a resource", readable)?;
        if bound.usage == Usage::Settings {
            return Ok(self.run.system.settings[bound.slot].clone());
        }
        let (data, projection) = (bound.data(), bound.projection());
        let columns = columns(&self.world, bound);
        self.run.charge(Meter::Bytes, projection.view_bytes as u64)?;
        let row = match bound.usage.mode() {
            Some(Mode::Write) => self.output.writes.read_row(&columns, data, Location::RESOURCE),
            _ => columns.row(Location::RESOURCE),
        };
        Ok(self.scratch.buffers.fill(|out| projection.read(row.unwrap_or_default(), out)))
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
