//! What the host's work for a system costs in fuel.
//!
//! The work is counted and not timed, so a run costs the same on every machine and at any worker
//! count. Each price is about the number of wasm instructions that take as long as the work, at
//! the five a nanosecond that the demo's plugins burn.

use std::time::Duration;

use super::quota::Meter;

/// For each thing that a run has a limit on. Bytes have their own price.
pub(super) const METERED: [(Meter, u64); 5] = [
    (Meter::Lookups, 48),
    (Meter::Commands, COMMAND),
    (Meter::Events, 8),
    (Meter::Messages, 200),
    (Meter::Asks, 1000),
];
pub(super) const COMMAND: u64 = 240;
/// For a write by id, on top of its look-up.
pub(super) const WRITE: u64 = 80;
/// For each centre of a search, on top of its look-ups.
pub(super) const SEARCH: u64 = 600;
/// For each entity whose distance a search measures.
pub(super) const CANDIDATE: u64 = 12;
/// For each neighbour that a search gives, on top of its bytes.
pub(super) const NEIGHBOUR: u64 = 80;

/// For each search of an index, on top of its look-ups.
pub(super) const INDEX_SEARCH: u64 = 500;
/// For each key that a write changes, on top of the command that it counts as.
pub(super) const KEY: u64 = 1200;
/// For each archetype that a whole set is sought in, and each page that it has.
pub(super) const SET_PART: u64 = 20;

/// About how long work of this price takes.
pub(crate) fn duration_of(fuel: u64) -> Duration {
    Duration::from_nanos(fuel / 5)
}

/// For copying data to or from a system.
pub(super) fn for_bytes(bytes: u64) -> u64 {
    bytes / 4
}
