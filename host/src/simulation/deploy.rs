//! Swapping in a new release. All that is slow has been done beforehand, off the tick thread.

use std::sync::Arc;

use super::{
    DeployOutcome, Deployed, Installed, Simulation,
    migrate::{StagedMigration, migrate},
    wiring::{bypass_removed_hooks, rewire_events, rewire_removals},
};
use crate::{
    config::Rules,
    data::{
        schema::{Catalog, DataId, builtin},
        world::World,
    },
    systems::{
        api::{AssetHashes, System, Totals},
        executor::{Environment, FaultStates, Graph, exclusive},
        release::{Change, NextRelease, Release, sandbox_limits},
    },
    util::{rejection::Rejection, text::plugin_of},
};

/// A deploy that is ready to be swapped in.
pub(crate) struct StagedDeploy {
    /// The release that it follows from. It is refused if another is live by then.
    base: Arc<Release>,
    pub release: Arc<Release>,
    pub graph: Graph,
    migrations: Vec<StagedMigration>,
    pub summary: Deployed,
    /// What goes live instead if this fails.
    pub fallback: Option<Box<Self>>,
    /// Whether faulty systems get another try, as they do when the config changes.
    pub retry_faulty: bool,
}

impl StagedDeploy {
    /// Instantiates what is new in `next`, which `change` led to from `base`. That may be slow.
    pub(crate) fn new(
        environment: &Environment,
        base: Arc<Release>,
        next: NextRelease,
        change: &Change,
        mut summary: Deployed,
    ) -> Result<Self, Rejection> {
        let NextRelease { release, migrations, pruned, reassigned } = next;
        (summary.pruned, summary.reassigned) = (pruned, reassigned);
        summary.migrations = migrations.iter().map(|it| it.declared.name.to_string()).collect();
        // New assets renew every instance, so that none keeps a stale copy.
        let is_new = |system: &System| {
            change.assets.is_some() || change.plugins.contains_key(&*system.declared.plugin)
        };
        let graph = Graph::new(environment, &release.plan, &release.bindings, is_new)?;
        let migrations = migrations
            .into_iter()
            .map(|it| StagedMigration::new(environment, it))
            .collect::<Result<_, _>>()?;
        let retry_faulty = summary.config_changed;
        Ok(Self {
            base,
            release: Arc::new(release),
            graph,
            migrations,
            summary,
            fallback: None,
            retry_faulty,
        })
    }

    /// Gives systems the fault states that a snapshot holds, where their builds are the saved ones.
    pub(crate) fn restore_faults(&mut self, faults: &FaultStates) {
        let (builds, saved) = (&self.release.artifacts.builds, &self.base.restored_builds);
        self.graph.restore_faults(faults, |plugin| {
            builds.get(plugin).and_then(|it| it.sha256).as_ref() == saved.get(plugin)
        });
        if let Some(fallback) = &mut self.fallback {
            fallback.restore_faults(faults);
        }
    }

    /// Whether a plugin has a migration in this deploy, or data in rows that it widens or makes unique.
    pub(crate) fn may_fail_for(&self, plugin: &str) -> bool {
        let Release { catalog, owners, .. } = &*self.release;
        let old = &self.base.catalog;
        let mut widened = catalog.all().filter(|&(data, _)| {
            is_widened(data, old, catalog) || may_share_keys(data, old, catalog)
        });
        self.summary.migrations.iter().any(|it| plugin_of(it) == plugin)
            || widened.any(|(_, layout)| owners.has_data_in(plugin, &layout.name))
    }
}

impl Simulation {
    /// Makes the deploy's release live, or that of its fallback, or changes nothing.
    pub(super) fn deploy(&mut self, mut staged: StagedDeploy) -> DeployOutcome {
        let (release, is_stale) =
            (staged.release.clone(), !Arc::ptr_eq(&staged.base, &self.release));
        let fallback = staged.fallback.take();
        let result = match (self.install(staged), fallback) {
            (Err(rejection), Some(mut fallback)) => {
                let left_out = fallback
                    .release
                    .set_aside
                    .keys()
                    .filter(|it| !release.set_aside.contains_key(*it));
                let mut culprits: Vec<&str> = left_out.map(String::as_str).collect();
                if let Some(&named) = culprits.iter().find(|&&it| rejection.blames(it)) {
                    culprits = vec![named];
                }
                let culprits = Rejection::new(culprits, rejection.reason);
                for it in fallback
                    .summary
                    .set_aside
                    .iter_mut()
                    .filter(|it| culprits.plugins.contains(&it.plugins[0]))
                {
                    it.reason.clone_from(&culprits.reason);
                }
                self.install(*fallback).map(|it| Installed { culprits: Some(culprits), ..it })
            }
            (result, unused) => {
                self.executor.free(unused);
                result
            }
        };
        DeployOutcome { staged: release, is_stale, result }
    }

    fn install(&mut self, staged: StagedDeploy) -> Result<Installed, Rejection> {
        let StagedDeploy { base, release, graph, migrations, summary, retry_faulty, .. } = staged;
        let mut start = self.clock().now();
        if let Err(rejection) = self.prepare_world(&base, &release, migrations) {
            self.executor.free((base, graph));
            return Err(rejection);
        }
        let world = exclusive(&mut self.world);
        bypass_removed_hooks(world, &base.bindings, &release.bindings);
        world.adopt(release.catalog.clone());
        world.set_limited(release.limited_data());
        rewire_events(world, &release);
        rewire_removals(world, &release);
        self.state.characters.unpack_carried(world, &base.catalog, &release);
        self.state.characters.note_migrations(&summary.migrations);
        self.executor.install(graph, world);
        if !summary.pruned.is_empty() && release.artifacts.config.rules == Rules::Present {
            let is_gone = |plugin: &&Arc<str>| {
                !release.owned.contains_key(*plugin)
                    && !release.artifacts.builds.contains_key(&***plugin)
            };
            for plugin in base.owned.keys().filter(is_gone) {
                self.executor.forget_startup(plugin);
            }
        }
        if retry_faulty {
            self.executor.retry_faulty();
        }
        self.release = release.clone();
        if let Some((old, new)) = base.asset_hashes.as_ref().zip(release.asset_hashes.as_ref()) {
            self.announce_assets(old, new);
        }
        self.executor.free(base);
        self.release_despawned_characters();

        let faults = self.executor.fault_states().into_iter();
        let faulty = faults.filter(|(_, it)| it.strikes > 0).map(|(system, _)| system).collect();
        let summary = Deployed { tick: self.state.tick, pause: self.lap(&mut start), ..summary };
        Ok(Installed { release, summary, faulty, culprits: None })
    }

    fn announce_assets(&mut self, old: &Arc<AssetHashes>, new: &Arc<AssetHashes>) {
        if Arc::ptr_eq(old, new) {
            return;
        }
        let removed = old.keys().filter(|name| !new.contains_key(*name));
        for name in new.keys().filter(|&name| old.get(name) != new.get(name)).chain(removed) {
            self.queue_builtin(builtin::ASSET_CHANGED, &[("name", name.as_bytes())]);
        }
    }

    /// Everything in a deploy that can still fail.
    fn prepare_world(
        &mut self,
        base: &Arc<Release>,
        next: &Release,
        migrations: Vec<StagedMigration>,
    ) -> Result<(), Rejection> {
        if !Arc::ptr_eq(base, &self.release) {
            let why = "the deploy before it failed, and it was built on that; deploy it again";
            return Err(Rejection::new([], why.to_owned()));
        }
        check_growth(&self.world, next)?;
        check_unique_fields(&self.world, next)?;
        if !migrations.is_empty() {
            let (moment, mut fork) = (self.moment(), self.world.fork());
            let mut characters = self.state.characters.clone();
            fork.adopt(next.catalog.clone());
            fork.set_limited(next.limited_data());
            characters.unpack_carried(&mut fork, &base.catalog, next);
            let migrated = migrate(&mut self.executor, fork, next, migrations, moment)?;
            self.state.characters = characters;
            self.executor.free(std::mem::replace(&mut self.world, migrated));
        }
        Ok(())
    }
}

fn is_widened(data: DataId, old: &Catalog, new: &Catalog) -> bool {
    old.layouts()
        .get(data.index())
        .is_some_and(|old| old.entity_bytes() < new.layout(data).entity_bytes())
}

/// Whether a stored component has changed, and has a field that its rows may not be unique in.
fn may_share_keys(data: DataId, old: &Catalog, new: &Catalog) -> bool {
    let layout = new.layout(data);
    layout.indexes.values().any(|&is_unique| is_unique)
        && old.layouts().get(data.index()).is_some_and(|old| **old != *layout)
}

fn check_unique_fields(world: &World, next: &Release) -> Result<(), Rejection> {
    for (data, layout) in next.catalog.by_name() {
        if may_share_keys(data, world.catalog(), &next.catalog)
            && let Some(why) = world.find_shared_key(data, &next.catalog)
        {
            let name = &layout.name;
            let reason = format!(
                "`{name}` cannot have that field unique, as {why}; give them different values first"
            );
            return Err(Rejection::new(next.owners.names.get(name).map(|it| &**it), reason));
        }
    }
    Ok(())
}

/// Refuses new fields that would take a plugin's data past its total.
fn check_growth(world: &World, next: &Release) -> Result<(), Rejection> {
    let config = &next.artifacts.config;
    let grows = |data: DataId| is_widened(data, world.catalog(), &next.catalog);
    for (plugin, owned) in &next.owned {
        let Some(&widened) = owned.iter().find(|&&data| grows(data)) else { continue };
        let limit = Totals::new(&config.limits, sandbox_limits(plugin, config)).world_bytes;
        if world.bytes_in(owned, &next.catalog) > limit {
            let name = &next.catalog.layout(widened).name;
            return Err(Rejection::of_plugin(
                plugin,
                format_args!(
                    "with the new fields of `{name}`, its components would take more than {} KiB; make them smaller, or raise `limits.world_mb_per_plugin`",
                    limit >> 10
                ),
            ));
        }
    }
    Ok(())
}
