//! What a tick's runs leave for the rest of the host to act on.

use std::{sync::Arc, time::Duration};

use super::{Environment, TimingOutcome, upkeep::SharedWork};
use crate::{
    data::{
        schema::DataId,
        world::{CommandCounts, EventRows, World},
    },
    systems::api::{Fault, SentMail},
    util::rejection::Rejection,
};

/// Each list is in plan order.
#[derive(Default)]
pub(crate) struct Results {
    pub faults: Vec<Fault>,
    pub diagnoses: Vec<Diagnosis>,
    /// The events that trusted systems have moved past without having had them, each with its number.
    pub skipped_events: Vec<(DataId, u64)>,
    /// The limited plugins that cost more than their shares even while they wait.
    pub overdrawn: Vec<Rejection>,
    pub mail: Vec<SentMail>,
    /// Systems that were called and committed for the first time since the last deploy.
    pub first_commits: Vec<Arc<str>>,
    pub commands: CommandCounts,
    pub load: Load,
}

/// A fault of this tick or an earlier one, whose cause has been narrowed down as far as it can be.
#[derive(Clone)]
pub(crate) struct Diagnosis {
    pub fault: Fault,
    pub cause: Arc<Cause>,
}

/// What a run that faulted was given.
#[derive(Default)]
pub(crate) struct Cause {
    /// Stored rows of each kind. With none, the system fails by itself.
    pub events: Vec<(DataId, EventRows)>,
    /// Whoever is behind all of them, if that is one player, or limited plugins.
    pub sender: Option<u64>,
    /// Whether any is of a kind that the build has never taken without a fault.
    pub is_of_unserved_kind: bool,
}

/// The load of a tick's runs. Faults are met by back-off and limited plugins by their share, so
/// neither counts towards degrading the shard.
#[derive(Clone, Copy, Default)]
pub(crate) struct Load {
    pub fuel: u64,
    /// The most runs in a row for which any system's backlog has risen.
    pub backlog_rising_for: u32,
    /// The time of the runs that do not count.
    pub excluded_time: Duration,
}

/// What each system is settled against at the end of a tick.
pub(super) struct Settlement<'a> {
    pub world: &'a mut World,
    pub environment: &'a Environment,
    /// The ×1 interval.
    pub interval: Duration,
    pub tick: u64,
    pub results: Results,
    pub upkeep: SharedWork,
    pub timing_outcomes: &'a mut Vec<(Arc<str>, TimingOutcome)>,
}
