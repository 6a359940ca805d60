//! When ticks are due, and how well they kept time.

mod pacer;
mod source;
mod stats;
#[cfg(test)]
mod tests;

pub use pacer::{Pacer, Sprint, TickSlot};
use serde::{Deserialize, Serialize};
pub use source::{Clock, SystemClock, VirtualClock};
pub use stats::{Spread, TickMeter, TickStats};

/// The rates that a clock can run at, in ticks per second.
pub const RATE_RANGE: std::ops::RangeInclusive<f64> = 1.0..=1000.0;

/// The `[tick]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TickSettings {
    /// Ticks per second, 60 by default. It fixes `dt`.
    pub rate: f64,
    /// Overdue ticks that run back to back, 5 by default. Older ones are dropped.
    pub max_catch_up: u32,
    /// How long a sprint runs before it lets the loop attend to other things, 20 by default.
    pub sprint_slice_ms: u32,
    /// How early the loop wakes, to spin for the rest, 100 by default. At most 2% of an interval
    /// is used.
    pub sleep_lead_us: u32,
}

impl Default for TickSettings {
    fn default() -> Self {
        Self { rate: 60.0, max_catch_up: 5, sprint_slice_ms: 20, sleep_lead_us: 100 }
    }
}
