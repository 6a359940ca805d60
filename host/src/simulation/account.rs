//! What each plugin holds, against its limits.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Simulation;
use crate::systems::{
    api::{SandboxLimits, Totals},
    release::sandbox_limits,
};

/// How much of something a plugin holds, and may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Balance {
    /// What it holds now.
    pub used: u64,
    /// Its total, or for a limited plugin its share of that.
    pub limit: u64,
}

/// One plugin's part of the host.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The plugin's name.
    pub plugin: String,
    /// Its part of the tick and of each total, or `None` if it is trusted.
    pub share: Option<f64>,
    /// Why it does not run, if it is limited and has been set aside.
    pub set_aside: Option<String>,
    /// Whether it is a limited plugin that has been removed, and whose data is still in the world.
    pub removed: bool,
    /// Living entities that it has spawned.
    pub entities: Balance,
    /// The rows of the components that it owns, on any entity.
    pub world_bytes: Balance,
    /// The waiting events of the kinds that it owns.
    pub queue_bytes: Balance,
    /// Its instances, and what the host holds for it: buffers, search indexes and its queries' tables.
    pub memory_bytes: Balance,
    /// Sets of components. A limited plugin's include those that trusted commands made of its rows,
    /// which can take it past the limit.
    pub archetypes: Balance,
}

impl Simulation {
    /// By name.
    pub(crate) fn accounts(&self) -> Vec<Account> {
        let (release, world, config) = (&*self.release, &*self.world, self.config());
        let owners = &release.owners;
        let removed =
            owners.limited.iter().filter(|&it| release.owned.contains_key(it)).map(|it| &**it);
        let reasons = release.set_aside_reasons();
        let running = release.artifacts.builds.keys().map(String::as_str);
        let plugins: BTreeSet<&str> =
            running.chain(reasons.keys().copied()).chain(removed).collect();
        let queue_bytes = self.queue_bytes_by_owner();
        let account = |plugin: &str| {
            let set_aside = reasons.get(plugin).map(|&it| it.to_owned());
            let removed = set_aside.is_none() && !release.artifacts.builds.contains_key(plugin);
            let by_default =
                removed.then(|| SandboxLimits { share: config.sandbox.share, may_despawn: false });
            let sandbox = sandbox_limits(plugin, config).or(by_default);
            let totals = Totals::new(&config.limits, sandbox);
            let owned = release.owned.get(plugin).map_or(&[][..], |it| it);
            Account {
                plugin: plugin.to_owned(),
                share: sandbox.map(|it| it.share),
                set_aside,
                removed,
                entities: Balance { used: world.entities_of(plugin), limit: totals.entities },
                world_bytes: Balance {
                    used: world.bytes_in(owned, &release.catalog),
                    limit: totals.world_bytes,
                },
                queue_bytes: Balance {
                    used: queue_bytes.get(plugin).copied().unwrap_or(0),
                    limit: totals.world_bytes,
                },
                memory_bytes: Balance {
                    used: self.executor.memory_of(plugin, world),
                    limit: totals.memory_bytes,
                },
                archetypes: Balance {
                    used: world.archetypes_of(plugin) as u64,
                    limit: totals.archetypes,
                },
            }
        };
        plugins.into_iter().map(account).collect()
    }

    /// One pass serves all plugins, since the tick thread does this for the monitor.
    fn queue_bytes_by_owner(&self) -> BTreeMap<&str, u64> {
        let mut sums = BTreeMap::new();
        for &event in self.world.events() {
            let bytes = self.world.queue(event).waiting_bytes() as u64;
            if bytes > 0
                && let Some(owner) =
                    self.release.owners.names.get(&self.world.catalog().layout(event).name)
            {
                *sums.entry(&**owner).or_default() += bytes;
            }
        }
        sums
    }
}
