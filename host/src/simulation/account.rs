//! What each plugin holds, against its limits.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Simulation;
use crate::{
    data::schema::DataKind,
    systems::{
        api::{SandboxLimits, Totals},
        release::sandbox_limits,
    },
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
        let deployed = release.artifacts.builds.keys().chain(release.set_aside.keys());
        let plugins: BTreeSet<&str> = deployed.map(String::as_str).chain(removed).collect();
        let account = |plugin: &str| {
            let set_aside = release.set_aside.get(plugin).map(|it| it.reason.clone());
            let removed = set_aside.is_none() && !release.artifacts.builds.contains_key(plugin);
            let by_default =
                removed.then(|| SandboxLimits { share: config.sandbox.share, may_despawn: false });
            let sandbox = sandbox_limits(plugin, config).or(by_default);
            let totals = Totals::new(&config.limits, sandbox);
            let owned = release.owned.get(plugin).map_or(&[][..], |it| it);
            let names = owners.names.iter().filter(|(_, owner)| ***owner == *plugin);
            let stored = names.filter_map(|(name, _)| release.catalog.id(name));
            let events = stored.filter(|&it| release.catalog.layout(it).kind == DataKind::Event);
            let queued: usize = events.map(|it| world.queue(it).waiting_bytes()).sum();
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
                queue_bytes: Balance { used: queued as u64, limit: totals.world_bytes },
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
}
