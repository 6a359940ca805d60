//! All that enters a host from outside. With the start, it is enough to run the same ticks again.
//!
//! These types are the format of a recording: add variants and defaulted fields, and change none.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::overload::Level;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Input {
    Event {
        name: String,
        fields: Value,
    },
    /// A system or plugin goes on or off.
    Switch {
        name: String,
        on: bool,
    },
    Join {
        id: u32,
        key: String,
        role: String,
        epoch: u32,
        data: String,
    },
    Leave {
        id: u32,
        reason: String,
    },
    Play {
        id: u32,
        sequence: u32,
        #[serde(with = "serde_bytes")]
        data: Vec<u8>,
    },
    TransferFailed {
        id: u32,
        reason: String,
    },
    Drain {
        seconds: u32,
    },
    Answer {
        ask: u64,
        status: u16,
        failure: String,
        #[serde(with = "serde_bytes")]
        body: Vec<u8>,
    },
    Spawn,
    /// Fields of an entity's component or, with no entity, of a resource.
    Set {
        entity: Option<u64>,
        name: String,
        fields: Value,
    },
    Despawn {
        entity: u64,
    },
}

/// What the machine's speed decided about one system in one tick.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Chance {
    /// Its new instances were not ready.
    pub unready: bool,
    /// It had waited for its plugin's share since an earlier tick.
    pub queued: bool,
    pub over_share: bool,
    /// The entities that fitted its share.
    pub budget: Option<usize>,
    pub cut_short: bool,
    /// The kind and the message.
    pub fault: Option<(String, String)>,
}

/// The circumstances of one tick.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Circumstances {
    pub tick: u64,
    pub real_time: Duration,
    pub utc: Duration,
    pub level: Level,
    pub multiplier: u32,
    /// By full name, for the systems that had any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub chances: BTreeMap<String, Chance>,
}
