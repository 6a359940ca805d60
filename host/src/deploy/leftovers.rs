//! Config entries that were written for a build which has since been rolled back.
//!
//! The older build may not know them, and refusing the rollback for that would keep the faulty
//! one live. So they are ignored, for as long as they do not fit.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{Build, Lineup};
use crate::{
    config::{Config, SystemOverride},
    schedule::{Note, NoteKind},
    schema::encode_field,
    text::printable,
};

/// Gives the lineup without those misfits that `is_excused` picks, and their names.
pub(super) fn set_apart(
    lineup: &Lineup,
    is_excused: impl Fn(&str) -> bool,
) -> (Lineup, BTreeSet<String>) {
    let (mut config, mut leftovers) = (Config::clone(&lineup.config), BTreeSet::new());
    let mut excuse = |entry: String| is_excused(&entry) && leftovers.insert(entry);
    for (plugin, table) in &mut config.plugins {
        let Some(build) = lineup.builds.get(plugin) else { continue };
        table.retain(|key, value| {
            takes_setting(build, key, value) || !excuse(format!("plugins.{plugin}.{key}"))
        });
    }
    config.systems.retain(|name, with| {
        let build = name.split_once('/').and_then(|(plugin, _)| lineup.builds.get(plugin));
        build.is_none_or(|build| takes_override(build, name, with))
            || !excuse(format!("systems.\"{name}\""))
    });
    let config = if leftovers.is_empty() { lineup.config.clone() } else { Arc::new(config) };
    (Lineup { config, ..lineup.clone() }, leftovers)
}

pub(super) fn note(entry: &str) -> Note {
    let message = format!(
        "`{}` is ignored, as it does not fit the build that a rollback brought back",
        printable(entry, 200)
    );
    Note { kind: NoteKind::NoEffect, message }
}

fn takes_setting(build: &Build, key: &str, value: &Value) -> bool {
    let mut fields = build.settings().filter(|field| field.name == key).peekable();
    fields.peek().is_some()
        && fields.all(|it| encode_field(&it.ty, value, &mut vec![0; it.ty.size()]).is_ok())
}

fn takes_override(build: &Build, name: &str, with: &SystemOverride) -> bool {
    build.systems.iter().any(|system| *system.name == *name && system.overridden(with).is_ok())
}
