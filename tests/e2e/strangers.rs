//! A seeded simulation: a trusted game beside generated limited plugins and hostile players.
//!
//! `TICKWRIGHT_SEEDS=1000` runs more seeds than the few that every change must pass.

use std::{collections::BTreeMap, time::Duration};

use fastrand::Rng;
use tickwright::{
    Connection, Deploy, Digest, Driver, DriverEvent, Host, Level, Replay, Rollback, VirtualClock,
};

use crate::support::{
    generated_guest::{Action, System, generated_guest},
    town::*,
    *,
};

const TICKS: u64 = 1200;
const MODS: [&str; 4] = ["alpha", "beta", "gamma", "delta"];
/// Names that the mods and the game's `annex` all want.
const CONTESTED: [(&str, Action, &str); 3] = [
    ("prize", Action::WriteResource, "a:u32"),
    ("stall", Action::Read, "a:u16"),
    ("news", Action::Consume, "a:u8"),
];
const LIMITS: &str = "
    plugins.town = { folk = 300, restlessness = 4, knob = KNOB }
    overload.fuel_per_tick = 500_000
    events.queue_length = 2000
    events.queue_mb = 1
    limits.entities = 5000
    limits.entities_per_plugin = 12_000
    limits.world_mb_per_plugin = 16
    limits.memory_mb_per_plugin = 16
    limits.archetypes_per_plugin = 64
    sandbox.limited.alpha.grants = ['town.gift', 'stall']";

fn pick<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

fn random_system(random: &mut Rng, plugin: &str, tick: u64) -> System {
    use Action::*;
    let insert = Insert {
        on: pick(random, &["town.folk", "town.folk", "town.wet", "tickwright.player"]),
        mask: random.u64(..16),
    };
    let action = pick(
        random,
        &[
            Spawn,
            Read,
            Watch,
            Write,
            Migrate,
            WriteResource,
            WritePrivate,
            Emit,
            Consume,
            insert,
            insert,
            Search,
        ],
    );
    let (kind, width) = (format!("{action:?}").len(), pick(random, &[1, 1, 8, 200, 4000]));
    let own = (format!("{plugin}.{kind}.{}", random.u8(..3)), format!("of{width}:[u8; {width}]"));
    let (name, field) = match (action, random.u8(..10)) {
        (_, 0) => (
            pick(random, &CONTESTED).0.into(),
            pick(random, &["a:u8", "a:u16", "a:u32", "a:u16?", "b:u8"]).into(),
        ),
        (Read | Watch | Search, 1..7) => ("town.place".into(), "x:f32?".into()),
        (Emit, 1..7) if plugin == "alpha" => ("town.gift".into(), "worth:u8?".into()),
        (Consume, 1..7) => ("tickwright.player-input".into(), "sequence:u32?".into()),
        (Write, 1) => ("town.folk".into(), "number:u32".into()),
        _ => own,
    };
    let mut system = System::new(action, &name, &[&field]);
    if matches!(action, Spawn | Emit | Search) {
        system.times = pick(random, &[1, 1, 20, 300]);
    }
    system.fuel = pick(random, &[0, 0, 0, 0, 20_000, 300_000, 2_000_000, u32::MAX]);
    system.breaks_at = (random.u8(..6) == 0).then(|| tick + random.u64(..300));
    system.requires = (random.u8(..12) == 0 && action != Migrate)
        .then(|| pick(random, &["annex", "town/serve", "beta"]).into());
    system
}

fn random_mod(random: &mut Rng, deploy: Deploy, tick: u64) -> Deploy {
    let name = pick(random, &MODS);
    match random.u8(..12) {
        0 => deploy.remove(name),
        1 => deploy.plugin(name, *b"junk"),
        _ => {
            let systems: Vec<_> =
                (0..random.u8(1..6)).map(|_| random_system(random, name, tick)).collect();
            deploy.plugin(name, generated_guest(&systems))
        }
    }
}

/// Everything in it is sound, so it must go live and stay.
fn trusted_deploy(random: &mut Rng, host: &Host) -> Deploy {
    match random.u8(..3) {
        0 => Deploy::new().plugin("town", variant("town", pick(random, &["first", "first again"]))),
        1 => {
            let workers = host.config().workers.unwrap();
            settings(
                host,
                &format!(
                    "workers = {workers}{}",
                    LIMITS.replace("KNOB", &random.u8(..).to_string())
                ),
            )
        }
        _ => {
            let wanted = CONTESTED.iter().filter(|_| random.bool());
            let systems: Vec<_> =
                wanted.map(|&(name, action, field)| System::new(action, name, &[field])).collect();
            if systems.is_empty() {
                Deploy::new().remove("annex")
            } else {
                plugin("annex", &systems)
            }
        }
    }
}

fn attack(random: &mut Rng, host: &Host, seats: &mut [Option<Connection>]) {
    let number = random.usize(..seats.len());
    let seat = &mut seats[number];
    if random.u8(..4) == 0 || seat.as_ref().is_none_or(|it| !it.is_seated()) {
        *seat = None;
        *seat = Some(admit(host, ["mallory", "eve", "poison"][number]));
    }
    let data = pick(random, &[&[0xff][..], &[0xfe], &[0xfd], &[7; 1024], &[7; 1025]]);
    for sequence in 0..pick(random, &[1, 1, 2, 30, 600]) {
        seat.as_ref().unwrap().input(sequence, data);
    }
}

/// Counts what has happened, so that a run in which nothing does cannot pass.
type Tally = BTreeMap<&'static str, usize>;

fn check_event(event: DriverEvent<'_>, tally: &mut Tally) {
    match event {
        DriverEvent::Ticked { host, .. } => check_tick(host, tally),
        DriverEvent::Deployed { deploy, .. } => {
            *tally.entry("set aside").or_default() += deploy.set_aside.len();
            let Some(Rollback::Fault(fault)) = &deploy.rollback else { return };
            let changed = deploy.loaded.iter().map(|it| &it.plugin).chain(&deploy.removed);
            let mut concerned = changed.map(String::as_str).chain([&*fault.plugin]);
            assert!(concerned.all(|it| MODS.contains(&it)) && !deploy.config_changed, "{deploy:?}");
            *tally.entry("mod's rollback").or_default() += 1;
        }
        DriverEvent::Rejected { rejection, .. } => {
            assert!(rejection.plugins.iter().any(|it| MODS.contains(&&**it)), "{rejection}")
        }
        _ => {}
    }
}

fn check_tick(host: &Host, tally: &mut Tally) {
    let report = host.report();
    assert_eq!((report.load.level, report.load.multiplier), (Level::Normal, 1));
    for fault in &report.faults {
        // Bad input does make its system fault, which must then stay the player's loss alone.
        let is_for_input = &*fault.system == "town/serve" && !fault.quarantined;
        assert!(is_for_input || MODS.contains(&&*fault.plugin), "{fault}");
        *tally.entry(if is_for_input { "bad input" } else { "mod's fault" }).or_default() += 1;
    }
    for account in host.accounts() {
        for balance in
            [account.entities, account.world_bytes, account.queue_bytes, account.memory_bytes]
        {
            assert!(balance.used <= balance.limit, "{account:?}");
        }
    }
}

/// Gives the world's digest at every hundredth tick.
fn simulate(
    seed: u64,
    workers: usize,
    recording: &std::path::Path,
    tally: &mut Tally,
) -> Vec<Digest> {
    let (mut random, clock) = (Rng::with_seed(seed), VirtualClock::default());
    let settings = format!("workers = {workers}{}", LIMITS.replace("KNOB", "0"));
    let mut driver =
        Driver::new(town_builder("first", &settings).clock(clock.clone()).build().unwrap());
    driver.record(recording).unwrap();
    let honest = ["ann", "bob", "cat"].map(|key| admit(driver.host(), key));
    let (mut hostile, mut sent, mut digests) = ([None, None, None], vec![0], Vec::new());
    for tick in 0..TICKS + 300 {
        let host = driver.host_mut();
        match random.u8(..100) {
            _ if tick >= TICKS => {}
            0..5 => _ = host.deploy(&random_mod(&mut random, Deploy::new(), tick)),
            5 => {
                let deploy = trusted_deploy(&mut random, host);
                let before = host.config().clone();
                let with_mod = random_mod(&mut random, deploy.clone(), tick);
                // It is refused only where the game's part of it changes nothing.
                if host.deploy(&with_mod).is_err() {
                    let plugins = host.plugins();
                    host.deploy(&deploy).unwrap();
                    assert_eq!((plugins, &before), (host.plugins(), host.config()));
                }
            }
            6 => host.deploy(&trusted_deploy(&mut random, host)).unwrap(),
            7 if random.u8(..4) == 0 => _ = host.deployer().prune().unwrap(),
            8..10 => attack(&mut random, host, &mut hostile),
            _ => {}
        }
        let senders = honest.iter().filter(|_| tick < TICKS && random.bool());
        sent.push(
            sent[tick as usize] + senders.map(|it| it.input(tick as u32, &[1])).count() as u64,
        );

        driver.run_for(1, |event| check_event(event, tally));
        clock.advance(Duration::from_secs(1) / 60);
        let host = driver.host();
        let served = resource(host, "town.served")["honest"].as_u64().unwrap();
        assert!(
            served >= sent[(tick as usize).saturating_sub(300)],
            "honest input is five seconds behind"
        );
        if tick % 100 == 0 {
            digests.push(host.world().digest());
        }
    }
    assert_eq!(resource(driver.host(), "town.served")["honest"], *sent.last().unwrap());
    assert_eq!(resource(driver.host(), "town.gifts")["own"], TICKS + 300);
    through_bytes(driver.host());
    driver.finish().unwrap();
    digests
}

#[test]
fn no_mod_and_no_player_harms_the_game_and_a_seed_repeats_exactly() {
    let seeds = std::env::var("TICKWRIGHT_SEEDS").map_or(4, |it| it.parse().unwrap());
    let mut tally = Tally::new();
    for seed in 0..seeds {
        eprintln!("seed {seed}");
        let [recording, again] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let workers = 1 + seed as usize % 2;
        let digests = simulate(seed, workers, recording.path(), &mut tally);
        if seed % 6 == 0 {
            // With more workers, which of a mod's systems gets the last of its share is a race.
            assert_eq!(simulate(seed, workers, again.path(), &mut Tally::new()), digests);
        }
        let cached = || Host::builder().configure(|it| it.wasm.cache_dir = Some(cache_dir()));
        let replayed =
            Replay::open(recording.path()).unwrap().builder(cached).run(|_, _| {}).unwrap();
        assert_eq!((replayed.divergence, replayed.ticks), (None, TICKS + 300));
    }
    eprintln!("{tally:?}");
    assert!(tally.len() == 4 && tally.values().all(|&it| it > 0), "{tally:?}");
}
