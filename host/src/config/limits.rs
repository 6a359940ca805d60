//! What a plugin may use, and the bounds of event queues.

use serde::{Deserialize, Serialize};

/// The most that `call_ms` and `run_ms` can be.
pub(super) const MAX_LIMIT_MS: u32 = 3_600_000;
/// The most that `compile_seconds` and `compile_mb` can be.
pub(super) const MAX_COMPILE_LIMIT: u32 = 1 << 20;

const COMPILE_MB: u32 = 4096;
const COMPILE_SECONDS: u32 = 600;

/// Snapshots hold fingerprints of configs, so a later setting is left out while it has its default.
pub(super) fn is<const DEFAULT: u32>(value: &u32) -> bool {
    *value == DEFAULT
}

/// The `[limits]` table. A system that breaks a limit faults; a plugin that does is refused.
///
/// A *call* handles one batch, and a *run* is all of a system's calls in one tick.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// A billion by default. One unit is about one wasm instruction.
    pub fuel_per_call: u64,
    /// Ten billion by default.
    pub fuel_per_run: u64,
    /// Processor time, 80 by default.
    pub call_ms: u32,
    /// Processor time over all workers, 1,000 by default.
    pub run_ms: u32,
    /// Memory of one instance, 256 by default. A parallel system has an instance per worker.
    pub memory_mb: u32,
    /// Entities spawned, despawned, inserted into or removed from, 100,000 by default.
    pub commands_per_run: u64,
    /// Events emitted, 100,000 by default.
    pub events_per_run: u64,
    /// Messages, counted for each player they go to, with kicks, blocks and transfers, 100,000 by default.
    pub messages_per_run: u64,
    /// Requests to services, 1,024 by default.
    pub asks_per_run: u64,
    /// Entities read or written by id, 5 million by default.
    pub lookups_per_run: u64,
    /// Data passed either way, apart from the query's columns, 256 by default.
    pub transfer_mb_per_run: u32,
    /// Multiplies the limits on work for start-up systems and migrations, 20 by default. On tick 0,
    /// when nobody waits yet, it multiplies a start-up system's fuel and time as well.
    pub startup_factor: u32,
    /// Log lines per system per second of real time, 20 by default. More are counted and dropped.
    pub log_lines_per_second: u32,
    /// The longest that a faulty system waits before its next try, 256 by default.
    pub max_backoff_ticks: u32,
    /// For how long a system gets no input from a player whose input has made it fault twice. 0 turns that off.
    pub mute_ticks: u32,
    /// Faults after which a system is quarantined, 8 by default.
    pub quarantine_after: u32,
    /// Good runs in a row that cancel one of those faults, 120 by default.
    pub forgive_after_runs: u32,
    /// The soft budget of a system that declares none, 50 million by default. A run that burns
    /// more is counted and reported, and commits all the same.
    pub fuel_budget: u64,
    /// Systems in one plugin, 256 by default.
    pub systems_per_plugin: u32,
    /// Components, resources and events that one plugin defines, 1,024 by default.
    pub names_per_plugin: u32,
    /// Living entities that one plugin has spawned, 4 million by default.
    pub entities_per_plugin: u64,
    /// All rows of the components that one plugin owns, 2,048 by default.
    pub world_mb_per_plugin: u32,
    /// Memory of all of one plugin's instances, 4,096 by default.
    pub memory_mb_per_plugin: u32,
    /// Sets of components that one plugin's commands have made, 1,024 by default.
    pub archetypes_per_plugin: u32,
    /// The size of a plugin's file, 64 by default.
    pub plugin_mb: u32,
    /// Memory for compiling one plugin, 4,096 by default.
    #[serde(skip_serializing_if = "is::<COMPILE_MB>")]
    pub compile_mb: u32,
    /// Processor time for compiling one plugin, over all threads, 600 by default.
    #[serde(skip_serializing_if = "is::<COMPILE_SECONDS>")]
    pub compile_seconds: u32,
    /// The size of all assets together, which are held in memory, 256 by default.
    pub assets_mb: u32,
    /// Entities in the world, 16 million by default.
    pub entities: u64,
    /// Different sets of components, 4,096 by default. A run that needs more faults. Commands are
    /// dropped and counted only if the runs of one tick together go past twice this.
    pub archetypes: u32,
}

impl Limits {
    /// Multiplies the limits whose use depends on the machine, as far as their ranges go.
    pub(crate) fn relax(&mut self, time_factor: u32, compile_memory_factor: u32) {
        for (limit, factor, most) in [
            (&mut self.call_ms, time_factor, MAX_LIMIT_MS),
            (&mut self.run_ms, time_factor, MAX_LIMIT_MS),
            (&mut self.compile_seconds, time_factor, MAX_COMPILE_LIMIT),
            (&mut self.compile_mb, compile_memory_factor, MAX_COMPILE_LIMIT),
        ] {
            *limit = limit.saturating_mul(factor).min(most);
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel_per_call: 1_000_000_000,
            fuel_per_run: 10_000_000_000,
            call_ms: 80,
            run_ms: 1000,
            memory_mb: 256,
            commands_per_run: 100_000,
            events_per_run: 100_000,
            messages_per_run: 100_000,
            asks_per_run: 1024,
            lookups_per_run: 5_000_000,
            transfer_mb_per_run: 256,
            startup_factor: 20,
            log_lines_per_second: 20,
            max_backoff_ticks: 256,
            mute_ticks: 600,
            quarantine_after: 8,
            forgive_after_runs: 120,
            fuel_budget: 50_000_000,
            systems_per_plugin: 256,
            names_per_plugin: 1024,
            entities_per_plugin: 4_000_000,
            world_mb_per_plugin: 2048,
            memory_mb_per_plugin: 4096,
            archetypes_per_plugin: 1024,
            plugin_mb: 64,
            compile_mb: COMPILE_MB,
            compile_seconds: COMPILE_SECONDS,
            assets_mb: 256,
            entities: 16_000_000,
            archetypes: 4096,
        }
    }
}

/// The `[events]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EventSettings {
    /// Events of one kind that a run takes unless its system says otherwise, 4,096 by default.
    pub per_run: u32,
    /// Events of one kind that can wait, 65,536 by default. Beyond it the oldest are dropped.
    pub queue_length: u32,
    /// The same bound in size, 16 by default. A queue's memory stays within twice this, plus what
    /// one tick emits.
    pub queue_mb: u32,
    /// Events from outside that can wait for the next tick, 4,096 by default. More are refused.
    pub inbox_length: u32,
}

impl EventSettings {
    /// `queue_mb` in bytes.
    pub(crate) fn queue_bytes(&self) -> usize {
        (self.queue_mb as usize) << 20
    }
}

impl Default for EventSettings {
    fn default() -> Self {
        Self { per_run: 4096, queue_length: 65_536, queue_mb: 16, inbox_length: 4096 }
    }
}
