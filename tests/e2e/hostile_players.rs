//! One player's input costs only that player.

use serde_json::json;
use tickwright::{Connection, Deploy, Entity, Host, Outcome, SystemSpec, View};

use crate::support::{town::*, *};

fn served(host: &Host) -> u64 {
    resource(host, "town.served")["honest"].as_u64().unwrap()
}

fn acknowledged(host: &mut Host, player: &Connection, sight: &mut Sight) -> u64 {
    // A client that has frames waiting gets no newer one.
    for _ in 0..2 {
        host.door().flush();
        sight.read(player);
        host.tick();
    }
    host.door().flush();
    sight.read(player);
    sight.last_input
}

fn build(name: &str) -> Deploy {
    Deploy::new().plugin("town", variant("town", name))
}

#[test]
fn a_bad_join_is_found_under_steady_input() {
    let mut host = town("");
    let (ann, mut faults) = (admit(&host, "ann"), Vec::new());
    let mut poison = None;
    for sequence in 1..=60 {
        (0..3).for_each(|_| ann.input(sequence, &[1]));
        poison = poison.or_else(|| (sequence == 5).then(|| admit(&host, "poison")));
        faults.extend(play(&mut host, 1).0);
    }
    let set_aside: Vec<_> = faults.iter().flat_map(|it| &it.set_aside).collect();
    assert_eq!((set_aside.len(), &*set_aside[0].event), (1, "tickwright.player-joined"));
    assert_eq!((set_aside[0].player, set_aside[0].key.as_deref()), (Some(2), Some("poison")));
    assert_contains(&faults.last().unwrap().to_string(), "it is from player 2, `poison`");
    assert_eq!(resource(&host, "town.served"), json!({"honest": 180, "joins": 1}));
}

#[test]
fn a_mute_outlasts_reconnecting_and_a_restart_and_costs_nobody_their_join() {
    for bad in [0xff, 0xfe] {
        let mut host = town("limits.quarantine_after = 1");
        admit(&host, "ann").input(1, &[1]);
        run(&mut host, 1);
        let mut set_aside = 0;
        for round in 0..20 {
            if round == 10 {
                let settings = "limits.quarantine_after = 1";
                host =
                    town_builder("first", settings).restore(through_bytes(&host)).build().unwrap();
            }
            // They are gone before the system gets to their input.
            admit(&host, "mallory").input(1, &[bad]);
            admit(&host, "ann").input(1, &[1]);
            let (faults, _) = play(&mut host, 25);
            assert!(faults.iter().all(|it| !it.quarantined));
            set_aside += faults.iter().flat_map(|it| &it.set_aside).count();
        }
        assert_eq!(
            (set_aside, resource(&host, "town.served")),
            (2, json!({"honest": 21, "joins": 41}))
        );
    }
}

#[test]
fn inputs_that_fault_only_together_get_their_sender_muted() {
    let mut host = town("");
    let [ann, mallory] = ["ann", "mallory"].map(|key| admit(&host, key));
    let mut faulty_rounds = 0;
    for round in 0..30 {
        (0..8).for_each(|_| mallory.input(round, &[0xfd]));
        ann.input(round, &[1]);
        faulty_rounds += usize::from(!play(&mut host, 20).0.is_empty());
    }
    assert_eq!(faulty_rounds, 1);
    assert_eq!(
        (served(&host), host.report().system("town/serve").unwrap().outcome),
        (30, Outcome::Ran)
    );
}

#[test]
fn an_old_bug_rolls_nothing_back_however_many_set_it_off() {
    for players in [1, 6] {
        let mut host = town("");
        let players: Vec<_> = (0..players).map(|it| admit(&host, &format!("p{it}"))).collect();
        for change in [settings(&host, "plugins.town.knob = 2"), build("first again")] {
            host.deploy(&change).unwrap();
            for player in &players {
                (0..3).for_each(|_| player.input(1, &[0xff]));
            }
            let (faults, rollbacks) = play(&mut host, 700);
            assert!(!faults.is_empty() && rollbacks.is_empty());
        }
    }
}

#[test]
fn a_new_bug_is_rolled_back_for_two_players_and_not_for_one() {
    let mut host = town_builder("sturdy", "").build().unwrap();
    let [ann, mallory] = ["ann", "mallory"].map(|key| admit(&host, key));
    host.deploy(&build("first")).unwrap();
    (0..9).for_each(|_| mallory.input(1, &[0xff]));
    assert_eq!(play(&mut host, 40).1, []);
    ann.input(1, &[0xff]);
    assert_eq!(play(&mut host, 40).1.len(), 1);
}

#[test]
fn a_deploy_that_fails_on_everybodys_input_goes_and_takes_no_later_one_with_it() {
    for (players, idle_ticks) in [(1, 0), (5, 0), (5, 500)] {
        let mut host = town("");
        host.deploy(&build("deaf")).unwrap();
        host.deploy(&settings(&host, "plugins.town.knob = 2")).unwrap();
        run(&mut host, idle_ticks);
        let players: Vec<_> = (0..players).map(|it| admit(&host, &format!("p{it}"))).collect();
        for player in players.iter().cycle().take(10 * players.len()) {
            player.input(1, &[1]);
        }
        let (_, rollbacks) = play(&mut host, 60);
        assert!(matches!(&rollbacks[..], [it] if it.loaded.len() == 1 && !it.config_changed));
        assert_eq!(served(&host), players.len() as u64 * 10 - 2);
    }

    let mut host = town("");
    host.deploy(&settings(&host, "plugins.town.weight = 0")).unwrap();
    let _players = ["ann", "bob"].map(|key| admit(&host, key)).map(|it| (it.input(1, &[1]), it));
    assert!(play(&mut host, 60).1[0].config_changed);
}

#[test]
fn a_burst_within_every_allowance_is_served_whole_even_past_the_queue() {
    for (settings, players) in [("", 200), ("events.queue_length = 1000", 20)] {
        let mut host = town(settings);
        let players: Vec<_> = (0..players).map(|it| admit(&host, &format!("p{it}"))).collect();
        for player in &players {
            (1..=400).for_each(|sequence| player.input(sequence, &[1]));
        }
        let dropped: u64 = (0..25).map(|_| host.tick().dropped_events).sum();
        assert_eq!((served(&host), dropped), (players.len() as u64 * 400, 0));
        assert_eq!(acknowledged(&mut host, &players[0], &mut Sight::default()), 400);
    }
}

#[test]
fn a_player_who_sends_through_a_stall_loses_only_their_own_input() {
    let clock = tickwright::VirtualClock::default();
    let mut host = town_builder("first", "").clock(clock.clone()).build().unwrap();
    let [ann, bob] = ["ann", "bob"].map(|key| admit(&host, key));
    for sequence in 1..=70_000 {
        clock.advance(std::time::Duration::from_millis(10));
        bob.input(sequence, &[2]);
    }
    ann.input(1, &[1]);
    run(&mut host, 2);
    assert_eq!((served(&host), host.door().stats().dropped_inputs), (1, 70_000 - 960));
    assert_eq!(acknowledged(&mut host, &bob, &mut Sight::default()), 960);
}

#[test]
fn input_that_no_system_has_had_is_not_acknowledged() {
    let mut host = town("events.queue_length = 4");
    let (ann, mut sight) = (admit(&host, "ann"), Sight::default());
    ann.input(1, &[1]);
    for sequence in 2..=4 {
        // Two are set aside, and the third meets the mute.
        ann.input(sequence, &[0xff]);
        play(&mut host, 10);
        assert_eq!(acknowledged(&mut host, &ann, &mut sight), 1);
    }

    let (bob, mut sight) = (admit(&host, "bob"), Sight::default());
    host.inbox().disable("town/serve").unwrap();
    run(&mut host, 1);
    (1..=6).for_each(|sequence| bob.input(sequence, &[1]));
    assert_eq!(acknowledged(&mut host, &bob, &mut sight), 0);
    host.inbox().enable("town/serve").unwrap();
    assert_eq!((acknowledged(&mut host, &bob, &mut sight), served(&host)), (6, 5));
}

#[test]
fn failed_transfers_keep_to_the_bounds_of_their_queue() {
    let mut spec = SystemSpec::new("send");
    let (players, door) =
        (spec.with(View::component("tickwright.player").require_name()).entities(), spec.door());
    let send = spec.native(move |batch| {
        let players = batch.entities(players)?;
        players.iter().try_for_each(|&player| batch.transfer(door, player, "nowhere", ""))
    });
    let mut spec = SystemSpec::new("mourn");
    spec.consumes(View::event("tickwright.transfer-failed").require::<Entity>("player"), None);
    let mut host = builder(&[], "events.queue_length = 5")
        .system(send)
        .system(spec.native(|_| Ok(())))
        .build()
        .unwrap();
    host.inbox().disable("native/mourn").unwrap();
    let _ann = admit(&host, "ann");
    for _ in 0..20 {
        run(&mut host, 1);
        host.door().flush();
    }
    assert_eq!(host.world().waiting_events("tickwright.transfer-failed").len(), 5);
}
