//! How long a reload holds the tick thread, and how long a file takes to go live.

use std::{
    fs,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use tickwright::{Deploy, Driver, DriverEvent, PluginFolder};

use crate::{
    measure::median,
    support::{guest, host},
};

const ENTITIES: u32 = 100_000;
const RELOADS: u8 = 41;

fn summarise(name: &str, samples: Vec<Duration>) {
    let worst = samples.iter().max().copied().unwrap_or_default();
    println!("{name:<28} median {:.1?}, worst {worst:.1?}", median(samples));
}

/// A 60 Hz server with the default settings, and so no cache, while files are renamed into place.
fn file_to_live() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (file, aside) = (dir.path().join("move.wasm"), dir.path().join(".next"));
    fs::write(dir.path().join("tickwright.toml"), format!("plugins.crowd.entities = {ENTITIES}"))?;
    fs::write(dir.path().join("crowd.wasm"), guest("crowd"))?;
    fs::write(&file, guest("move-rows"))?;
    let folder = PluginFolder::open(dir.path())?;
    let mut driver = Driver::new(folder.host_builder().build()?);
    driver.watch(folder)?;
    driver.run_for(1, |_| {});
    let (remote, (sender, deploys)) = (driver.remote(), mpsc::channel());
    let server = thread::spawn(move || {
        driver.run(|event| {
            if let DriverEvent::Deployed { deploy, .. } = event {
                _ = sender.send((Instant::now(), deploy.pause));
            }
        });
    });
    let (mut waits, mut pauses) = (Vec::new(), Vec::new());
    for round in 0..RELOADS {
        thread::sleep(Duration::from_millis(50 + u64::from(round)));
        // A custom section makes it another file.
        fs::write(&aside, [guest("move-rows"), &[0, 3, 1, b'x', round]].concat())?;
        fs::rename(&aside, &file)?;
        let landed = Instant::now();
        let (live, pause) = deploys.recv()?;
        waits.push(live - landed);
        pauses.push(pause);
    }
    remote.stop();
    server.join().map_err(|_| anyhow!("the server panicked"))?;
    summarise("file_to_live", waits);
    summarise("pause", pauses);
    println!("dropped_ticks                {}", remote.stats().dropped);
    Ok(())
}

fn pause_for(plugin: &str) -> Duration {
    let mut host = host(&["move-rows"], ENTITIES, 1);
    host.deploy(&Deploy::new().plugin(plugin, guest(plugin))).expect("it deploys");
    host.idle().deploys[0].pause
}

pub fn measure() -> Result<()> {
    file_to_live()?;
    summarise("pause_for_a_new_field", (0..9).map(|_| pause_for("widen")).collect());
    summarise("pause_for_a_new_index", (0..9).map(|_| pause_for("indexed")).collect());
    Ok(())
}
