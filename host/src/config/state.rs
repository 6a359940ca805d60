use serde::{Deserialize, Serialize};

/// The `[state]` table, for a host that has a folder to keep snapshots in.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StateSettings {
    /// From one snapshot to the next, 60 by default. With 0 it saves only on request and on exit.
    pub save_seconds: f64,
    /// Snapshots that are kept, 5 by default.
    pub keep: u32,
}

impl Default for StateSettings {
    fn default() -> Self {
        Self { save_seconds: 60.0, keep: 5 }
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
