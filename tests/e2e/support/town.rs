//! The guest `town`, with limited plugins beside it.

use tickwright::{Account, Deploy, Deployed, Fault, Host, HostBuilder};

use super::{
    builder, cache_dir,
    generated_guest::{System, generated_guest},
    variant,
};

/// Every plugin but `town` and `annex` is limited. Only fuel stops a run, so that nothing depends on the machine.
pub fn town_config(settings: &str) -> String {
    format!(
        "{settings}
        space.position = 'town.place'
        sandbox.limit_unnamed = true
        sandbox.trusted = ['town', 'annex']
        limits.call_ms = 600_000
        limits.run_ms = 600_000
        limits.fuel_per_call = 5_000_000"
    )
}

/// Its rollbacks are staged within the tick that orders them.
pub fn town_builder(build: &str, settings: &str) -> HostBuilder {
    builder(&[], &town_config(settings))
        .configure(|it| it.wasm.cache_dir = Some(cache_dir()))
        .plugin("town", variant("town", build))
        .without_background_threads()
}

/// A town that has had its first ticks.
pub fn town(settings: &str) -> Host {
    let mut host = town_builder("first", settings).build().unwrap();
    super::run(&mut host, 2);
    host
}

pub fn plugin(name: &str, systems: &[System]) -> Deploy {
    Deploy::new().plugin(name, generated_guest(systems))
}

/// Keeps the host's cache, which cannot change.
pub fn settings(host: &Host, settings: &str) -> Deploy {
    let mut config: tickwright::Config = town_config(settings).parse().unwrap();
    config.wasm = host.config().wasm.clone();
    Deploy::new().config(config)
}

#[track_caller]
pub fn deploy(host: &mut Host, deploy: Deploy) -> Deployed {
    host.idle();
    host.deploy(&deploy).unwrap();
    host.idle().deploys.remove(0)
}

pub fn account(host: &Host, plugin: &str) -> Account {
    host.accounts().into_iter().find(|it| it.plugin == plugin).unwrap()
}

/// The faults and rollbacks of some ticks.
pub fn play(host: &mut Host, ticks: u64) -> (Vec<Fault>, Vec<Deployed>) {
    let (mut faults, mut rollbacks) = (Vec::new(), Vec::new());
    for _ in 0..ticks {
        let report = host.tick();
        assert_eq!(report.rejections, []);
        faults.extend_from_slice(&report.faults);
        rollbacks.extend(report.deploys.iter().filter(|it| it.rollback.is_some()).cloned());
    }
    (faults, rollbacks)
}
