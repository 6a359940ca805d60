//! Making entity ids and finding them again.
//!
//! An id is a 16-bit lane and a 48-bit serial number. Each system that spawns owns a lane, so it
//! can hand out ids at once, whatever runs beside it. No id is used twice.

use foldhash::HashMap;

use super::{Location, World};
use crate::schema::Entity;

const SERIAL_BITS: u32 = 48;

/// A system's supply of ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IdLane {
    next: u64,
}

impl IdLane {
    /// The ids of one batch out of `batches`. Batches interleave, so none needs to know how many
    /// the others take.
    pub(crate) fn for_batch(self, batch: u32, batches: u32) -> IdRange {
        IdRange { first: self.next + u64::from(batch), step: u64::from(batches) }
    }

    /// Moves past a run in which no batch took more than `most` ids.
    pub(crate) fn advance(&mut self, most: u32, batches: u32) {
        self.next += u64::from(most) * u64::from(batches);
    }

    /// Half of the lane is used. The other half is more than the limits let one run take.
    pub(crate) fn is_worn(self) -> bool {
        self.next & (1 << (SERIAL_BITS - 1)) != 0
    }
}

/// `first`, `first + step`, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IdRange {
    pub first: u64,
    pub step: u64,
}

impl IdRange {
    pub(crate) fn nth(self, n: usize) -> Entity {
        Entity(self.first + n as u64 * self.step)
    }

    pub(crate) fn skip(self, n: usize) -> Self {
        Self { first: self.nth(n).0, ..self }
    }
}

impl World {
    /// `None` once all 65,535 lanes are taken.
    pub(crate) fn take_id_lane(&mut self) -> Option<IdLane> {
        let lane = u64::from(self.lanes_taken);
        self.lanes_taken = self.lanes_taken.checked_add(1)?;
        Some(IdLane { next: (lane << SERIAL_BITS) + 1 })
    }
}

/// So many maps that growing one of them never holds up a tick.
const SHARDS: usize = 256;

pub(super) struct Locations {
    shards: Box<[HashMap<Entity, Location>; SHARDS]>,
    len: usize,
}

impl Default for Locations {
    fn default() -> Self {
        Self { shards: Box::new(std::array::from_fn(|_| HashMap::default())), len: 0 }
    }
}

fn shard(entity: Entity) -> usize {
    (entity.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
}

impl Locations {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, entity: Entity) -> Option<Location> {
        self.shards[shard(entity)].get(&entity).copied()
    }

    pub(super) fn set(&mut self, entity: Entity, at: Location) {
        self.len += usize::from(self.shards[shard(entity)].insert(entity, at).is_none());
    }

    pub(super) fn remove(&mut self, entity: Entity) -> Option<Location> {
        self.shards[shard(entity)].remove(&entity).inspect(|_| self.len -= 1)
    }
}
