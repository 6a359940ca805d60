//! What the executor remembers about systems from one tick to the next, and across deploys.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use super::FaultState;
use crate::data::world::IdLane;

/// The state of one system. It goes by the system's name, so it outlasts a new build.
#[derive(Clone, Debug, Default)]
pub(crate) struct SystemState {
    /// Runs that committed.
    pub runs: u64,
    /// Ticks since its last turn, whose time its next run makes up for.
    pub owed: u32,
    /// Whether it has committed a run with a batch in it, or two runs. A start-up system then has no more.
    pub started: bool,
    /// Whether the operator has switched it off.
    pub disabled: bool,
    /// Runs that went over the soft fuel budget.
    pub overruns: u64,
    pub backlog: Backlog,
    /// Where its ids come from, if it spawns or asks.
    pub ids: Option<IdLane>,
    /// By the name of an event that it hooks, since when those in its inbox have waited, oldest first.
    pub waiting: BTreeMap<String, VecDeque<Waiting>>,
}

/// The events that came to a hook's inbox in one tick, and that it has yet to take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    /// The number of the event after the last of them.
    pub end: u64,
    pub since_tick: u64,
}

/// The events that a system's last run left waiting.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Backlog {
    pub events: u64,
    /// For how many runs in a row that number has risen.
    pub rising_for: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SystemStates {
    /// By full name.
    pub systems: BTreeMap<Arc<str>, SystemState>,
    /// Plugins whose start-up systems have all committed.
    pub joined: BTreeSet<Arc<str>>,
    /// Plugins that were switched off whole.
    pub disabled: BTreeSet<Arc<str>>,
}

/// By the system's full name. Unlike a [`SystemState`], each holds for one build only.
pub(crate) type FaultStates = BTreeMap<Arc<str>, FaultState>;
