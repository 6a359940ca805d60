//! Searches by key, listings of children and timers in a large world, against as many in a small one.

use anyhow::{Context, Result, ensure};
use tickwright::Host;

use crate::{
    guests,
    measure::{Race, race},
    support::tick,
    table::Row,
};

const SIZES: [u32; 2] = [1_000_000, 10_000];
const CHECK_TICKS: u32 = 5;

/// `each_tick` is how much the plugin must find in a tick.
fn large_against_small(settings: &str, each_tick: u64) -> Result<Race> {
    let [large, small] = SIZES.map(|entities| {
        let config = format!("plugins.registry = {{ entities = {entities}, {settings} }}");
        let mut host = guests::host(&["registry"], &config)?;
        let count =
            |host: &Host| host.world().resource("found").and_then(|it| it["count"].as_u64());
        let before = count(&host).context("nothing was recorded")?;
        guests::run(&mut host, CHECK_TICKS)?;
        let found = count(&host).unwrap_or(before) - before;
        ensure!(
            found == each_tick * u64::from(CHECK_TICKS)
                && host.world().entity_count() == entities as usize,
            "a world of {entities} found {found}"
        );
        Ok(host)
    });
    let (mut large, mut small) = (large?, small?);
    Ok(race(|| tick(&mut large), || tick(&mut small)))
}

pub fn rows() -> Vec<Row> {
    let all = [
        ("registry_index", "work = 'index'", 1010),
        ("registry_index_scattered", "work = 'index', scattered = true", 1010),
        ("registry_children", "work = 'children'", 4000),
        ("registry_children_scattered", "work = 'children', scattered = true", 4000),
        ("registry_timers", "work = 'timers'", 1000),
    ];
    all.map(|(name, settings, found)| Row::new(name, move || large_against_small(settings, found)))
        .into()
}
