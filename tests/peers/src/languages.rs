//! The project that `tickwright new` makes, in each language.

use std::{thread, time::Instant};

use anyhow::{Result, anyhow, ensure};
use tickwright::{
    Deploy, Driver, DriverEvent, Host, Level, PluginFolder,
    build::{Language, Project},
};

use crate::{
    measure::{median, resident_mib},
    support::{build, repository, tick},
};

fn template(language: Language) -> Result<Vec<u8>> {
    let dir = tempfile::tempdir()?;
    language.create_project(&dir.path().join("drift"))?;
    let project =
        Project::new(dir.path().join("drift")).target_dir(repository().join("target/tmp/guests"));
    Ok(project.build(&|line| eprintln!("{line}"))?.plugins()["drift"].clone())
}

/// 100,000 ticks at the default limits, with 100 entities. Then the cost of one of 2,000.
pub fn measure() -> Result<()> {
    for language in [Language::Rust, Language::C, Language::JavaScript, Language::Python] {
        let (wasm, start) = (template(language)?, Instant::now());
        let mut host = Host::builder().plugin("drift", &wasm[..]).build()?;
        let (compiled, mut memory) = (start.elapsed(), Vec::new());
        for ticks in [10_000, 90_000] {
            (0..ticks).for_each(|_| tick(&mut host));
            memory.push(format!(
                "{} KiB in guests, {:.0} MiB resident",
                host.report().systems.iter().map(|it| it.memory).sum::<u64>() >> 10,
                resident_mib()?
            ));
        }
        for _ in 100..2000 {
            host.spawn(&serde_json::json!({"drift.position": {}, "drift.velocity": {"x": 1.0}}))?;
        }
        let runs: Vec<_> = (0..101)
            .filter_map(|_| host.tick().system("drift/advance").map(|it| (it.time, it.fuel)))
            .collect();
        let (time, fuel) = (
            median(runs.iter().map(|it| it.0).collect()).as_secs_f64() * 1e9 / 2000.0,
            runs[100].1 / 2000,
        );
        println!(
            "{language:?}: {} KiB, compiled in {compiled:.1?}; {time:.1} ns and {fuel} fuel an entity; {}",
            wasm.len() >> 10,
            memory.join(", then ")
        );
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
        (deployed, start.elapsed(), thread::sleep(std::time::Duration::from_secs(2)), remote.stop())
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
