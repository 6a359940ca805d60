//! A profile as text: the lines with the most time of their own, and then the tree of calls.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::table::{aligned, plain};

const MAX_LINES: usize = 10;
/// The tree leaves out what has a smaller part of the time.
const MIN_SHARE: f64 = 0.01;

#[derive(Default)]
struct Node {
    ms: f64,
    callees: BTreeMap<String, Node>,
}

fn label(frame: &Value) -> String {
    let name = plain(frame["name"].as_str().unwrap_or_default());
    match frame["place"].as_str() {
        Some(place) => format!("{name} ({})", plain(place)),
        None if frame["kind"] == "host" => format!("[host] {name}"),
        None => name,
    }
}

impl Node {
    fn by_time(&self) -> Vec<(&String, &Self)> {
        let mut callees: Vec<_> = self.callees.iter().collect();
        callees.sort_by(|a, b| b.1.ms.total_cmp(&a.1.ms));
        callees
    }

    fn add(&mut self, labels: &[String], ms: f64) {
        self.ms += ms;
        if let Some((first, rest)) = labels.split_first() {
            self.callees.entry(first.clone()).or_default().add(rest, ms);
        }
    }

    fn flatten(&self, depth: usize, least_ms: f64, lines: &mut Vec<(String, f64)>) {
        for (label, callee) in self.by_time().into_iter().filter(|it| it.1.ms >= least_ms) {
            lines.push((format!("{}{label}", "  ".repeat(depth)), callee.ms));
            callee.flatten(depth + 1, least_ms, lines);
        }
    }
}

pub fn describe(profile: &Value) -> String {
    let (mut tree, mut own) = (Node::default(), Node::default());
    for stack in profile["stacks"].as_array().into_iter().flatten() {
        let labels: Vec<String> =
            stack["frames"].as_array().into_iter().flatten().map(label).collect();
        let ms = stack["ms"].as_f64().unwrap_or_default();
        tree.add(&labels, ms);
        own.add(&labels[labels.len().saturating_sub(1)..], ms);
    }
    let system = plain(profile["system"].as_str().unwrap_or_default());
    let Some(runs @ 1..) = profile["runs"].as_u64() else {
        return format!("`{system}` did not run in those seconds; `ctl top` shows why");
    };
    let table = |heading: &str, lines: Vec<(String, f64)>| {
        let row = |(label, ms): (String, f64)| {
            [format!("{:5.1}%", 100.0 * ms / tree.ms), format!("{:.3}", ms / runs as f64), label]
        };
        let header = ["  TIME", "MS A RUN", heading].map(String::from);
        aligned([header].into_iter().chain(lines.into_iter().map(row)).collect())
    };
    let slowest =
        own.by_time().into_iter().take(MAX_LINES).map(|(label, it)| (label.clone(), it.ms));
    let mut calls = Vec::new();
    tree.flatten(0, tree.ms * MIN_SHARE, &mut calls);
    format!(
        "`{system}`: {runs} runs of {:.3} ms, {} samples\n\n{}\n\n{}",
        tree.ms / runs as f64,
        profile["samples"],
        table("BY ITSELF", slowest.collect()),
        table("WITH WHAT IT CALLS", calls)
    )
}
