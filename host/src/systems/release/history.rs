//! What a release remembers of those before it, so that a deploy can be taken back.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use super::{Artifacts, Build};
use crate::{
    config::Config,
    systems::api::Assets,
    util::{digest::Digest, rejection::Rejection},
};

/// Deploys that can be rolled back. Each keeps the builds that it replaced in memory.
const MAX_CHANGES: usize = 8;
/// Builds that are remembered as rolled back.
const MAX_HELD: usize = 256;

pub(crate) struct Swap<T> {
    pub before: T,
    pub after: T,
}

/// A build that was rolled back, and is loaded again only by force.
#[derive(Clone, PartialEq)]
pub(crate) struct HeldBuild {
    pub plugin: String,
    pub sha256: Digest,
}

/// What came with a deploy that was rolled back. A restart keeps it out, if it is still in the folder.
#[derive(Clone)]
pub(crate) struct Undone {
    pub builds: BTreeMap<String, Digest>,
    /// The config's fingerprint.
    pub config: Option<Digest>,
}

/// How one deploy changed the artifacts.
#[derive(Default)]
pub(crate) struct Change {
    pub plugins: BTreeMap<String, Swap<Option<Arc<Build>>>>,
    pub config: Option<Swap<Arc<Config>>>,
    pub assets: Option<Swap<Arc<Assets>>>,
}

/// A hash of a config that leaves out the settings which come with a launch.
pub(crate) fn fingerprint(config: &Config) -> Digest {
    Digest::of(config.with_launch_settings_of(&Config::default()).to_json().as_bytes())
}

fn same<T>(a: Option<&Arc<T>>, b: Option<&Arc<T>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

impl Change {
    pub(crate) fn between(old: &Artifacts, new: &Artifacts) -> Self {
        fn swap<T>(old: &Arc<T>, new: &Arc<T>) -> Option<Swap<Arc<T>>> {
            (!Arc::ptr_eq(old, new)).then(|| Swap { before: old.clone(), after: new.clone() })
        }
        let names = old.builds.keys().chain(new.builds.keys());
        let changed = names.filter(|&name| !same(old.builds.get(name), new.builds.get(name)));
        let builds = |name: &String| {
            (
                name.clone(),
                Swap {
                    before: old.builds.get(name).cloned(),
                    after: new.builds.get(name).cloned(),
                },
            )
        };
        Self {
            plugins: changed.map(builds).collect(),
            config: swap(&old.config, &new.config),
            assets: swap(&old.assets, &new.assets),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.plugins.is_empty() && self.config.is_none() && self.assets.is_none()
    }

    /// Whether the deploy changed this plugin, and no later one has.
    pub(crate) fn is_live(&self, plugin: &str, artifacts: &Artifacts) -> bool {
        self.plugins
            .get(plugin)
            .is_some_and(|Swap { after, .. }| same(after.as_ref(), artifacts.builds.get(plugin)))
    }

    /// Whether its config or assets are still live, and can have changed what this plugin does.
    pub(crate) fn affects(&self, plugin: &str, artifacts: &Artifacts) -> bool {
        let by_config = |Swap { before, after }: &Swap<Arc<Config>>| {
            let shared = |config: &Config| Config { plugins: BTreeMap::new(), ..config.clone() };
            Arc::ptr_eq(after, &artifacts.config)
                && (before.plugins.get(plugin) != after.plugins.get(plugin)
                    || shared(before) != shared(after))
        };
        self.config.as_ref().is_some_and(by_config)
            || self
                .assets
                .as_ref()
                .is_some_and(|Swap { after, .. }| Arc::ptr_eq(after, &artifacts.assets))
    }
}

#[derive(Clone)]
struct RecordedChange {
    change: Arc<Change>,
    migrations: Vec<Arc<str>>,
}

#[derive(Clone, Default)]
pub(crate) struct History {
    /// Oldest first.
    entries: VecDeque<RecordedChange>,
    /// How many builds have run under each name.
    generations: BTreeMap<String, u64>,
    pub held: VecDeque<HeldBuild>,
    pub undone: VecDeque<Undone>,
    /// The migrations that have run, by their full names.
    pub migrations: BTreeSet<Arc<str>>,
}

impl History {
    /// The history of a restored world, which has no deploy that can be rolled back.
    pub(crate) fn restored(
        held: VecDeque<HeldBuild>,
        undone: VecDeque<Undone>,
        migrations: BTreeSet<Arc<str>>,
    ) -> Self {
        Self { held, undone, migrations, ..Self::default() }
    }

    /// Oldest first.
    pub(crate) fn changes(&self) -> impl DoubleEndedIterator<Item = &Arc<Change>> {
        self.entries.iter().map(|entry| &entry.change)
    }

    /// Notes a deploy that can be rolled back. Migrations remembered from now on are its own.
    pub(crate) fn record(&mut self, change: Arc<Change>) {
        if self.entries.len() == MAX_CHANGES {
            self.entries.pop_front();
        }
        self.entries.push_back(RecordedChange { change, migrations: Vec::new() });
    }

    pub(crate) fn forget_changes(&mut self) {
        self.entries.clear();
    }

    /// Notes that a migration has run, as part of the latest deploy, and says whether it had not before.
    pub(super) fn remember_migration(&mut self, name: &Arc<str>) -> bool {
        let is_new = self.migrations.insert(name.clone());
        if is_new && let Some(latest) = self.entries.back_mut() {
            latest.migrations.push(name.clone());
        }
        is_new
    }

    pub(crate) fn next_generation(&mut self, plugin: &str) -> u64 {
        let generation = self.generations.entry(plugin.to_owned()).or_default();
        *generation += 1;
        *generation
    }

    pub(crate) fn generation(&self, plugin: &str) -> u64 {
        self.generations.get(plugin).copied().unwrap_or(0)
    }

    pub(crate) fn is_held(&self, plugin: &str, sha256: Digest) -> bool {
        self.held.iter().any(|it| it.plugin == plugin && it.sha256 == sha256)
    }

    pub(crate) fn stop_holding(&mut self, plugin: &str, sha256: Digest) {
        self.held.retain(|it| it.plugin != plugin || it.sha256 != sha256);
    }

    /// Takes back the parts of a deploy that are still live. The `culprit`'s build is then held, or
    /// with `None`, all of the deploy's builds are.
    pub(crate) fn undo(
        &mut self,
        change: &Arc<Change>,
        culprit: Option<&str>,
        artifacts: &mut Artifacts,
    ) -> Result<(), Rejection> {
        let index = self.entries.iter().position(|entry| Arc::ptr_eq(&entry.change, change));
        let Some(RecordedChange { migrations, .. }) =
            index.and_then(|index| self.entries.remove(index))
        else {
            return Err(Rejection::new(
                culprit,
                "that deploy is no longer remembered; deploy the old files instead".to_owned(),
            ));
        };
        for (plugin, Swap { before, after }) in &change.plugins {
            if !change.is_live(plugin, artifacts) {
                continue;
            }
            match before {
                Some(build) => artifacts.builds.insert(plugin.clone(), build.clone()),
                None => artifacts.builds.remove(plugin),
            };
            for name in migrations.iter().filter(|name| name.split('/').next() == Some(plugin)) {
                self.migrations.remove(name);
            }
            if let Some(sha256) = after.as_ref().and_then(|build| build.sha256)
                && culprit.is_none_or(|it| it == plugin)
            {
                self.held.push_back(HeldBuild { plugin: plugin.clone(), sha256 });
            }
        }
        let builds = change.plugins.iter().filter_map(|(plugin, Swap { after, .. })| {
            Some((plugin.clone(), after.as_ref()?.sha256?))
        });
        self.undone.drain(..(self.undone.len() + 1).saturating_sub(MAX_CHANGES));
        self.undone.push_back(Undone {
            builds: builds.collect(),
            config: change.config.as_ref().map(|Swap { after, .. }| fingerprint(after)),
        });
        self.held.drain(..self.held.len().saturating_sub(MAX_HELD));
        fn restore<T>(swap: Option<&Swap<Arc<T>>>, present: &mut Arc<T>) {
            if let Some(Swap { before, .. }) =
                swap.filter(|Swap { after, .. }| Arc::ptr_eq(after, present))
            {
                present.clone_from(before);
            }
        }
        restore(change.config.as_ref(), &mut artifacts.config);
        restore(change.assets.as_ref(), &mut artifacts.assets);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Snapshots hold fingerprints, so a new setting must stay out of one while it has its default.
    /// Otherwise a config that was rolled back would be loaded again after an upgrade.
    #[test]
    fn the_fingerprint_of_a_config_is_the_one_that_was_released() {
        assert_eq!(
            fingerprint(&Config::default()).to_string(),
            "f5f185f89476ff8083558fb5febd9751ecaa295473647e72a070464998f4e915"
        );
    }
}
