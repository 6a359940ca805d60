//! What a native system can do in one call.

use std::{any::type_name, ops::Deref};

use bytemuck::Pod;

use crate::{
    data::{
        schema::Entity,
        world::{Buffer, Ids, SearchLimits},
    },
    systems::api::{Call, Failure, FaultKind, Moment, Neighbourhoods, Port, Request},
};

/// An entity that a search by distance found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour<T> {
    /// Its id.
    pub entity: Entity,
    /// Its position minus the centre's, along `space.axes`.
    pub offset: [f32; 3],
    /// Its component.
    pub value: T,
}

fn neighbours<T: Pod>(
    Neighbourhoods { ids, offsets, rows, .. }: Neighbourhoods,
) -> Vec<Neighbour<T>> {
    let (values, offsets) = (Rows::<T>::new(ids.len(), rows), offsets.as_chunks().0);
    (0..ids.len())
        .map(|n| Neighbour { entity: Entity(ids[n]), offset: offsets[n], value: values[n] })
        .collect()
}

/// Rows from the world. They deref to a slice, and are copied only if `T` needs more alignment.
pub struct Rows<T>(Storage<T>);

enum Storage<T> {
    Shared(Buffer),
    Ids(Ids),
    Owned(Vec<T>),
}

impl<T: Pod> Rows<T> {
    pub(super) fn new(count: usize, bytes: Buffer) -> Self {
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

impl<T: Pod + std::fmt::Debug> std::fmt::Debug for Rows<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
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
    pub(super) call: &'a mut Call,
    pub(super) failure: Option<Failure>,
}

crate::util::text::debug_by_name!(Batch<'_>);

impl Batch<'_> {
    /// How many entities the batch holds.
    pub fn rows(&self) -> usize {
        self.call.rows()
    }

    /// Seconds of simulated time since these entities, or this system, last had a turn.
    pub fn dt(&self) -> f64 {
        self.call.dt()
    }

    /// Which chunk of a pipeline this is, and how many there are.
    pub fn chunk(&self) -> (u32, u32) {
        self.call.chunk()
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
        self.call.assets().get(name)
    }

    /// Counts towards the system's fuel, which native code does not burn by itself.
    pub fn charge_fuel(&mut self, fuel: u64) -> Result<(), Failure> {
        self.attempt(|call| call.charge_fuel(fuel))
    }

    /// The ids of the batch, or of the whole set that the port is a part of.
    pub fn entities(&mut self, port: Port) -> Result<Rows<Entity>, Failure> {
        self.attempt(|call| call.entities(port.0)).map(|ids| Rows(Storage::Ids(ids)))
    }

    /// How many entities a whole set has.
    pub fn count(&mut self, port: Port) -> Result<usize, Failure> {
        self.attempt(|call| call.count(port.0))
    }

    /// For a column of a whole set, whether each entity has the component.
    pub fn presence(&mut self, port: Port) -> Result<Vec<bool>, Failure> {
        Ok(self.attempt(|call| call.presence(port.0))?.iter().map(|&it| it != 0).collect())
    }

    /// The rows of a column. An optional one that the batch lacks has none. In a whole set, it has
    /// zeros for those that [lack it](Self::presence).
    pub fn column<T: Pod>(&mut self, port: Port) -> Result<Rows<T>, Failure> {
        let column = self.typed::<T, _>(port, |call| call.read_column(port.0))?;
        Ok(column.map_or(Rows(Storage::Owned(Vec::new())), |bytes| {
            Rows::new(self.call.rows_of(port.0), bytes)
        }))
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

    /// The nearest entities within `radius` of a point, nearest first. A `realm` of
    /// [`Entity::NONE`] is the main one.
    pub fn near<T: Pod>(
        &mut self,
        port: Port,
        realm: Entity,
        point: [f64; 3],
        radius: f64,
        limit: u32,
    ) -> Result<Vec<Neighbour<T>>, Failure> {
        self.typed::<T, _>(port, |call| {
            call.near(port.0, realm, [point].into_iter(), SearchLimits { radius, limit })
        })
        .map(neighbours)
    }

    /// The nearest others within `radius` of an entity, in its own realm.
    pub fn around<T: Pod>(
        &mut self,
        port: Port,
        entity: Entity,
        radius: f64,
        limit: u32,
    ) -> Result<Vec<Neighbour<T>>, Failure> {
        self.typed::<T, _>(port, |call| {
            call.around(port.0, &[entity], SearchLimits { radius, limit })
        })
        .map(neighbours)
    }

    /// A resource, or settings.
    pub fn value<T: Pod>(&mut self, port: Port) -> Result<T, Failure> {
        Ok(bytemuck::pod_read_unaligned(&self.typed::<T, _>(port, |call| call.read_value(port.0))?))
    }

    /// Writes a resource.
    pub fn set_value<T: Pod>(&mut self, port: Port, value: T) -> Result<(), Failure> {
        self.attempt(|call| call.write_value(port.0, bytemuck::bytes_of(&value)))
    }

    /// Spawns an entity at the end of the tick, from a row for each of the port's views.
    pub fn spawn(&mut self, port: Port, rows: &[&[u8]]) -> Result<Entity, Failure> {
        self.attempt(|call| {
            let mut words = std::mem::take(&mut call.scratch.words);
            let size: usize = rows.iter().map(|row| row.len()).sum();
            words.resize(words.len().max(size.div_ceil(8)), 0);
            let bytes = &mut bytemuck::cast_slice_mut::<u64, u8>(&mut words)[..size];
            for (to, from) in bytes.iter_mut().zip(rows.iter().copied().flatten()) {
                *to = *from;
            }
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

    /// Sends a message of up to 64 KiB to each of the players.
    pub fn send(&mut self, port: Port, players: &[Entity], message: &[u8]) -> Result<(), Failure> {
        self.attempt(|call| call.send(port.0, Some(players), message))
    }

    /// Sends a message to every player.
    pub fn broadcast(&mut self, port: Port, message: &[u8]) -> Result<(), Failure> {
        self.attempt(|call| call.send(port.0, None, message))
    }

    /// Disconnects a player, with a last message.
    pub fn kick(&mut self, port: Port, player: Entity, message: &str) -> Result<(), Failure> {
        self.attempt(|call| call.kick(port.0, player, message))
    }

    /// Marks a player as holding up a drain, or lifts the mark.
    pub fn block_drain(
        &mut self,
        port: Port,
        player: Entity,
        blocked: bool,
    ) -> Result<(), Failure> {
        self.attempt(|call| call.block_drain(port.0, player, blocked))
    }

    /// Hands a player a ticket for one of the config's shards.
    pub fn transfer(
        &mut self,
        port: Port,
        player: Entity,
        shard: &str,
        data: &str,
    ) -> Result<(), Failure> {
        self.attempt(|call| call.transfer(port.0, player, shard, data))
    }

    /// Sends a method, a path and a body to a service, and gives the ask's id. The event
    /// `tickwright.answer` follows, with that id, `subject` and `tag`.
    pub fn ask(
        &mut self,
        port: Port,
        request: (&str, &str, &[u8]),
        subject: Entity,
        tag: u32,
    ) -> Result<u64, Failure> {
        let (method, path, body) = request;
        self.attempt(|call| call.ask(port.0, Request { method, path, body }, subject, tag))
    }

    pub(super) fn attempt<R>(
        &mut self,
        action: impl FnOnce(&mut Call) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let result = action(self.call);
        if let (Err(failure), None) = (&result, &self.failure) {
            self.failure = Some(failure.clone());
        }
        result
    }

    pub(super) fn typed<T, R>(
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
