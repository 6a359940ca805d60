use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::limits::is;

const BYTES_PER_SECOND: u32 = 30_000;
const RESUME_SECONDS: u32 = 20;

/// The `[door]` table: who is admitted, what a client may cost, and what it is sent.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DoorSettings {
    /// The name that a ticket's `aud` must hold, `main` by default.
    pub shard: String,
    /// Seats, 1,000 by default. Lowering it disconnects nobody.
    pub capacity: u32,
    /// How far clocks may disagree about a ticket's times, 5 by default.
    pub leeway_seconds: u32,
    /// A ticket that expires further ahead is refused, 600 by default.
    pub longest_ticket_seconds: u32,
    /// Used tickets that are remembered until they expire, 262,144 by default, at about 100 bytes
    /// each. While there is no room for another, the door is `full`.
    pub used_tickets: u32,
    /// From connecting to showing a ticket, 5,000 by default.
    pub handshake_ms: u32,
    /// Connections that have yet to show a ticket, 1,024 by default. One more closes the oldest.
    pub handshakes: u32,
    /// A client that answers no ping for this long is taken to be gone, 15,000 by default.
    pub silence_ms: u32,
    /// A client that keeps sending faster is disconnected, 120 by default. It can save up four
    /// seconds' worth, and all that it could have sent during a stall.
    pub inputs_per_second: u32,
    /// Messages that can wait for one client, 1,024 by default. Beyond that it is disconnected.
    pub outgoing_kb: u32,
    /// Clients get a frame on one tick in this many, 1 by default.
    pub frame_divisor: u32,
    /// How far an observer sees `nearby` fields, in cells, 4 by default.
    pub view_cells: f64,
    /// Entities in one client's view, 4,096 by default. Its own come first, and then the nearest.
    pub view_entities: u32,
    /// The budget for each client's view, 30,000 by default, or 0 for none. Protocol 1 has none.
    #[serde(skip_serializing_if = "is::<BYTES_PER_SECOND>")]
    pub bytes_per_second: u32,
    /// How long a seat is held for a client whose connection broke, 20 by default.
    #[serde(skip_serializing_if = "is::<RESUME_SECONDS>")]
    pub resume_seconds: u32,
    /// How long the ticket of a transfer is good for, 10 by default.
    pub transfer_seconds: u32,
    /// The period of the heartbeat, 2,000 by default.
    pub heartbeat_ms: u32,
    /// When a drain raises its alert, 600 by default. It disconnects nobody.
    pub drain_deadline_seconds: u32,
    /// How long an empty, draining shard waits for its last leaves and asks, 10 by default.
    pub drain_settle_seconds: u32,
}

impl Default for DoorSettings {
    fn default() -> Self {
        Self {
            shard: "main".to_owned(),
            capacity: 1000,
            leeway_seconds: 5,
            longest_ticket_seconds: 600,
            used_tickets: 1 << 18,
            handshake_ms: 5000,
            handshakes: 1024,
            silence_ms: 15_000,
            inputs_per_second: 120,
            outgoing_kb: 1024,
            frame_divisor: 1,
            view_cells: 4.0,
            view_entities: 4096,
            bytes_per_second: BYTES_PER_SECOND,
            resume_seconds: RESUME_SECONDS,
            transfer_seconds: 10,
            heartbeat_ms: 2000,
            drain_deadline_seconds: 600,
            drain_settle_seconds: 10,
        }
    }
}

/// The `[directory]` table. Each service has these bounds to itself, so a dead one starves no other.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DirectorySettings {
    /// Asks that can wait for an answer, 1,024 by default. One more fails at once.
    pub max_pending: u32,
    /// From an ask to its failure, 5,000 by default.
    pub timeout_ms: u32,
    /// Calls that run at once, 8 by default.
    pub threads: u32,
}

impl Default for DirectorySettings {
    fn default() -> Self {
        Self { max_pending: 1024, timeout_ms: 5000, threads: 8 }
    }
}

/// A `[services.NAME]` table.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ServiceSettings {
    /// What an ask's path is added to. A service that the embedder offers needs none.
    pub url: Option<String>,
    /// The plugins that may ask it.
    pub plugins: Vec<String>,
    /// Sent with each request. They may be secret, so they are never saved, recorded or shown.
    #[serde(skip_serializing)]
    pub headers: BTreeMap<String, String>,
}

impl std::fmt::Debug for ServiceSettings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServiceSettings")
            .field("url", &self.url)
            .field("plugins", &self.plugins)
            .finish_non_exhaustive()
    }
}
