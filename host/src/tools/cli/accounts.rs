//! Plugins' accounts as a table, and the limited plugins that a deploy left out.

use anyhow::{Result, bail};
use serde_json::Value;
use tickwright::Changes;

use crate::table::{aligned, text};

/// Each account is an object as the admin API gives it. Without a `load`, it has not run.
pub fn table(accounts: &Value) -> String {
    let accounts = accounts.as_array().map_or(&[][..], Vec::as_slice);
    let row = |it: &Value| {
        let count = |key: &str| format!("{} / {}", text(&it[key]["used"]), text(&it[key]["limit"]));
        let mib = |key: &str| {
            let [used, limit] = ["used", "limit"]
                .map(|part| it[key][part].as_f64().unwrap_or_default() / 1048576.0);
            format!("{used:.1} / {limit:.0$}", usize::from(limit < 10.0))
        };
        let percent = |key: &str| format!("{:.0}%", 100.0 * it[key].as_f64().unwrap_or(1.0));
        let standing =
            match (it["removed"] == true, it["set_aside"].is_string(), it["share"].is_number()) {
                (true, ..) => "removed",
                (_, true, _) => "set aside",
                (.., true) => "limited",
                _ => "trusted",
            };
        let load = if it["load"].is_number() { percent("load") } else { "-".to_owned() };
        [
            text(&it["plugin"]),
            standing.to_owned(),
            format!("{load} / {}", percent("share")),
            count("entities"),
            mib("world_bytes"),
            mib("queue_bytes"),
            mib("memory_bytes"),
            count("archetypes"),
        ]
    };
    let header =
        ["PLUGIN", "IS", "TICK", "ENTITIES", "WORLD MiB", "QUEUES MiB", "MEMORY MiB", "ARCHETYPES"];
    let mut table =
        aligned([header.map(String::from)].into_iter().chain(accounts.iter().map(row)).collect());
    for account in accounts.iter().filter(|it| it["set_aside"].is_string()) {
        table += &format!(
            "\n`{}` is set aside: {}",
            text(&account["plugin"]),
            text(&account["set_aside"])
        );
    }
    table
}

/// A server starts without the limited plugins that do not fit, but for a tool that is a failure.
pub fn ensure_none_is_left_out(changes: &Changes) -> Result<()> {
    let left_out = changes.deploys.iter().flat_map(|it| it.set_aside.iter().chain(&it.refused));
    let reasons: Vec<&str> = left_out.map(|it| it.reason.as_str()).collect();
    if !reasons.is_empty() {
        bail!("a server would run without some limited plugins:\n  {}", reasons.join("\n  "));
    }
    Ok(())
}
