//! What saving and recording cost the tick thread.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tickwright::{Driver, DriverEvent, Host, PluginFolder, StateDir};

use crate::{
    measure::median,
    support::{build, host, tick},
};

pub fn measure() -> Result<()> {
    saving()?;
    let demo = tempfile::tempdir()?;
    build("systems").write_to(demo.path())?;
    recording("the demo", PluginFolder::open(demo.path())?.host_builder().build()?)?;
    recording("100,000 moving entities", host(&["move-rows"], 100_000, 2))
}

fn saving() -> Result<()> {
    let (dir, mut host) = (tempfile::tempdir()?, host(&["move-rows"], 1_000_000, 2));
    let (mut state, mut times) = (StateDir::open(dir.path())?, [const { Vec::new() }; 4]);
    for _ in 0..11 {
        (0..5).for_each(|_| tick(&mut host));
        let (usual, start) = (host.report().duration, Instant::now());
        let snapshot = host.snapshot();
        let pause = start.elapsed();
        (0..2).for_each(|_| tick(&mut host));
        let start = Instant::now();
        state.save(&snapshot, 1)?;
        times
            .iter_mut()
            .zip([pause, start.elapsed(), usual, host.report().duration])
            .for_each(|(times, time)| times.push(time));
    }
    let (worst, start) = (times[0].iter().max().copied().unwrap_or_default(), Instant::now());
    let (mut snapshot, file) = state.newest()?.context("nothing was saved")?;
    // A restore has to index the entities too.
    snapshot.world();
    let size = file.metadata()?.len() >> 20;
    let (read, [pause, write, usual, shared]) = (start.elapsed(), times.map(median));
    println!(
        "a million entities: the pause is {pause:.1?}, at worst {worst:.1?}; {size} MiB take {write:.0?} to write and read back, and {read:.0?} to open"
    );
    println!("the second tick after it takes {shared:.1?}, and a usual one {usual:.1?}");
    Ok(())
}

/// At 60 Hz, in turns with and without. It times from the start of a tick until the driver is done with it.
fn recording(what: &str, host: Host) -> Result<()> {
    const TURN_TICKS: u64 = 120;
    let (dir, mut driver, mut times) =
        (tempfile::tempdir()?, Driver::new(host), [const { Vec::<Duration>::new() }; 4]);
    for turn in 0..10 {
        if turn % 2 == 1 {
            driver.record(dir.path())?;
        }
        driver.run_for(TURN_TICKS, |event| {
            if let DriverEvent::Ticked { host, .. } = event {
                let (report, now) = (host.report(), host.clock().now());
                times[turn % 2].push(now - report.start);
                times[2 + turn % 2].push(now - report.start - report.duration);
            }
        });
        driver.finish()?;
    }
    let size = |ticks| -> Result<u64> {
        let dir = tempfile::tempdir()?;
        driver.record(dir.path())?;
        driver.run_for(ticks, |_| {});
        driver.finish()?;
        Ok(dir
            .path()
            .read_dir()?
            .flatten()
            .filter_map(|it| it.metadata().ok())
            .map(|it| it.len())
            .sum())
    };
    let ([short, long], [without, with, idle, noting]) = ([0, 600].map(size), times.map(median));
    println!(
        "recording {what}: {:.1?} after each tick, and a tick takes {with:.2?} against {without:.2?}; {} bytes a tick",
        noting.saturating_sub(idle),
        long?.saturating_sub(short?) / 600
    );
    Ok(())
}
