//! The data that the host defines.

use crate::Event;

/// Sent once each time the shard enters [`Level::PlayerShedding`](crate::Level::PlayerShedding).
#[derive(Event, Clone, Copy, Debug)]
#[event(name = "tickwright.critical-overload", require)]
#[non_exhaustive]
pub struct CriticalOverload {
    /// How many times slower than its rate the shard is ticking.
    pub multiplier: u32,
}
