//! Tickwright's benchmarks. `docs/performance.md` has the commands and the figures.

mod asleep;
mod bare;
mod bevy;
mod capacity;
mod crowd;
mod demo;
mod durability;
mod game;
mod gameplay;
mod grid;
mod guests;
#[path = "../guests/plain/common/kernels.rs"]
mod kernels;
mod languages;
mod lookups;
mod luau;
mod measure;
mod players;
mod ratios;
mod registry;
mod reload;
mod results;
mod saves;
mod schedule;
mod scripts;
mod shape;
mod soak;
mod state;
#[path = "../../../host/benches/support/mod.rs"]
mod support;
mod table;
mod turn;
mod turnover;
mod wire;

use anyhow::{Context, Result, ensure};

type Measurement = fn() -> Result<()>;

const MEASUREMENTS: [(&str, Measurement); 9] = [
    ("million", capacity::million),
    ("idle", capacity::idle),
    ("reload", reload::measure),
    ("schedule", schedule::measure),
    ("players", players::measure),
    ("state", state::measure),
    ("durability", durability::measure),
    ("compile", languages::compile),
    ("lookups", lookups::measure),
];

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let mut words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match &words[..] {
        ["demo", arguments @ ..] => return demo::measure(arguments),
        ["languages", arguments @ ..] => return languages::measure(arguments),
        ["saves", arguments @ ..] => return saves::measure(arguments),
        ["soak", arguments @ ..] => return soak::soak(arguments),
        ["turnover", arguments @ ..] => return turnover::measure(arguments),
        ["wire", arguments @ ..] => return wire::measure(arguments),
        _ => {}
    }
    if let Some((name, measure)) = MEASUREMENTS.iter().find(|it| words.contains(&it.0)) {
        ensure!(words.len() == 1, "`{name}` takes no other argument");
        return measure();
    }

    let as_json = words.contains(&"--json");
    words.retain(|word| *word != "--json");
    let rows: Vec<_> = [
        ratios::rows(),
        gameplay::rows(),
        asleep::rows(),
        registry::rows(),
        game::rows(),
        scripts::rows(),
    ]
    .into_iter()
    .flatten()
    .collect();
    let chosen = table::select(&rows, &words).with_context(|| {
        format!(
            "give ratios' names or their beginnings, `variants` or `all`, with or without `--json`; \
             or one of `demo OLD NEW SYSTEMS`, `languages [GO]`, `saves BINARY [GO]`, `soak [SECONDS]`, `turnover [SPAWNS]`, `wire BINARY [PART]`, {}",
            MEASUREMENTS.map(|it| it.0).join(", ")
        )
    })?;
    table::print(&chosen, as_json)
}
