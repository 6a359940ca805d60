//! Every cost has one account, and a limited plugin's stays within its share.

use std::{
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use tickwright::{Ask, Entity, Failure, FaultKind, Level, Mode, Reply, SystemSpec, View};

use crate::support::{
    generated_guest::{Action::*, System},
    town::*,
    *,
};

/// Tags that split the townsfolk into 2 to the power of `count` archetypes.
fn tags(count: u32) -> Vec<System> {
    let tag = |bit| {
        System::new(Insert { on: "town.folk", mask: 1u64 << bit }, &format!("mod.tag{bit}"), &[])
    };
    (0..count).map(tag).collect()
}

#[test]
fn many_systems_in_one_tick_keep_to_a_total_and_the_same_ones_fault_on_any_workers() {
    for (limit, fields, most) in [
        ("entities_per_plugin = 4000", "n:u8", 4000),
        ("world_mb_per_plugin = 1", "n:[u8; 512]", 2048),
    ] {
        for (name, share) in [("annex", 1), ("mod", 4)] {
            let outcomes = [1, 4].map(|workers| {
                let mut host = town(&format!(
                    "workers = {workers}\nlimits.{limit}\nreload.probation_ticks = 0"
                ));
                host.deploy(&plugin(
                    name,
                    &vec![System::new(Spawn, "pet", &[fields]).times(250); 32],
                ))
                .unwrap();
                let faults: Vec<_> = play(&mut host, 1).0.into_iter().map(|it| it.system).collect();
                (host.world().entities_with("pet").len(), faults)
            });
            assert_eq!(outcomes[0], outcomes[1]);
            assert_eq!(outcomes[0].0, most / share / 250 * 250);
        }
    }
}

#[test]
fn limited_plugins_leave_the_game_the_whole_world() {
    let mut host = town("limits.entities = 1000\nreload.probation_ticks = 0");
    let spawner = |name: &str| [System::new(Spawn, name, &["n:u8"]).times(400)];
    host.deploy(&plugin("mod", &spawner("pet"))).unwrap();
    assert_contains(&next_fault(&mut host).message, "past 1000 entities");
    host.deploy(&plugin("annex", &spawner("guest")).remove("mod")).unwrap();
    run(&mut host, 2);
    assert_eq!((host.world().entity_count(), account(&host, "mod").removed), (1800, true));
}

#[test]
fn the_archetypes_that_its_tags_make_of_the_games_are_its_own() {
    let mut host = town(
        "plugins.town = { folk = 2000, restlessness = 5 }\nlimits.archetypes_per_plugin = 128\nreload.probation_ticks = 0",
    );
    host.inbox().disable("town/weather").unwrap();
    host.deploy(&plugin("mod", &tags(4))).unwrap();
    let folk = |host: &tickwright::Host| {
        (0..4)
            .map(|bit| host.world().entities_with(&format!("mod.tag{bit}")).len())
            .collect::<Vec<_>>()
    };
    play(&mut host, 30);
    let tagged = folk(&host);
    assert!(tagged.iter().all(|&it| it > 900), "{tagged:?}");
    host.inbox().enable("town/weather").unwrap();
    run(&mut host, 100);
    assert!(
        account(&host, "town").archetypes.used <= 4 && account(&host, "mod").archetypes.used == 60
    );
    assert_eq!(folk(&host), tagged);
}

#[test]
fn at_the_last_bound_on_archetypes_its_components_give_way_to_the_games_commands() {
    let mut host = town("plugins.town.folk = 2000\nreload.probation_ticks = 0");
    host.deploy(&plugin("mod", &tags(6))).unwrap();
    play(&mut host, 30);
    host.inbox().disable("mod").unwrap();
    host.deploy(&settings(&host, "plugins.town.restlessness = 5\nlimits.archetypes = 20")).unwrap();
    let mut stripped = 0;
    for _ in 0..100 {
        run(&mut host, 1);
        stripped += host.report().refused_commands;
    }
    assert!(stripped > 0 && account(&host, "mod").archetypes.used <= 80);
    let mut numbers: Vec<u64> =
        column(&host, "town.folk", "number").iter().map(|it| it.as_u64().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..2000) && host.world().entities_with("town.wet").len() > 800);
}

#[test]
fn search_indexes_and_queries_count_as_its_memory() {
    let config = "plugins.town.folk = 30_000\nlimits.memory_mb_per_plugin = 32\nreload.probation_ticks = 0\noverload.fuel_per_tick = 1_000_000_000";
    let search = |it: &System| System::new(Search, &it.data, &[]);
    let everywhere: Vec<_> = (0..5)
        .map(|n| System::new(Insert { on: "town.folk", mask: 0 }, &format!("mod.tag{n}"), &[]))
        .collect();
    let mut host = town(&config.replace("= 32", "= 999"));
    host.deploy(&plugin("mod", &everywhere)).unwrap();
    run(&mut host, 20);
    let searchers = plugin("mod", &everywhere.iter().map(search).collect::<Vec<_>>());
    host.deploy(&searchers).unwrap();
    run(&mut host, 2);
    let instances: u64 =
        host.report().systems.iter().filter(|it| it.limited).map(|it| it.memory).sum();
    assert!(account(&host, "mod").memory_bytes.used > instances + 5 * 30_000 * 40);

    host.deploy(&settings(&host, config)).unwrap();
    let fault = next_fault(&mut host);
    assert_eq!((&*fault.plugin, fault.kind), ("mod", FaultKind::Memory));
    for _ in 0..50 {
        host.tick();
        let memory = account(&host, "mod").memory_bytes;
        assert!(memory.used <= memory.limit, "{memory:?}");
    }
}

#[test]
fn waiting_events_count_for_the_plugin_that_owns_their_kind() {
    let mut host = town("");
    let slowly_taken = |name: &str, times| {
        [Emit, Consume].map(|action| System::new(action, name, &["n:[u8; 100]"]).times(times))
    };
    host.deploy(&plugin("mod", &slowly_taken("howl", 5))).unwrap();
    host.deploy(&plugin("annex", &slowly_taken("knock", 2))).unwrap();
    run(&mut host, 3);
    let waiting = ["mod", "annex"].map(|it| account(&host, it).queue_bytes.used);
    assert_eq!(waiting, [(30 - 3) * 100, (12 - 3) * 100]);
}

#[test]
fn buffers_do_not_keep_their_peak() {
    for (name, action) in [("annex", Emit), ("mod", Emit), ("mod", Spawn)] {
        let mut host = town("overload.fuel_per_tick = 1_000_000_000");
        host.deploy(&plugin(name, &[System::new(action, "flood", &["n:[u8; 4000]"]).times(2000)]))
            .unwrap();
        let calm = account(&host, name).memory_bytes.used;
        run(&mut host, 1);
        host.inbox().disable(name).unwrap();
        assert!(account(&host, name).memory_bytes.used > calm + 8_000_000);
        run(&mut host, 256);
        assert!(account(&host, name).memory_bytes.used < calm + 100_000);
    }
}

#[test]
fn buffers_that_would_take_it_past_its_memory_are_freed_at_once() {
    let mut host = town("limits.memory_mb_per_plugin = 16\noverload.fuel_per_tick = 1_000_000_000");
    host.deploy(&plugin("mod", &[System::new(Emit, "flood", &["n:[u8; 4000]"]).times(2000)]))
        .unwrap();
    run(&mut host, 1);
    assert!(account(&host, "mod").memory_bytes.used < 1 << 20);
}

#[test]
fn what_its_rows_and_filters_cost_the_game_is_its_own_load_until_it_is_set_aside() {
    let wide =
        vec![System::new(Insert { on: "town.folk", mask: 0 }, "mod.pack", &["all:[u8; 8000]"])];
    let watchers = vec![System::new(Watch, "town.place", &["x:f32?"]); 200];
    for systems in [wide, watchers] {
        let mut host = town(
            "plugins.town = { folk = 400, restlessness = 1 }\noverload.fuel_per_tick = 400_000",
        );
        run(&mut host, 10);
        let alone = host.report().system("town/weather").unwrap().fuel;
        host.deploy(&plugin("mod", &systems)).unwrap();
        let deployed = (0..500).find_map(|_| {
            run(&mut host, 1);
            assert_eq!(host.load_state().level, Level::Normal);
            assert!(host.report().system("town/weather").unwrap().fuel.abs_diff(alone) < alone / 5);
            host.report().deploys.iter().find(|it| !it.set_aside.is_empty()).cloned()
        });
        assert_contains(
            &deployed.unwrap().set_aside[0].reason,
            "cost more than its share of the tick",
        );

        host.deploy(&settings(&host, "")).unwrap();
        run(&mut host, 200);
        assert_eq!(account(&host, "mod").set_aside, None);
    }
}

#[test]
fn the_games_events_that_it_is_granted_neither_overload_the_shard_nor_push_out_the_games_own() {
    let mut host = town(
        "sandbox.limited.mod.grants = ['town.gift']\nevents.queue_length = 1000\nreload.probation_ticks = 0",
    );
    let gifts = |times| {
        plugin("mod", &vec![System::new(Emit, "town.gift", &["worth:u8?"]).times(times); 2])
    };
    host.deploy(&gifts(60)).unwrap();
    for _ in 0..300 {
        assert_eq!((host.tick().dropped_events, host.load_state().level), (0, Level::Normal));
    }
    let seen = resource(&host, "town.gifts");
    assert!(seen["own"].as_u64() > Some(295) && seen["others"].as_u64() > Some(15_000), "{seen}");
    host.deploy(&gifts(70)).unwrap();
    assert_contains(&next_fault(&mut host).message, "more than 125 of `town.gift` in a run");
}

#[test]
fn the_games_components_that_it_is_granted_leave_the_game_half_of_its_total() {
    let mut host = town("sandbox.limited.mod.grants = ['stall']\nlimits.world_mb_per_plugin = 1");
    let stalls = || [System::new(Spawn, "stall", &["goods:[u8; 1024]"]).times(100)];
    host.deploy(&plugin("annex", &[System::new(Read, "stall", &["goods:[u8; 1024]"])])).unwrap();
    host.deploy(&plugin("mod", &stalls())).unwrap();
    assert_contains(&next_fault(&mut host).message, "another plugin's components past 512 KiB");
    assert_eq!(host.world().entities_with("stall").len(), 500);
}

#[test]
fn its_asks_wait_in_a_queue_of_their_own() {
    let (_never, silence) = mpsc::channel::<()>();
    let silence = Mutex::new(silence);
    let config = "directory = { max_pending = 2, threads = 1 }\nservices.bank.plugins = ['mod']\n[sandbox.limited.mod]";
    let mut spec = SystemSpec::new("ask");
    let asks = spec.asks("bank");
    let answers = spec.consumes(View::event("tickwright.answer").require::<u16>("status"), None);
    let status = spec.resource(View::resource("last").define("status", 0u16), Mode::Write);
    let ask = spec.native(move |batch| {
        if batch.moment().tick == 9 {
            batch.ask(asks, ("GET", "/", b""), Entity::NONE, 0)?;
        }
        batch.events::<u16>(answers)?.iter().try_for_each(|&it| batch.set_value(status, it))
    });
    let bank = move |ask: &Ask| {
        if &*ask.plugin == "mod" {
            _ = silence.lock().unwrap().recv();
        }
        Ok(Reply::new(200, ""))
    };
    let builder = builder(&[], config).plugin("mod", variant("stranger", "pest"));
    let mut host = builder.system(ask).service("bank", bank).build().unwrap();
    eventually(|| host.tick().faults.is_empty() && resource(&host, "last")["status"] == 200);
}

#[test]
fn of_two_batches_that_fault_the_earlier_decides() {
    let (late_has_failed, told) = mpsc::channel();
    let told = Arc::new(Mutex::new(told));
    let mut spec = SystemSpec::new("both");
    spec.pipeline(2);
    let both = spec.native(move |batch| {
        if batch.chunk().0 == 1 {
            late_has_failed.send(()).unwrap();
            return batch.charge_fuel(u64::MAX / 2);
        }
        told.lock().unwrap().recv_timeout(PATIENCE).unwrap();
        std::thread::sleep(Duration::from_millis(50));
        Err(Failure::new("the first batch"))
    });
    let mut host = builder(&[], "workers = 2").system(both).build().unwrap();
    assert_eq!(next_fault(&mut host).message, "the first batch");
    assert_eq!(next_fault(&mut host).tick, 1);
}
