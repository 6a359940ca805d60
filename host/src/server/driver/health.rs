//! The heartbeat's sample.

use std::time::Duration;

use serde::Serialize;

use crate::{
    host::Host,
    timing::{clock::Pacer, overload::Level},
};

/// What a shard is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ShardState {
    /// It ticks and admits players.
    Running,
    /// It does not tick.
    Frozen,
    /// It admits nobody, and exits once it is empty.
    Draining,
}

impl ShardState {
    pub(crate) fn of(is_draining: bool, is_frozen: bool) -> Self {
        match (is_draining, is_frozen) {
            (true, _) => Self::Draining,
            (_, true) => Self::Frozen,
            _ => Self::Running,
        }
    }
}

/// What a shard reports of itself. To judge it is for others.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Health {
    /// What it is doing.
    pub state: ShardState,
    /// Seats that are taken.
    pub population: usize,
    /// The mean time of the last 256 ticks.
    pub tick_mean_ms: f64,
    /// Their 99th percentile, by nearest rank.
    pub tick_p99_ms: f64,
    /// Players who hold up a drain.
    pub blocked: usize,
    /// How far it has degraded.
    pub level: Level,
    /// Asks that wait for an answer.
    pub pending: usize,
}

pub(crate) fn millis(time: Duration) -> f64 {
    time.as_micros() as f64 / 1e3
}

impl Health {
    pub(super) fn of(host: &Host, pacer: &Pacer) -> Self {
        let (door, ticks) = (host.door().stats(), pacer.meter().stats().duration);
        Self {
            state: ShardState::of(door.draining, pacer.is_frozen()),
            population: door.population,
            tick_mean_ms: millis(ticks.mean),
            tick_p99_ms: millis(ticks.p99),
            blocked: door.blocked,
            level: host.load_state().level,
            pending: host.directory().pending(),
        }
    }
}
