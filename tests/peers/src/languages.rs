//! The project that `tickwright new` makes, in each language.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use tickwright::{
    Deploy, Driver, DriverEvent, Host, Level, PluginFolder,
    build::{Language, Project},
};

use crate::{
    measure::{Race, median, resident_mib},
    support::{build, repository, tick},
};

const LANGUAGES: [Language; 7] = [
    Language::Rust,
    Language::C,
    Language::Cpp,
    Language::Lua,
    Language::JavaScript,
    Language::TypeScript,
    Language::Python,
];
const ENTITIES: u64 = 2000;
/// The loop of Lua's template, and the same over plain arrays.
const LUA_ROWS: &str = "for _, position, velocity in movers:each() do
      position.x = position.x + velocity.x * dt
      position.y = position.y + velocity.y * dt";
const LUA_COLUMNS: &str = "local position, velocity = movers:columns()
    local x, y, vx, vy = position.x, position.y, velocity.x, velocity.y
    for i = 1, #movers do
      x[i] = x[i] + vx[i] * dt
      y[i] = y[i] + vy[i] * dt";

fn build_drift(dir: &Path) -> Result<Vec<u8>> {
    let project = Project::new(dir).target_dir(repository().join("target/tmp/guests"));
    let built = project.build(&|line| eprintln!("{line}"))?;
    built.plugins().get("drift").cloned().context("the project must be named `drift`")
}

fn edited_template(language: Language, edit: impl FnOnce(&Path) -> Result<()>) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    let project = dir.path().join("drift");
    language.create_project(&project)?;
    edit(&project)?;
    build_drift(&project)
}

fn template(language: Language) -> Result<Vec<u8>> {
    edited_template(language, |_| Ok(()))
}

fn use_lua_columns(project: &Path) -> Result<()> {
    let source = fs::read_to_string(project.join("plugin.lua"))?;
    ensure!(source.contains(LUA_ROWS), "the template's loop has changed");
    Ok(fs::write(project.join("plugin.lua"), source.replace(LUA_ROWS, LUA_COLUMNS))?)
}

/// Runs 100,000 ticks at the default limits with 100 entities, and gives the host with 2,000.
fn run_long(name: &str, wasm: &[u8]) -> Result<Host> {
    let start = Instant::now();
    let mut host = Host::builder().plugin("drift", wasm).build()?;
    let (compiled, mut memory) = (start.elapsed(), Vec::new());
    for ticks in [10_000, 90_000] {
        (0..ticks).for_each(|_| tick(&mut host));
        memory.push(format!(
            "{} KiB in guests, {:.0} MiB resident",
            host.report().systems.iter().map(|it| it.memory).sum::<u64>() >> 10,
            resident_mib()?
        ));
    }
    for _ in 100..ENTITIES {
        host.spawn(&serde_json::json!({"drift.position": {}, "drift.velocity": {"x": 1.0}}))?;
    }
    println!(
        "{name}: {} KiB, compiled in {compiled:.1?}; {}",
        wasm.len() >> 10,
        memory.join(", then ")
    );
    Ok(host)
}

/// The mean time and fuel of `advance` over some ticks, so that collections of garbage count.
fn advance(host: &mut Host) -> (Duration, u64) {
    const TICKS: u32 = 20;
    let runs =
        (0..TICKS).filter_map(|_| host.tick().system("drift/advance").map(|it| (it.time, it.fuel)));
    let (time, fuel) = runs.fold((Duration::ZERO, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    (time / TICKS, fuel / u64::from(TICKS))
}

/// The one argument, if there is one, is the folder of the interface page's project in Go.
pub fn measure(arguments: &[&str]) -> Result<()> {
    ensure!(arguments.len() <= 1, "give `languages` at most the folder of a project in Go");
    let mut plugins = Vec::new();
    for language in LANGUAGES {
        plugins.push((format!("{language:?}"), template(language)?));
    }
    plugins.push(("Lua, columns".to_owned(), edited_template(Language::Lua, use_lua_columns)?));
    for dir in arguments {
        plugins.push(("Go".to_owned(), build_drift(Path::new(dir))?));
    }
    let mut hosts =
        plugins.iter().map(|(name, wasm)| run_long(name, wasm)).collect::<Result<Vec<_>>>()?;

    // They take turns, so that a drift in the machine's speed falls on all alike.
    let turns: Vec<Vec<_>> = (0..61).map(|_| hosts.iter_mut().map(advance).collect()).collect();
    for (place, (name, _)) in plugins.iter().enumerate() {
        let time = median(turns.iter().map(|it| it[place].0).collect());
        let fuel = turns.iter().map(|it| it[place].1).sum::<u64>() / turns.len() as u64;
        let nanos = time.as_secs_f64() * 1e9 / ENTITIES as f64;
        println!("{name}: {nanos:.1} ns and {} fuel an entity", fuel / ENTITIES);
    }
    let place = |name: &str| plugins.iter().position(|it| it.0 == name).unwrap_or_default();
    for (ours, peer) in
        [("Lua", "Lua, columns"), ("Lua", "JavaScript"), ("Cpp", "C"), ("TypeScript", "JavaScript")]
    {
        let seconds = |turn: &[(Duration, u64)], name| turn[place(name)].0.as_secs_f64();
        let times: Vec<_> = turns.iter().map(|it| (seconds(it, ours), seconds(it, peer))).collect();
        println!("{ours} against {peer}: {:.2}", Race::of(&times).ratio);
    }
    Ok(())
}

/// Deploys the Python one into the running demo.
pub fn compile() -> Result<()> {
    let (wasm, dir) = (template(Language::Python)?, tempfile::tempdir()?);
    build("systems").write_to(dir.path())?;
    let mut driver = Driver::new(
        PluginFolder::open_with(dir.path(), None, |it| it.schedule.strict = false)?
            .host_builder()
            .build()?,
    );
    driver.run_for(120, |_| {});
    let (deployer, remote, start, mut highest) =
        (driver.host().deployer(), driver.remote(), Instant::now(), Level::Normal);
    let before = remote.stats();
    let deploying = thread::spawn(move || {
        let deployed =
            deployer.stage(&Deploy::new().plugin("drift", wasm)).and_then(|staging| staging.wait());
        (deployed, start.elapsed(), thread::sleep(Duration::from_secs(2)), remote.stop())
    });
    let mut times = Vec::new();
    driver.run(|event| {
        if let DriverEvent::Ticked { host, .. } = event {
            highest = highest.max(host.load_state().level);
            times.push(host.report().duration);
        }
    });
    let (deployed, took, ..) = deploying.join().map_err(|_| anyhow!("the deploy panicked"))?;
    ensure!(deployed?.is_some(), "nothing was deployed");
    let dropped = driver.remote().stats().dropped - before.dropped;
    println!(
        "live after {took:.1?}; {dropped} ticks dropped; the highest level was {highest}; p99 {:.1?}, against {:.1?} before",
        crate::measure::p99(times),
        before.duration.p99
    );
    Ok(())
}
