//! What the log costs, how soon a tick is durable, how long recovery takes, and what characters cost.

use std::{
    fs::File,
    io::Write,
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tickwright::{
    Driver, DriverEvent, Host, HostBuilder, Mode, PluginFolder, Snapshot, StateDir, SystemSpec,
    View,
};

use crate::{
    measure::{Race, median, p99},
    support::{build, host_from},
};

const RATE: u64 = 60;
const TURNS: usize = 21;
/// The ticks from one entry of the log to the next, so that each turn has exactly one.
const TURN_TICKS: u64 = RATE / 2;
/// Turns before the two hosts change roles. They end before a snapshot is due.
const ROUND_TURNS: usize = 50;
const ROUND_PAIRS: usize = 4;
const REQUESTS: usize = 400;
/// Each run gets a disk of the same kind as a state folder's, which the temporary folder may not be.
const SCRATCH: &str = "target";

#[derive(Clone, Default)]
struct Waits {
    /// Whether the next tick is to emit a durable event.
    is_asked: Arc<AtomicBool>,
    times: Arc<Mutex<Vec<Duration>>>,
}

pub fn measure() -> Result<()> {
    let demo = tempfile::tempdir()?;
    build("systems").write_to(demo.path())?;
    let (folder, waits) = (PluginFolder::open(demo.path())?, Waits::default());
    world("the demo", || Ok(listening(folder.host_builder(), &waits).build()?), &waits)?;
    let million =
        || Ok(host_from(listening(Host::builder(), &waits), &["move-rows"], 1_000_000, 2));
    world("a million moving", million, &waits)?;
    characters(1000, 50)
}

/// Adds a system that emits a durable event when asked, and one that notes how long each has waited.
fn listening(builder: HostBuilder, waits: &Waits) -> HostBuilder {
    let event = || View::event("bench.saved").define("sent_ns", 0u64).durable();
    let (mut emit, mut listen) = (SystemSpec::new("emit"), SystemSpec::new("listen"));
    let (sent, saved) = (emit.emits(event()), listen.consumes(event(), None));
    let Waits { is_asked, times } = waits.clone();
    let emit = emit.native(move |batch| {
        if is_asked.swap(false, Relaxed) {
            batch.emit(sent, since_start().as_nanos() as u64)?;
        }
        Ok(())
    });
    builder.system(emit).system(listen.native(move |batch| {
        for &sent_ns in batch.events::<u64>(saved)?.iter() {
            times
                .lock()
                .expect("nothing panics")
                .push(since_start() - Duration::from_nanos(sent_ns));
        }
        Ok(())
    }))
}

fn since_start() -> Duration {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed()
}

fn scratch() -> Result<tempfile::TempDir> {
    Ok(tempfile::tempdir_in(crate::support::repository().join(SCRATCH))?)
}

fn log_bytes(dir: &Path) -> Result<u64> {
    let logs = dir.read_dir()?.flatten().filter(|it| it.path().extension() == Some("twl".as_ref()));
    Ok(logs.filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum())
}

/// The mean time from the start of a tick until the driver is done with it, in microseconds.
fn mean_tick(driver: &mut Driver, ticks: u64) -> f64 {
    let mut total = Duration::ZERO;
    driver.run_for(ticks, |event| {
        if let DriverEvent::Ticked { host, .. } = event {
            total += host.clock().now() - host.report().start;
        }
    });
    total.as_secs_f64() * 1e6 / ticks as f64
}

/// Each turn's mean tick with the log and without. The hosts take turns, so that a drifting machine
/// slows both, and run the same ticks.
fn round(logging: &mut Driver, plain: &mut Driver) -> Result<Vec<(f64, f64)>> {
    let dir = scratch()?;
    logging.keep_state(StateDir::open(dir.path())?)?;
    let turns =
        std::iter::repeat_with(|| (mean_tick(logging, TURN_TICKS), mean_tick(plain, TURN_TICKS)));
    // The first turns write the snapshot that the log follows.
    let turns = turns.skip(4).take(ROUND_TURNS).collect();
    logging.finish()?;
    Ok(turns)
}

fn tick_cost(what: &str, first: &mut Driver, second: &mut Driver) -> Result<()> {
    let mut turns = Vec::new();
    for _ in 0..ROUND_PAIRS {
        // Each host logs in one round of the two, which cancels any luck in where its memory lies.
        let pairs = round(first, second)?.into_iter().zip(round(second, first)?);
        turns.extend(pairs.map(|(a, b)| ((a.0 * b.0).sqrt(), (a.1 * b.1).sqrt())));
    }
    let Race { ratio, ours, peer } = Race::of(&turns);
    let mut ratios: Vec<f64> = turns.iter().map(|(with, without)| with / without).collect();
    ratios.sort_by(f64::total_cmp);
    // Of n samples, the median's 95% interval reaches √n ranks to either side.
    let (middle, reach) = (ratios.len() / 2, ratios.len().isqrt());
    let [low, high] = [middle - reach, middle + reach].map(|it| ratios[it]);
    println!(
        "{what}: a tick takes {ratio:.3} times as long with the log (95% from {low:.3} to {high:.3}): {ours:.0} µs against {peer:.0}"
    );
    Ok(())
}

fn world(what: &str, host: impl Fn() -> Result<Host>, waits: &Waits) -> Result<()> {
    let mut driver = Driver::new(host()?);
    tick_cost(what, &mut driver, &mut Driver::new(host()?))?;

    // Just short of the time between two snapshots, which is the longest log that a crash leaves.
    let (dir, seconds) = (scratch()?, 55);
    driver.keep_state(StateDir::open(dir.path())?)?;
    mean_tick(&mut driver, seconds * RATE);
    let bytes = log_bytes(dir.path())?;
    println!("  {:.2} MB a second", bytes as f64 / seconds as f64 / 1e6);
    recovery(dir.path(), driver.host().ticks())?;
    driver.finish()?;
    latency(&mut driver, waits, bytes as usize / (2 * seconds as usize))
}

fn recovery(dir: &Path, tick: u64) -> Result<()> {
    thread::sleep(Duration::from_secs(1));
    let open = |path: &Path| -> Result<(Duration, u64)> {
        let start = Instant::now();
        let mut snapshot = Snapshot::open(path)?;
        snapshot.world();
        Ok((start.elapsed(), snapshot.tick()))
    };
    let files = dir.read_dir()?.flatten().map(|it| it.path());
    let base = files
        .filter(|it| it.extension() == Some("tws".as_ref()))
        .max()
        .context("there is no snapshot")?;
    let ((with_log, reached), (alone, _)) = (open(dir)?, open(&base)?);
    ensure!(tick - reached <= RATE, "the log is {} ticks behind", tick - reached);
    println!("  recovery takes {with_log:.2?}, and the snapshot alone {alone:.2?}");
    Ok(())
}

/// Has a durable event emitted at uneven times, and in turns appends and syncs as many bytes as an entry has.
fn latency(driver: &mut Driver, waits: &Waits, entry_bytes: usize) -> Result<()> {
    let (dir, mut syncs) = (scratch()?, Vec::new());
    driver.keep_state(StateDir::open(dir.path())?)?;
    mean_tick(driver, 2 * RATE);
    let (mut file, entry) = (File::create(dir.path().join("plain"))?, vec![1; entry_bytes]);
    for request in 0..REQUESTS {
        let (remote, mut ticks_left) = (driver.remote(), Some(1 + request * 7 % 31));
        driver.run(|event| {
            if !matches!(event, DriverEvent::Ticked { .. }) {
                return;
            }
            if ticks_left.take_if(|it| *it == 0).is_some() {
                waits.is_asked.store(true, Relaxed);
            }
            ticks_left = ticks_left.map(|it| it - 1);
            if waits.times.lock().expect("nothing panics").len() > request {
                remote.stop();
            }
        });
        if request % 2 == 0 {
            let start = Instant::now();
            file.write_all(&entry)?;
            file.sync_data()?;
            syncs.push(start.elapsed());
            // As the log does, which makes the next append quicker.
            #[cfg(target_os = "linux")]
            rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed)?;
        }
    }
    driver.finish()?;
    let waits = std::mem::take(&mut *waits.times.lock().expect("nothing panics"));
    println!(
        "  a system hears that its tick is durable after {:.1?}, p99 {:.1?}; the disk's own append and sync takes {:.1?}, p99 {:.1?}",
        median(waits.clone()),
        p99(waits),
        median(syncs.clone()),
        p99(syncs)
    );
    Ok(())
}

/// From releasing one character until it is back, in SQLite, while every character changes in every tick.
fn characters(count: usize, items: usize) -> Result<()> {
    let hero = View::component("hero").define("at", [0f32; 3]).persist();
    let mut spec = SystemSpec::new("walk");
    spec.inserts(View::component("item").define("kind", 0u32).define("wear", 0.5f32).persist());
    let places = spec.column(hero, Mode::Write);
    let walk = spec.native(move |batch| {
        batch.update_column::<[f32; 3]>(places, |all| all.iter_mut().for_each(|at| at[0] += 0.1))
    });
    let builder = Host::builder().configure(|it| it.characters.save_seconds = 3600.0);
    let (mut driver, dir) = (Driver::new(builder.system(walk).build()?), scratch()?);
    driver.keep_state(StateDir::open(dir.path())?)?;
    let load = |driver: &mut Driver, keys: std::ops::Range<usize>| -> Result<Duration> {
        let (start, remote) = (Instant::now(), driver.remote());
        for key in keys {
            driver
                .host()
                .inbox()
                .inject("tickwright.load-character", &json!({"key": key.to_string()}))?;
        }
        driver.run(|event| {
            if matches!(event, DriverEvent::Ticked { host, .. } if host.world().entities_with("tickwright.character").len() == count) {
                remote.stop();
            }
        });
        Ok(start.elapsed())
    };
    load(&mut driver, 0..count)?;
    let host = driver.host_mut();
    for character in host.world().entities_with("tickwright.character") {
        host.set_component(character, "hero", &json!({}))?;
        for kind in 0..items {
            host.spawn(&json!({"item": {"kind": kind}, "tickwright.child-of": {"parent": character.to_string()}}))?;
        }
    }
    let mut times = Vec::new();
    for _ in 0..TURNS {
        let character = driver.host().world().entities_with("tickwright.character")[0];
        let key = driver.host().world().component(character, "tickwright.character");
        let key: usize =
            key.and_then(|it| it["key"].as_str()?.parse().ok()).context("it has no key")?;
        driver.host_mut().despawn(character);
        times.push(load(&mut driver, key..key + 1)?);
        mean_tick(&mut driver, 5);
    }
    println!(
        "{count} characters of {items} items, all changed: one is released and back in {:.0?}",
        median(times)
    );
    Ok(())
}
