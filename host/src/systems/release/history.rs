//! What a release remembers of those before it, so that a deploy can be taken back.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use super::{Artifacts, Build, NATIVE_PLUGIN};
use crate::{
    config::Config,
    systems::api::Assets,
    util::{digest::Digest, rejection::Rejection, text::plugin_of},
};

/// Deploys that can be rolled back. Each keeps the builds that it replaced in memory. Those that
/// concern only limited plugins are counted apart, so that they push out no other.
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
    /// The plugins that it concerns, if all of them are limited and it changes nothing but their
    /// builds and their own settings.
    pub limited_scope: Option<BTreeSet<String>>,
    /// The plugins that were trusted before it.
    trusted_before: BTreeSet<String>,
}

/// A hash of a config that leaves out the settings which come with a launch.
pub(crate) fn fingerprint(config: &Config) -> Digest {
    Digest::of(config.with_launch_settings_of(&Config::default()).to_json().as_bytes())
}

fn same<T>(a: Option<&Arc<T>>, b: Option<&Arc<T>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

fn differing_keys<'a, T: PartialEq>(
    a: &'a BTreeMap<String, T>,
    b: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = &'a String> {
    a.keys().chain(b.keys()).filter(|&key| a.get(key) != b.get(key))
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
        let mut change = Self {
            plugins: changed.map(builds).collect(),
            config: swap(&old.config, &new.config),
            assets: swap(&old.assets, &new.assets),
            limited_scope: None,
            trusted_before: old.builds.keys().filter(|it| !old.is_limited(it)).cloned().collect(),
        };
        change.limited_scope = change.scope().filter(|it| it.iter().all(|it| new.is_limited(it)));
        change
    }

    /// The plugins that it concerns, unless it changes what all share.
    fn scope(&self) -> Option<BTreeSet<String>> {
        let mut scope: BTreeSet<String> = self.plugins.keys().cloned().collect();
        if let Some(Swap { before, after }) = &self.config {
            let shared = |config: &Config| Config {
                plugins: BTreeMap::new(),
                systems: BTreeMap::new(),
                ..config.clone()
            };
            if shared(before) != shared(after) {
                return None;
            }
            let names = differing_keys(&before.plugins, &after.plugins)
                .chain(differing_keys(&before.systems, &after.systems));
            scope.extend(names.map(|name| plugin_of(name).to_owned()));
        }
        self.assets.is_none().then_some(scope)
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
    /// The limited plugins that nobody removed, and that a restart or a rollback left with no build,
    /// each with the reason. They count as set aside, so that a prune keeps their data.
    pub without_build: BTreeMap<String, String>,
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
        let is_alike = |it: &RecordedChange| {
            it.change.limited_scope.is_some() == change.limited_scope.is_some()
        };
        if self.entries.iter().filter(|it| is_alike(it)).count() == MAX_CHANGES
            && let Some(oldest) = self.entries.iter().position(is_alike)
        {
            self.entries.remove(oldest);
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

    /// The plugin with the most builds here forgets one first, so that it pushes out no other's.
    fn hold(&mut self, plugin: &str, sha256: Digest) {
        self.held.push_back(HeldBuild { plugin: plugin.to_owned(), sha256 });
        if self.held.len() > MAX_HELD {
            let count = |plugin: &str| self.held.iter().filter(|it| it.plugin == plugin).count();
            let most = (0..self.held.len()).rev().max_by_key(|&it| count(&self.held[it].plugin));
            self.held.remove(most.unwrap_or_default());
        }
    }

    /// Takes back the parts of a deploy that are still live. The `culprit`'s build is then held, or
    /// with `None`, all of the deploy's builds are. A limited culprit takes back only its own build.
    pub(crate) fn undo(
        &mut self,
        change: &Arc<Change>,
        culprit: Option<&str>,
        artifacts: &mut Artifacts,
    ) -> Result<(), Rejection> {
        let Some(index) = self.entries.iter().position(|it| Arc::ptr_eq(&it.change, change)) else {
            return Err(Rejection::new(
                culprit,
                "that deploy is no longer remembered; deploy the old files instead".to_owned(),
            ));
        };
        let only = culprit.filter(|it| artifacts.is_limited(it));
        for (plugin, Swap { before, after }) in &change.plugins {
            if only.is_some_and(|it| it != plugin) || !change.is_live(plugin, artifacts) {
                continue;
            }
            match before {
                Some(build) => artifacts.builds.insert(plugin.clone(), build.clone()),
                None => artifacts.builds.remove(plugin),
            };
            let migrations = self.entries[index].migrations.iter();
            for name in migrations.filter(|name| plugin_of(name) == plugin) {
                self.migrations.remove(name);
            }
            if let Some(sha256) = after.as_ref().and_then(|build| build.sha256)
                && culprit.is_none_or(|it| it == plugin)
            {
                self.hold(plugin, sha256);
            }
        }
        let is_all =
            change.plugins.len() == 1 && change.config.is_none() && change.assets.is_none();
        if only.is_none() || is_all {
            self.entries.remove(index);
        }
        if only.is_none() {
            self.note_undone(change);
            change.restore_settings(artifacts);
        }
        Ok(())
    }

    fn note_undone(&mut self, change: &Change) {
        let builds = change.plugins.iter().filter_map(|(plugin, Swap { after, .. })| {
            Some((plugin.clone(), after.as_ref()?.sha256?))
        });
        self.undone.drain(..(self.undone.len() + 1).saturating_sub(MAX_CHANGES));
        self.undone.push_back(Undone {
            builds: builds.collect(),
            config: change.config.as_ref().map(|Swap { after, .. }| fingerprint(after)),
        });
    }
}

impl Change {
    /// Puts back the config and assets from before it, unless later ones are live.
    fn restore_settings(&self, artifacts: &mut Artifacts) {
        fn restore<T>(swap: Option<&Swap<Arc<T>>>, present: &mut Arc<T>) {
            if let Some(Swap { before, .. }) =
                swap.filter(|Swap { after, .. }| Arc::ptr_eq(after, present))
            {
                present.clone_from(before);
            }
        }
        let undone = artifacts.config.clone();
        restore(self.config.as_ref(), &mut artifacts.config);
        restore(self.assets.as_ref(), &mut artifacts.assets);

        // A plugin that came in under limits must not be trusted because the older config lacks them.
        let unbound = artifacts
            .builds
            .keys()
            .filter(|it| *it != NATIVE_PLUGIN && !self.trusted_before.contains(*it));
        for plugin in unbound {
            if let Some(terms) = undone.sandbox.terms_of(plugin)
                && artifacts.config.sandbox.terms_of(plugin).is_none()
            {
                let sandbox = &mut Arc::make_mut(&mut artifacts.config).sandbox;
                sandbox.trusted.retain(|it| it != plugin);
                sandbox.limited.insert(plugin.clone(), terms.clone());
            }
        }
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
