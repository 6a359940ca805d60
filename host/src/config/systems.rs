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

/// How a query treats a realm that nobody observes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RealmRate {
    /// Its entities get a turn in one run out of the realm's divisor, with `dt` to match.
    #[default]
    Follow,
    /// They get a turn in every run.
    Full,
}

/// A `[systems."plugin/system"]` table. Each key replaces what the system declared, as the
/// [`SystemSpec`](crate::SystemSpec) method of the same name describes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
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
    /// The fuel above which a run counts as an overrun. 0 leaves it to `limits.fuel_budget`.
    pub fuel_budget: Option<u64>,
    /// What becomes of the time that entities miss.
    pub deferral: Option<Deferral>,
    /// Each run takes one in this many of its tiers' entities.
    pub cell_amortize: Option<u32>,
    /// Whether it slows down in realms that nobody observes.
    pub realm_rate: Option<RealmRate>,
    /// How finely a parallel query is divided.
    pub chunks_per_worker: Option<f64>,
    /// The entities in a batch of a parallel query. 0 leaves it to the host.
    pub min_chunk_size: Option<u32>,
}
