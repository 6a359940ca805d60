//! Guests' caches of look-ups, their buffers of commands, and the fuel for the host's work.

use std::fs;

use tickwright::{Deploy, FaultKind, Host, Level, Mode, SystemSpec, View};

use crate::support::*;

fn host_of(build: &str, config: &str) -> Host {
    let config = format!("space = {{ position = 'spot', cell_size = 16 }}\n{config}");
    builder(&[], &config)
        .plugin("lookups", variant("lookups", build))
        .configure(|it| it.wasm.cache_dir = Some(cache_dir()))
        .build()
        .unwrap()
}

fn faults(host: &Host) -> Vec<String> {
    host.report().faults.iter().map(|it| format!("{} {}", it.system, it.message)).collect()
}

fn host_fuel(host: &Host) -> Vec<u64> {
    let ran = host.report().systems.iter().filter(|it| it.outcome == tickwright::Outcome::Ran);
    ran.map(|it| it.host_fuel).collect()
}

#[test]
fn cached_reads_and_writes_match_plain_ones_across_faults_reloads_snapshots_and_checkerboards() {
    let (mut faulted, mut fuel) = (std::collections::BTreeSet::new(), [0, 0]);
    for seed in 0..4 {
        let config = |workers: u32, plain: bool| {
            format!(
                "seed = {seed}\nworkers = {workers}\nreload.probation_ticks = 0\n\
                 limits = {{ max_backoff_ticks = 1, quarantine_after = 1000, call_ms = 5000, run_ms = 9000 }}\n\
                 plugins.lookups = {{ plain = {plain}, faults = true }}"
            )
        };
        let mut hosts =
            [(1, true), (1, false), (3, false)].map(|it| host_of("first", &config(it.0, it.1)));
        for tick in 0..90 {
            for host in &mut hosts {
                if let Some(build) =
                    [(30, "first again"), (60, "lined")].iter().find(|it| it.0 == tick)
                {
                    host.deploy(&Deploy::new().plugin("lookups", variant("lookups", build.1)))
                        .unwrap();
                }
                host.tick();
            }
            let [plain, others @ ..] = &hosts;
            for cached in others {
                assert_eq!(faults(cached), faults(plain), "seed {seed}, tick {tick}");
                assert_eq!(
                    cached.world().digest(),
                    plain.world().digest(),
                    "seed {seed}, tick {tick}"
                );
                assert_eq!(host_fuel(cached), host_fuel(plain), "seed {seed}, tick {tick}");
            }
            for fault in &plain.report().faults {
                assert_contains(&fault.message, "bad luck");
                faulted.insert(fault.system.clone());
            }
            for (fuel, host) in fuel.iter_mut().zip(&hosts) {
                let read = host.report().system("lookups/read").unwrap();
                *fuel += read.fuel - read.host_fuel;
            }
        }
    }
    assert_eq!(faulted.len(), 7, "{faulted:?}");
    assert!(fuel[1] < fuel[0] / 2, "the cache was hardly used: {fuel:?}");
}

fn hoarder(plain: bool, hoard_kib: u64) -> Host {
    let settings = format!("entities = 100_000, plain = {plain}, hoard_kib = {hoard_kib}");
    host_of("hoarder", &format!("limits.memory_mb = 8\nplugins.lookups = {{ {settings} }}"))
}

fn memory(host: &Host) -> u64 {
    host.report().system("lookups/hoard").unwrap().memory
}

#[test]
fn a_cache_counts_as_the_guests_memory_and_a_plugin_that_fits_without_one_fits_with_it() {
    const LIMIT: u64 = 8 << 20;
    let mut plain = hoarder(true, 0);
    run(&mut plain, 4);
    let spare_kib = (LIMIT - memory(&plain)) / 1024 - 128;
    let (mut plain, mut cached) = (hoarder(true, spare_kib), hoarder(false, spare_kib));
    run(&mut plain, 4);
    run(&mut cached, 4);
    assert!((memory(&plain) + (1 << 20)..LIMIT / 2 + (1 << 17)).contains(&memory(&cached)));

    run(&mut plain, 6);
    run(&mut cached, 6);
    assert!((LIMIT - (1 << 20)..=LIMIT).contains(&memory(&cached)));
    assert_eq!(cached.world().digest(), plain.world().digest());
}

#[test]
fn a_cache_does_not_lift_the_memory_limit() {
    let mut host = hoarder(false, 8 << 10);
    let fault = next_fault(&mut host);
    assert_eq!((fault.tick, fault.kind), (6, FaultKind::Memory));
}

#[test]
fn misuse_of_the_cache_or_the_command_buffer_is_a_fault_that_says_why() {
    for (number, (kind, words)) in [
        (FaultKind::Data, "its last command has 2 bytes, but one through port 1 takes 9"),
        (FaultKind::Access, "submit a command through its port for `purse`"),
        (FaultKind::Access, "submit a command through port 200"),
        (FaultKind::Quota, "commands_per_run"),
        (FaultKind::Access, "look up by id through port 1"),
        (FaultKind::Access, "look up by id through port 4294967295"),
        (FaultKind::Quota, "lookups_per_run"),
        (FaultKind::Access, "neither spawns nor asks"),
    ]
    .into_iter()
    .enumerate()
    {
        let config = format!("limits.startup_factor = 1\nplugins.lookups.misuse = {number}");
        let fault = next_fault(&mut host_of("misuser", &config));
        assert_contains(&fault.message, words);
        assert_eq!(fault.kind, kind, "{words}");
    }
}

#[test]
fn the_hosts_work_counts_towards_budgets_and_the_overload_signal_but_kills_nothing() {
    let settings = "plugins.lookups.entities = 20_000";
    let mut host = host_of("hoarder", settings);
    run(&mut host, 4);
    let report = host.report().system("lookups/hoard").unwrap();
    let (own, hosts) = (report.fuel - report.host_fuel, report.host_fuel);
    // 1,000 look-ups of 16 bytes, 16 bytes of settings, and the 16 + 4 + 4 of two resources.
    assert_eq!(hosts, 1000 * (48 + 4) + 4 + 6);

    // Its own fuel is within each of these, and the host's takes it past them.
    let limit = own + hosts / 2;
    let mut config = host.config().clone();
    (config.limits.fuel_per_call, config.limits.fuel_per_run) = (20 * limit, 20 * limit);
    (config.limits.fuel_budget, config.overload.fuel_per_tick) = (limit, limit);
    host.deploy(&Deploy::new().config(config)).unwrap();
    run(&mut host, 30);
    assert!(host.report().system("lookups/hoard").unwrap().over_budget);
    assert!(host.load_state().level > Level::Normal);
}

#[test]
fn ids_columns_and_events_are_charged_by_their_bytes_in_each_direction() {
    let (weight, news) = (
        || View::component("weight").define("grams", 0u32),
        || View::event("news").define("number", 0u64),
    );
    let mut maker = SystemSpec::new("maker");
    let (spawns, emits) = (maker.spawns([weight()]), maker.emits(news()));
    let maker = maker.native(move |batch| {
        batch.spawn(spawns, &[&[0; 4]])?;
        (0..100u64).try_for_each(|number| batch.emit(emits, number))
    });
    let mut reader = SystemSpec::new("reader");
    let events = reader.consumes(news(), None);
    let reader = reader.native(move |batch| batch.events::<u64>(events).map(drop));
    let mut weigher = SystemSpec::new("weigher");
    let (ids, weights) = (weigher.entities(), weigher.column(weight(), Mode::Write));
    let weigher = weigher.native(move |batch| {
        batch.entities(ids)?;
        batch.update_column(weights, |rows: &mut [u32]| rows[0] += 1)
    });

    let mut host = builder(&[], "").system(maker).system(reader).system(weigher).build().unwrap();
    run(&mut host, 11);
    assert_eq!(host_fuel(&host), [240 + 1 + 100 * (8 + 2), 100 * 2, 10 * (2 + 1 + 1)]);
}

#[test]
fn a_test_host_counts_a_parallel_systems_fuel_as_one_worker_does() {
    let dir = folder(&[], "");
    fs::write(dir.path().join("lookups.wasm"), variant("lookups", "first")).unwrap();
    fs::write(dir.path().join("requests"), "{\"tick\":20}\n").unwrap();
    let fuel = |workers: &str| {
        let settings = format!("{workers}\nspace = {{ position = 'spot', cell_size = 16 }}");
        let output = command(&[&"test-host", &dir.path(), &"--settings", &settings])
            .stdin(fs::File::open(dir.path().join("requests")).unwrap())
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let exact = fuel("workers = 1");
    assert_contains(&exact, "lookups/read");
    assert_eq!(fuel(""), exact);
}
