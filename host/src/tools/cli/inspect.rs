//! Shows an operator what a plugin's file is, before they trust it.

use std::{fmt::Write, fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tickwright::{Host, PluginFolder};

use crate::{
    args::{InspectArgs, use_cache},
    compiler,
    console::Console,
    table::{aligned, plain, text},
};

pub fn inspect(args: &InspectArgs, console: &Console) -> Result<()> {
    let name = args.file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let builder = match &args.game {
        Some(game) => PluginFolder::open_with(game, None, use_cache)?.host_builder(),
        None => Host::builder().configure(use_cache),
    };
    let mut most = 0;
    let builder = builder
        .compiler(compiler::program()?)
        .hold_asks()
        .configure(|it| most = it.limits.plugin_mb);
    let wasm = read(&args.file, u64::from(most) << 20)?;
    let mut report = builder.inspect(&name, wasm.clone())?;

    let mut refusals = Vec::new();
    if args.game.is_some() {
        let mut host =
            builder.plugin(&name, wasm).build().context("with it, the game would not start")?;
        let changes = host.idle();
        report["trusted"] =
            host.accounts().iter().any(|it| it.plugin == name && it.share.is_none()).into();
        let left_out =
            changes.deploys.into_iter().flat_map(|it| it.set_aside.into_iter().chain(it.refused));
        refusals.extend(left_out.map(|it| it.reason));
        report["refusals"] = json!(refusals);
    }
    console.print(if args.json { report.to_string() } else { describe(&report) });
    ensure!(
        refusals.is_empty(),
        "with it, the game would leave a plugin out: {}",
        refusals.join("\n\n")
    );
    Ok(())
}

/// Reads a byte past the limit at most, which is enough for the host to refuse it.
fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the plugin `{}`", path.display()))?;
    Ok(bytes)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Adds a table, unless it has no rows.
fn add<const N: usize>(
    page: &mut String,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) {
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    if rows.len() > 1 {
        _ = write!(page, "\n\n{}", aligned(rows));
    }
}

fn describe(report: &Value) -> String {
    let version = report["version"].as_str().unwrap_or("(no version)");
    let mut page = format!(
        "{} {version}, {} bytes, sha256 {}",
        text(&report["plugin"]),
        report["bytes"],
        text(&report["sha256"])
    );
    if report["description"] != "" {
        _ = write!(page, "\n{}", text(&report["description"]));
    }
    add(
        &mut page,
        ["NEEDS", "VERSIONS"],
        entries(&report["needs"]).map(|(name, range)| [name.clone(), text(range)]),
    );
    let despawn = (report["may_despawn"] == true)
        .then(|| "may_despawn: any entity, and not only its own".to_owned());
    add(
        &mut page,
        ["ASKS TO BE GRANTED"],
        items(&report["grants"]).map(text).chain(despawn).map(|it| [it]),
    );
    let data = items(&report["data"]).map(|it| {
        [
            text(&it["name"]),
            text(&it["kind"]),
            items(&it["access"]).map(text).collect::<Vec<_>>().join(", "),
        ]
    });
    add(&mut page, ["DATA", "KIND", "IT"], data);
    add(&mut page, ["IT ALSO"], items(&report["rights"]).map(|it| [text(it)]));
    let systems = items(&report["systems"]).map(|it| {
        let source =
            it["source"].as_object().map(|at| format!("{}:{}", text(&at["file"]), at["line"]));
        [text(&it["name"]), text(&it["kind"]), text(&it["priority"]), source.unwrap_or_default()]
    });
    add(&mut page, ["SYSTEM", "KIND", "PRIORITY", "SOURCE"], systems);
    let settings = entries(&report["settings"])
        .map(|(name, it)| [plain(name), text(&it["type"]), plain(&it["default"].to_string())]);
    add(&mut page, ["SETTING", "TYPE", "DEFAULT"], settings);
    add(
        &mut page,
        ["ASSET", "BYTES"],
        items(&report["assets"]).map(|it| [text(&it["name"]), text(&it["bytes"])]),
    );
    for warning in items(&report["warnings"]) {
        _ = write!(page, "\n\nwarning: {}", text(warning));
    }
    if report["trusted"] == true {
        page += "\n\nwarning: it fits the game, which would trust it fully; to limit it, set `sandbox.limit_unnamed`, and list your own plugins in `sandbox.trusted`";
    } else if report["refusals"] == json!([]) {
        page += "\n\nIt fits the game as a limited plugin.";
    }
    page
}
