//! How saving is going, as its threads leave it for the tick thread to read.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StorageStatus {
    /// The tick that a crash would go back to. `None` until this run has one.
    pub durable_tick: Option<u64>,
    /// How many checkpoints the log has been handed.
    pub checkpoints: u64,
    /// When the oldest of them that is not on disk was taken.
    pub behind_since: Option<Duration>,
    pub log_bytes: u64,
    /// Those since the last snapshot.
    pub uncompacted_bytes: u64,
    pub log_failures: u64,
    pub is_log_failing: bool,
    /// Snapshots that have been asked for and not yet written.
    pub pending_snapshots: usize,
    pub character_saves: u64,
    pub lost_characters: u64,
}

pub(super) type SharedStatus = Arc<Mutex<StorageStatus>>;
