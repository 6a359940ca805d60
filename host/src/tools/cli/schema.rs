//! What a modder needs to know of a game, from its built plugins alone.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tickwright::{DataKind, Host, PluginFolder, Schema, build::Language};

use crate::{
    accounts::ensure_none_is_left_out,
    args::{SchemaArgs, use_cache},
    client_types::client_types,
    compiler,
    console::Console,
    declarations::declarations,
};

/// Loads a built game, which is not going to run.
pub fn open_game(dir: &Path, config: Option<&Path>) -> Result<Host> {
    let host = PluginFolder::open_with(dir, config, use_cache)?
        .host_builder()
        .compiler(compiler::program()?)
        .hold_asks()
        .build()?;
    Ok(host)
}

pub fn ensure_it_has_plugins(host: &Host, dir: &Path) -> Result<()> {
    ensure!(
        !host.plugins().is_empty(),
        "`{}` holds no plugin; name a folder of `.wasm` files, such as `tickwright build` makes",
        dir.display()
    );
    Ok(())
}

/// The data that a plugin can reach by name.
fn schemas(host: &Host) -> Vec<Schema> {
    let mut schemas = host.world().schemas();
    schemas.retain(|it| !it.name.contains(':') && it.name != "tickwright.timer");
    schemas
}

/// Source code that declares a game's data.
pub fn source(host: &Host, language: Language) -> String {
    let mut schemas = schemas(host);
    // Each SDK has the host's own.
    schemas.retain(|it| !it.name.starts_with("tickwright."));
    let systems: Vec<&str> = host.plan().systems.iter().map(|it| &*it.name).collect();
    let remarks = [
        format!("Phases: {}", host.config().schedule.phases.join(", ")),
        format!("Systems: {}", systems.join(", ")),
    ];
    declarations(language, &schemas, &remarks)
}

pub fn schema(args: &SchemaArgs, console: &Console) -> Result<()> {
    let mut host = open_game(&args.dir, args.config.as_deref())?;
    ensure_none_is_left_out(&host.idle())?;
    ensure_it_has_plugins(&host, &args.dir)?;
    if let Some(language) = args.lang {
        console.print(source(&host, language));
        return Ok(());
    }
    if let Some(language) = args.client {
        console.print(client_types(language, host.client_schema())?);
        return Ok(());
    }
    let schemas = schemas(&host);
    let of_kind = |kind| {
        schemas
            .iter()
            .filter(|it| it.kind == kind)
            .map(|it| match it.hooks {
                Some(fallback) => json!({"name": it.name, "fields": it.fields, "hooks": fallback}),
                None => json!({"name": it.name, "fields": it.fields}),
            })
            .collect::<Value>()
    };
    let all = json!({
        "components": of_kind(DataKind::Component), "resources": of_kind(DataKind::Resource), "events": of_kind(DataKind::Event),
        "phases": host.config().schedule.phases, "systems": host.plan().to_json()["systems"], "clients": host.client_schema(),
    });
    console.print(if args.json { all.to_string() } else { format!("{all:#}") });
    Ok(())
}
