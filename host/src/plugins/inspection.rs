//! All that a plugin's file says of itself, for an operator who has yet to trust it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use serde_json::{Map, Value, json};

use super::build_cache::BuildCache;
use crate::{
    config::Config,
    data::schema::{DataKind, View, builtin, decode_field},
    systems::{
        api::{Declared, Usage},
        release::{Artifacts, Build, Deploy, MESSAGES_GRANT, unknown_defaults},
    },
    util::rejection::Rejection,
};

/// Compiles the file and has it declare its systems, as a limited plugin. None of them runs.
pub(crate) fn inspect(
    name: &str,
    wasm: Arc<[u8]>,
    mut config: Config,
    compiler: Option<PathBuf>,
) -> Result<Value, Rejection> {
    config.sandbox.limited.entry(name.to_owned()).or_default();
    let mut cache = BuildCache::new(&config.wasm, compiler);
    let deploy = Deploy::new().plugin(name, wasm).config(config);
    let build = cache.start(&deploy, &Artifacts::default(), false)[name].wait()?;
    let (manifest, assets) = (&build.package.manifest, &build.package.assets);
    let assets: Value =
        assets.iter().map(|(name, it)| json!({"name": name, "bytes": it.len()})).collect();
    Ok(json!({
        "plugin": name, "version": manifest.version, "description": manifest.description,
        "bytes": build.wasm.len(), "sha256": build.sha256, "needs": manifest.needs,
        "grants": manifest.grants, "may_despawn": manifest.may_despawn,
        "settings": settings(&build), "assets": assets, "data": data(&build),
        "warnings": unknown_defaults(name, &build),
        "rights": build.declared().flat_map(rights).collect::<BTreeSet<_>>(),
        "systems": build.declared().map(system).collect::<Value>(),
    }))
}

fn settings(build: &Build) -> Map<String, Value> {
    let mut settings = Map::new();
    for field in build.settings() {
        let declared = || {
            let mut bytes = field.default.clone().unwrap_or_default();
            bytes.resize(field.ty.size(), 0);
            decode_field(&field.ty, &bytes)
        };
        let default =
            build.package.manifest.settings.get(&field.name).cloned().unwrap_or_else(declared);
        settings
            .insert(field.name.clone(), json!({"type": field.ty.to_string(), "default": default}));
    }
    settings
}

fn system(system: &Declared) -> Value {
    let spec = &system.spec;
    let kind =
        [(spec.migration, "migration"), (spec.validator, "validator"), (spec.startup, "startup")];
    let kind = kind.into_iter().find_map(|(is, kind)| is.then_some(kind)).unwrap_or("system");
    json!({"name": spec.name, "kind": kind, "priority": spec.rates.priority, "source": spec.source})
}

/// What a system does to a name.
fn verb(usage: Usage) -> &'static str {
    match usage {
        Usage::Emit | Usage::Timer => "sends",
        Usage::Hook => "hooks",
        Usage::Spawn | Usage::Insert => "adds",
        Usage::Remove => "removes",
        _ if usage.alters() => "writes",
        _ => "reads",
    }
}

/// Each shared name, with all that the plugin does to it.
fn data(build: &Build) -> Value {
    let mut names: BTreeMap<&str, (DataKind, BTreeSet<&str>)> = BTreeMap::new();
    // Private state, and a plugin's own answers, have a `:` in their names.
    let is_shared = |view: &View| view.kind != DataKind::Settings && !view.name.contains(':');
    for (usage, view) in build.declared().flat_map(|it| it.spec.uses()).filter(|it| is_shared(it.1))
    {
        let verbs = &mut names.entry(&view.name).or_insert((view.kind, BTreeSet::new())).1;
        verbs.insert(verb(usage));
        if view.defines_name() && !view.name.starts_with(builtin::PREFIX) {
            verbs.insert("defines");
        }
    }
    names
        .into_iter()
        .map(|(name, (kind, access))| json!({"name": name, "kind": kind, "access": access}))
        .collect()
}

/// What a system can do besides reaching data.
fn rights(system: &Declared) -> impl Iterator<Item = String> {
    system.spec.accesses.iter().filter_map(|access| match access.usage {
        Usage::Spawn => Some("spawns entities".to_owned()),
        Usage::Despawn => Some("despawns entities".to_owned()),
        Usage::Messages => Some(format!("sends messages to players (`{MESSAGES_GRANT}`)")),
        Usage::Door => Some("kicks, blocks or transfers players".to_owned()),
        Usage::Ask { service } => {
            Some(format!("asks the service `{}`", system.spec.services[service]))
        }
        _ => None,
    })
}
