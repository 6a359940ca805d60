//! What a release remembers of those before it, so that a deploy can be taken back.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use super::{Build, Lineup};
use crate::{
    config::Config, rejection::Rejection, snapshot::Undone, system::Assets, world::Digest,
};

/// Deploys that can be rolled back. Each keeps the builds that it replaced in memory.
const MAX_CHANGES: usize = 8;
/// Builds that are remembered as rolled back.
const MAX_HELD: usize = 256;

/// Before and after.
type Swap<T> = (T, T);

/// How one deploy changed the lineup.
#[derive(Default)]
pub(crate) struct Change {
    pub plugins: BTreeMap<String, Swap<Option<Arc<Build>>>>,
    pub config: Option<Swap<Arc<Config>>>,
    pub assets: Option<Swap<Arc<Assets>>>,
}

/// The same for two configs that differ only by how they were launched.
pub(crate) fn fingerprint(config: &Config) -> Digest {
    Digest::of(config.launched_as(&Config::default()).to_json().as_bytes())
}

fn same<T>(a: Option<&Arc<T>>, b: Option<&Arc<T>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}

impl Change {
    pub(crate) fn between(old: &Lineup, new: &Lineup) -> Self {
        fn swap<T>(old: &Arc<T>, new: &Arc<T>) -> Option<Swap<Arc<T>>> {
            (!Arc::ptr_eq(old, new)).then(|| (old.clone(), new.clone()))
        }
        let names = old.builds.keys().chain(new.builds.keys());
        let changed = names.filter(|&name| !same(old.builds.get(name), new.builds.get(name)));
        let builds = |name: &String| {
            (name.clone(), (old.builds.get(name).cloned(), new.builds.get(name).cloned()))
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

    /// Whether what it made of this plugin still stands.
    pub(crate) fn stands(&self, plugin: &str, lineup: &Lineup) -> bool {
        self.plugins
            .get(plugin)
            .is_some_and(|(_, after)| same(after.as_ref(), lineup.builds.get(plugin)))
    }

    /// Whether its config or assets still stand, and can have changed what this plugin does.
    pub(crate) fn reaches(&self, plugin: &str, lineup: &Lineup) -> bool {
        let by_config = |(before, after): &Swap<Arc<Config>>| {
            let shared = |config: &Config| Config { plugins: BTreeMap::new(), ..config.clone() };
            Arc::ptr_eq(after, &lineup.config)
                && (before.plugins.get(plugin) != after.plugins.get(plugin)
                    || shared(before) != shared(after))
        };
        self.config.as_ref().is_some_and(by_config)
            || self.assets.as_ref().is_some_and(|(_, after)| Arc::ptr_eq(after, &lineup.assets))
    }
}

#[derive(Clone)]
struct Entry {
    change: Arc<Change>,
    migrations: Vec<Arc<str>>,
}

#[derive(Clone, Default)]
pub(crate) struct History {
    /// Oldest first.
    entries: VecDeque<Entry>,
    /// How many builds have run under each name.
    generations: BTreeMap<String, u64>,
    pub(super) held: VecDeque<(String, Digest)>,
    pub undone: VecDeque<Undone>,
    /// By their full names.
    pub migrations: BTreeSet<Arc<str>>,
}

impl History {
    /// Oldest first.
    pub(crate) fn changes(&self) -> impl DoubleEndedIterator<Item = &Arc<Change>> {
        self.entries.iter().map(|entry| &entry.change)
    }

    /// Notes a deploy that can be rolled back. Migrations remembered from now on are its own.
    pub(crate) fn record(&mut self, change: Arc<Change>) {
        if self.entries.len() == MAX_CHANGES {
            self.entries.pop_front();
        }
        self.entries.push_back(Entry { change, migrations: Vec::new() });
    }

    pub(crate) fn forget_changes(&mut self) {
        self.entries.clear();
    }

    /// Whether it is new.
    pub(super) fn remember_migration(&mut self, name: &Arc<str>) -> bool {
        let is_new = self.migrations.insert(name.clone());
        self.entries
            .back_mut()
            .filter(|_| is_new)
            .into_iter()
            .for_each(|it| it.migrations.push(name.clone()));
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
        self.held.iter().any(|(name, held)| name == plugin && *held == sha256)
    }

    pub(crate) fn release(&mut self, plugin: &str, sha256: Digest) {
        self.held.retain(|(name, held)| name != plugin || *held != sha256);
    }

    /// Takes back what still stands of a deploy. The bytes of the `culprit`, or with none of all
    /// its builds, are held.
    pub(crate) fn undo(
        &mut self,
        change: &Arc<Change>,
        culprit: Option<&str>,
        lineup: &mut Lineup,
    ) -> Result<(), Rejection> {
        let index = self.entries.iter().position(|entry| Arc::ptr_eq(&entry.change, change));
        let Some(Entry { migrations, .. }) = index.and_then(|index| self.entries.remove(index))
        else {
            return Err(Rejection::new(
                culprit,
                "that deploy is no longer remembered; deploy the old files instead".to_owned(),
            ));
        };
        for (plugin, (before, after)) in &change.plugins {
            if !change.stands(plugin, lineup) {
                continue;
            }
            match before {
                Some(build) => lineup.builds.insert(plugin.clone(), build.clone()),
                None => lineup.builds.remove(plugin),
            };
            for name in migrations.iter().filter(|name| name.split('/').next() == Some(plugin)) {
                self.migrations.remove(name);
            }
            let sha256 = after
                .as_ref()
                .and_then(|build| build.sha256)
                .filter(|_| culprit.is_none_or(|it| it == plugin));
            self.held.extend(sha256.map(|sha256| (plugin.clone(), sha256)));
        }
        let builds = change
            .plugins
            .iter()
            .filter_map(|(plugin, (_, after))| Some((plugin.clone(), after.as_ref()?.sha256?)));
        self.undone.drain(..(self.undone.len() + 1).saturating_sub(MAX_CHANGES));
        self.undone.push_back(Undone {
            builds: builds.collect(),
            config: change.config.as_ref().map(|(_, after)| fingerprint(after)),
        });
        self.held.drain(..self.held.len().saturating_sub(MAX_HELD));
        fn restore<T>(swap: Option<&Swap<Arc<T>>>, present: &mut Arc<T>) {
            if let Some((before, _)) = swap.filter(|(_, after)| Arc::ptr_eq(after, present)) {
                present.clone_from(before);
            }
        }
        restore(change.config.as_ref(), &mut lineup.config);
        restore(change.assets.as_ref(), &mut lineup.assets);
        Ok(())
    }
}
