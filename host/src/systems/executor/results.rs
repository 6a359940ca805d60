//! What a tick's runs leave for the rest of the host to act on.

use std::{sync::Arc, time::Duration};

use super::{Environment, TimingOutcome};
use crate::{
    data::world::{CommandCounts, World},
    systems::api::{Fault, SentMail},
};

/// Each list is in plan order.
#[derive(Default)]
pub(crate) struct Results {
    pub faults: Vec<Fault>,
    pub mail: Vec<SentMail>,
    /// Systems that were called and committed for the first time since the last deploy.
    pub first_commits: Vec<Arc<str>>,
    pub commands: CommandCounts,
    pub load: Load,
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
    pub results: Results,
    pub timing_outcomes: &'a mut Vec<(Arc<str>, TimingOutcome)>,
}
