//! What the config must grant a plugin, and what no grant gives.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use super::{Artifacts, NATIVE_PLUGIN, ownership::Owners};
use crate::{
    config::{Config, LimitedPlugin, Manifest},
    data::{
        replication::ReplicationSchema,
        schema::{Catalog, DataKind, View, builtin},
    },
    systems::api::{Declared, Mode, Usage},
    util::{
        rejection::Rejection,
        text::{closest, printable, suggest},
    },
};

/// The grant that lets a limited plugin send messages.
pub(crate) const MESSAGES_GRANT: &str = "tickwright.messages";
/// A refusal explains this many, and its config has all.
const MAX_EXPLAINED: usize = 20;

/// A grant that a limited plugin lacks.
pub(super) struct MissingGrant<'a> {
    pub system: &'a Declared,
    pub name: &'a str,
    /// What the system would do, as in "it would…".
    pub action: String,
}

/// All that one plugin lacks, each with the reason why it needs it.
#[derive(Default)]
struct Missing<'a> {
    grants: BTreeMap<&'a str, String>,
    may_despawn: bool,
    /// Grants that it has which name nothing, each with the missing one that it is close to.
    misspelt: BTreeMap<&'a str, &'a str>,
    /// Whether its manifest leaves any of the grants out.
    is_unasked: bool,
    services: BTreeMap<&'a str, String>,
}

/// Refuses the first plugin that lacks any grant, and lists all that it lacks. `on_data` has those
/// that `systems` need for others' data.
pub(super) fn check(
    systems: &[Declared],
    on_data: &[MissingGrant<'_>],
    artifacts: &Artifacts,
    owners: &Owners,
) -> Result<(), Rejection> {
    let config = &*artifacts.config;
    let terms_of =
        |plugin: &str| config.sandbox.terms_of(plugin).filter(|_| plugin != NATIVE_PLUGIN);
    let mut all: BTreeMap<&str, Missing<'_>> = BTreeMap::new();
    for MissingGrant { system, name, action } in on_data {
        let missing = all.entry(&system.plugin).or_default();
        missing.grants.entry(name).or_insert_with(|| format!("system {system} would {action}"));
    }
    for system in systems {
        add_outside(
            system,
            terms_of(&system.plugin),
            config,
            owners,
            all.entry(&system.plugin).or_default(),
        )?;
    }
    for (plugin, mut missing) in all {
        let terms = terms_of(plugin);
        if let Some((terms, build)) = terms.zip(artifacts.builds.get(plugin)) {
            let manifest = &build.package.manifest;
            add_asked(manifest, terms, &mut missing);
            let asked =
                LimitedPlugin { grants: manifest.grants.clone(), ..LimitedPlugin::default() };
            missing.is_unasked = missing.grants.keys().any(|it| !asked.is_granted(it));
            let is_name = |it: &str| {
                it.ends_with('*')
                    || it == MESSAGES_GRANT
                    || owners.names.contains_key(it)
                    || builtin::definition(it).is_some()
            };
            let unknown = terms.grants.iter().filter(|it| !is_name(it));
            missing.misspelt = unknown
                .filter_map(|it| Some((&**it, closest(it, missing.grants.keys().copied())?)))
                .collect();
        }
        if !missing.grants.is_empty() || missing.may_despawn || !missing.services.is_empty() {
            return Err(Rejection::new([plugin], explain(plugin, &missing, terms, config)));
        }
    }
    Ok(())
}

/// The grants that limited systems lack, to search others' fields that have no index.
pub(super) fn missing_for_indexes<'a>(
    systems: &'a [Declared],
    catalog: &Catalog,
    is_allowed: impl Fn(&Declared, &str) -> bool,
) -> Vec<MissingGrant<'a>> {
    let mut missing = Vec::new();
    for system in systems.iter().filter(|it| it.sandbox.is_some()) {
        for (usage, view) in system.spec.uses() {
            if let Usage::Index { field } = usage
                && let Some(layout) = catalog.id(&view.name).map(|it| catalog.layout(it))
                && let Some(field) = layout.field(&view.fields[field].name)
                && !layout.indexes.contains_key(&field.name)
                && !is_allowed(system, &view.name)
            {
                let action =
                    format!("index `{}` of `{}`, which is not its own", field.name, view.name);
                missing.push(MissingGrant { system, name: &view.name, action });
            }
        }
    }
    missing
}

/// Adds what a system lacks to reach players and services.
fn add_outside<'a>(
    system: &'a Declared,
    terms: Option<&LimitedPlugin>,
    config: &Config,
    owners: &Owners,
    missing: &mut Missing<'a>,
) -> Result<(), Rejection> {
    let plugin = &*system.plugin;
    for access in &system.spec.accesses {
        let is_message = |view: &Arc<View>| {
            view.kind == DataKind::Event
                && view.replication.receivers().next().is_some()
                && owners.names.get(&view.name) == Some(&system.plugin)
        };
        let usage =
            if access.views.iter().any(is_message) { Usage::Messages } else { access.usage };
        match usage {
            Usage::Door if terms.is_some() => return Err(system.refuse(
                "its plugin is limited, so it cannot kick, block or transfer players; send an event to a trusted one",
            )),
            Usage::Messages if terms.is_some_and(|it| !it.is_granted(MESSAGES_GRANT)) => {
                let why = || format!("system {system} would send messages to players");
                missing.grants.entry(MESSAGES_GRANT).or_insert_with(why);
            }
            Usage::Ask { service } => {
                let name = &system.spec.services[service];
                let which = match config.services.get(name) {
                    Some(service) if plugin == NATIVE_PLUGIN || service.plugins.iter().any(|it| it == plugin) => continue,
                    Some(_) => "is not granted to it".to_owned(),
                    None if config.services.is_empty() => "is not in `[services]`".to_owned(),
                    None => format!("is not in `[services]`; {}", suggest(name, config.services.keys().map(String::as_str))),
                };
                let why = || format!("system {system} asks the service `{name}`, which {which}");
                missing.services.entry(name).or_insert_with(why);
            }
            _ => {}
        }
    }
    Ok(())
}

/// Adds the rights that no declaration shows the need for. Without them it would fault later.
fn add_asked(manifest: &Manifest, terms: &LimitedPlugin, missing: &mut Missing<'_>) {
    missing.may_despawn = manifest.may_despawn && !terms.may_despawn;
    if manifest.grants.iter().any(|it| it == builtin::CHILD_OF)
        && !terms.is_granted(builtin::CHILD_OF)
    {
        let why = "its manifest asks to link, and so to despawn, entities that it did not spawn";
        missing.grants.insert(builtin::CHILD_OF, why.to_owned());
    }
}

fn explain(
    plugin: &str,
    missing: &Missing<'_>,
    terms: Option<&LimitedPlugin>,
    config: &Config,
) -> String {
    let mut text = match terms {
        Some(_) => format!("`{plugin}` is limited, and lacks grants:"),
        None => format!("`{plugin}` lacks grants:"),
    };
    let reasons = missing.grants.values().chain(missing.services.values());
    for why in reasons.clone().take(MAX_EXPLAINED) {
        _ = write!(text, "\n  {why}");
    }
    if let Some(more @ 1..) = reasons.count().checked_sub(MAX_EXPLAINED) {
        _ = write!(text, "\n  and {more} more");
    }
    if missing.may_despawn {
        text += "\n  its manifest asks to despawn entities that it did not spawn";
    }
    let granted = terms.map_or(&[][..], |it| &it.grants);
    for (grant, meant) in &missing.misspelt {
        _ = write!(
            text,
            "\n  it is granted `{}`, which seems to be `{meant}` misspelt",
            printable(grant, 100)
        );
    }
    if missing.is_unasked {
        text += "\nIts author should list them under `grants` in plugin.toml, which is all that `dev` needs.";
    }
    text += "\nTo allow that, put this in the config, in place of the same keys:\n";
    if !missing.grants.is_empty() || missing.may_despawn {
        _ = write!(text, "\n[sandbox.limited.{}]\n", toml_key(plugin));
    }
    if !missing.grants.is_empty() {
        let all = granted
            .iter()
            .map(String::as_str)
            .filter(|it| !missing.misspelt.contains_key(it))
            .chain(missing.grants.keys().copied());
        _ = writeln!(text, "grants = {}", toml_list(all));
    }
    if missing.may_despawn {
        text += "may_despawn = true\n";
    }
    for &name in missing.services.keys() {
        let service = config.services.get(name);
        let all =
            service.into_iter().flat_map(|it| &it.plugins).map(String::as_str).chain([plugin]);
        _ = writeln!(text, "\n[services.{}]\nplugins = {}", toml_key(name), toml_list(all));
        if service.is_none() {
            text += "# url = \"where the service is\"\n";
        }
    }
    text.trim_end().to_owned()
}

fn toml_key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { name.to_owned() } else { toml::Value::from(name).to_string() }
}

fn toml_list<'a>(items: impl Iterator<Item = &'a str>) -> toml::Value {
    toml::Value::Array(items.map(toml::Value::from).collect())
}

/// Refuses a limited system that would make another's field unique, or set the rules for hooks on
/// another's event. Either would decide what becomes of the game's own runs.
/// Nor may it change who sees what, or how another's data is saved.
pub(super) fn check_constraints(system: &Declared, catalog: &Catalog) -> Result<(), Rejection> {
    for (usage, View { name, .. }) in system.spec.uses().filter(|_| system.sandbox.is_some()) {
        if usage.mode() == Some(Mode::Write) && builtin::VISIBILITY.contains(&&**name) {
            return Err(system.refuse(format_args!(
                "its plugin is limited, so it cannot write `{name}`; give that to its own entities as it spawns them"
            )));
        }
    }
    for view in super::stored_views(system).filter(|_| system.sandbox.is_some()) {
        let Some(layout) = catalog.id(&view.name).map(|it| catalog.layout(it)) else { continue };
        let is_unique = |name: &str| {
            layout.field(name).is_some_and(|it| layout.indexes.get(&it.name) == Some(&true))
        };
        let what = match view.indexes.iter().find(|&(name, &unique)| unique && !is_unique(name)) {
            Some((field, _)) => format!("make `{field}` unique in"),
            None if view.hooks.is_some() && layout.hooks.is_none() => "allow hooks on".to_owned(),
            None if view.persists && !layout.persists => "have characters keep".to_owned(),
            None if view.is_durable && !layout.is_durable => "hold back".to_owned(),
            None => continue,
        };
        return Err(system.refuse(format_args!(
            "its plugin is limited, and would {what} `{}`, which is not its own; drop that",
            view.name
        )));
    }
    Ok(())
}

/// Refuses a limited system that would open another's event to clients, in either direction.
pub(super) fn check_client_events(
    system: &Declared,
    replication: &ReplicationSchema,
) -> Result<(), Rejection> {
    let events = super::stored_views(system).filter(|it| it.kind == DataKind::Event);
    for View { name, replication: options, .. } in events.filter(|_| system.sandbox.is_some()) {
        let is_message = || replication.messages.iter().any(|it| *it.event.name == *name);
        let what = if options.is_command && replication.command(name).is_none() {
            "let clients send"
        } else if options.receivers().next().is_some() && !is_message() {
            "send clients"
        } else {
            continue;
        };
        return Err(system.refuse(format_args!(
            "its plugin is limited, and would {what} `{name}`, which is not its own; use an event of its own"
        )));
    }
    Ok(())
}
