//! A thousand players at 20 Hz on loopback. Their clients run in this process.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use anyhow::{Result, ensure};
use tickwright::{Driver, DriverEvent, Host, net::Listener};

use crate::{crowd, measure::p99, support::guest};

const PLAYERS: u32 = 1000;
const SECONDS: u64 = 30;

pub fn measure() -> Result<()> {
    let config = "tick.rate = 20\nspace.position = 'plaza.position'".parse()?;
    let mut driver =
        Driver::new(Host::builder().config(config).plugin("plaza", guest("plaza")).build()?);
    let (door, mut times) = (driver.host().door(), Vec::new());
    let listener = Listener::bind("127.0.0.1:0".parse()?, door.clone())?;
    let tally = crowd::start(PLAYERS, listener.address(), &door, Duration::from_secs(3600))?;
    driver.run_for(120, |_| {});
    let before = [&tally.frames, &tally.bytes].map(|it| it.load(Relaxed));
    driver.run_for(20 * SECONDS, |event| {
        if let DriverEvent::Ticked { host, .. } = event {
            times.push(host.report().duration);
        }
    });
    let [frames, bytes] =
        [tally.frames.load(Relaxed) - before[0], tally.bytes.load(Relaxed) - before[1]]
            .map(|it| it as f64 / f64::from(PLAYERS) / SECONDS as f64);
    let (stats, population) = (driver.remote().stats(), door.stats().population);
    println!(
        "{population} players; tick mean {:.1?}, p99 {:.1?}; {} dropped",
        stats.duration.mean,
        p99(times),
        stats.dropped
    );
    println!("each got {frames:.1} frames and {bytes:.0} bytes a second");
    ensure!(
        tally.lost.load(Relaxed) == 0 && population == PLAYERS as usize,
        "some players were lost"
    );
    Ok(())
}
