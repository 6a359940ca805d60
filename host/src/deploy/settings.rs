//! Holds the config's per-plugin tables against what the plugins declare.

use std::collections::BTreeSet;

use super::Lineup;
use crate::{
    rejection::Rejection,
    schedule::{Note, NoteKind},
    system::Usage,
    text::{closest, printable, suggest},
};

/// Refuses unknown keys. A table for an absent plugin is only noted, since it may come later.
pub(super) fn check(Lineup { builds, config, .. }: &Lineup) -> Result<Vec<Note>, Rejection> {
    let mut notes = Vec::new();
    for (plugin, table) in &config.plugins {
        let Some(build) = builds.get(plugin) else {
            notes.push(unused("plugins", plugin, builds.keys().map(String::as_str)));
            continue;
        };
        let views = build.systems.iter().flat_map(|system| system.spec.uses());
        let fields =
            views.filter(|&(usage, _)| usage == Usage::Settings).flat_map(|(_, view)| &view.fields);
        let known: BTreeSet<&str> = fields.map(|field| field.name.as_str()).collect();
        if let Some(key) = table.keys().find(|key| !known.contains(key.as_str())) {
            let (shown, remedy) = (printable(key, 80), suggest(key, known));
            let reason = format!("unknown setting `{shown}` in `[plugins.{plugin}]`; {remedy}");
            return Err(Rejection::new([plugin.as_str()], reason));
        }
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
