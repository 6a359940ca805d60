//! A stranger's plugin beside the game's own.

use tickwright::{Deploy, FaultKind, Host, HostBuilder, Level, Outcome, Priority, Skip};

use crate::support::*;

const LIMITED: &str = "[sandbox.limited.mod]\n";

fn with_mod(build: &str, config: &str) -> HostBuilder {
    builder(&["counter"], config).plugin("mod", variant("stranger", build))
}

/// Why a host starts without the mod.
fn left_out(builder: HostBuilder) -> String {
    town::account(&builder.build().unwrap(), "mod").set_aside.unwrap()
}

/// Each system's runs, and the mod's mean fuel in a tick, while the shard stays normal.
fn measure<const N: usize>(host: &mut Host, ticks: u64, systems: [&str; N]) -> ([u64; N], u64) {
    let (mut runs, mut fuel) = ([0; N], 0);
    for _ in 0..ticks {
        run(host, 1);
        assert_eq!(host.load_state().level, Level::Normal);
        for (runs, system) in runs.iter_mut().zip(systems) {
            *runs += u64::from(host.report().system(system).unwrap().outcome == Outcome::Ran);
        }
        fuel += host.report().systems.iter().filter(|it| it.limited).map(|it| it.fuel).sum::<u64>();
    }
    (runs, fuel / ticks)
}

#[test]
fn one_that_burns_several_ticks_worth_is_slowed_itself_and_the_shard_is_not() {
    let config = "overload.fuel_per_tick = 100_000\nplugins.mod.fuel = 400_000\n";
    let mut trusted = with_mod("burner", config).build().unwrap();
    run(&mut trusted, 60);
    assert!(trusted.load_state().multiplier > 1);

    for (terms, share) in [("", 25_000), ("share = 0.5", 50_000)] {
        let mut host = with_mod("burner", &format!("{config}{LIMITED}{terms}")).build().unwrap();
        let ([game, heavy, light], fuel) =
            measure(&mut host, 600, ["counter/count", "mod/burn_first", "mod/idle_second"]);
        // The counter has no entities in the first tick.
        assert!(game == 599 && fuel.abs_diff(share) < share / 10, "{fuel}");
        assert!(heavy < 100 && light + 1 >= heavy, "{heavy} and {light}");
        assert!(host.plan().systems.iter().all(|system| system.priority == Priority::Normal));
    }
}

#[test]
fn it_gets_only_what_the_game_leaves() {
    // Beside the load on a second worker, the mod would be charged for the load's virtual time.
    let config = format!(
        "workers = 1\noverload.fuel_per_tick = 100_000\nplugins.mod.fuel = 50_000\n{LIMITED}"
    );
    let (mut host, load) = Load::host(with_mod("burner", &config));
    load.set(0.9);
    assert!(measure(&mut host, 600, []).1.abs_diff(10_000) < 1000);
    load.drive_to(&mut host, Level::SystemThrottling);
    load.set(0.95);
    let spent: u64 = (0..60).map(|_| host.tick().system("mod/burn_first").unwrap().fuel).sum();
    assert!(spent / 60 < 6000, "{spent}");
}

#[test]
fn a_heavy_query_is_spread_over_ticks_and_loses_no_time() {
    let config = format!(
        "overload.fuel_per_tick = 400_000\nplugins.mod = {{ fuel = 200, entities = 5000 }}\n{LIMITED}"
    );
    let mut host = with_mod("herder", &config).build().unwrap();
    measure(&mut host, 100, []);
    let ([runs], _) = measure(&mut host, 200, ["mod/age"]);
    assert!(runs > 100 && host.report().system("mod/age").unwrap().entities < 2000);
    let ages = column(&host, "pet", "age");
    assert!(ages.iter().all(|age| (4.5..=5.001).contains(&age.as_f64().unwrap())));
}

#[test]
fn a_query_too_long_for_one_run_is_cut_down_and_not_faulted() {
    // A batch takes about 4 ms, and all 400 take 1.6 s. So the 80 ms of a run lie between the two
    // on any machine from 20 times as slow to 20 times as fast.
    let (pets, plenty) = (400 * 2048, 1u64 << 50);
    let config = format!(
        "overload.fuel_per_tick = {plenty}\nplugins.mod = {{ fuel = 80_000, entities = {pets} }}\n\
         limits = {{ fuel_per_run = {plenty}, commands_per_run = {pets} }}\n"
    );
    // It is trusted for its start-up, which then has time to spare.
    let mut host = with_mod("herder", &config).build().unwrap();
    run(&mut host, 1);
    host.deploy(&Deploy::new().config(format!("{config}{LIMITED}").parse().unwrap())).unwrap();
    let mut turn = || {
        run(&mut host, 1);
        host.report().system("mod/age").map(|it| (it.outcome, it.entities)).unwrap()
    };
    assert_eq!(turn().0, Outcome::Skipped(Skip::OverShare));
    let (_, entities) = (0..1000).map(|_| turn()).find(|it| it.0 == Outcome::Ran).unwrap();
    assert!((256..pets / 10).contains(&entities), "{entities}");
}

#[test]
fn its_backlog_is_its_own_problem() {
    let level = |config| {
        let mut host = with_mod("laggard", config).build().unwrap();
        run(&mut host, 30);
        host.load_state().level
    };
    assert_eq!((level(""), level(LIMITED)), (Level::ScopeReduction, Level::Normal));
}

#[test]
fn it_writes_only_its_own_data_and_what_it_is_granted() {
    for (build, deed, grant) in [
        ("cheat", "write or send `counter`", "counter"),
        ("forger", "write or send `counter`", "count*"),
        ("stripper", "write or send `counter`", "*"),
        ("extender", "add the field `extra` to `counter`", "counter"),
        ("spy", "write or send `tickwright.observer`", "tickwright.observer"),
    ] {
        let reason = left_out(with_mod(build, &format!("{LIMITED}grants = ['gold', 'count']")));
        assert_contains(&reason, &format!("would {deed}"));
        // The config to paste adds to what was granted.
        assert_contains(&reason, "[sandbox.limited.mod]\ngrants = [\"gold\", ");
        run(&mut with_mod(build, &format!("{LIMITED}grants = ['{grant}']")).build().unwrap(), 2);
    }
    let mut host = with_mod("tagger", LIMITED).build().unwrap();
    run(&mut host, 2);
    assert_eq!(host.world().entities_with("collar"), host.world().entities_with("counter"));
}

#[test]
fn it_cannot_claim_the_data_of_a_plugin_that_is_absent_or_yet_to_come() {
    let cheat = || Deploy::new().plugin("mod", variant("stranger", "cheat"));
    let reason = |host: &Host| town::account(host, "mod").set_aside.unwrap();
    let mut host = host(&["counter"], LIMITED);
    host.deploy(&cheat().remove("counter")).unwrap();
    assert_contains(&reason(&host), "not its own");

    let mut host = builder(&[], LIMITED).build().unwrap();
    host.deploy(&cheat()).unwrap();
    host.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    assert_contains(&reason(&host), "not its own");
}

#[test]
fn all_that_the_config_does_not_name_can_be_limited() {
    let config = "sandbox = { limit_unnamed = true, trusted = ['counter'] }";
    assert_contains(&left_out(with_mod("cheat", config)), "`mod` is limited");
    let mut host = with_mod("burner", config).build().unwrap();
    let limited: Vec<bool> =
        host.tick().systems.iter().map(|it| it.limited == it.name.starts_with("mod/")).collect();
    assert_eq!(limited, [true; 4]);

    let misspelt = with_mod("burner", "[sandbox.limited.mdo]").build().unwrap();
    assert!(misspelt.plan().notes.iter().any(|note| note.message.contains("did you mean `mod`?")));
    for (config, complaint) in [
        ("sandbox.trusted = ['a']", "the others are not limited"),
        ("sandbox = { limit_unnamed = true, trusted = ['a'], limited.a = {} }", "in both"),
        ("sandbox.limited.a.share = 2", "`sandbox.limited.a.share` is 2"),
    ] {
        assert_contains(&config.parse::<tickwright::Config>().unwrap_err().to_string(), complaint);
    }
}

#[test]
fn it_despawns_only_its_own_entities_unless_it_may() {
    let mut host = with_mod("killer", LIMITED).build().unwrap();
    let fault = next_fault(&mut host);
    assert_eq!((fault.kind, host.world().entity_count()), (FaultKind::Access, 1));
    assert_contains(&fault.message, "an entity of `counter`");
    for (build, config, left) in
        [("killer", "may_despawn = true", 0), ("culler", "[plugins.mod]\nentities = 9", 1)]
    {
        let mut host = with_mod(build, &format!("{LIMITED}{config}")).build().unwrap();
        run(&mut host, 2);
        assert_eq!(host.world().entity_count(), left);
    }
}

#[test]
fn each_plugin_has_totals_and_a_limited_one_has_its_share_of_them() {
    for (limit, sandbox, most, setting) in [
        ("entities_per_plugin = 40_000", "", 40_000, "entities_per_plugin"),
        ("entities_per_plugin = 40_000", LIMITED, 10_000, "entities_per_plugin"),
        ("world_mb_per_plugin = 1", "", 130_000, "world_mb_per_plugin"),
        ("world_mb_per_plugin = 1", LIMITED, 30_000, "world_mb_per_plugin"),
    ] {
        let config = format!("plugins.mod.entities = 5000\nlimits.{limit}\n{sandbox}");
        let mut host = with_mod("breeder", &config).build().unwrap();
        assert_contains(&next_fault(&mut host).message, setting);
        assert_eq!(host.world().entities_with("pet").len(), most);
    }

    let mut host = with_mod("varier", "limits.archetypes_per_plugin = 1").build().unwrap();
    assert_contains(&next_fault(&mut host).message, "archetypes_per_plugin");
    assert_eq!(host.world().entities_with("pet"), []);

    let config = "plugins.mod.fuel = 6_000_000\nlimits.memory_mb_per_plugin = 12\nworkers = 1";
    let fault = next_fault(&mut with_mod("hog", config).build().unwrap());
    assert_eq!((&*fault.system, fault.kind), ("mod/hog_too", FaultKind::Memory));

    let mut host =
        with_mod("herder", "plugins.mod.entities = 2000\nlimits.world_mb_per_plugin = 1")
            .build()
            .unwrap();
    run(&mut host, 1);
    let fattened = host.deploy(&Deploy::new().plugin("mod", variant("stranger", "fat-herder")));
    assert_contains(&fattened.unwrap_err().reason, "with the new fields of `pet`");
}

#[test]
fn it_cannot_undo_the_settings_that_stop_it() {
    let config = |limit: u32| {
        format!("plugins.mod.fuel = 80_000\nlimits.fuel_per_call = {limit}\n{LIMITED}")
    };
    let mut host = with_mod("burner", &config(1_000_000)).build().unwrap();
    run(&mut host, 2);
    host.deploy(&Deploy::new().config(config(40_000).parse().unwrap())).unwrap();
    while host.tick().system("mod/burn_first").unwrap().outcome
        != Outcome::Skipped(Skip::Quarantined)
    {}
    assert_eq!(host.config().limits.fuel_per_call, 40_000);
}
