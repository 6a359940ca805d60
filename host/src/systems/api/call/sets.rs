//! Whole sets. Unlike a batch, one has no bound of its own, so its bytes count towards the run's.

use std::sync::Arc;

use super::{Call, check_length, data::columns, invalid};
use crate::{
    data::{
        schema::Entity,
        world::{Buffer, Ids, RowRange, World},
    },
    systems::api::{Failure, Run, Usage, host_fuel, quota::Meter},
};

fn pages<'a>(world: &'a World, run: &'a Run, set: usize) -> impl Iterator<Item = RowRange> {
    run.system.sets[set].pages(world)
}

impl Call {
    /// How many entities the set has, once the run has paid for `bytes_each` of them.
    fn charge_set(&self, set: usize, bytes_each: usize) -> Result<usize, Failure> {
        let (mut parts, mut count) = (self.world.archetypes().len() as u64, 0);
        for page in pages(&self.world, &self.run, set) {
            (parts, count) = (parts + 1, count + usize::from(page.len));
        }
        self.run.add_host_fuel(parts * host_fuel::SET_PART);
        self.run.charge(Meter::Bytes, count as u64 * bytes_each as u64)?;
        Ok(count)
    }

    pub(crate) fn count(&self, port: u32) -> Result<usize, Failure> {
        let bound = self.run.port(port, "count", |usage| matches!(usage, Usage::All { .. }))?;
        self.charge_set(bound.set.unwrap_or_default(), 0)
    }

    /// How many rows a column has: its whole set's, or the batch's.
    pub(in crate::systems::api) fn rows_of(&self, port: u32) -> usize {
        let set = self.run.system.ports.get(port as usize).and_then(|it| it.set);
        set.map_or(self.rows(), |set| {
            pages(&self.world, &self.run, set).map(|it| usize::from(it.len)).sum()
        })
    }

    pub(super) fn entities_of_set(&mut self, set: usize) -> Result<Ids, Failure> {
        self.charge_set(set, size_of::<Entity>())?;
        let ids = Arc::make_mut(&mut self.scratch.ids);
        ids.clear();
        for it in pages(&self.world, &self.run, set) {
            ids.extend_from_slice(self.world.shared_ids(it.page));
        }
        Ok(self.scratch.ids.clone())
    }

    /// Entities that lack the component have zeros.
    pub(super) fn read_column_of_set(&mut self, port: u32, set: usize) -> Result<Buffer, Failure> {
        let bound = &self.run.system.ports[port as usize];
        let (projection, columns) = (bound.projection(), columns(&self.world, bound));
        let count = self.charge_set(set, projection.view_bytes)?;
        Ok(self.scratch.buffers.fill(|out| {
            out.reserve(count * projection.view_bytes);
            for it in pages(&self.world, &self.run, set) {
                match columns.page(it.page) {
                    Some(column) => projection.read(column, out),
                    None => out.resize(out.len() + it.span(projection.view_bytes).len(), 0),
                }
            }
        }))
    }

    /// A byte for each entity of a column's whole set, which is 1 if it has the component.
    pub(crate) fn presence(&mut self, port: u32) -> Result<Buffer, Failure> {
        let is_of_set = self.run.system.ports.get(port as usize).is_some_and(|it| it.set.is_some());
        let is_column = |usage| is_of_set && matches!(usage, Usage::Column { .. });
        let bound = self.run.port(port, "ask who in a whole set has a component", is_column)?;
        let (set, columns) = (bound.set.unwrap_or_default(), columns(&self.world, bound));
        self.charge_set(set, 1)?;
        Ok(self.scratch.buffers.fill(|out| {
            for it in pages(&self.world, &self.run, set) {
                out.resize(out.len() + usize::from(it.len), columns.page(it.page).is_some().into());
            }
        }))
    }

    /// The rows of entities that lack the component are passed over.
    pub(super) fn write_column_of_set(
        &mut self,
        port: u32,
        set: usize,
        mut rows: &[u8],
    ) -> Result<(), Failure> {
        let bound = &self.run.system.ports[port as usize];
        let (data, projection) = (bound.data(), bound.projection());
        check_length(bound, self.charge_set(set, projection.stored_bytes)?, rows)?;
        for it in pages(&self.world, &self.run, set) {
            let of_page =
                rows.split_off(..it.span(projection.view_bytes).len()).unwrap_or_default();
            if self.world.columns(data).page(it.page).is_some() {
                let writes = &mut self.output.writes;
                writes
                    .write_ranges(&self.world, data, projection, &[it], of_page)
                    .map_err(invalid)?;
            }
        }
        Ok(())
    }
}
