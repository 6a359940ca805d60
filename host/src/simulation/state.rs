//! What a simulation remembers besides its world, its release and its systems.
//!
//! A snapshot holds all of it, in the types of `persistence/snapshot/manifest.rs`.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use super::Characters;
use crate::{
    data::{schema::Entity, world::IdLane},
    systems::executor::PlayerKeys,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// Ticks that have run, which is also the number of the next.
    pub tick: u64,
    /// The real time of all those ticks.
    pub uptime: Duration,
    /// Their simulated time. Timers go by it, and so keep their length if the rate changes.
    pub simulated_ns: u64,
    /// When the last tick began, as time since 1970 UTC.
    pub utc: Duration,
    pub seed: u64,
    pub roster: Roster,
    /// By id.
    pub asks: BTreeMap<u64, OpenAsk>,
    /// The ids of entities that are spawned from outside.
    pub host_ids: Option<IdLane>,
    pub characters: Characters,
}

/// The players, as the ticks so far know of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roster {
    /// Keys by id.
    pub present: BTreeMap<u32, Arc<str>>,
    pub keys: Arc<PlayerKeys>,
    /// The id of the last player who joined.
    pub last_id: u32,
    /// Players who have left and whose entity is still there, oldest first.
    pub departed: VecDeque<Departure>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Departure {
    pub player: u32,
    /// The number of their `player-left` event in its queue.
    pub event: u64,
}

/// An ask that has had no answer.
#[derive(Clone, Debug)]
pub(crate) struct OpenAsk {
    pub plugin: Arc<str>,
    pub subject: Entity,
    pub tag: u32,
}
