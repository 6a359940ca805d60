//! What a host remembers besides its world.
//!
//! These types are the format of a snapshot: add defaulted fields, and change none.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{
    admission::UsedTickets,
    world::{Digest, IdLane},
};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Manifest {
    pub tick: u64,
    pub uptime: Duration,
    pub seed: u64,
    /// Since 1970 UTC.
    pub saved_at: Duration,
    /// When the last tick began.
    pub ticked_at: Duration,
    /// As JSON.
    pub config: String,
    pub deploys: Deploys,
    pub systems: Systems,
    pub roster: Roster,
    /// By id.
    pub asks: BTreeMap<u64, OpenAsk>,
    /// For entities that are spawned from outside.
    pub own_ids: Option<IdLane>,
    pub used_tickets: UsedTickets,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Deploys {
    pub builds: BTreeMap<String, Digest>,
    /// Builds that were rolled back.
    pub held: VecDeque<(String, Digest)>,
    pub migrations: BTreeSet<Arc<str>>,
    pub undone: VecDeque<Undone>,
    /// The config's entries that are ignored since a rollback.
    #[serde(default)]
    pub leftovers: BTreeSet<String>,
    pub declared: Arc<DeclaredFields>,
    /// Each name's plugin.
    pub owners: BTreeMap<String, Arc<str>>,
    pub offsets: BTreeMap<Arc<str>, u32>,
}

/// By name, the fields that running systems declare, which no migration may alter.
pub(crate) type DeclaredFields = BTreeMap<String, BTreeSet<String>>;

/// What came with a deploy that was rolled back.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Undone {
    pub builds: BTreeMap<String, Digest>,
    /// The config's fingerprint.
    pub config: Option<Digest>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Systems {
    pub memories: BTreeMap<Arc<str>, Memory>,
    /// Of those that have faulted lately.
    pub healths: BTreeMap<Arc<str>, Health>,
    /// Plugins whose start-up systems have all committed.
    pub joined: BTreeSet<Arc<str>>,
    /// Plugins that were switched off whole.
    pub disabled: BTreeSet<Arc<str>>,
}

/// What the host remembers about a system, by name and across reloads.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(crate) struct Memory {
    /// Runs that committed.
    pub runs: u64,
    /// Ticks that the next run has to make up for, once that tick itself is added.
    pub owed: u32,
    pub started: bool,
    /// By the operator.
    pub disabled: bool,
    /// Runs that went over the soft fuel budget.
    pub overruns: u64,
    pub backlog: Backlog,
    pub ids: Option<IdLane>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(crate) struct Backlog {
    pub events: u64,
    pub rising_for: u32,
}

/// How one build of a system has fared.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub(crate) struct Health {
    /// Faults that count towards quarantine.
    pub strikes: u32,
    pub faults_in_a_row: u32,
    pub good_runs: u32,
    pub retry_on_tick: u64,
    pub quarantined: bool,
    pub hunt: Option<Hunt>,
    /// It has taken no event without a fault since the last one that was set aside.
    pub fails_on_every_event: bool,
    /// The latest players whose input was set aside, each with the tick until which they are muted.
    #[serde(default)]
    pub offenders: Vec<(u64, u64)>,
}

/// A fault came with events. They are tried in smaller lots until it is known whether one is to blame.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub(crate) struct Hunt {
    /// How many events, from the front of the queues, may hold the culprit.
    pub suspects: usize,
    /// The system has run well without them.
    pub sound: bool,
}

/// The players, as the ticks so far know of them.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Roster {
    /// Keys by id.
    pub present: BTreeMap<u32, Arc<str>>,
    pub last_id: u32,
    /// Those whose entity is still there: the number of their leave in its queue, and their id.
    pub departed: VecDeque<(u64, u32)>,
}

/// An ask that has had no answer.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct OpenAsk {
    pub plugin: Arc<str>,
    pub subject: u64,
    pub tag: u32,
}
