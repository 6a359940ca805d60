//! A very full shard and an empty one, on the real clock.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use tickwright::{Driver, DriverEvent};

use crate::{
    measure::{p99, resident_mib},
    support::host,
};

const INTERVAL: Duration = Duration::from_nanos(16_666_667);

pub fn million() -> Result<()> {
    const ENTITIES: u32 = 1_000_000;
    /// A position, a velocity and an id.
    const BYTES_EACH: f64 = 32.0;
    let mut empty = Driver::new(host(&["move-rows"], 0, 2));
    empty.run_for(10, |_| {});
    let before = resident_mib()?;
    let mut driver = Driver::new(host(&["move-rows"], ENTITIES, 2));
    driver.run_for(1800, |_| {});
    let (stats, grown) = (driver.remote().stats(), resident_mib()? - before);
    println!(
        "{} ticks, {} dropped, at {}; mean {:.1?}, p99 {:.1?}",
        stats.ticks,
        stats.dropped,
        driver.host().load_state(),
        stats.duration.mean,
        stats.duration.p99
    );
    println!(
        "memory grew by {grown:.0} MiB, {:.2} times the data and ids",
        grown * 1048576.0 / (BYTES_EACH * f64::from(ENTITIES))
    );
    Ok(())
}

#[cfg(unix)]
fn processor_time() -> Result<Duration> {
    Ok(rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into()?)
}

#[cfg(not(unix))]
fn processor_time() -> Result<Duration> {
    anyhow::bail!("this measurement needs Unix")
}

/// In turns with a loop that only sleeps.
pub fn idle() -> Result<()> {
    const TURN_TICKS: u32 = 120;
    let mut driver = Driver::new(host(&["move-rows"], 0, 2));
    let (mut ours, mut bare, mut used, mut elapsed) =
        (Vec::new(), Vec::new(), Duration::ZERO, Duration::ZERO);
    for _ in 0..10 {
        let (start, before) = (Instant::now(), processor_time()?);
        driver.run_for(TURN_TICKS.into(), |event| {
            if let DriverEvent::Ticked { slot, .. } = event {
                ours.push(slot.late);
            }
        });
        (used, elapsed) = (used + (processor_time()? - before), elapsed + start.elapsed());
        let start = Instant::now();
        for due in (0..TURN_TICKS).map(|tick| start + INTERVAL * tick) {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            bare.push(due.elapsed());
        }
    }
    let (ours, bare) = (p99(ours), p99(bare));
    println!(
        "p99 lateness {ours:.1?}, {:.2} times a bare loop's {bare:.1?}",
        ours.div_duration_f64(bare)
    );
    println!("an idle shard takes {:.1}% of a core", 100.0 * used.div_duration_f64(elapsed));
    Ok(())
}
