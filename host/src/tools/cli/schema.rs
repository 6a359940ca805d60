//! What a modder needs to know of a game, from its built plugins alone.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tickwright::{DataKind, PluginFolder};

use crate::{
    accounts::ensure_none_is_left_out,
    args::{SchemaArgs, use_cache},
    compiler,
    console::Console,
    declarations::declarations,
};

pub fn schema(args: &SchemaArgs, console: &Console) -> Result<()> {
    let mut host = PluginFolder::open_with(&args.dir, args.config.as_deref(), use_cache)?
        .host_builder()
        .compiler(compiler::program()?)
        .hold_asks()
        .build()?;
    ensure_none_is_left_out(&host.idle())?;
    ensure!(
        !host.plugins().is_empty(),
        "`{}` holds no plugin; name a folder of `.wasm` files, such as `tickwright build` makes",
        args.dir.display()
    );
    let mut schemas = host.world().schemas();
    // No plugin can reach these by name.
    schemas.retain(|it| !it.name.contains(':') && it.name != "tickwright.timer");
    if let Some(language) = args.lang {
        // Each SDK has the host's own.
        schemas.retain(|it| !it.name.starts_with("tickwright."));
        let systems: Vec<&str> = host.plan().systems.iter().map(|it| &*it.name).collect();
        let remarks = [
            format!("Phases: {}", host.config().schedule.phases.join(", ")),
            format!("Systems: {}", systems.join(", ")),
        ];
        console.print(declarations(language, &schemas, &remarks));
        return Ok(());
    }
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
        "phases": host.config().schedule.phases, "systems": host.plan().to_json()["systems"],
    });
    console.print(if args.json { all.to_string() } else { format!("{all:#}") });
    Ok(())
}
