//! With no argument it prints the ratios, and with `--json` the same as one object. Any other
//! argument names one ratio or a further measurement. `docs/performance.md` has the figures.

mod bare;
mod bevy;
mod capacity;
mod crowd;
mod languages;
mod luau;
mod measure;
mod players;
mod ratios;
mod reload;
mod schedule;
mod soak;
mod state;
#[path = "../../../host/benches/support/mod.rs"]
mod support;

use anyhow::{Result, bail};

type Measurement = fn() -> Result<()>;

const MEASUREMENTS: [(&str, Measurement); 9] = [
    ("million", capacity::million),
    ("idle", capacity::idle),
    ("reload", reload::measure),
    ("schedule", schedule::measure),
    ("players", players::measure),
    ("state", state::measure),
    ("languages", languages::measure),
    ("compile", languages::compile),
    ("soak", soak::soak),
];

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        None => ratios::print(None, false),
        Some("--json") => ratios::print(None, true),
        Some(name) if ratios::has(name) => ratios::print(Some(name), false),
        Some(name) => match MEASUREMENTS.iter().find(|it| it.0 == name) {
            Some((_, measure)) => measure(),
            None => bail!(
                "give `--json`, a ratio's name, or one of {}",
                MEASUREMENTS.map(|it| it.0).join(", ")
            ),
        },
    }
}
