//! Making entity ids.
//!
//! An id is a 16-bit lane and a 48-bit serial number. Each system that spawns owns a lane, so it
//! can hand out ids at once, whatever runs beside it. No id is used twice.

use crate::data::schema::Entity;

const SERIAL_BITS: u32 = 48;

/// A system's supply of ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IdLane {
    /// The first id that it has not given out.
    pub next: u64,
}

impl IdLane {
    pub(super) fn new(lane: u16) -> Self {
        Self { next: (u64::from(lane) << SERIAL_BITS) + 1 }
    }

    /// The ids of one batch out of `batches`. Batches interleave, so none needs to know how many
    /// the others take.
    pub(crate) fn for_batch(self, batch: u32, batches: u32) -> IdRange {
        IdRange { first: self.next + u64::from(batch), step: u64::from(batches) }
    }

    /// Moves past a run in which no batch took more than `most` ids.
    pub(crate) fn advance(&mut self, most: u32, batches: u32) {
        self.next += u64::from(most) * u64::from(batches);
    }

    /// Whether it is time for a new lane. The other half is more than the limits let one run take.
    pub(crate) fn is_half_used(self) -> bool {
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

impl Entity {
    /// The number of its lane, or `None` for a player's entity.
    pub(crate) fn lane(self) -> Option<usize> {
        Some((self.0 >> SERIAL_BITS) as usize).filter(|&lane| lane < u16::MAX.into())
    }
}
