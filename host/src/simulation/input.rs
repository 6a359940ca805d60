//! All that goes into a tick.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{EventEnds, StagedDeploy, StoreAnswer};
use crate::{data::schema::Entity, systems::executor::Timing, timing::overload::LoadState};

pub(crate) struct TickInput {
    /// Applied in order, before any system runs.
    pub incoming: Vec<Incoming>,
    pub conditions: TickConditions,
    /// When the caller began to gather this, by the simulation's clock. The tick's cost counts from there.
    pub started_at: Duration,
}

/// What a tick is told of time and load.
#[derive(Clone)]
pub(crate) struct TickConditions {
    /// The wall time that the tick stands for.
    pub real_time: Duration,
    /// The time between ticks, before any multiplier.
    pub interval: Duration,
    /// When it began, as time since 1970 UTC.
    pub utc: Duration,
    pub load: LoadState,
    pub timing: Timing,
}

/// Something from outside that changes the simulation.
pub(crate) enum Incoming {
    Input(Input),
    Deploy(Box<StagedDeploy>),
}

/// A change that is plain data. `apply.rs` carries each out, and `persistence/recording/entries.rs`
/// has the form that each is recorded in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Input {
    /// An event of any name, with an object of its fields.
    Event {
        name: String,
        fields: Value,
    },
    /// A system or plugin goes on or off.
    SetEnabled {
        name: String,
        on: bool,
    },
    Join(Join),
    Leave {
        player: u32,
        reason: String,
    },
    /// What a player's client sent.
    FromPlayer {
        player: u32,
        sequence: u32,
        data: Vec<u8>,
    },
    /// An event that a player's client sent, with an object of its fields.
    Command {
        player: u32,
        sequence: u32,
        name: Arc<str>,
        fields: Value,
    },
    /// A player's connection has broken and their seat is held, or they have resumed it.
    ConnectionChanged {
        player: u32,
        connected: bool,
    },
    TransferFailed {
        player: u32,
        reason: String,
    },
    /// The shard admits nobody any more, and aims to be empty in this many seconds.
    Drain {
        seconds: u32,
    },
    /// The answer to a plugin's ask. `failure` is empty if the service replied, or else says why not.
    Answer {
        ask: u64,
        status: u16,
        failure: String,
        body: Vec<u8>,
    },
    /// No crash can undo these durable events any more.
    Durable(EventEnds),
    /// From the store of characters.
    Store(Arc<StoreAnswer>),
    /// The host is stopping, so other shards must be able to have its characters.
    ReleaseCharacters,
    /// Makes an entity with no components.
    Spawn,
    /// Writes fields of an entity's component or, with no entity, of a resource. Null removes a component.
    Set {
        entity: Option<Entity>,
        name: String,
        fields: Value,
    },
    Despawn(Entity),
}

/// A player who was admitted, with what their ticket says.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Join {
    pub player: u32,
    pub key: String,
    pub role: String,
    pub epoch: u32,
    pub data: String,
}
