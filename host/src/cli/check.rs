//! Prints the plan of a folder as a table, as JSON or for Graphviz.

use std::fmt::Write;

use anyhow::Result;
use serde_json::{Value, json};
use tickwright::{Edge, NoteKind, Plan, PlannedSystem, PluginFolder, Reason, Track};

use crate::{
    args::{CheckArgs, use_cache},
    console::Console,
};

pub fn check(args: &CheckArgs, console: &Console) -> Result<()> {
    let host = PluginFolder::open_with(&args.dir, args.config.as_deref(), use_cache)?
        .host_builder()
        .build()?;
    console.print(match args {
        CheckArgs { json: true, .. } => as_json(host.plan()).to_string(),
        CheckArgs { dot: true, .. } => as_dot(host.plan()),
        _ => as_table(host.plan()),
    });
    Ok(())
}

fn tracks(before_graph: bool) -> impl Iterator<Item = &'static str> {
    Track::ALL
        .iter()
        .filter(move |track| track.precedes_graph() == before_graph)
        .map(|track| track.name())
}

fn as_table(plan: &Plan) -> String {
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
    for (index, note) in plan.notes.iter().enumerate() {
        let label = if note.kind == NoteKind::TickBehind { "note" } else { "warning" };
        _ = write!(text, "{}\n{label}: {}", if index == 0 { "\n" } else { "" }, note.message);
    }
    text
}

fn aligned<const COLUMNS: usize>(rows: Vec<[String; COLUMNS]>) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |row: &[String; COLUMNS]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn as_json(plan: &Plan) -> Value {
    let system = |it: &PlannedSystem| json!({"name": it.name, "phase": it.phase, "priority": it.priority, "kind": it.kind, "options": it.options, "offset": it.offset, "source": it.source});
    let edge = |Edge { from, to, reason, .. }: &Edge| json!({"from": plan.systems[*from].name, "to": plan.systems[*to].name, "reason": reason.kind(), "data": reason.data()});
    let notes = |warning: bool| -> Vec<&str> {
        let notes = plan.notes.iter().filter(|note| (note.kind != NoteKind::TickBehind) == warning);
        notes.map(|note| note.message.as_str()).collect()
    };
    json!({
        "before": tracks(true).collect::<Value>(),
        "systems": plan.systems.iter().map(system).collect::<Value>(),
        "after": tracks(false).collect::<Value>(),
        "edges": plan.edges.iter().map(edge).collect::<Value>(),
        "warnings": notes(true),
        "notes": notes(false),
    })
}

/// Names hold no quotes or backslashes, so they need no escaping.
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
    before
        .iter()
        .chain(&after)
        .for_each(|track| _ = writeln!(dot, "  \"{track}\" [shape=ellipse];"));
    let mut link =
        |from: &str, to: &str| _ = writeln!(dot, "  \"{from}\" -> \"{to}\" [style=dotted];");
    before.windows(2).chain(after.windows(2)).for_each(|pair| link(pair[0], pair[1]));
    for (index, system) in plan.systems.iter().enumerate() {
        if plan.edges.iter().all(|edge| edge.to != index) {
            before.last().into_iter().for_each(|track| link(track, &system.name));
        }
        if plan.edges.iter().all(|edge| edge.from != index) {
            after.first().into_iter().for_each(|track| link(&system.name, track));
        }
    }
    dot + "}"
}
