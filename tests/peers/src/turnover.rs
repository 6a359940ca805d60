//! Resident memory over a hundred million spawns and despawns, which leave a few survivors.

use anyhow::{Context, Result, bail, ensure};

use crate::{guests, measure::resident_mib};

const DEFAULT_SPAWNS: u32 = 100_000_000;
const SPAWNS_PER_TICK: u32 = 20_000;
/// A table of ids that kept a page for each survivor would grow by tens of MiB at least.
const SPAWNS_PER_SURVIVOR: u32 = 5000;
const SAMPLES: u32 = 10;
/// Room for the survivors' own rows and for the allocator's slack.
const MOST_GROWTH_MIB: f64 = 8.0;

/// The spawns between two samples, which are a whole number of ticks.
fn spawns_per_sample(arguments: &[&str]) -> Result<u32> {
    const STEP: u32 = SAMPLES * SPAWNS_PER_TICK;
    let spawns = match arguments {
        [] => DEFAULT_SPAWNS,
        [count] => count.parse().with_context(|| format!("`{count}` is not a number of spawns"))?,
        _ => bail!("give `turnover` or `turnover SPAWNS`"),
    };
    ensure!(
        spawns > 0 && spawns.is_multiple_of(STEP),
        "the spawns must be a positive multiple of {STEP}"
    );
    Ok(spawns / SAMPLES)
}

pub fn measure(arguments: &[&str]) -> Result<()> {
    let spawns_per_sample = spawns_per_sample(arguments)?;
    let settings = format!(
        "[plugins.turnover]\n\
         spawns_per_tick = {SPAWNS_PER_TICK}\n\
         spawns_per_survivor = {SPAWNS_PER_SURVIVOR}"
    );
    let mut host = guests::host(&["turnover"], &settings)?;
    let mut samples = Vec::new();
    println!("{:>12} {:>10} {:>8}", "spawns", "survivors", "MiB");
    for sample in 1..=SAMPLES {
        guests::run(&mut host, spawns_per_sample / SPAWNS_PER_TICK)?;
        let spawns = spawns_per_sample * sample;
        // The latest tick's entities are all still alive.
        let survivors = host.world().entity_count() - SPAWNS_PER_TICK as usize;
        ensure!(
            survivors == (spawns / SPAWNS_PER_SURVIVOR) as usize,
            "{survivors} entities have survived {spawns} spawns"
        );
        let resident = resident_mib()?;
        println!("{spawns:12} {survivors:10} {resident:8.1}");
        samples.push(resident);
    }
    let growth = samples.iter().copied().fold(0.0, f64::max) - samples[0];
    ensure!(growth <= MOST_GROWTH_MIB, "memory grew by {growth:.1} MiB after the first sample");
    Ok(())
}
