//! The demo for ten minutes, or the seconds that are given, with everything happening to it at once.

use std::{
    fs,
    path::Path,
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tickwright::{
    CharacterStore, Driver, DriverEvent, Inbox, Level, PluginFolder, Replay, Snapshot, StateDir,
    World, net::Listener,
};

use crate::{
    crowd,
    measure::{process_status, resident_mib},
    support::{build, guest},
};

const PLAYERS: u32 = 20;
const CALM: Duration = Duration::from_secs(45);

fn bank(build: &str) -> Vec<u8> {
    const MARK: &[u8] = b"<<the variant goes over this>>";
    let mut bytes = guest("bank").to_vec();
    let at = bytes.windows(MARK.len()).position(|it| it == MARK).expect("it has the mark");
    bytes[at..][..MARK.len()].copy_from_slice(format!("{build:30}").as_bytes());
    bytes
}

fn gold(world: &World, component: &str) -> u64 {
    world
        .entities_with(component)
        .into_iter()
        .filter_map(|it| world.component(it, component)?["gold"].as_u64())
        .sum()
}

/// One misdeed a second, and a line of the process's size each minute.
fn meddle(dir: &Path, inbox: &Inbox, seconds: u64) -> Result<()> {
    let (start, combat) = (Instant::now(), fs::read(dir.join("combat.wasm"))?);
    let put = |name: &str, bytes: &[u8]| fs::write(dir.join(name), bytes);
    for second in 0..seconds {
        thread::sleep(
            (start + Duration::from_secs(second)).saturating_duration_since(Instant::now()),
        );
        match second % 12 {
            0 => put(
                "combat.wasm",
                &[&combat[..], &[0, 10, 1, b'x'], &second.to_le_bytes()].concat(),
            )?,
            1 => put("bank.wasm", &bank(&format!("faulty {second}")))?,
            3 => put("bank.wasm", &bank("first")[..999])?,
            4 => put("bank.wasm", &bank(&format!("cents-traps {second}")))?,
            5 => put("bank.wasm", &bank(&format!("first {second}")))?,
            8 => inbox
                .inject("note", &json!({"number": if second % 24 == 8 { 666 } else { 777 }}))?,
            _ => inbox.inject("note", &json!({"number": 1}))?,
        }
        if second % 75 == 20 {
            inbox.inject("arena.horn", &json!({}))?;
        }
        if second % 60 == 0 {
            let (threads, descriptors) =
                (process_status("Threads")?, fs::read_dir("/proc/self/fd")?.count());
            println!(
                "minute {}: {:.0} MiB, {threads} threads, {descriptors} descriptors",
                second / 60,
                resident_mib()?
            );
        }
    }
    Ok(put("bank.wasm", &bank("first mended"))?)
}

pub fn soak(arguments: &[&str]) -> Result<()> {
    let seconds = match arguments {
        [] => 600,
        [seconds] => seconds.parse().context("give `soak` a whole number of seconds")?,
        _ => bail!("give `soak` at most a number of seconds"),
    };
    let [game, state, recording] = [(); 3].map(|()| tempfile::tempdir().expect("there is room"));
    build("systems").write_to(game.path())?;
    fs::write(game.path().join("bank.wasm"), bank("first"))?;
    let folder = PluginFolder::open_with(game.path(), None, |config| {
        (config.schedule.strict, config.state.save_seconds, config.record.segment_ticks) =
            (false, 7.0, 2000);
        // Each player adds to the fuel of the tiers around them.
        config.overload.fuel_per_tick *= 2;
    })?;
    let mut driver = Driver::new(folder.host_builder().build()?);
    driver.watch(folder)?;
    driver.keep_state(StateDir::open(state.path())?)?;
    driver.record(recording.path())?;
    let (door, inbox, remote, dir) =
        (driver.host().door(), driver.host().inbox(), driver.remote(), game.path().to_owned());
    let listener = Listener::bind("127.0.0.1:0".parse()?, door.clone())?;
    let tally = crowd::start(PLAYERS, listener.address(), &door, Duration::from_secs(15))?;
    let meddler = thread::spawn(move || {
        (meddle(&dir, &inbox, seconds), thread::sleep(CALM), remote.stop()).0
    });

    let (
        [mut faults, mut deploys, mut rollbacks, mut rejections, mut saves, mut failed_saves],
        mut highest,
    ) = ([0; 6], Level::Normal);
    driver.run(|event| match event {
        DriverEvent::Ticked { host, .. } => {
            host.report()
                .faults
                .iter()
                .filter(|it| &*it.plugin != "bank")
                .for_each(|fault| println!("unplanned: {fault}"));
            (faults, highest) =
                (faults + host.report().faults.len(), highest.max(host.load_state().level));
        }
        DriverEvent::Deployed { deploy, .. } => {
            *if deploy.rollback.is_some() { &mut rollbacks } else { &mut deploys } += 1
        }
        DriverEvent::Rejected { .. } => rejections += 1,
        DriverEvent::Saved { outcome, .. } => {
            *if outcome.is_ok() { &mut saves } else { &mut failed_saves } += 1
        }
        _ => {}
    });
    meddler.join().map_err(|_| anyhow!("the meddler panicked"))??;
    driver.finish()?;

    let (host, stats, lost) = (driver.host(), driver.remote().stats(), tally.lost.load(Relaxed));
    println!(
        "{} ticks, {} dropped, up to {highest}; {} joins, {lost} lost; {faults} faults; {deploys} deploys, {rollbacks} rollbacks, {rejections} rejections; {saves} snapshots",
        stats.ticks,
        stats.dropped,
        door.stats().admitted
    );
    let treasury = host
        .world()
        .resource("arena.treasury")
        .and_then(|it| it["gold"].as_u64())
        .unwrap_or_default();
    ensure!(gold(host.world(), "account") == 2000, "the bank's gold is not conserved");
    let mut of_heroes = 0;
    CharacterStore::new(&state.path().to_string_lossy())?.export(&[], |line| {
        let hero: Value = serde_json::from_str(&line).unwrap_or_default();
        let purse = &hero["character"]["entities"][0]["components"]["arena.purse"];
        of_heroes += purse["gold"].as_u64().unwrap_or_default();
    })?;
    ensure!(
        gold(host.world(), "arena.purse") + treasury + of_heroes == 1_000_000,
        "the arena's gold is not conserved"
    );
    ensure!(
        host.load_state().level == Level::Normal
            && !host.report().systems.iter().any(|it| it.failing),
        "it has not recovered"
    );
    ensure!(lost == 0 && failed_saves == 0, "players or snapshots were lost");
    ensure!(
        Snapshot::open(state.path())?.world().digest() == host.world().digest(),
        "the last snapshot is not the world"
    );
    let replayed = Replay::open(recording.path())?.run(|_, _| {})?;
    ensure!(
        replayed.divergence.is_none() && replayed.host.world().digest() == host.world().digest(),
        "the replay differs: {:?}",
        replayed.divergence
    );
    println!(
        "it recovered, no gold was lost, and the snapshot and the replay of {} ticks have its digest",
        replayed.ticks
    );
    Ok(())
}
