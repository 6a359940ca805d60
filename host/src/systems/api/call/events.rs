//! Taking and emitting events.

use super::{Call, check_length, invalid};
use crate::{
    data::world::{Buffer, EventBatch},
    systems::api::{Failure, Usage, host_fuel, quota::Meter},
};

impl Call {
    fn events(&self, port: u32) -> Result<&EventBatch, Failure> {
        let bound =
            self.run.port(port, "take events", |usage| matches!(usage, Usage::Consume { .. }))?;
        Ok(&self.run.event_batches[bound.slot])
    }

    /// The run's events in its first batch, and none in the others.
    pub(crate) fn take_events(&mut self, port: u32) -> Result<(u32, Buffer), Failure> {
        if self.scratch.cursor.batch == 0 {
            return self.peek_events(port);
        }
        self.events(port)?;
        Ok((0, self.scratch.buffers.fill(|_| {})))
    }

    pub(crate) fn peek_events(&self, port: u32) -> Result<(u32, Buffer), Failure> {
        let events = self.events(port)?;
        self.run.add_host_fuel(host_fuel::for_bytes(events.rows.len() as u64));
        Ok((events.count as u32, events.rows.clone()))
    }

    pub(crate) fn dropped_events(&self, port: u32) -> Result<u64, Failure> {
        self.events(port)
            .map(|events| if self.scratch.cursor.batch == 0 { events.dropped } else { 0 })
    }

    pub(crate) fn emit(&mut self, port: u32, count: u32, rows: &[u8]) -> Result<(), Failure> {
        let (bound, count) =
            (self.run.port(port, "emit", |usage| usage == Usage::Emit)?, count as usize);
        check_length(bound, count, rows)?;
        self.run.charge_items(Meter::Events, count, bound.shape.stored_bytes())?;
        let emitted = &mut self.output.events[bound.slot];
        emitted.count += count;
        bound.projection().append_new(count, rows, &mut emitted.bytes).map_err(invalid)
    }
}
