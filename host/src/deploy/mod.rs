//! Checks that a set of builds, assets and settings can run together, and plans them.

mod history;
mod leftovers;
mod migration;
mod ownership;
mod reach;
mod request;
mod settings;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub(crate) use history::{Change, History, fingerprint};
pub(crate) use migration::Migration;
pub(crate) use ownership::restraint_of;
pub use request::Deploy;

use self::ownership::Owners;
use crate::{
    config::Config,
    rejection::Rejection,
    replication::Prospectus,
    schedule::{self, Offsets, Plan},
    schema::{Catalog, DataId, DataKind, View, ViewField, builtin},
    snapshot::{DeclaredFields, Deploys},
    system::{Assets, Bindings, Declared, Surroundings, Usage},
    world::Digest,
};

/// The plugin that the embedder's own systems belong to.
pub(crate) const NATIVE_PLUGIN: &str = "native";
/// Planning takes memory in proportion to the square of this.
const MAX_SYSTEMS: usize = 8192;

/// What one file declares.
pub(crate) struct Build {
    /// Of the file. Native systems have none.
    pub sha256: Option<Digest>,
    /// The file, for snapshots and recordings.
    pub wasm: Arc<[u8]>,
    pub systems: Vec<Declared>,
    /// In the order that they run.
    migrations: Vec<Declared>,
}

impl Build {
    pub(crate) fn new(file: Option<(Digest, Arc<[u8]>)>, declared: Vec<Declared>) -> Arc<Self> {
        let (sha256, wasm) = file.unzip();
        let (migrations, systems) = declared.into_iter().partition(|it| it.spec.migration);
        Arc::new(Self { sha256, wasm: wasm.unwrap_or_default(), systems, migrations })
    }

    fn settings(&self) -> impl Iterator<Item = &ViewField> {
        let views = self.systems.iter().chain(&self.migrations).flat_map(|it| it.spec.uses());
        views.filter(|&(usage, _)| usage == Usage::Settings).flat_map(|(_, view)| &view.fields)
    }
}

/// The ingredients of a release.
#[derive(Clone, Default)]
pub(crate) struct Lineup {
    pub builds: BTreeMap<String, Arc<Build>>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
}

impl Lineup {
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, Digest, &Arc<[u8]>)> {
        self.builds
            .iter()
            .filter_map(|(name, build)| Some((name.as_str(), build.sha256?, &build.wasm)))
    }

    /// With the operator's overrides and restraints on them.
    fn systems(&self) -> Result<Vec<Declared>, Rejection> {
        let adjusted = |system: &Declared| {
            let system = match self.config.systems.get(&*system.name) {
                Some(with) => system.overridden(with)?,
                None => system.clone(),
            };
            Ok(ownership::restrain(system, &self.config))
        };
        let systems = self.builds.values().flat_map(|build| &build.systems);
        if systems.clone().count() > MAX_SYSTEMS {
            let reason =
                format!("the plugins declare more than {MAX_SYSTEMS} systems in all; remove some");
            return Err(Rejection::new([], reason));
        }
        systems.map(adjusted).collect()
    }

    fn check_assets(&self) -> Result<(), Rejection> {
        let limit = self.config.limits.assets_mb;
        if self.assets.total_bytes() > u64::from(limit) << 20 {
            let reason = format!(
                "the assets take more than {limit} MiB; remove some, or raise `limits.assets_mb`"
            );
            return Err(Rejection::new([], reason));
        }
        Ok(())
    }
}

/// A system's views of what the world stores.
fn stored_views(system: &Declared) -> impl Iterator<Item = &View> {
    system.spec.uses().map(|(_, view)| view).filter(|view| view.kind != DataKind::Settings)
}

/// Everything that is swapped between two ticks, apart from instances. It never changes.
#[derive(Default)]
pub(crate) struct Release {
    pub lineup: Lineup,
    pub history: History,
    pub catalog: Arc<Catalog>,
    pub plan: Arc<Plan>,
    pub bindings: Bindings,
    pub prospectus: Arc<Prospectus>,
    /// Each plugin's own components, sorted.
    pub owned: BTreeMap<Arc<str>, Arc<[DataId]>>,
    declared: Arc<DeclaredFields>,
    /// The builds that ran in the world that it was restored from.
    restored_builds: BTreeMap<String, Digest>,
    /// The config's entries that are ignored.
    leftovers: BTreeSet<String>,
    owners: Owners,
    offsets: Offsets,
}

/// What is special about a deploy.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub prune: bool,
    /// Its builds may be older than the config.
    pub may_go_back: bool,
}

/// A release, and what it takes to get there from the one before.
pub(crate) struct Succession {
    pub release: Release,
    pub migrations: Vec<Migration>,
    /// Names, and fields as `name:field`.
    pub pruned: Vec<String>,
}

impl Release {
    /// What a restored world's first deploy follows from.
    pub(crate) fn restored(saved: &Deploys, catalog: Arc<Catalog>) -> Self {
        let mut history = History::default();
        (history.held, history.migrations, history.undone) =
            (saved.held.clone(), saved.migrations.clone(), saved.undone.clone());
        Self {
            history,
            catalog,
            owners: Owners(saved.owners.clone()),
            declared: saved.declared.clone(),
            restored_builds: saved.builds.clone(),
            leftovers: saved.leftovers.clone(),
            offsets: saved.offsets.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn save(&self) -> Deploys {
        Deploys {
            builds: self
                .lineup
                .files()
                .map(|(name, sha256, _)| (name.to_owned(), sha256))
                .collect(),
            held: self.history.held.clone(),
            migrations: self.history.migrations.clone(),
            owners: self.owners.0.clone(),
            undone: self.history.undone.clone(),
            leftovers: self.leftovers.clone(),
            declared: self.declared.clone(),
            offsets: self.offsets.clone(),
        }
    }

    /// Refuses a build that renames a field of the host's own data. The first release took those, so
    /// one that this world already runs is let be.
    pub(crate) fn check_new_builds(&self, lineup: &Lineup) -> Result<(), Rejection> {
        for (plugin, build) in &lineup.builds {
            let is_known = self.lineup.builds.get(plugin).is_some_and(|it| Arc::ptr_eq(it, build))
                || build.sha256.is_some_and(|it| self.restored_builds.get(plugin) == Some(&it));
            if is_known {
                continue;
            }
            for system in build.systems.iter().chain(&build.migrations) {
                for view in stored_views(system) {
                    if let Some((name, former)) = view.renames.first()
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

    /// What follows this release, if the lineup holds together.
    pub(crate) fn succeed(
        &self,
        whole: Lineup,
        mut history: History,
        Terms { prune, may_go_back }: Terms,
    ) -> Result<Succession, Rejection> {
        let (lineup, leftovers) =
            leftovers::set_apart(&whole, |entry| may_go_back || self.leftovers.contains(entry));
        lineup.check_assets()?;
        let (systems, mut builtin) = (lineup.systems()?, builtin::views());
        let answers = systems
            .iter()
            .filter(|system| stored_views(system).any(|it| it.name.starts_with(builtin::ANSWER)));
        builtin.extend(
            answers.map(|system| builtin::answer_view(&builtin::answers_of(&system.plugin))),
        );
        let Lineup { config, assets, .. } = &lineup;
        systems.iter().try_for_each(|system| reach::check(system, config))?;
        let mut owners = self.owners.succeed(&systems, config)?;
        let views = owners.effective_views(&systems, config);
        let views = views.iter().map(|(plugin, view)| (*plugin, &**view));
        let mut catalog = self
            .catalog
            .with_views(builtin.iter().map(|view| ("tickwright", view)).chain(views.clone()))?;
        let mut pruned = Vec::new();
        if prune {
            (catalog, pruned) = catalog
                .pruned(&self.catalog, builtin.iter().chain(systems.iter().flat_map(stored_views)));
        }
        let due = migration::due(self, &lineup, &mut history, &mut catalog, &mut owners)?;
        catalog.check_storable(&self.catalog)?;
        let owned = owners.settle(&catalog);
        owners.check_reserve(&catalog, &systems, config)?;
        let mut declared = DeclaredFields::new();
        for view in builtin.iter().chain(systems.iter().flat_map(stored_views)) {
            declared
                .entry(view.name.clone())
                .or_default()
                .extend(view.fields.iter().map(|field| field.name.clone()));
        }
        let prospectus = Arc::new(reach::prospectus(views, &catalog, config)?);

        let mut offsets = self.offsets.clone();
        let (mut plan, ordered) = schedule::plan(systems, config, &mut offsets)?;
        plan.notes.extend(settings::check(&lineup, &catalog)?);
        plan.notes.extend(leftovers.iter().map(|entry| leftovers::note(entry)));
        let surroundings = Surroundings { catalog: &catalog, config, assets, owned: &owned };
        let mut bindings = Bindings::default();
        ordered.iter().try_for_each(|system| bindings.bind(system, &surroundings))?;
        let migrations = due
            .into_iter()
            .map(|it| Migration::new(it, self, &surroundings))
            .collect::<Result<_, _>>()?;
        let (catalog, plan) = (Arc::new(catalog), Arc::new(plan));
        let release = Self {
            lineup: whole,
            leftovers,
            history,
            catalog,
            plan,
            bindings,
            prospectus,
            owned,
            declared: declared.into(),
            restored_builds: BTreeMap::new(),
            owners,
            offsets,
        };
        Ok(Succession { release, migrations, pruned })
    }
}
