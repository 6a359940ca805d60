//! Starting and cancelling timers, which are commands on entities that no query finds.

use super::{Call, invalid};
use crate::{
    data::schema::Entity,
    systems::api::{Failure, Usage, quota::Meter},
};

impl Call {
    pub(crate) fn start_timer(
        &mut self,
        port: u32,
        seconds: f64,
        row: &[u8],
    ) -> Result<Entity, Failure> {
        let bound = self.run.port(port, "start a timer", |usage| usage == Usage::Timer)?;
        let (name, size) = (&bound.projection().name, bound.projection().view_bytes);
        if row.len() != size {
            return Err(invalid(format!(
                "it passed {} bytes, but a row of `{name}` takes {size}",
                row.len()
            )));
        }
        if seconds.is_nan() {
            return Err(invalid(format!(
                "it started a timer of `{name}` for NaN seconds; give a number"
            )));
        }
        self.run.charge_items(Meter::Commands, 1, bound.shape.stored_bytes())?;
        self.charge_messages(bound.reach, 1)?;
        let due_ns = self.moment().simulated_ns.saturating_add((seconds * 1e9) as u64);
        let ids = self.take_ids(1)?;

        let shape = self.run.system.shape(port);
        let columns = self.scratch.buffers.fill(|out| {
            out.extend_from_slice(row);
            out.extend(due_ns.to_le_bytes());
        });
        self.output.commands.spawn(port, shape, ids, 1, &columns).map_err(invalid)?;
        self.output.spawned += 1;
        self.output.added_bytes += shape.stored_bytes() as u64;
        Ok(ids.nth(0))
    }

    pub(crate) fn cancel_timer(&mut self, port: u32, timer: Entity) -> Result<(), Failure> {
        self.run.port(port, "cancel a timer", |usage| usage == Usage::Timer)?;
        self.run.charge(Meter::Commands, 1)?;
        self.output.commands.cancel(port, timer);
        Ok(())
    }
}
