//! Systems that run once, as their deploy goes live, to fill in what is new in it.

use std::{ops::Range, sync::Arc};

use super::{
    Artifacts, History, Release,
    grants::{self, MissingGrant},
    ownership::{Owners, apply_sandbox},
    parking, stored_views,
};
use crate::{
    config::Config,
    data::schema::{Catalog, DataId, DataKind, View, builtin},
    systems::{
        api::{BindContext, Bindings, Declared, Usage},
        schedule::{self, Offsets, Plan},
    },
    util::rejection::Rejection,
};

/// A field that a build before the deploy knows, and would need again after a rollback.
pub(crate) struct Guarded {
    pub data: DataId,
    pub field: String,
    pub span: Range<usize>,
}

/// A migration that is due, as a plan of one system.
pub(crate) struct Migration {
    pub declared: Declared,
    pub plan: Arc<Plan>,
    pub bindings: Bindings,
    pub guarded: Vec<Guarded>,
}

/// These take names from limited plugins as trusted systems do.
pub(super) fn trusted_and_not_run<'a>(
    artifacts: &'a Artifacts,
    history: &'a History,
) -> impl Iterator<Item = &'a Declared> {
    let all = artifacts.builds.values().flat_map(|build| &build.migrations);
    all.filter(|it| !artifacts.is_limited(&it.plugin) && !history.migrations.contains(&it.name))
}

/// The migrations that limited plugins which the world knows have yet to run.
pub(super) fn limited_and_due(
    base: &Release,
    artifacts: &Artifacts,
    history: &History,
    stored: &Catalog,
) -> Vec<Declared> {
    let all = artifacts.builds.values().flat_map(|it| &it.migrations);
    let is_due = |it: &&Declared| {
        artifacts.is_limited(&it.plugin)
            && !history.migrations.contains(&it.name)
            && !is_newcomer(base, &it.plugin)
    };
    all.filter(is_due).map(|it| as_it_runs(it, &artifacts.config, stored)).collect()
}

fn as_it_runs(migration: &Declared, config: &Config, stored: &Catalog) -> Declared {
    let mut migration = apply_sandbox(migration.clone(), config);
    parking::reach_parked(&mut migration, stored);
    migration
}

fn is_newcomer(base: &Release, plugin: &str) -> bool {
    !base.artifacts.builds.contains_key(plugin) && !base.restored_builds.contains_key(plugin)
}

/// The grants that migrations lack to write what others own, so that one refusal lists those too.
pub(super) fn missing_grants<'a>(
    migrations: &'a [Declared],
    owners: &Owners,
    config: &Config,
) -> Vec<MissingGrant<'a>> {
    let all = migrations.iter().flat_map(|it| owners.missing_grants(it, config, |_, _| true));
    all.filter(|it| owners.names.contains_key(it.name)).collect()
}

/// The migrations that have yet to run, in order. They are remembered, and their views are stored.
pub(super) fn due(
    base: &Release,
    artifacts: &Artifacts,
    history: &mut History,
    catalog: &mut Catalog,
    owners: &mut Owners,
) -> Result<Vec<Declared>, Rejection> {
    let mut due = Vec::new();
    for (plugin, build) in &artifacts.builds {
        let twins = build.migrations.iter().enumerate().find(|&(index, migration)| {
            build.migrations[..index]
                .iter()
                .chain(&build.systems)
                .any(|it| it.name == migration.name)
        });
        if let Some((_, twin)) = twins {
            return Err(twin.refuse("it has the same name as another system; rename one"));
        }
        for migration in build.migrations.iter().filter(|it| history.remember_migration(&it.name)) {
            let migration = as_it_runs(migration, &artifacts.config, catalog);
            // A world that never held the old data has nothing to migrate.
            if base.catalog.layouts().is_empty()
                || (is_newcomer(base, plugin)
                    && !stored_views(&migration).all(|view| catalog.satisfies(view)))
            {
                continue;
            }
            owners.claim(&migration, &artifacts.config);
            let is_stored = |name: &str, field: &str| {
                catalog.id(name).is_some_and(|it| catalog.layout(it).field(field).is_some())
            };
            let missing = owners.missing_grants(&migration, &artifacts.config, is_stored);
            grants::check(&[], &missing, artifacts, owners)?;
            for view in stored_views(&migration) {
                let allowed = owners.allows(&migration, &view.name, &artifacts.config);
                let view = if allowed { view } else { &view.merely_required() };
                *catalog = catalog
                    .with_migration_view(plugin, view)
                    .map_err(|why| migration.refuse(why))?;
            }
            due.push(migration);
        }
    }
    Ok(due)
}

/// For characters that were saved before a migration.
impl Release {
    /// Of the builds that run, in the order that they run.
    pub(crate) fn migration_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.artifacts.builds.values().flat_map(|it| &it.migrations).map(|it| &it.name)
    }

    /// A migration, with a catalog that also has the old data that it reads. `None` if the character
    /// has nothing for it to work on. `saved` says whether it has a component, or a field of one.
    pub(crate) fn migration_for_character(
        &self,
        name: &str,
        saved: impl Fn(&str, Option<&str>) -> bool,
    ) -> Result<Option<(Catalog, Migration)>, Rejection> {
        let Artifacts { builds, config, assets } = &self.artifacts;
        let mut all = builds.values().flat_map(|it| &it.migrations);
        let Some(found) = all.find(|it| *it.name == *name) else { return Ok(None) };
        let declared = as_it_runs(found, config, &self.catalog);
        let components = || stored_views(&declared).filter(|it| it.kind == DataKind::Component);
        let lacks_an_old_field = |View { name, fields, .. }: &View| {
            let is_old = |field: &str| self.declared.get(name).is_none_or(|it| !it.contains(field));
            let mut required = fields.iter().filter(|it| it.default.is_none());
            required.any(|it| is_old(&it.name) && !saved(name, Some(&it.name)))
        };
        if !components().any(|it| saved(&it.name, None)) || components().any(lacks_an_old_field) {
            return Ok(None);
        }
        // A deploy checks grants only if its world has the old data.
        let missing = self.owners.missing_grants(&declared, config, |_, _| true);
        grants::check(&[], &missing, &self.artifacts, &self.owners)?;

        let mut catalog = Catalog::clone(&self.catalog);
        for view in stored_views(&declared).filter(|it| !it.name.starts_with(builtin::PREFIX)) {
            let persists = view.kind == DataKind::Component && saved(&view.name, None);
            let mut view = View { requires_name: false, persists, ..view.clone() };
            if !self.owners.allows(&declared, &view.name, config) {
                (view.renames, view.indexes) = Default::default();
            }
            for field in &mut view.fields {
                field.default.get_or_insert_default();
            }
            catalog = catalog.with_migration_view(&declared.plugin, &view)?;
        }
        let (owned, replication) = (&self.owned, &self.replication);
        let context = BindContext { catalog: &catalog, config, assets, owned, replication };
        let migration = Migration::new(declared, &Self::default(), &context)?;
        Ok(Some((catalog, migration)))
    }
}

impl Migration {
    pub(super) fn new(
        declared: Declared,
        base: &Release,
        context: &BindContext<'_>,
    ) -> Result<Self, Rejection> {
        let mut guarded: Vec<Guarded> = Vec::new();
        for (usage, view) in declared.spec.uses().filter(|(usage, _)| usage.alters()) {
            let old_fields = base.declared.get(&view.name);
            if usage == Usage::Insert && old_fields.is_some() {
                return Err(declared.refuse(format_args!(
                    "it inserts `{}`, which is not new in this deploy; write its new fields in place",
                    view.name
                )));
            }
            let Some(data) = context.catalog.id(&view.name) else { continue };
            let layout = context.catalog.layout(data);
            for field in old_fields.into_iter().flatten().filter_map(|name| layout.field(name)) {
                if !guarded.iter().any(|it| it.data == data && it.field == field.name) {
                    guarded.push(Guarded { data, field: field.name.clone(), span: field.span() });
                }
            }
        }
        let (plan, _) =
            schedule::plan(vec![declared.clone()], context.config, &mut Offsets::default())?;
        let bindings = Bindings::of(std::slice::from_ref(&declared), context)?;
        Ok(Self { declared, plan: Arc::new(plan), bindings, guarded })
    }
}
