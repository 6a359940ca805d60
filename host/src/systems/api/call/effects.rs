//! Events and commands.

use super::{Call, check_length, invalid};
use crate::{
    data::{
        schema::Entity,
        world::{Buffer, EventBatch, IdRange},
    },
    systems::api::{Declared, Failure, FaultKind, Usage, quota::Meter},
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
        self.events(port).map(|events| (events.count as u32, events.rows.clone()))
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

    pub(crate) fn spawn(
        &mut self,
        port: u32,
        count: u32,
        columns: &[u8],
    ) -> Result<IdRange, Failure> {
        let bound = self.run.port(port, "spawn", |usage| usage == Usage::Spawn)?;
        check_length(bound, count as usize, columns)?;
        self.run.charge_items(Meter::Commands, count as usize, bound.shape.stored_bytes())?;
        let ids = self.take_ids(count)?;
        let bound = &self.run.system.ports[port as usize];
        if count > 0 {
            self.output.commands.spawn(port, &bound.shape, ids, count, columns).map_err(invalid)?;
        }
        self.output.spawned += u64::from(count);
        self.output.added_bytes += u64::from(count) * bound.shape.stored_bytes() as u64;
        Ok(ids)
    }

    pub(super) fn take_ids(&mut self, count: u32) -> Result<IdRange, Failure> {
        let Some(lane) = self.run.ids else {
            let why = "this world has had too many systems that spawn or ask, and has no ids left for another";
            return Err(Failure::of(FaultKind::Quota, why));
        };
        let batches = self.run.selection.batches.len() as u32;
        let ids = lane
            .for_batch(self.scratch.cursor.batch as u32, batches)
            .skip(self.scratch.cursor.spawned as usize);
        self.scratch.cursor.spawned += count;
        self.output.most_spawned_by_a_batch =
            self.output.most_spawned_by_a_batch.max(self.scratch.cursor.spawned);
        Ok(ids)
    }

    pub(crate) fn insert(
        &mut self,
        port: u32,
        entities: &[Entity],
        rows: &[u8],
    ) -> Result<(), Failure> {
        let bound = self.run.port(port, "insert", |usage| usage == Usage::Insert)?;
        check_length(bound, entities.len(), rows)?;
        self.run.charge_items(Meter::Commands, entities.len(), bound.shape.stored_bytes())?;
        self.output.added_bytes += entities.len() as u64 * bound.shape.stored_bytes() as u64;
        self.output.commands.insert(port, &bound.shape, entities, rows).map_err(invalid)
    }

    pub(crate) fn remove(&mut self, port: u32, entities: &[Entity]) -> Result<(), Failure> {
        let bound = self.run.port(port, "remove", |usage| usage == Usage::Remove)?;
        self.run.charge(Meter::Commands, entities.len() as u64)?;
        self.output.commands.remove(bound.data(), entities);
        Ok(())
    }

    pub(crate) fn despawn(&mut self, port: u32, entities: &[Entity]) -> Result<(), Failure> {
        self.run.port(port, "despawn", |usage| usage == Usage::Despawn)?;
        self.run.charge(Meter::Commands, entities.len() as u64)?;
        let Declared { plugin, sandbox, .. } = &self.run.system.declared;
        if sandbox.is_some_and(|it| !it.may_despawn) {
            let mut spawners = entities.iter().filter_map(|&entity| self.world.spawner_of(entity));
            if let Some(other) = spawners.find(|&other| other != &**plugin) {
                return Err(Failure::of(
                    FaultKind::Access,
                    format_args!(
                        "it is limited, and tried to despawn an entity of `{other}`; despawn only its own, or set `sandbox.limited.{plugin}.may_despawn`"
                    ),
                ));
            }
        }
        self.output.commands.despawn(entities);
        Ok(())
    }
}
