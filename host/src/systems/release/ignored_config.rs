//! Config entries that were written for a build which has since been rolled back.
//!
//! The older build may not know them, and refusing the rollback for that would keep the faulty
//! one live. So they are ignored, for as long as they do not fit.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::Value;

use super::{Artifacts, Build};
use crate::{
    config::{Config, SystemOverride},
    data::schema::encode_field,
    systems::schedule::{Note, NoteKind},
    util::text::printable,
};

/// Drops the config's entries that do not fit the builds, as far as `may_ignore` allows, and names them.
pub(super) fn without_unmatched(
    artifacts: &Artifacts,
    may_ignore: impl Fn(&str) -> bool,
) -> (Artifacts, BTreeSet<String>) {
    let (mut config, mut ignored_config) = (Config::clone(&artifacts.config), BTreeSet::new());
    let mut ignore = |entry: String| may_ignore(&entry) && ignored_config.insert(entry);
    for (plugin, table) in &mut config.plugins {
        let Some(build) = artifacts.builds.get(plugin) else { continue };
        table.retain(|key, value| {
            takes_setting(build, key, value) || !ignore(format!("plugins.{plugin}.{key}"))
        });
    }
    config.systems.retain(|name, with| {
        let build = name.split_once('/').and_then(|(plugin, _)| artifacts.builds.get(plugin));
        build.is_none_or(|build| takes_override(build, name, with))
            || !ignore(format!("systems.\"{name}\""))
    });
    let config =
        if ignored_config.is_empty() { artifacts.config.clone() } else { Arc::new(config) };
    (Artifacts { config, ..artifacts.clone() }, ignored_config)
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
