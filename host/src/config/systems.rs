//! What a system declares and the operator can override.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Who gives way under overload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    /// Never throttled, shed or budgeted.
    Critical,
    /// Never throttled, shed or budgeted.
    High,
    /// Can be throttled and budgeted.
    #[default]
    Normal,
    /// Can be shed and budgeted.
    Low,
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What becomes of the time that an entity misses under a budget. Turns rotate either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deferral {
    /// It is added to the `dt` of the entity's next turn.
    #[default]
    RoundRobin,
    /// It is not made up.
    Drop,
}

/// A `[systems."plugin/system"]` table. Each key replaces what the system declared, as the
/// [`SystemSpec`](crate::SystemSpec) method of the same name describes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SystemOverride {
    /// Who gives way under overload.
    pub priority: Option<Priority>,
    /// Whether it stops under overload, if it is Low.
    pub can_shed: Option<bool>,
    /// It runs on one tick in this many.
    pub tick_divisor: Option<u32>,
    /// The same under overload, if it is Normal.
    pub throttled_tick_divisor: Option<u32>,
    /// Which of those ticks.
    pub tick_offset: Option<u32>,
    /// Entities a run from `scope-reduction` on. 0 removes the budget.
    pub entity_budget: Option<u32>,
    /// What becomes of the time that entities miss.
    pub deferral: Option<Deferral>,
}
