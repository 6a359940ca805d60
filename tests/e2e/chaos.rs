//! Faults, deploys and load spikes at random, and then calm.

use proptest::{
    prelude::RngExt,
    test_runner::{RngAlgorithm, TestRng},
};
use serde_json::json;
use tickwright::{Deploy, Host, Level, Outcome, Skip};

use crate::support::*;

const GOOD: [&str; 3] = ["first", "renamed", "cents"];
const BAD: [&str; 8] = [
    "faulty",
    "renamed-faulty",
    "cents-faulty",
    "cents-traps",
    "cents-vandal",
    "cents-loops",
    "yearly",
    "misspelt",
];
const MODS: [&str; 6] = ["burner", "breeder", "staller", "laggard", "killer", "million"];
const CONFIG: &str = "
    limits.fuel_per_call = 300_000
    overload.fuel_per_tick = 400_000
    plugins.mod = { fuel = 200_000, entities = 3 }
    [sandbox.limited.mod]";

/// Whichever fields the accounts have by now, no money has come or gone.
fn assert_conserved(host: &Host) {
    let accounts = host.world().entities_with("account");
    assert_eq!(accounts.len(), 20);
    for field in host.world().component(accounts[0], "account").unwrap().as_object().unwrap().keys()
    {
        assert_eq!(total(host, field), if field == "cents" { 200_000 } else { 2000 }, "{field}");
    }
}

fn survive(seed: u8, cache: &std::path::Path) -> [usize; 4] {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let builder = builder(&["counter"], CONFIG).plugin("bank", variant("bank", "first"));
    let (mut host, load) = Load::host(builder.configure(|config| {
        config.workers = Some(1 + usize::from(seed % 3));
        config.wasm.cache_dir = Some(cache.to_owned());
    }));
    run(&mut host, 1);
    let (mut sent, mut lost, mut tally) = (0, 0, [0; 4]);
    let mut tick = |host: &mut Host| {
        let report = host.tick();
        let set_aside = report.faults.iter().flat_map(|fault| &fault.set_aside);
        lost += set_aside.clone().filter(|event| event.fields["number"] == 1).count();
        let rollbacks = report.deploys.iter().filter(|deploy| deploy.rollback.is_some()).count();
        let news =
            [report.faults.len(), set_aside.count(), rollbacks, report.level_change.iter().count()];
        tally.iter_mut().zip(news).for_each(|(total, new)| *total += new);
        assert_conserved(host);
    };
    for _ in 0..1500 {
        let mut pick = |names: &[&'static str]| names[random.random_range(0..names.len())];
        let (good, bad, stranger) = (pick(&GOOD), pick(&BAD), pick(&MODS));
        // Refusals are part of it: what counts is what the world is like afterwards.
        match random.random_range(0..200) {
            0..3 => _ = host.deploy(&bank(good).force()),
            3..6 => _ = host.deploy(&bank(bad).force()),
            6..8 => {
                _ = host.deploy(&Deploy::new().plugin("mod", variant("stranger", stranger)).force())
            }
            8 => _ = host.deploy(&bank(good).plugin("junk", &b"junk"[..])),
            9 => _ = host.deployer().roll_back(None),
            10..14 => load.set([0.2, 0.7, 1.6, 4.0, 9.0][random.random_range(0..5)]),
            14..16 => host.inbox().inject("note", &json!({"number": 666})).unwrap(),
            16 => host.inbox().inject("note", &json!({"number": 777})).unwrap(),
            17..80 => sent += host.inbox().inject("note", &json!({"number": 1})).iter().count(),
            _ => {}
        }
        tick(&mut host);
    }

    load.set(0.2);
    // The config ends probation, so that the last bad events cannot undo the last good build.
    let mut config = host.config().clone();
    config.reload.probation_ticks = 0;
    let heal = bank("first again").remove("mod").config(config).force();
    for _ in 0..6 {
        while host.deploy(&heal).is_err() {}
        host.inbox().enable("bank").unwrap();
        (0..500).for_each(|_| tick(&mut host));
    }
    run(&mut host, 50);
    assert_eq!((host.load_state().level, host.is_ready(), lost), (Level::Normal, true, 0));
    assert!(
        host.report()
            .systems
            .iter()
            .all(|it| matches!(it.outcome, Outcome::Ran | Outcome::Skipped(Skip::Started)))
    );
    assert_eq!(resource(&host, "notes"), json!({"count": sent, "sum": sent}));
    assert_eq!(column(&host, "counter", "count"), [host.ticks() - 1]);
    tally
}

#[test]
fn after_faults_bad_deploys_and_spikes_the_server_heals_with_its_invariants_whole() {
    let cache = tempfile::tempdir().unwrap();
    for seed in 0..4 {
        let tally = survive(seed, cache.path());
        assert!(!tally.contains(&0), "seed {seed} missed something: {tally:?}");
    }
}
