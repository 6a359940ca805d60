//! The decisions in a tick that depend on the machine's speed.
//!
//! A live tick makes them by the clock, and gives them out. A replayed tick is given them, which
//! is all that sets the two apart.

use std::{collections::BTreeMap, sync::Arc};

use crate::systems::api::Failure;

/// Where a tick's timing decisions come from.
#[derive(Clone, Default)]
pub(crate) enum Timing {
    /// From the clock.
    #[default]
    Measured,
    /// From a recording, by the system's full name. A system that is not there had the default.
    Recorded(Arc<BTreeMap<String, TimingOutcome>>),
}

/// What the machine's speed decided about one system in one tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TimingOutcome {
    /// Its new instances were not ready.
    pub unready: bool,
    /// It had waited for its plugin's share since an earlier tick.
    pub queued: bool,
    /// Its plugin's share was used up.
    pub over_share: bool,
    /// How many entities fitted its share.
    pub budget: Option<usize>,
    /// Its run was stopped for having too many entities, which is no fault.
    pub cut_short: bool,
    /// Any fault, since even one that is no timeout may come of a guest's own memory.
    pub fault: Option<Failure>,
}
