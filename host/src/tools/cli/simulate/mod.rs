//! Runs a real host and driver on a virtual clock, with systems that only let time pass.

mod scenario;
mod svg;
mod text;
mod timeline;

use std::{fs, io::Read, path::Path};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use tickwright::{Driver, DriverEvent, Host, Outcome, Policy, TickSlot};

use self::{
    scenario::{Scenario, short_name},
    timeline::Timeline,
};
use crate::{args::SimulateArgs, console::Console};

const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn simulate(args: &SimulateArgs, console: &Console) -> Result<()> {
    let svg_to_stdout = args.svg.as_deref() == Some(Path::new("-"));
    if svg_to_stdout && args.json {
        bail!("--json and --svg cannot both have standard output; give --svg a file");
    }
    let in_file = || format!("`{}`", args.file.display());
    let scenario = Scenario::parse(&read(&args.file)?).with_context(in_file)?;
    let policies = if args.compare {
        vec![Policy::Classic, Policy::Adaptive]
    } else {
        vec![scenario.overload.policy]
    };

    let mut timelines = Vec::new();
    for policy in policies {
        let host = scenario.host(policy).with_context(in_file)?;
        if timelines.is_empty() {
            for note in host.plan().notes.iter() {
                tracing::warn!("{}", scenario::in_own_terms(&note.message));
            }
        }
        let mut timeline = Timeline::new(policy, &scenario);
        // Dropped ticks are in the output, and a warning for each simulated second would bury it.
        tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || {
            Driver::new(host).run_for(scenario.ticks, |event| {
                if let DriverEvent::Ticked { host, slot, .. } = event {
                    timeline.record(host.report(), slot);
                    if args.json {
                        console.print(json_line(host, slot).to_string());
                    }
                }
            });
        });
        timelines.push(timeline);
    }

    match &args.svg {
        Some(_) if svg_to_stdout => console.print(svg::draw(&timelines)),
        Some(path) => fs::write(path, svg::draw(&timelines) + "\n")
            .with_context(|| format!("cannot write `{}`", path.display()))?,
        None => {}
    }
    if !args.json && !svg_to_stdout {
        console.print(timelines.iter().map(text::describe).collect::<Vec<_>>().join("\n\n"));
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    (fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)))
        .with_context(|| format!("cannot read the scenario `{}`", path.display()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        bail!("`{}` is over {} MiB; give a scenario in TOML", path.display(), MAX_FILE_BYTES >> 20);
    }
    Ok(bytes)
}

fn json_line(host: &Host, slot: &TickSlot) -> Value {
    let (report, state) = (host.report(), host.load_state());
    let ran = report.systems.iter().filter(|system| system.outcome == Outcome::Ran);
    let ran: Map<String, Value> =
        ran.map(|system| (short_name(&system.name).to_owned(), system.dt.into())).collect();
    json!({
        "tick": report.tick, "level": state.level, "multiplier": state.multiplier,
        "late_ms": slot.late.as_nanos() as f64 / 1e6, "dropped": slot.dropped, "ran": ran,
    })
}
