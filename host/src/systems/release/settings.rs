//! Holds the config's tables for plugins and systems against what the plugins declare.

use std::collections::BTreeSet;

use super::Artifacts;
use crate::{
    data::schema::Catalog,
    systems::schedule::{Note, NoteKind},
    util::{
        rejection::Rejection,
        text::{closest, plugin_of, printable, suggest},
    },
};

/// Refuses unknown keys. A table for an absent plugin is only noted, since it may come later.
pub(super) fn check(
    Artifacts { builds, config, .. }: &Artifacts,
    set_aside: &BTreeSet<String>,
    catalog: &Catalog,
) -> Result<Vec<Note>, Rejection> {
    let mut notes = Vec::new();
    let unused = |table: &str, name: &str, loaded: &mut dyn Iterator<Item = &str>| {
        (!set_aside.contains(plugin_of(name))).then(|| unused(table, name, loaded))
    };
    for (plugin, table) in &config.plugins {
        let Some(build) = builds.get(plugin) else {
            notes.extend(unused("plugins", plugin, &mut builds.keys().map(String::as_str)));
            continue;
        };
        let known: BTreeSet<&str> = build.settings().map(|field| field.name.as_str()).collect();
        if let Some(key) = table.keys().find(|key| !known.contains(key.as_str())) {
            let (shown, remedy) = (printable(key, 80), suggest(key, known));
            let reason = format!("unknown setting `{shown}` in `[plugins.{plugin}]`; {remedy}");
            return Err(Rejection::new([plugin.as_str()], reason));
        }
    }
    for name in config.systems.keys() {
        let systems = || builds.values().flat_map(|build| &build.systems);
        if systems().any(|system| *system.name == **name) {
            continue;
        }
        let plugin = name.split_once('/').map(|(plugin, _)| plugin);
        if plugin.is_some_and(|plugin| !builds.contains_key(plugin)) {
            notes.extend(unused("systems", name, &mut systems().map(|system| &*system.name)));
            continue;
        }
        let namesake =
            systems().find(|system| system.spec.name == *name).map(|system| &*system.name);
        let remedy = suggest(namesake.unwrap_or(name), systems().map(|system| &*system.name));
        let reason = format!(
            "`[systems]` names `{}`, which is not a system; {remedy}",
            printable(name, 200)
        );
        return Err(Rejection::new(plugin, reason));
    }
    for (plugin, limited_settings) in &config.sandbox.limited {
        if !builds.contains_key(plugin) {
            notes.extend(unused("sandbox.limited", plugin, &mut builds.keys().map(String::as_str)));
            continue;
        }
        let names = || catalog.by_name().map(|(_, layout)| layout.name.as_str());
        for grant in limited_settings.grants.iter().filter(|grant| {
            !grant.ends_with('*')
                && *grant != super::grants::MESSAGES_GRANT
                && catalog.id(grant).is_none()
        }) {
            let guess = closest(grant, names())
                .map(|other| format!("; did you mean `{other}`?"))
                .unwrap_or_default();
            notes.push(Note {
                kind: NoteKind::NoEffect,
                message: format!("`{plugin}` is granted `{grant}`, which no plugin defines{guess}"),
            });
        }
    }
    for plugin in config.sandbox.trusted.iter().filter(|&plugin| !builds.contains_key(plugin)) {
        notes.extend(unused("sandbox", plugin, &mut builds.keys().map(String::as_str)));
    }
    Ok(notes)
}

fn unused<'a>(table: &str, name: &str, loaded: impl Iterator<Item = &'a str>) -> Note {
    let guess =
        closest(name, loaded).map(|other| format!("; did you mean `{other}`?")).unwrap_or_default();
    let message = format!(
        "`[{table}]` has settings for `{}`, which is not loaded{guess}",
        printable(name, 200)
    );
    Note { kind: NoteKind::NoEffect, message }
}
