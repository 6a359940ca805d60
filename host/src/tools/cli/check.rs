//! Prints the plan of a folder as a table, as JSON or for Graphviz.

use std::{collections::BTreeMap, fmt::Write};

use anyhow::Result;
use tickwright::{
    Changes, Edge, FieldType, Host, NoteKind, Plan, PlannedSystem, PluginFolder, Reason, Schema,
    Snapshot, Staging, Track,
};

use crate::{
    accounts,
    args::{CheckArgs, use_cache},
    compiler,
    console::Console,
    table::aligned,
};

pub fn check(args: &CheckArgs, console: &Console) -> Result<()> {
    let mut builder = PluginFolder::open_with(&args.dir, args.config.as_deref(), use_cache)?
        .host_builder()
        .compiler(compiler::program()?);
    let mut before = None;
    if let Some(path) = &args.snapshot {
        let mut snapshot = Snapshot::open(path)?.without_builds();
        before = Some(snapshot.world().schemas());
        builder = builder.restore(snapshot);
    }
    let mut host = builder.build()?;
    if host.plugins().is_empty() {
        tracing::warn!(
            "`{}` holds no plugin; if it is a project, `tickwright build` it first",
            args.dir.display()
        );
    }
    let (changes, balances) = (host.idle(), serde_json::to_value(host.accounts())?);
    let preview = before.map(|before| preview(&mut host, &changes, &before));
    console.print(match args {
        CheckArgs { json: true, .. } => {
            let mut plan = host.plan().to_json();
            plan["accounts"] = balances;
            if let Some(lists) = preview {
                plan["preview"] = lists.into_iter().map(|list| (list.key, list.items)).collect();
            }
            plan.to_string()
        }
        CheckArgs { dot: true, .. } => as_dot(host.plan()),
        _ => {
            let mut text = as_table(host.plan(), &accounts::table(&balances));
            if let Some(lists) = preview {
                _ = write!(text, "\n\nThe world of tick {} can take this deploy.", host.ticks());
                for PreviewList { label, items, .. } in lists {
                    for item in items {
                        _ = write!(text, "\n{label}: {item}");
                    }
                }
            }
            text
        }
    });
    accounts::ensure_none_is_left_out(&changes)
}

struct PreviewList {
    /// Its key in JSON.
    key: &'static str,
    /// What each item is called in text.
    label: &'static str,
    items: Vec<String>,
}

/// What the deploy did to the restored world.
fn preview(host: &mut Host, changes: &Changes, before: &[Schema]) -> [PreviewList; 6] {
    let names = |schemas: &[Schema]| -> Vec<String> {
        let fields = |it: &Schema| {
            it.fields
                .iter()
                .map(|field| format!("{}:{}", it.name, field.name))
                .chain([it.name.clone()])
                .collect::<Vec<_>>()
        };
        // The host's own queues, such as `tickwright.hook:…`, mean nothing to an operator.
        let is_shown = |it: &&Schema| !it.name.starts_with("tickwright.");
        schemas.iter().filter(is_shown).flat_map(fields).collect()
    };
    let old = names(before);
    let after = host.world().schemas();
    let added = names(&after).into_iter().filter(|name| !old.contains(name)).collect();
    let widened = widened(before, &after);
    let pruning = host.deployer().prune();
    host.idle();
    let unused =
        pruning.and_then(Staging::wait).ok().flatten().map(|it| it.pruned).unwrap_or_default();
    let migrations = changes.deploys.iter().flat_map(|it| it.migrations.clone()).collect();
    let reassigned = changes.deploys.iter().flat_map(|it| it.reassigned.clone()).collect();
    let held = changes.rejections.iter().map(|it| it.reason.clone()).collect();
    [
        PreviewList { key: "migrations", label: "migration", items: migrations },
        PreviewList { key: "added", label: "new", items: added },
        PreviewList { key: "widened", label: "wider", items: widened },
        PreviewList { key: "undeclared", label: "kept, but no longer declared", items: unused },
        PreviewList { key: "reassigned", label: "reassigned", items: reassigned },
        PreviewList { key: "held", label: "left out", items: held },
    ]
}

fn widened(before: &[Schema], after: &[Schema]) -> Vec<String> {
    let types = |schemas: &[Schema]| -> BTreeMap<String, FieldType> {
        let fields = schemas.iter().flat_map(|it| it.fields.iter().map(move |field| (it, field)));
        fields
            .map(|(it, field)| (format!("{}:{}", it.name, field.name), field.ty.clone()))
            .collect()
    };
    let old = types(before);
    let changed = types(after).into_iter().filter_map(|(name, new)| {
        old.get(&name).filter(|&old| *old != new).map(|old| format!("{name}, from {old} to {new}"))
    });
    changed.collect()
}

fn tracks(before_graph: bool) -> impl Iterator<Item = &'static str> {
    Track::ALL
        .iter()
        .filter(move |track| track.precedes_graph() == before_graph)
        .map(|track| track.name())
}

fn as_table(plan: &Plan, accounts: &str) -> String {
    let track = |name: &str| [name, "", "", "engine", "", ""].map(String::from);
    let system = |it: &PlannedSystem| {
        let source = it.source.as_ref().map(ToString::to_string).unwrap_or_default();
        [
            it.name.to_string(),
            it.phase.clone(),
            it.priority.to_string(),
            it.kind.to_owned(),
            source,
            it.options
                .iter()
                .cloned()
                .chain(it.offset.map(|offset| format!("tick_offset = {offset}")))
                .collect::<Vec<_>>()
                .join(", "),
        ]
    };
    let header = ["SYSTEM", "PHASE", "PRIORITY", "KIND", "SOURCE", "OPTIONS"].map(String::from);
    let rows = tracks(true)
        .map(track)
        .chain(plan.systems.iter().map(system))
        .chain(tracks(false).map(track));
    let mut text = aligned([header].into_iter().chain(rows).collect());

    if !plan.edges.is_empty() {
        let name = |index: usize| plan.systems[index].name.to_string();
        let edges =
            plan.edges.iter().map(|edge| [name(edge.to), name(edge.from), edge.reason.to_string()]);
        let header = ["SYSTEM", "WAITS FOR", "REASON"].map(String::from);
        _ = write!(text, "\n\n{}", aligned([header].into_iter().chain(edges).collect()));
    }
    _ = write!(text, "\n\n{accounts}");
    for (index, note) in plan.notes.iter().enumerate() {
        let label = if note.kind == NoteKind::TickBehind { "note" } else { "warning" };
        _ = write!(text, "{}\n{label}: {}", if index == 0 { "\n" } else { "" }, note.message);
    }
    text
}

/// The plan for Graphviz. Names hold no quotes or backslashes, so they need no escaping.
fn as_dot(plan: &Plan) -> String {
    let mut dot = "digraph plan {\n  rankdir=LR;\n  node [shape=box];\n".to_owned();
    for (number, phase) in plan.systems.chunk_by(|a, b| a.phase == b.phase).enumerate() {
        _ = writeln!(dot, "  subgraph cluster_{number} {{\n    label=\"{}\";", phase[0].phase);
        for PlannedSystem { name, priority, kind, .. } in phase {
            _ = writeln!(dot, "    \"{name}\" [label=\"{name}\\n{priority} {kind}\"];");
        }
        dot.push_str("  }\n");
    }
    for Edge { from, to, reason, .. } in &plan.edges {
        let style = if matches!(reason, Reason::Conflict(_)) { ", style=dashed" } else { "" };
        _ = writeln!(
            dot,
            "  \"{}\" -> \"{}\" [label=\"{reason}\"{style}];",
            plan.systems[*from].name, plan.systems[*to].name
        );
    }

    let (before, after): (Vec<_>, Vec<_>) = (tracks(true).collect(), tracks(false).collect());
    for track in before.iter().chain(&after) {
        _ = writeln!(dot, "  \"{track}\" [shape=ellipse];");
    }
    let mut link =
        |from: &str, to: &str| _ = writeln!(dot, "  \"{from}\" -> \"{to}\" [style=dotted];");
    for pair in before.windows(2).chain(after.windows(2)) {
        link(pair[0], pair[1]);
    }
    for (index, system) in plan.systems.iter().enumerate() {
        if plan.edges.iter().all(|edge| edge.to != index)
            && let Some(track) = before.last()
        {
            link(track, &system.name);
        }
        if plan.edges.iter().all(|edge| edge.from != index)
            && let Some(track) = after.first()
        {
            link(&system.name, track);
        }
    }
    dot + "}"
}
