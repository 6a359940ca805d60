//! Systems written in the embedder's own Rust.

use std::{
    any::type_name,
    ops::Deref,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use bytemuck::Pod;

use super::{Call, Failure, FaultKind, Moment, Port, Program, Runner, SystemSpec};
use crate::{
    config::Limits,
    schema::Entity,
    world::{Buffer, Ids},
};

type Body = Arc<dyn Fn(&mut Batch<'_>) -> Result<(), Failure> + Send + Sync>;

/// A system that runs in the host's own code, in the same graph and transactions as plugins.
///
/// Native systems form the plugin `native`. They are trusted: nothing stops one that never ends.
pub struct NativeSystem {
    pub(crate) spec: SystemSpec,
    body: Body,
}

impl SystemSpec {
    /// Gives the system its code, which is called once for each batch. An error or a panic
    /// discards the whole run.
    pub fn native(
        self,
        body: impl Fn(&mut Batch<'_>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> NativeSystem {
        NativeSystem { spec: self, body: Arc::new(body) }
    }
}

pub(crate) struct NativeProgram(Vec<Body>);

impl NativeProgram {
    pub(crate) fn of(systems: Vec<NativeSystem>) -> (Vec<SystemSpec>, Arc<dyn Program>) {
        let (specs, bodies) = systems.into_iter().map(|system| (system.spec, system.body)).unzip();
        (specs, Arc::new(Self(bodies)))
    }
}

impl Program for NativeProgram {
    fn instantiate(&self, system: u32, _: &Limits) -> Result<Box<dyn Runner>, Failure> {
        Ok(Box::new(NativeRunner(self.0[system as usize].clone())))
    }
}

struct NativeRunner(Body);

impl Runner for NativeRunner {
    fn run(&mut self, mut call: Call) -> (Call, Result<(), Failure>) {
        let mut batch = Batch { call: &mut call, failure: None };
        let result =
            catch_unwind(AssertUnwindSafe(|| self.0(&mut batch))).unwrap_or_else(|panic| {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(Failure::new(
                    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked"),
                ))
            });
        let result = batch.failure.map_or(result, Err);
        (call, result)
    }
}

/// Rows from the world. They deref to a slice, and are copied only if `T` needs more alignment.
pub struct Rows<T>(Storage<T>);

enum Storage<T> {
    Shared(Buffer),
    Ids(Ids),
    Owned(Vec<T>),
}

impl<T: Pod> Rows<T> {
    fn new(count: usize, bytes: Buffer) -> Self {
        Self(if bytes.is_empty() {
            Storage::Owned(vec![T::zeroed(); count])
        } else if bytemuck::try_cast_slice::<u8, T>(&bytes).is_ok() {
            Storage::Shared(bytes)
        } else {
            Storage::Owned(
                bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect(),
            )
        })
    }
}

impl<T: Pod> Deref for Rows<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Shared(bytes) => bytemuck::cast_slice(bytes),
            Storage::Ids(ids) => bytemuck::cast_slice(ids),
            Storage::Owned(rows) => rows,
        }
    }
}

/// One call of a native system.
///
/// Each `T` is a `#[repr(C)]` type with the fields of the port's view, in order. Any error from
/// these methods faults the run, even if the system ignores it.
pub struct Batch<'a> {
    call: &'a mut Call,
    failure: Option<Failure>,
}

impl Batch<'_> {
    /// How many entities the batch holds.
    pub fn rows(&self) -> usize {
        self.call.rows()
    }

    /// Seconds of simulated time since these entities, or this system, last had a turn.
    pub fn dt(&self) -> f64 {
        self.call.dt()
    }

    /// The tick that is running.
    pub fn moment(&self) -> &Moment {
        self.call.moment()
    }

    /// A seed that depends only on the world's seed, the tick, the system and the batch.
    pub fn random_seed(&self) -> u64 {
        self.call.random_seed()
    }

    /// The contents of an asset.
    pub fn asset(&self, name: &str) -> Option<&[u8]> {
        self.call.asset(name)
    }

    /// Counts towards the system's fuel, which native code does not burn by itself.
    pub fn charge_fuel(&mut self, fuel: u64) -> Result<(), Failure> {
        self.attempt(|call| call.charge_fuel(fuel))
    }

    /// The ids of the batch.
    pub fn entities(&mut self, port: Port) -> Result<Rows<Entity>, Failure> {
        self.attempt(|call| call.entities(port.0)).map(|ids| Rows(Storage::Ids(ids)))
    }

    /// The rows of a column. An optional one that the batch lacks has none.
    pub fn column<T: Pod>(&mut self, port: Port) -> Result<Rows<T>, Failure> {
        let column = self.typed::<T, _>(port, |call| call.read_column(port.0))?;
        Ok(column.map_or(Rows(Storage::Owned(Vec::new())), |bytes| Rows::new(self.rows(), bytes)))
    }

    /// Changes the rows of a column, at most once. It does nothing if the batch lacks the column.
    pub fn update_column<T: Pod>(
        &mut self,
        port: Port,
        update: impl FnOnce(&mut [T]),
    ) -> Result<(), Failure> {
        self.typed::<T, _>(port, |call| {
            let Some(column) = call.read_column(port.0)? else { return Ok(()) };
            let mut words = std::mem::take(&mut call.scratch.words);
            words.resize(words.len().max(column.len().div_ceil(8)), 0);
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..column.len()];
            bytes.copy_from_slice(&column);
            drop(column);
            update(bytemuck::cast_slice_mut(bytes));
            let written = call.write_column(port.0, bytes);
            call.scratch.words = words;
            written
        })
    }

    /// One entity's component, with this run's writes on it.
    pub fn get<T: Pod>(&mut self, port: Port, entity: Entity) -> Result<Option<T>, Failure> {
        let (found, row) = self.typed::<T, _>(port, |call| call.get(port.0, &[entity]))?;
        Ok((found[0] != 0).then(|| bytemuck::pod_read_unaligned(&row)))
    }

    /// Writes one entity's component, and says whether it has it.
    pub fn set<T: Pod>(&mut self, port: Port, entity: Entity, value: T) -> Result<bool, Failure> {
        Ok(self.attempt(|call| call.set(port.0, &[entity], bytemuck::bytes_of(&value)))? == 1)
    }

    /// A resource, or settings.
    pub fn value<T: Pod>(&mut self, port: Port) -> Result<T, Failure> {
        Ok(bytemuck::pod_read_unaligned(&self.typed::<T, _>(port, |call| call.read_value(port.0))?))
    }

    /// Writes a resource.
    pub fn set_value<T: Pod>(&mut self, port: Port, value: T) -> Result<(), Failure> {
        self.attempt(|call| call.write_value(port.0, bytemuck::bytes_of(&value)))
    }

    /// The run's events in its first batch, and none in the others.
    pub fn events<T: Pod>(&mut self, port: Port) -> Result<Rows<T>, Failure> {
        let (count, rows) = self.typed::<T, _>(port, |call| call.take_events(port.0))?;
        Ok(Rows::new(count as usize, rows))
    }

    /// The run's events, the same in every batch.
    pub fn peek_events<T: Pod>(&mut self, port: Port) -> Result<Rows<T>, Failure> {
        let (count, rows) = self.typed::<T, _>(port, |call| call.peek_events(port.0))?;
        Ok(Rows::new(count as usize, rows))
    }

    /// How many events were lost to overflow just before those of [`Self::events`].
    pub fn dropped_events(&mut self, port: Port) -> Result<u64, Failure> {
        self.attempt(|call| call.dropped_events(port.0))
    }

    /// Sends an event.
    pub fn emit<T: Pod>(&mut self, port: Port, event: T) -> Result<(), Failure> {
        self.attempt(|call| call.emit(port.0, 1, bytemuck::bytes_of(&event)))
    }

    /// Spawns an entity at the end of the tick, from a row for each of the port's views.
    pub fn spawn(&mut self, port: Port, rows: &[&[u8]]) -> Result<Entity, Failure> {
        self.attempt(|call| {
            let mut words = std::mem::take(&mut call.scratch.words);
            let size: usize = rows.iter().map(|row| row.len()).sum();
            words.resize(words.len().max(size.div_ceil(8)), 0);
            let bytes = &mut bytemuck::cast_slice_mut::<u64, u8>(&mut words)[..size];
            bytes.iter_mut().zip(rows.iter().copied().flatten()).for_each(|(to, from)| *to = *from);
            let ids = call.spawn(port.0, 1, bytes);
            call.scratch.words = words;
            Ok(ids?.nth(0))
        })
    }

    /// Adds or overwrites a component at the end of the tick.
    pub fn insert<T: Pod>(&mut self, port: Port, entity: Entity, value: T) -> Result<(), Failure> {
        self.attempt(|call| call.insert(port.0, &[entity], bytemuck::bytes_of(&value)))
    }

    /// Removes a component at the end of the tick.
    pub fn remove(&mut self, port: Port, entity: Entity) -> Result<(), Failure> {
        self.attempt(|call| call.remove(port.0, &[entity]))
    }

    /// Despawns an entity at the end of the tick.
    pub fn despawn(&mut self, port: Port, entity: Entity) -> Result<(), Failure> {
        self.attempt(|call| call.despawn(port.0, &[entity]))
    }

    fn attempt<R>(
        &mut self,
        action: impl FnOnce(&mut Call) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        action(self.call)
            .inspect_err(|failure| _ = self.failure.get_or_insert_with(|| failure.clone()))
    }

    fn typed<T, R>(
        &mut self,
        port: Port,
        action: impl FnOnce(&mut Call) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        self.attempt(|call| match call.view_bytes(port.0) {
            Some(size) if size != size_of::<T>() => Err(Failure::of(
                FaultKind::Data,
                format_args!(
                    "`{}` takes {} bytes, but a row of port {} takes {size}; make the type and the view agree",
                    type_name::<T>(),
                    size_of::<T>(),
                    port.0,
                ),
            )),
            _ => action(call),
        })
    }
}
