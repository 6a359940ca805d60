//! Checks that a set of builds, assets and settings can run together, and plans them.

mod artifacts;
mod grants;
mod history;
mod ignored_config;
mod lints;
mod manifests;
mod migration;
mod ownership;
mod parking;
mod replicated;
mod request;
mod settings;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use artifacts::{Artifacts, Build, BuildFile, IdleBuild, IdleBuilds, NATIVE_PLUGIN};
pub(crate) use grants::MESSAGES_GRANT;
pub(crate) use history::{Change, HeldBuild, History, Undone, fingerprint};
pub(crate) use manifests::{check_defaults, unknown_defaults};
pub(crate) use migration::Migration;
pub(crate) use ownership::{Owners, sandbox_limits};
pub use request::Deploy;

use crate::{
    config::{Config, Rules},
    data::{
        replication::ReplicationSchema,
        schema::{Catalog, DataId, DataKind, PluginView, Rename, View, builtin, derived},
        world::LimitedData,
    },
    systems::{
        api::{AssetHashes, BindContext, Bindings, Declared, System, Usage},
        schedule::{self, Offsets, Plan},
    },
    util::{digest::Digest, rejection::Rejection},
};

/// By name, the fields that running systems declare.
pub(crate) type DeclaredFields = BTreeMap<String, BTreeSet<String>>;

/// A system's views of what the world stores.
fn stored_views(system: &Declared) -> impl Iterator<Item = &View> {
    system.spec.uses().map(|(_, view)| view).filter(|view| view.kind != DataKind::Settings)
}

/// The names of the queues that the host keeps for a system: its hooks' inboxes, and removals.
fn derived_names(system: &Declared) -> impl Iterator<Item = String> {
    system.spec.uses().filter_map(|(usage, view)| match usage {
        Usage::Hook => Some(derived::inbox_of(&system.name, &view.name)),
        Usage::Removed { .. } => Some(derived::removals_of(&view.name)),
        _ => None,
    })
}

/// Everything that is swapped between two ticks, apart from instances. It never changes: each
/// deploy makes the next one from it.
#[derive(Default)]
pub(crate) struct Release {
    /// What runs.
    pub artifacts: Artifacts,
    /// The limited plugins that are deployed, and do not run.
    pub set_aside: IdleBuilds,
    pub history: History,
    pub catalog: Arc<Catalog>,
    pub plan: Arc<Plan>,
    pub bindings: Bindings,
    pub replication: Arc<ReplicationSchema>,
    pub owners: Owners,
    /// Each plugin's own components and events, sorted.
    pub owned: BTreeMap<Arc<str>, Arc<[DataId]>>,
    /// The fields that a migration in the next deploy may not alter.
    pub declared: Arc<DeclaredFields>,
    pub offsets: Offsets,
    /// The config's entries that are ignored since a rollback.
    pub ignored_config: BTreeSet<String>,
    /// `None` before a world's first deploy, and where its snapshot does not say.
    pub asset_hashes: Option<Arc<AssetHashes>>,
    /// The builds that a restored world ran under. It is empty from the first deploy on.
    pub restored_builds: BTreeMap<String, Digest>,
}

/// What is special about a deploy.
#[derive(Clone, Default)]
pub(crate) struct DeployOptions {
    /// The limited plugins that are left out, whose data a prune keeps.
    pub set_aside: BTreeSet<String>,
    /// Drops the data that no system declares.
    pub prune: bool,
    /// Ignores entries of the config that do not fit the builds, which may be older than it.
    pub ignore_unmatched_config: bool,
}

/// A release, and what it takes to get there from the one before.
pub(crate) struct NextRelease {
    pub release: Release,
    pub migrations: Vec<Migration>,
    /// Names, and fields as `name:field`.
    pub pruned: Vec<String>,
    /// What has passed between limited and trusted plugins, in words.
    pub reassigned: Vec<String>,
}

impl Release {
    /// All that is deployed, with the builds that are set aside.
    pub(crate) fn deployed(&self) -> Artifacts {
        let mut artifacts = self.artifacts.clone();
        let idle = self.set_aside.iter().map(|(plugin, it)| (plugin.clone(), it.build.clone()));
        artifacts.builds.extend(idle);
        artifacts
    }

    /// Each limited plugin that does not run and keeps its data, with the reason.
    pub(crate) fn set_aside_reasons(&self) -> BTreeMap<&str, &str> {
        let idle = self.set_aside.iter().map(|(plugin, it)| (plugin, &it.reason));
        idle.chain(&self.history.without_build).map(|(plugin, why)| (&**plugin, &**why)).collect()
    }

    /// What the world must know to charge limited plugins for their data.
    pub(crate) fn limited_data(&self) -> LimitedData {
        let mut limited = LimitedData::default();
        for plugin in
            self.owners.limited.iter().filter(|_| self.artifacts.config.rules == Rules::Present)
        {
            let systems = self.bindings.systems.iter().enumerate();
            let own = systems.filter(|(_, it)| it.declared.plugin == *plugin).map(|it| it.0);
            limited.add(plugin, self.owned.get(plugin).map_or(&[], |it| it), own);
        }
        limited
    }

    /// This release with only the systems that `pick` picks, which then run in every tick.
    pub(crate) fn with_only(self, pick: impl Fn(&System) -> bool) -> Result<Self, Rejection> {
        let unscheduled = |system: &Arc<System>| {
            let mut declared = system.declared.clone();
            Arc::make_mut(&mut declared.spec).drop_orderings_and_divisors();
            declared
        };
        let systems = self.bindings.systems.iter().filter(|it| pick(it)).map(unscheduled).collect();
        let mut config = Config::clone(&self.artifacts.config);
        config.schedule.strict = false;
        let (plan, ordered) = schedule::plan(systems, &config, &mut Offsets::default())?;
        let Artifacts { config, assets, .. } = &self.artifacts;
        let (catalog, owned, replication) = (&self.catalog, &self.owned, &self.replication);
        let context = BindContext { catalog, config, assets, owned, replication };
        Ok(Self { plan: Arc::new(plan), bindings: Bindings::of(&ordered, &context)?, ..self })
    }

    /// Refuses a build that renames a field of the host's own data. The first release took those, so
    /// one that this world already runs is let be.
    pub(crate) fn check_new_builds(&self, artifacts: &Artifacts) -> Result<(), Rejection> {
        for (plugin, build) in &artifacts.builds {
            let is_known =
                self.artifacts.builds.get(plugin).is_some_and(|it| Arc::ptr_eq(it, build))
                    || build.sha256.is_some_and(|it| self.restored_builds.get(plugin) == Some(&it));
            if is_known {
                continue;
            }
            for system in build.systems.iter().chain(&build.migrations) {
                for view in stored_views(system) {
                    if let Some(Rename { name, former }) = view.renames.first()
                        && builtin::definition(&view.name).is_some()
                    {
                        return Err(system.refuse(format_args!(
                            "it renames `{former}` of `{}` to `{name}`, but that data is the host's; \
                             use the host's name for the field, and drop the rename",
                            view.name
                        )));
                    }
                }
            }
        }
        Ok(())
    }

    /// The release that follows this one, if the artifacts can run together.
    pub(crate) fn next(
        &self,
        given: Artifacts,
        mut history: History,
        options: &DeployOptions,
    ) -> Result<NextRelease, Rejection> {
        let may_ignore =
            |entry: &str| options.ignore_unmatched_config || self.ignored_config.contains(entry);
        let (artifacts, ignored_config) = ignored_config::without_unmatched(&given, may_ignore);
        let Artifacts { config, assets, .. } = &artifacts;
        artifacts.check_assets()?;
        manifests::check_needs(&artifacts, &options.set_aside)?;
        let mut systems = artifacts.systems()?;

        // The data: whose it is, and how it is stored.
        let (mut stored, mut owners) = (self.catalog.successor(), self.owners.clone());
        let (mut claimants, mut reassigned) = (systems.clone(), Vec::new());
        if config.rules == Rules::Present {
            claimants.extend(migration::trusted_and_not_run(&artifacts, &history).cloned());
            reassigned = parking::make_way(&mut stored, &mut owners, &claimants);
            for system in &mut systems {
                parking::reach_parked(system, &stored);
            }
        }
        let host_views = host_views(&systems);
        let all_views = || host_views.iter().chain(systems.iter().flat_map(stored_views));
        let mut owners = owners.next(&claimants, &stored, config)?;
        let pending = migration::limited_and_due(self, &artifacts, &history, &stored);
        let mut on_data = owners.all_missing_grants(&claimants, config);
        on_data.extend(migration::missing_grants(&pending, &owners, config));
        let effective = owners.effective_views(&systems, config);
        let plugin_views = effective.iter().map(|(plugin, view)| PluginView { plugin, view });
        let of_host = host_views.iter().map(|view| PluginView { plugin: builtin::HOST, view });
        let catalog = stored.with_views(of_host.chain(plugin_views.clone()));
        // A missing grant may be why there is no new catalog, and then the old one has to do.
        on_data.extend(grants::missing_for_indexes(
            &systems,
            catalog.as_ref().unwrap_or(&self.catalog),
            |system, name| owners.allows(system, name, config),
        ));
        grants::check(&systems, &on_data, &artifacts, &owners)?;
        let mut catalog = catalog?;
        let mut derived_views = Vec::new();
        for system in &systems {
            grants::check_constraints(system, &catalog)?;
            for name in derived_names(system) {
                catalog.add_derived(&system.plugin, &name)?;
                derived_views.push(View::event(name));
            }
        }
        let mut pruned = Vec::new();
        if options.prune {
            let is_kept =
                |name: &str| options.set_aside.iter().any(|it| owners.has_data_in(it, name));
            let kept = catalog.by_name().filter(|(_, it)| is_kept(&it.name));
            let kept: Vec<View> =
                kept.map(|(_, it)| View { persists: it.persists, ..it.as_view() }).collect();
            (catalog, pruned) = catalog.pruned(
                &self.catalog,
                host_views
                    .iter()
                    .chain(&derived_views)
                    .chain(&kept)
                    .chain(systems.iter().flat_map(stored_views)),
            );
        }
        let due = migration::due(self, &artifacts, &mut history, &mut catalog, &mut owners)?;
        catalog.update_derived();
        catalog.check_storable(&self.catalog)?;
        let owned = owners.retain_stored(&catalog);
        owners.check_reserve(&catalog, &systems, config)?;
        let declared = declared_fields(all_views());
        let replication = replicated::schema(plugin_views, &catalog, &owners, config)?;
        for system in &systems {
            grants::check_client_events(system, &replication)?;
        }

        // The systems: their order, and their ports.
        let mut offsets = self.offsets.clone();
        let (mut plan, ordered) = schedule::plan(systems, config, &mut offsets)?;
        plan.notes.extend(settings::check(&artifacts, &options.set_aside, &catalog)?);
        plan.notes.extend(ignored_config.iter().map(|entry| ignored_config::note(entry)));
        plan.notes.extend(lints::notes(&ordered, &artifacts, &catalog));
        let context = BindContext {
            catalog: &catalog,
            config,
            assets,
            owned: &owned,
            replication: &replication,
        };
        let bindings = Bindings::of(&ordered, &context)?;
        let migrations = due
            .into_iter()
            .map(|it| Migration::new(it, self, &context))
            .collect::<Result<_, _>>()?;

        let known_hashes =
            self.asset_hashes.clone().filter(|_| Arc::ptr_eq(assets, &self.artifacts.assets));
        let release = Self {
            asset_hashes: Some(known_hashes.unwrap_or_else(|| assets.hashes().into())),
            artifacts: given,
            set_aside: IdleBuilds::new(),
            history,
            catalog: Arc::new(catalog),
            plan: Arc::new(plan),
            bindings,
            replication: Arc::new(replication),
            owners,
            owned,
            declared: Arc::new(declared),
            offsets,
            ignored_config,
            restored_builds: BTreeMap::new(),
        };
        Ok(NextRelease { release, migrations, pruned, reassigned })
    }
}

/// The data that the host defines, with a queue of answers for each plugin that takes them.
fn host_views(systems: &[Declared]) -> Vec<View> {
    let mut views = builtin::views();
    for system in systems {
        if stored_views(system).any(|view| view.name.starts_with(builtin::ANSWER)) {
            views.push(builtin::answer_view(&builtin::answers_of(&system.plugin)));
        }
    }
    views
}

fn declared_fields<'a>(views: impl Iterator<Item = &'a View>) -> DeclaredFields {
    let mut declared = DeclaredFields::new();
    for view in views {
        let fields = view.fields.iter().map(|field| field.name.clone());
        declared.entry(view.name.clone()).or_default().extend(fields);
    }
    declared
}
