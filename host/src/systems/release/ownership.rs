//! Whose each name is, and what a limited plugin may do with the others.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{NATIVE_PLUGIN, derived_names, grants::MissingGrant, stored_views};
use crate::{
    config::{Config, LimitedPlugin, Priority, Rules},
    data::schema::{Catalog, DataId, DataKind, MAX_NAMES, ReplicationOptions, View, builtin},
    systems::api::{Declared, SandboxLimits, Totals, Usage},
    util::rejection::Rejection,
};

fn limited_settings<'a>(plugin: &str, config: &'a Config) -> Option<&'a LimitedPlugin> {
    config.sandbox.terms_of(plugin).filter(|_| plugin != NATIVE_PLUGIN)
}

/// A plugin's extra limits, or `None` if it is trusted.
pub(crate) fn sandbox_limits(plugin: &str, config: &Config) -> Option<SandboxLimits> {
    let limited = limited_settings(plugin, config)?;
    Some(SandboxLimits {
        share: limited.share.unwrap_or(config.sandbox.share),
        may_despawn: limited.may_despawn,
    })
}

/// Marks a limited plugin's system as such, and lowers its priority to Normal.
pub(super) fn apply_sandbox(mut system: Declared, config: &Config) -> Declared {
    system.sandbox = sandbox_limits(&system.plugin, config);
    if system.sandbox.is_some() && system.spec.rates.priority < Priority::Normal {
        Arc::make_mut(&mut system.spec).priority(Priority::Normal);
    }
    system
}

/// The names that exist for a system's sake.
fn defined_names(system: &Declared) -> impl Iterator<Item = Cow<'_, str>> {
    let defined = stored_views(system).filter(|view| view.defines_name());
    defined.map(|view| Cow::from(&view.name)).chain(derived_names(system).map(Cow::from))
}

/// A name belongs to the first plugin that defined it, also while that is absent. A trusted plugin
/// that defines it takes it from a limited one, so that none can claim a name in advance.
#[derive(Clone, Default)]
pub(crate) struct Owners {
    pub names: BTreeMap<String, Arc<str>>,
    /// By name and field, the limited plugin that added the field to another's data.
    pub added_fields: BTreeMap<String, BTreeMap<String, Arc<str>>>,
    /// The plugins that were limited when they last ran. The config may no longer name them.
    pub limited: BTreeSet<Arc<str>>,
}

impl Owners {
    pub(super) fn forget_limited(&mut self, plugin: &str) {
        if self.limited.remove(plugin) {
            for fields in self.added_fields.values_mut() {
                fields.retain(|_, owner| **owner != *plugin);
            }
        }
    }

    pub(super) fn rename(&mut self, from: &str, to: &str) {
        if let Some(owner) = self.names.remove(from) {
            self.names.insert(to.to_owned(), owner);
        }
        if let Some(fields) = self.added_fields.remove(from) {
            self.added_fields.insert(to.to_owned(), fields);
        }
    }

    /// The owners with these systems running on what `stored` holds.
    pub(super) fn next(
        &self,
        systems: &[Declared],
        stored: &Catalog,
        config: &Config,
    ) -> Result<Self, Rejection> {
        let mut next = self.clone();
        let (limited, trusted): (Vec<_>, Vec<_>) =
            systems.iter().partition(|it| it.sandbox.is_some());
        for system in trusted.iter().chain(&limited) {
            next.claim(system, config);
        }
        if config.rules == Rules::Present {
            next.limited.extend(limited.iter().map(|it| it.plugin.clone()));
            for system in limited.iter().chain(&trusted) {
                next.claim_fields(system, stored);
            }
            check_room_for_names(&limited, stored)?;
        }
        let mut counts: BTreeMap<&str, u32> = BTreeMap::new();
        for owner in next.names.values().filter(|&owner| &**owner != NATIVE_PLUGIN) {
            *counts.entry(owner).or_default() += 1;
        }
        let limit = config.limits.names_per_plugin;
        let is_loaded = |plugin: &str| systems.iter().any(|it| *it.plugin == *plugin);
        let over = counts
            .into_iter()
            .find(|&(plugin, count)| count > limit && is_loaded(plugin))
            .map(|it| it.0.to_owned());
        match over {
            Some(plugin) => Err(Rejection::of_plugin(
                &plugin,
                format_args!(
                    "it has defined more than {limit} components, resources and events; define fewer, prune, or raise `limits.names_per_plugin`"
                ),
            )),
            None => Ok(next),
        }
    }

    /// The grants on data that any of these systems lack, when they run together.
    pub(super) fn all_missing_grants<'a>(
        &self,
        systems: &'a [Declared],
        config: &Config,
    ) -> Vec<MissingGrant<'a>> {
        let defined_by_owner = |name: &str, field: &str| {
            let others = systems.iter().filter(|it| self.allows(it, name, config));
            let mut fields = others
                .flat_map(stored_views)
                .filter(|it| it.name == name)
                .flat_map(|it| &it.fields);
            fields.any(|it| it.name == field && it.default.is_some())
        };
        let limited = systems.iter().filter(|it| it.sandbox.is_some());
        limited.flat_map(|it| self.missing_grants(it, config, defined_by_owner)).collect()
    }

    pub(super) fn claim(&mut self, system: &Declared, config: &Config) {
        for name in defined_names(system) {
            let outranks = |owner: &Arc<str>| {
                let was_limited = config.rules == Rules::Present && self.limited.contains(owner);
                system.sandbox.is_none()
                    && (was_limited || limited_settings(owner, config).is_some())
            };
            if self.names.get(&*name).is_none_or(outranks) {
                self.names.insert(name.into_owned(), system.plugin.clone());
            }
        }
    }

    /// A trusted system that defines a field takes it from the limited plugin that added it.
    fn claim_fields(&mut self, system: &Declared, stored: &Catalog) {
        for View { name, fields, .. } in stored_views(system) {
            let layout = stored.id(name).map(|it| stored.layout(it));
            for field in fields.iter().filter(|it| it.default.is_some()).map(|it| &it.name) {
                if system.sandbox.is_none() {
                    if let Some(added) = self.added_fields.get_mut(name) {
                        added.remove(field);
                    }
                } else if self.names.get(name) != Some(&system.plugin)
                    && layout.is_none_or(|it| it.field(field).is_none())
                {
                    let added = self.added_fields.entry(name.clone()).or_default();
                    added.entry(field.clone()).or_insert_with(|| system.plugin.clone());
                }
            }
        }
    }

    pub(super) fn allows(&self, system: &Declared, name: &str, config: &Config) -> bool {
        let is_own = || self.names.get(name) == Some(&system.plugin);
        limited_settings(&system.plugin, config)
            .is_none_or(|limited| is_own() || limited.is_granted(name))
    }

    /// The grants that a limited system lacks, to change or extend what is not its own.
    pub(super) fn missing_grants<'a>(
        &self,
        system: &'a Declared,
        config: &Config,
        field_exists: impl Fn(&str, &str) -> bool,
    ) -> Vec<MissingGrant<'a>> {
        let mut missing = Vec::new();
        let uses = system.spec.uses().filter(|(_, view)| view.kind != DataKind::Settings);
        for (usage, View { name, fields, .. }) in
            uses.filter(|(_, view)| !self.allows(system, &view.name, config))
        {
            let added = fields
                .iter()
                .find(|field| field.default.is_some() && !field_exists(name, &field.name));
            let action = match added {
                _ if usage == Usage::Hook => "hook".to_owned(),
                // Its runs are held to using these on its own entities.
                _ if name == builtin::CHILD_OF || builtin::VISIBILITY.contains(&&**name) => {
                    continue;
                }
                _ if usage.alters() => "write or send".to_owned(),
                Some(field) => format!("add the field `{}` to", field.name),
                None => continue,
            };
            let whose = self.names.get(name).map(|it| format!(" but `{it}`'s")).unwrap_or_default();
            let action = format!("{action} `{name}`, which is not its own{whose}");
            missing.push(MissingGrant { system, name, action });
        }
        missing
    }

    /// All views of stored data, with their plugins. A limited plugin has no say in the defaults or
    /// names of another's data, so its views of that only require their fields. With a grant, it
    /// still has none in what is unique, saved or may be hooked, or in which events cross the wire.
    pub(super) fn effective_views<'a>(
        &self,
        systems: &'a [Declared],
        config: &Config,
    ) -> Vec<(&'a str, Cow<'a, View>)> {
        let views =
            systems.iter().flat_map(|system| stored_views(system).map(move |view| (system, view)));
        let effective = |(system, view): (&'a Declared, &'a View)| match self
            .allows(system, &view.name, config)
        {
            true if system.sandbox.is_some()
                && self.names.get(&view.name) != Some(&system.plugin) =>
            {
                let indexes = view.indexes.keys().map(|name| (name.clone(), false)).collect();
                let mut view = View {
                    indexes,
                    hooks: None,
                    persists: false,
                    is_durable: false,
                    ..view.clone()
                };
                if view.kind == DataKind::Event {
                    view.replication = ReplicationOptions::default();
                }
                (&*system.plugin, Cow::Owned(view))
            }
            true => (&*system.plugin, Cow::Borrowed(view)),
            false => (&*system.plugin, Cow::Owned(view.merely_required())),
        };
        views.map(effective).collect()
    }

    /// A limited plugin's resources and queues must fit its total even when they are full.
    pub(super) fn check_reserve(
        &self,
        catalog: &Catalog,
        systems: &[Declared],
        config: &Config,
    ) -> Result<(), Rejection> {
        let mut reserved: BTreeMap<&str, u64> = BTreeMap::new();
        for (layout, owner) in self
            .names
            .iter()
            .filter_map(|(name, owner)| Some((catalog.layout(catalog.id(name)?), owner)))
        {
            *reserved.entry(owner).or_default() += match (layout.kind, layout.row_bytes() as u64) {
                (DataKind::Event, row) => (row * u64::from(config.events.queue_length))
                    .min(u64::from(config.events.queue_mb) << 20),
                (DataKind::Resource, row) => row,
                _ => 0,
            };
        }
        let is_over = |it: &&Declared| {
            reserved
                .get(&*it.plugin)
                .is_some_and(|&bytes| bytes > Totals::new(&config.limits, it.sandbox).world_bytes)
        };
        match systems.iter().filter(|it| it.sandbox.is_some()).find(is_over) {
            Some(system) => Err(Rejection::of_plugin(
                &system.plugin,
                "its resources and full event queues would take more than its share of `limits.world_mb_per_plugin`; define fewer or smaller ones, or raise that",
            )),
            None => Ok(()),
        }
    }

    /// Whether a plugin owns a name, or has added a field to it.
    pub(crate) fn has_data_in(&self, plugin: &str, name: &str) -> bool {
        let added = self.added_fields.get(name).into_iter().flat_map(BTreeMap::values);
        self.names.get(name).into_iter().chain(added).any(|owner| **owner == *plugin)
    }

    /// Forgets the names that the catalog has dropped, and gives each plugin's components and events.
    pub(super) fn retain_stored(&mut self, catalog: &Catalog) -> BTreeMap<Arc<str>, Arc<[DataId]>> {
        self.names.retain(|name, _| catalog.id(name).is_some());
        self.added_fields.retain(|name, fields| {
            let layout = catalog.id(name).map(|it| catalog.layout(it));
            fields.retain(|field, _| layout.is_some_and(|it| it.field(field).is_some()));
            !fields.is_empty()
        });
        let mut owned: BTreeMap<Arc<str>, Vec<DataId>> = BTreeMap::new();
        for (name, owner) in &self.names {
            let components = owned.entry(owner.clone()).or_default();
            if let Some(data) = catalog.id(name)
                && catalog.layout(data).kind != DataKind::Resource
            {
                components.push(data);
            }
        }
        for components in owned.values_mut() {
            components.sort_unstable();
        }
        owned.into_iter().map(|(owner, components)| (owner, components.into())).collect()
    }
}

/// A world never gets a name's place back, so limited plugins may fill only the first half of them.
fn check_room_for_names(limited: &[&Declared], stored: &Catalog) -> Result<(), Rejection> {
    let (mut new, most) = (BTreeSet::new(), MAX_NAMES / 2);
    for system in limited {
        new.extend(defined_names(system).filter(|name| stored.id(name).is_none()));
        if !new.is_empty() && stored.layouts().len() + new.len() > most {
            return Err(Rejection::of_plugin(
                &system.plugin,
                format_args!(
                    "it is limited, and its new names would take the world past {most} components, resources and events; declare fewer"
                ),
            ));
        }
    }
    Ok(())
}
