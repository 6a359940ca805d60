//! Taking, emitting and revising events.

use std::sync::Arc;

use super::{Call, check_length, invalid};
use crate::{
    data::{
        schema::derived::REMOVAL_BYTES,
        world::{Buffer, EventBatch, Ids},
    },
    systems::api::{Failure, Usage, host_fuel, quota::Meter},
};

/// The entities that have lost a component.
pub(crate) struct Removals {
    pub ids: Ids,
    /// A byte for each, which is 1 if it was despawned.
    pub despawned: Buffer,
    pub rows: Buffer,
}

impl Call {
    fn events(&self, port: u32) -> Result<&EventBatch, Failure> {
        let is_event = |usage| matches!(usage, Usage::Consume { .. } | Usage::Hook);
        let bound = self.run.port(port, "take events", is_event)?;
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
        let bound = self.run.port(port, "take events", Usage::takes_events)?;
        Ok(if self.scratch.cursor.batch == 0 {
            self.run.event_batches[bound.slot].dropped
        } else {
            0
        })
    }

    /// The run's removals in its first batch, and none in the others.
    pub(crate) fn take_removed(&mut self, port: u32) -> Result<Removals, Failure> {
        let bound =
            self.run.port(port, "take removals", |usage| matches!(usage, Usage::Removed { .. }))?;
        let all = &self.run.event_batches[bound.slot].rows;
        let all = if self.scratch.cursor.batch == 0 { &all[..] } else { &[] };
        self.run.add_host_fuel(host_fuel::for_bytes(all.len() as u64));
        let (ids, despawned) =
            (Arc::make_mut(&mut self.scratch.ids), Arc::make_mut(&mut self.scratch.found));
        ids.clear();
        despawned.clear();
        let rows = self.scratch.buffers.fill(|out| {
            let removals = all.chunks_exact(bound.shape.view_bytes());
            for (row, &[id @ .., flag]) in
                removals.filter_map(<[u8]>::split_last_chunk::<REMOVAL_BYTES>)
            {
                out.extend_from_slice(row);
                ids.push(u64::from_le_bytes(id));
                despawned.push(flag);
            }
        });
        Ok(Removals { ids: self.scratch.ids.clone(), despawned: self.scratch.found.clone(), rows })
    }

    /// Passes a hook's events on as `rows` has them, but for those with a byte in `cancelled`.
    pub(crate) fn revise(
        &mut self,
        port: u32,
        rows: &[u8],
        cancelled: &[u8],
    ) -> Result<(), Failure> {
        let (run, bound) =
            (&*self.run, self.run.port(port, "revise events", |usage| usage == Usage::Hook)?);
        let (batch, projection) = (&run.event_batches[bound.slot], bound.projection());
        let count = if self.scratch.cursor.batch == 0 { batch.count } else { 0 };
        check_length(bound, count, rows)?;
        if cancelled.len() != count {
            return Err(invalid(format!(
                "it passed {} verdicts for {count} events",
                cancelled.len()
            )));
        }
        let hook = run.system.hooks.iter().find(|it| it.consumption == bound.slot);
        let Some(hook) = hook.filter(|_| count > 0) else { return Ok(()) };
        if self.output.revised & 1 << bound.slot != 0 {
            return Err(invalid("it revised the events of one hook twice in a run".to_owned()));
        }
        self.output.revised |= 1 << bound.slot;
        run.charge(Meter::Bytes, count as u64 * projection.stored_bytes as u64)?;

        let (passed, mut result) = (&mut self.output.events[hook.emission], Ok(()));
        self.world.queue(bound.data()).visit(batch.numbers.clone(), |number, old| {
            let (n, size) = ((number - batch.numbers.start) as usize, projection.view_bytes);
            if cancelled[n] == 0 && result.is_ok() {
                passed.count += 1;
                let row = &rows[n * size..][..size];
                result = projection
                    .append_over(row, &mut passed.bytes, |out| out.extend_from_slice(old));
            }
        });
        result.map_err(invalid)
    }

    pub(crate) fn emit(&mut self, port: u32, count: u32, rows: &[u8]) -> Result<(), Failure> {
        let (bound, count) =
            (self.run.port(port, "emit", |usage| usage == Usage::Emit)?, count as usize);
        check_length(bound, count, rows)?;
        self.run.charge_items(Meter::Events, count, bound.shape.stored_bytes())?;
        self.charge_messages(bound.reach, count)?;
        let emitted = &mut self.output.events[bound.slot];
        emitted.count += count;
        bound.projection().append_new(count, rows, &mut emitted.bytes).map_err(invalid)
    }
}
