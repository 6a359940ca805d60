use serde::{Deserialize, Serialize};

use super::limits::is;

const LOG_MS: u32 = 500;
const LOG_MB: u32 = 512;

/// The `[state]` table, for a host that has a folder to keep snapshots in.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StateSettings {
    /// From one snapshot to the next, 60 by default. With 0 it saves only on request and on exit.
    pub save_seconds: f64,
    /// Snapshots that are kept, 5 by default.
    pub keep: u32,
    /// From one entry of the log to the next, 500 by default. A crash loses this much, and the time
    /// that one takes to write.
    #[serde(skip_serializing_if = "is::<LOG_MS>")]
    pub log_ms: u32,
    /// A log of this size is compacted before the next snapshot is due, 512 by default.
    #[serde(skip_serializing_if = "is::<LOG_MB>")]
    pub log_mb: u32,
}

impl Default for StateSettings {
    fn default() -> Self {
        Self { save_seconds: 60.0, keep: 5, log_ms: LOG_MS, log_mb: LOG_MB }
    }
}

/// The `[characters]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CharacterSettings {
    /// How often those that have changed are written to the store, 5 by default.
    pub save_seconds: f64,
    /// How long a load waits for another shard or for the store, 10 by default.
    pub wait_seconds: f64,
    /// How long the shard may be silent before another can take its characters. By default it is 0,
    /// and only the operator can.
    pub lease_seconds: u32,
    /// Characters that are held, being loaded or being released, 16,384 by default.
    pub capacity: u32,
    /// What one limited plugin can keep in one character, 256 by default.
    pub limited_kb: u32,
}

impl Default for CharacterSettings {
    fn default() -> Self {
        Self {
            save_seconds: 5.0,
            wait_seconds: 10.0,
            lease_seconds: 0,
            capacity: 16_384,
            limited_kb: 256,
        }
    }
}

impl CharacterSettings {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// The `[record]` table, for a host that is being recorded.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RecordSettings {
    /// Ticks in a segment, 18,000 by default. One that has used a quarter of `total_mb` ends sooner.
    pub segment_ticks: u32,
    /// The size of the recording, 1,024 by default. The oldest segments go first, and the newest stays.
    pub total_mb: u32,
    /// The world is hashed after one tick in this many, 1 by default, if there is time for it.
    pub check_ticks: u32,
}

impl Default for RecordSettings {
    fn default() -> Self {
        Self { segment_ticks: 18_000, total_mb: 1024, check_ticks: 1 }
    }
}
