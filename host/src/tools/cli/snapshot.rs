//! Shows what a snapshot holds.

use anyhow::Result;
use serde_json::{Value, json};
use tickwright::{DataKind, Snapshot};

use crate::{args::SnapshotArgs, console::Console};

pub fn snapshot(args: &SnapshotArgs, console: &Console) -> Result<()> {
    let mut snapshot = Snapshot::open(&args.path)?;
    let mut shown = json!({
        "tick": snapshot.tick(), "seed": snapshot.seed(), "saved_at": snapshot.saved_at().as_secs(), "plugins": snapshot.plugins(),
        "migrations": snapshot.migrations().collect::<Value>(), "disabled": snapshot.disabled().collect::<Value>(),
        "players": snapshot.players().collect::<Value>(),
    });
    let world = snapshot.world();
    let schemas = world.schemas();
    let named =
        |kind| schemas.iter().filter(move |it| it.kind == kind && it.rows > 0).map(|it| &it.name);
    shown["resources"] =
        named(DataKind::Resource).map(|name| (name, world.resource(name))).collect();
    shown["events"] =
        named(DataKind::Event).map(|name| (name, world.waiting_events(name))).collect();
    shown["entities"] = world.entity_count().into();
    shown["digest"] = json!(world.digest());
    shown["schemas"] = json!(schemas);
    let text = format!("{shown:#}");
    let Some(open) = text.strip_suffix("\n}").filter(|_| args.entities) else {
        console.print(text);
        return Ok(());
    };
    // A line at a time, since a large world would not fit in memory as one value.
    console.print(format!("{open},\n  \"components\": {{"));
    for (left, entity) in (0..world.entity_count()).rev().zip(world.entities()) {
        console.print(format!(
            "    \"{entity}\": {}{}",
            json!(world.entity(entity)),
            if left > 0 { "," } else { "" }
        ));
    }
    console.print("  }\n}".to_owned());
    Ok(())
}
