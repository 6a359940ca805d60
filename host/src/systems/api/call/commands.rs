//! Spawns, inserts, removals and despawns: many of one kind, or a buffer of single ones.

use super::{Call, check_length, invalid};
use crate::{
    data::{schema::Entity, world::IdRange},
    systems::api::{
        Declared, Failure, FaultKind, MAX_PORTS, Usage, quota::Meter, system::BoundPort,
    },
};

// `Commands` has a bit of a `u128` for each port, and a guest's buffer names one with a byte.
const _: () = assert!(MAX_PORTS <= u128::BITS as usize);

impl Call {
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

    /// The ids that the batch's next spawns and asks will get.
    pub(crate) fn next_ids(&self) -> Result<IdRange, Failure> {
        let Some(lane) = self.run.ids else {
            if !self.run.system.needs_ids() {
                let why = "it asked for its next ids, but it neither spawns nor asks; declare that access";
                return Err(Failure::of(FaultKind::Access, why));
            }
            let why = "this world has had too many systems that spawn or ask, and has no ids left for another";
            return Err(Failure::of(FaultKind::Quota, why));
        };
        let (cursor, batches) = (&self.scratch.cursor, self.run.selection.batches.len() as u32);
        Ok(lane.for_batch(cursor.batch as u32, batches).skip(cursor.spawned as usize))
    }

    pub(super) fn take_ids(&mut self, count: u32) -> Result<IdRange, Failure> {
        let ids = self.next_ids()?;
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
        self.run.port(port, "remove", |usage| usage == Usage::Remove)?;
        self.run.charge(Meter::Commands, entities.len() as u64)?;
        self.output.commands.remove(port, entities);
        Ok(())
    }

    pub(crate) fn despawn(&mut self, port: u32, entities: &[Entity]) -> Result<(), Failure> {
        self.run.port(port, "despawn", |usage| usage == Usage::Despawn)?;
        self.run.charge(Meter::Commands, entities.len() as u64)?;
        self.check_despawns(entities)?;
        self.output.commands.despawn(entities);
        Ok(())
    }

    #[inline]
    fn check_despawns(&self, entities: &[Entity]) -> Result<(), Failure> {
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
        Ok(())
    }

    /// Queues a buffer of single commands. Each is a byte for its port, and then the id, the rows or
    /// both that the port's own function takes.
    pub(crate) fn submit(&mut self, mut buffer: &[u8]) -> Result<(), Failure> {
        let totals = self.measure(buffer)?;
        self.run.charge(Meter::Commands, totals.commands)?;
        self.run.charge(Meter::Bytes, totals.added_bytes)?;
        self.output.spawned += u64::from(totals.spawns);
        self.output.added_bytes += totals.added_bytes;
        let mut ids = match totals.spawns {
            0 => IdRange { first: 0, step: 0 },
            spawns => self.take_ids(spawns)?,
        };
        while let Some(&first) = buffer.first() {
            let (port, bound) = (u32::from(first), &self.run.system.ports[usize::from(first)]);
            let size = command_bytes(bound);
            let count = count_leading(buffer, first, size);
            let commands = buffer.split_off(..count * size).unwrap_or_default();
            let arguments = commands.chunks_exact(size).map(|command| &command[1..]);
            if bound.usage == Usage::Spawn {
                self.output
                    .commands
                    .spawn_each(port, &bound.shape, ids, arguments)
                    .map_err(invalid)?;
                ids = ids.skip(count);
                continue;
            }
            for (id, row) in arguments.filter_map(<[u8]>::split_first_chunk) {
                let entity = [Entity(u64::from_le_bytes(*id))];
                match bound.usage {
                    Usage::Insert => self
                        .output
                        .commands
                        .insert(port, &bound.shape, &entity, row)
                        .map_err(invalid)?,
                    Usage::Remove => self.output.commands.remove(port, &entity),
                    _ => {
                        self.check_despawns(&entity)?;
                        self.output.commands.despawn(&entity);
                    }
                }
            }
        }
        Ok(())
    }

    /// Checks a buffer's ports and length, so that it can be charged for before it takes any memory.
    fn measure(&self, mut buffer: &[u8]) -> Result<BufferTotals, Failure> {
        let is_command =
            |usage| matches!(usage, Usage::Spawn | Usage::Insert | Usage::Remove | Usage::Despawn);
        let mut totals = BufferTotals::default();
        while let Some(&port) = buffer.first() {
            let bound = self.run.port(port.into(), "submit a command", is_command)?;
            let (size, left) = (command_bytes(bound), buffer.len());
            let count = count_leading(buffer, port, size);
            if buffer.split_off(..count * size).is_none() {
                let given = left % size;
                return Err(invalid(format!(
                    "its last command has {given} bytes, but one through port {port} takes {size}"
                )));
            }
            totals.commands += count as u64;
            if matches!(bound.usage, Usage::Spawn | Usage::Insert) {
                totals.added_bytes += count as u64 * bound.shape.stored_bytes() as u64;
            }
            if bound.usage == Usage::Spawn {
                totals.spawns += count as u32;
            }
        }
        Ok(totals)
    }
}

#[derive(Default)]
struct BufferTotals {
    commands: u64,
    spawns: u32,
    added_bytes: u64,
}

/// How many commands at the start of a buffer are for `port`, whose commands have `size` bytes.
#[inline]
fn count_leading(buffer: &[u8], port: u8, size: usize) -> usize {
    buffer.iter().step_by(size).take_while(|&&it| it == port).count()
}

/// The size of one command in a buffer.
#[inline]
fn command_bytes(bound: &BoundPort) -> usize {
    1 + match bound.usage {
        Usage::Spawn => bound.shape.view_bytes(),
        Usage::Insert => size_of::<Entity>() + bound.shape.view_bytes(),
        _ => size_of::<Entity>(),
    }
}
