//! A limited plugin takes back only itself, and blocks no trusted deploy.

use serde_json::json;
use tickwright::{Deploy, Deployed, Host};

use crate::support::{
    generated_guest::{Action::*, System, generated_guest},
    town::*,
    *,
};

fn running(host: &Host) -> Vec<String> {
    host.plugins().into_iter().map(|it| it.plugin).collect()
}

fn set_aside(deployed: &Deployed) -> Vec<&str> {
    deployed.set_aside.iter().map(|it| &*it.plugins[0]).collect()
}

fn prune(host: &mut Host) {
    let staging = host.deployer().prune().unwrap();
    host.idle();
    staging.wait().unwrap();
}

fn counter(name: &str, field: &str) -> System {
    System::new(WriteResource, name, &[field])
}

#[test]
fn its_fault_takes_back_its_own_build_and_nothing_that_came_with_it() {
    let mut host = town("");
    let good = generated_guest(&[counter("mod.runs", "n:u8")]);
    host.deploy(&Deploy::new().plugin("mod", &good[..])).unwrap();
    let bad = generated_guest(&[counter("mod.runs", "n:u8").breaks_at(50)]);
    let together = settings(&host, "door.capacity = 5").plugin("town", variant("town", "sturdy"));
    host.deploy(&together.plugin("mod", &bad[..]).plugin("other", &bad[..0])).unwrap();
    let before = host.plugins();

    let (_, rollbacks) = play(&mut host, 60);
    assert!(matches!(&rollbacks[..], [it] if it.loaded[0].sha256 == tickwright::Digest::of(&good)));
    assert_eq!((host.config().door.capacity, &host.plugins()[1]), (5, &before[1]));
    assert_contains(
        &host.deploy(&Deploy::new().plugin("mod", bad)).unwrap_err().reason,
        "was rolled back",
    );

    // The rest of that deploy can still be taken back, however often the mod has changed since.
    for build in 0..20 {
        host.deploy(&plugin("mod", &[counter("mod.runs", "n:u8").times(build + 2)])).unwrap();
    }
    host.deployer().roll_back(Some("town")).unwrap();
    assert!(rollback(&mut host).config_changed);
}

#[test]
fn what_it_requires_blocks_no_deploy_and_it_returns_with_its_data() {
    let annex = || plugin("annex", &[counter("annex.hall", "guests:u8")]);
    let own = || counter("mod.runs", "n:u8");
    for needy in [
        System::new(Search, "annex.stall", &["size:u8?"]),
        System::new(Read, "town.folk", &["number:u32?"]).requires("annex/WriteResource0"),
    ] {
        let mut host = town("");
        let whole = plugin(
            "annex",
            &[counter("annex.hall", "guests:u8"), System::new(Read, "annex.stall", &["size:u8"])],
        );
        host.deploy(&whole.clone().plugin("mod", generated_guest(&[own(), needy]))).unwrap();
        run(&mut host, 3);

        let deployed = deploy(&mut host, Deploy::new().remove("annex"));
        assert_eq!(
            (set_aside(&deployed), &deployed.removed[..]),
            (vec!["mod"], &["annex".to_owned()][..])
        );
        assert_contains(&account(&host, "mod").set_aside.unwrap(), "requires");
        run(&mut host, 3);
        prune(&mut host);
        assert_eq!(
            (running(&host), resource(&host, "mod.runs")),
            (vec!["town".into()], json!({"n": 3}))
        );

        host.deploy(&annex()).unwrap();
        host.deploy(&whole).unwrap();
        run(&mut host, 1);
        assert_eq!(
            (account(&host, "mod").set_aside, resource(&host, "mod.runs")),
            (None, json!({"n": 4}))
        );
    }
}

#[test]
fn a_name_that_it_took_first_is_the_games_and_both_keep_their_data() {
    for squatter in [
        counter("prize", "gold:u16"),
        System::new(WriteResource, "prize", &["gold:u8", "junk:[u8; 900]"]),
        System::new(Spawn, "prize", &["gold:u8"]),
    ] {
        for is_removed in [false, true] {
            let squatter = generated_guest(std::slice::from_ref(&squatter));
            let start = |config: &str| builder(&["counter"], config);
            let mut host =
                start("[sandbox.limited.mod]").plugin("mod", &squatter[..]).build().unwrap();
            run(&mut host, 3);
            let mods =
                |host: &Host| (host.world().resource("prize"), host.world().entities_with("prize"));
            let before = mods(&host);
            if is_removed {
                host.deploy(&Deploy::new().remove("mod").config(Default::default())).unwrap();
                host = start("").restore(through_bytes(&host)).build().unwrap();
            }

            let annex = || plugin("annex", &[counter("prize", "gold:u8")]);
            assert_eq!(set_aside(&deploy(&mut host, annex())).len(), usize::from(!is_removed));
            run(&mut host, 5);
            assert_eq!(resource(&host, "prize"), json!({"gold": 5}));
            through_bytes(&host);

            let back = Deploy::new().config("[sandbox.limited.mod]".parse().unwrap());
            host.deploy(&back.remove("annex").plugin("mod", squatter)).unwrap();
            assert_eq!((running(&host).len(), mods(&host)), (2, before));
            host.deploy(&annex()).unwrap();
            assert_eq!(resource(&host, "prize"), json!({"gold": 5}));
        }
    }
}

#[test]
fn a_field_that_it_was_granted_to_add_is_the_games_too() {
    let mut host = town("sandbox.limited.mod.grants = ['hall']");
    let annex = |fields: &[&str]| plugin("annex", &[System::new(WriteResource, "hall", fields)]);
    host.deploy(
        &annex(&["guests:u8"]).plugin("mod", generated_guest(&[counter("hall", "armour:u8")])),
    )
    .unwrap();
    run(&mut host, 3);
    let armour = |host: &Host| resource(host, "hall")["armour"].take();
    for expected in [json!([2, 2]), json!([4, 4])] {
        assert_eq!(set_aside(&deploy(&mut host, annex(&["guests:u8", "armour:[u8; 2]"]))), ["mod"]);
        run(&mut host, 2);
        assert_eq!(armour(&host), expected);
        through_bytes(&host);
        host.deploy(&annex(&["guests:u8"])).unwrap();
        assert_eq!((armour(&host), account(&host, "mod").set_aside), (json!(3), None));
    }
    assert_eq!(resource(&host, "hall")["guests"], 7);
}

#[test]
fn what_changes_hands_is_reported() {
    let mut host = town("sandbox.limited.mod.grants = ['hall']");
    let annex = |hall: &[&str], more: &[System]| {
        plugin("annex", &[&[System::new(WriteResource, "hall", hall)], more].concat())
    };
    let own = [
        System::new(WriteResource, "hall", &["armour:u8", "karma:u8"]),
        counter("guild", "title:u8"),
        counter("prize", "gold:u8"),
    ];
    host.deploy(&annex(&["guests:u8"], &[]).plugin("mod", generated_guest(&own))).unwrap();
    let rivals = [counter("guild", "title:[u8; 2]"), counter("prize", "gold:u8")];
    let taken = deploy(&mut host, annex(&["guests:u8", "armour:[u8; 2]", "karma:u8"], &rivals));
    let expected = [
        "the data that `mod` had in `guild` is kept as `guild:mod`",
        "the field `armour` that `mod` had in `hall` is kept as `armour.parked-",
        "`annex` takes over the field `karma` of `hall` from the limited plugin `mod`",
        "`annex` takes over `prize` from the limited plugin `mod`, with the values",
    ];
    assert_eq!(taken.reassigned.len(), expected.len(), "{:?}", taken.reassigned);
    for (sentence, part) in taken.reassigned.iter().zip(expected) {
        assert_contains(sentence, part);
    }
    assert_contains(&taken.set_aside[0].reason, "`guild`, which is not its own but `annex`'s");

    // A grant only brings the next reason to light.
    let granted = settings(&host, "sandbox.limited.mod.grants = ['hall', 'guild', 'prize']");
    let granted = deploy(&mut host, granted);
    assert_contains(&granted.set_aside[0].reason, "make them agree");
    assert!(granted.reassigned.is_empty());
    let returned = deploy(&mut host, annex(&["guests:u8"], &[])).reassigned.join("\n");
    assert_contains(&returned, "the data that was kept as `guild:mod` is `guild` again");
    assert_contains(&returned, "is `armour` again");
}

#[test]
fn it_can_move_its_parked_data_to_names_of_its_own() {
    let mut host = town("sandbox.limited.mod.grants = ['hall']");
    let annex = |hall: &[&str]| vec![System::new(WriteResource, "hall", hall)];
    let own = [counter("hall", "armour:u8"), counter("guild", "title:u8")];
    host.deploy(&plugin("annex", &annex(&["guests:u8"])).plugin("mod", generated_guest(&own)))
        .unwrap();
    run(&mut host, 3);
    let rival = [annex(&["guests:u8", "armour:[u8; 2]"]), vec![counter("guild", "title:[u8; 2]")]];
    host.deploy(&plugin("annex", &rival.concat())).unwrap();

    let renamed = [
        counter("hall", "mod_armour:u8<armour"),
        System::new(MigrateResource, "guild", &["title:u8?"]),
    ];
    assert_eq!(deploy(&mut host, plugin("mod", &renamed)).migrations.len(), 1);
    assert_eq!(resource(&host, "guild:mod"), json!({"title": 4}));
    run(&mut host, 1);
    prune(&mut host);
    host.deploy(&settings(&host, "sandbox.limited.mod.grants = ['hall']\ndoor.capacity = 5"))
        .unwrap();
    assert_eq!(resource(&host, "hall"), json!({"guests": 4, "armour": [1, 1], "mod_armour": 4}));
    assert_eq!(resource(&host, "guild"), json!({"title": [1, 1]}));
    through_bytes(&host);
}

#[test]
fn after_a_restart_its_saved_build_stands_in_for_one_that_is_refused() {
    let good = generated_guest(&[counter("mod.runs", "n:u8")]);
    let mut host = town("");
    host.deploy(&Deploy::new().plugin("mod", &good[..])).unwrap();
    run(&mut host, 3);
    for bad in [&good[..100], &generated_guest(&[counter("mod.runs", "n:i8")])] {
        let restart = || town_builder("sturdy", "").plugin("mod", bad);
        let mut next = restart().restore(host.snapshot()).build().unwrap();
        let first = next.idle().deploys.remove(0);
        assert_eq!((first.refused.len(), first.set_aside), (1, vec![]));
        run(&mut next, 1);
        assert_eq!(resource(&next, "mod.runs"), json!({"n": 4}));
        assert_eq!(next.plugins()[1].sha256, tickwright::Digest::of(&variant("town", "sturdy")));

        let mut next = restart().restore(host.snapshot().without_builds()).build().unwrap();
        prune(&mut next);
        assert!(account(&next, "mod").set_aside.is_some());
        assert_eq!(resource(&next, "mod.runs"), json!({"n": 3}));
    }
}

#[test]
fn a_file_that_cannot_be_read_at_a_restart_is_no_removal() {
    let mut host = town("");
    host.deploy(&plugin("mod", &[counter("mod.runs", "n:u8")])).unwrap();
    run(&mut host, 3);
    let dir = folder(&[], &town_config("limits.plugin_mb = 1"));
    std::fs::write(dir.path().join("town.wasm"), variant("town", "first")).unwrap();
    std::fs::write(dir.path().join("mod.wasm"), vec![0; 2 << 20]).unwrap();
    for (snapshot, runs) in [(host.snapshot(), 4), (host.snapshot().without_builds(), 3)] {
        let builder = tickwright::PluginFolder::open(dir.path()).unwrap().host_builder();
        let mut next = builder.restore(snapshot).build().unwrap();
        assert_contains(&next.idle().deploys[0].refused[0].reason, "limits.plugin_mb");
        prune(&mut next);
        run(&mut next, 1);
        assert_eq!(resource(&next, "mod.runs"), json!({"n": runs}));
    }
}

#[test]
fn with_no_build_to_go_back_to_it_keeps_its_data_until_it_is_removed() {
    let recording = tempfile::tempdir().unwrap();
    let mut driver = tickwright::Driver::new(
        town_builder("first", "").clock(tickwright::VirtualClock::default()).build().unwrap(),
    );
    driver.record(recording.path()).unwrap();
    let host = driver.host_mut();
    let bad = generated_guest(&[counter("mod.runs", "n:u8").breaks_at(3)]);
    host.deploy(&Deploy::new().plugin("mod", &bad[..])).unwrap();
    host.deploy(&plugin("annex", &[counter("hall", "n:u8")])).unwrap();
    host.deploy(&Deploy::new().remove("annex")).unwrap();
    let (_, rollbacks) = play(host, 6);
    assert_eq!(set_aside(&rollbacks[0]), ["mod"]);
    let restart = town_builder("first", "").plugin("mod", bad).restore(host.snapshot());
    for host in [host, &mut restart.build().unwrap()] {
        prune(host);
        run(host, 200);
        assert_contains(&account(host, "mod").set_aside.unwrap(), "rolled back");
        assert_eq!(resource(host, "mod.runs"), json!({"n": 3}));

        assert_eq!(deploy(host, Deploy::new().remove("mod")).removed, ["mod"]);
        prune(host);
        run(host, 200);
        assert_eq!(host.world().resource("mod.runs"), None);
    }
    driver.finish().unwrap();
    let replayed = tickwright::Replay::open(recording.path()).unwrap().run(|_, _| {}).unwrap();
    assert_eq!((replayed.divergence, replayed.ticks), (None, 406));
}

#[test]
fn a_trusted_plugins_data_is_never_moved_for_another() {
    let mut host = town("");
    host.deploy(&plugin("annex", &[counter("prize", "gold:u8")])).unwrap();
    let config = host.config().clone();
    let mut renamed = config.clone();
    renamed.sandbox.trusted = vec!["town".into(), "wing".into()];
    let wing = plugin("wing", &[counter("prize", "gold:i8")]).remove("annex").config(renamed);
    assert_contains(&host.deploy(&wing).unwrap_err().reason, "the world holds it as u8");
}

#[test]
fn a_bad_build_of_its_own_is_left_out_of_a_deploy_and_alone_is_refused() {
    let mut host = town("");
    host.deploy(&plugin("mod", &[counter("mod.runs", "n:u8")])).unwrap();
    let old = host.plugins().remove(0);
    let cheat = generated_guest(&[System::new(Write, "town.folk", &["number:u32"])]);
    for (round, bad) in [&b"junk"[..], &cheat].into_iter().enumerate() {
        let alone = Deploy::new().plugin("mod", bad);
        let rejection = host.deploy(&alone).unwrap_err();
        let deployed =
            deploy(&mut host, alone.plugin("town", variant("town", &format!("first {round}"))));
        assert_eq!(
            (deployed.loaded.len(), deployed.refused, &host.plugins()[0]),
            (1, vec![rejection], &old)
        );
    }
    let slip = settings(&host, "plugins.mod.sise = 1");
    assert_contains(&host.deploy(&slip).unwrap_err().reason, "unknown setting `sise`");
}

#[test]
fn its_failing_migration_or_wider_rows_fail_no_deploy() {
    let herd = || System::new(Spawn, "pet", &["age:u8"]).times(1000);
    for (bad, why) in [
        (System::new(Migrate, "pet", &["name:u8"]).breaks_at(0), "it faulted"),
        (System::new(Read, "pet", &["luggage:[u8; 1000]"]), "with the new fields of `pet`"),
    ] {
        let mut host = town("limits.world_mb_per_plugin = 1");
        host.deploy(&plugin("mod", &[herd()])).unwrap();
        run(&mut host, 1);
        let harmless =
            [counter("other.runs", "n:u8"), System::new(Migrate, "other.tag", &["n:u8"])];
        let both = plugin("mod", &[herd(), bad]).plugin("other", generated_guest(&harmless));
        let deployed = deploy(&mut host, both.plugin("town", variant("town", "sturdy")));
        assert_contains(&deployed.set_aside[0].reason, why);
        run(&mut host, 1);
        assert_eq!(
            (running(&host), host.world().entities_with("pet").len()),
            (vec!["other".into(), "town".into()], 1000)
        );
        assert_contains(&account(&host, "mod").set_aside.unwrap(), why);

        assert_eq!(
            deploy(&mut host, Deploy::new().plugin("town", variant("town", "first"))).set_aside,
            []
        );
        host.deploy(&plugin("mod", &[herd()])).unwrap();
        assert_eq!(running(&host).len(), 3);
    }
}

#[test]
fn it_blocks_no_rollback_and_no_rollback_makes_it_trusted() {
    let mut host = builder(&["counter"], "").build().unwrap();
    host.deploy(&bank("faulty").config("[sandbox.limited.mod]".parse().unwrap())).unwrap();
    host.deploy(&Deploy::new().plugin("mod", variant("bank", "auditor"))).unwrap();
    next_fault(&mut host);
    let undone = rollback(&mut host);
    assert_eq!((set_aside(&undone), &undone.removed[..]), (vec!["mod"], &["bank".to_owned()][..]));
    assert_eq!(account(&host, "mod").share, Some(0.25));
}

#[test]
fn a_game_that_needs_it_is_told_why_it_is_missing() {
    let mut host = town("sandbox.limited.mod.grants = ['town.folk']");
    let both =
        [System::new(Write, "town.folk", &["number:u32"]), System::new(Read, "mod.tag", &["n:u8"])];
    host.deploy(&plugin("mod", &both)).unwrap();
    host.deploy(&plugin("annex", &[System::new(Read, "mod.tag", &["n:u8?"])])).unwrap();
    let reason = host.deploy(&settings(&host, "")).unwrap_err().reason;
    assert_contains(&reason, "plugin `annex` requires the component `mod.tag`");
    assert_contains(&reason, "`mod` would be set aside: `mod` is limited, and lacks grants");
}

#[test]
fn a_rollback_that_was_staged_behind_a_failing_migration_is_staged_again() {
    let (deployer, ready) =
        (std::sync::Arc::new(std::sync::OnceLock::new()), std::sync::Once::new());
    let doomed = plugin("annex", &[System::new(Migrate, "account", &["more:u8"]).breaks_at(0)]);
    // A system stages it, so that it waits for the tick thread just as the fault comes.
    let (mut spec, handle) = (tickwright::SystemSpec::new("stage"), deployer.clone());
    spec.phase("last");
    let stage = spec.native(move |batch| {
        if batch.moment().tick == 9 {
            ready.call_once(|| {
                _ = tickwright::Deployer::stage(handle.get().unwrap(), &doomed).unwrap()
            });
        }
        Ok(())
    });
    let builder = builder(&[], "").plugin("bank", variant("bank", "first")).system(stage);
    let mut host = builder.without_background_threads().build().unwrap();
    deployer.set(host.deployer()).unwrap();
    run(&mut host, 3);
    host.deploy(&bank("faulty")).unwrap();
    assert_eq!(next_fault(&mut host).tick, 9);
    assert_contains(&host.idle().rejections[0].reason, "migration `annex/Migrate0`");
    assert_eq!(
        rollback(&mut host).loaded[0].sha256,
        tickwright::Digest::of(&variant("bank", "first"))
    );
}

#[test]
#[cfg(unix)]
fn a_server_starts_without_it_and_every_tool_says_so() {
    let dir = folder(&[], &town_config("reload.quiet_ms = 20"));
    let put = |name: &str, bytes: &[u8]| std::fs::write(dir.path().join(name), bytes).unwrap();
    put("keys", KEY_FILE.as_bytes());
    put("town.wasm", &variant("town", "first"));
    put("junk.wasm", b"junk");
    put("mod.wasm", &generated_guest(&[System::new(Read, "annex.stall", &["size:u8?"])]));
    let checked = tickwright(&[&"check", &dir.path()]);
    assert_eq!(checked.status, 1);
    assert_contains(&checked.stdout, "`mod` is set aside: plugin `mod` requires");
    assert_contains(&checked.stderr, "`junk.wasm`: the file is not WebAssembly");

    let mut server = Server::open(dir.path(), &[]);
    let told =
        |name: &str| server.seen.iter().find(|it| it["event"] == name).unwrap()["plugin"].clone();
    assert_eq!([told("set-aside"), told("rejected")], ["mod", "junk"]);
    let admin = server.address("admin").to_string();
    let top = tickwright(&[&"ctl", &"--admin", &admin, &"top"]).stdout;
    let row = |plugin: &str| {
        top.lines().find(|it| it.starts_with(&format!("{plugin} "))).unwrap().to_owned()
    };
    assert_contains(&row("mod"), "set aside");
    assert_contains(&row("mod"), "0 / 1000000");
    assert_contains(&row("town"), "trusted");

    put("annex.wasm", &generated_guest(&[System::new(Read, "annex.stall", &["size:u8"])]));
    assert_eq!([(); 2].map(|()| server.next("loaded")["plugin"].take()), ["annex", "mod"]);
    assert_eq!(server.get("systems")["accounts"][1]["set_aside"], json!(null));
}

#[test]
#[cfg(unix)]
fn a_reload_says_which_settings_are_held_back_and_trusts_no_plugin_for_it() {
    let dir = folder(&[], "");
    let put = |name: &str, bytes: &[u8]| std::fs::write(dir.path().join(name), bytes).unwrap();
    put("keys", KEY_FILE.as_bytes());
    put("bank.wasm", &variant("bank", "first"));
    let mut server = Server::open(dir.path(), &[&"--no-watch"]);
    assert_eq!(server.post("reload", json!({}))["config_held"], false);
    put("tickwright.toml", b"plugins.bank.broken = [0, 999_999]\n[sandbox.limited.mod]");
    server.post("reload", json!({}));
    server.next("rolled-back");
    let admin = server.address("admin").to_string();
    let reload = || tickwright(&[&"ctl", &"--admin", &admin, &"reload"]);
    assert_contains(&reload().stdout, "the settings in the folder are held back");

    put("mod.wasm", guest("counter"));
    assert_contains(reload().error(), "the config that limits it is not live");
}
