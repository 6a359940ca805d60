//! Seats through broken links, stalls and freezes.

use std::time::Duration;

use serde_json::json;
use tickwright::{Audience, Driver, Refusal, Replay, View};
use tickwright_client::Event;

use super::{declare, tavern};
use crate::support::{
    wire::{DATAGRAMS, PERFECT, Wire},
    *,
};

fn step() -> serde_json::Value {
    json!({"dx": 1, "join": 0, "hide": false, "show": false})
}

fn leaves(wire: &Wire) -> Vec<(&'static str, u64)> {
    wire.host.door().stats().leaves.into_iter().collect()
}

#[test]
fn a_seat_is_held_for_its_own_client_alone_and_nothing_is_lost_meanwhile() {
    let mut wire = Wire::new(tavern(""), 1);
    let [ann, bob] = ["ann", "bob"].map(|key| wire.join(key, PERFECT));
    wire.run(2);
    wire.remotes[0].connection.suspend("timed-out");
    wire.remotes[0].send("tavern.step", step());
    wire.remotes[1].send("tavern.step", step());
    wire.run(390);

    let door = wire.host.door();
    assert!(!door.players()[0].connected);
    let ticket = door.sign(&door.ticket_for("ann"));
    let greet =
        |hello: serde_json::Value| door.greet(hello.to_string().as_bytes(), None).unwrap_err();
    assert_eq!(greet(json!({"protocol": 2, "ticket": ticket})), Refusal::AlreadyHere);
    let hello: serde_json::Value =
        serde_json::from_slice(&wire.remotes[0].session.hello("")).unwrap();
    let token = hello["resume"].as_str().unwrap();
    for wrong in [token.replacen('1', "2", 1), format!("{token}0"), "1.".to_owned(), String::new()]
    {
        assert_eq!(greet(json!({"protocol": 2, "resume": wrong})), Refusal::NoSeat);
    }
    assert_eq!(greet(json!({"protocol": 3, "resume": token})), Refusal::Protocol);

    door.drain();
    wire.resume(0, DATAGRAMS).unwrap();
    wire.run(500);
    let heard: Vec<_> =
        wire.remotes[0].take_messages().iter().map(|it| it[1]["who"].clone()).collect();
    assert_eq!(
        (heard, wire.remotes[0].field(ann, "tavern.spot", "x")),
        (vec![json!(bob.0), json!(ann.0)], json!(1.0))
    );
    assert_eq!(wire.remotes[0].events.iter().filter(|it| **it == Event::Reset).count(), 1);
    assert_eq!((leaves(&wire), door.stats().resumed), (vec![], 1));
}

#[test]
fn a_held_seat_goes_after_its_time_which_the_servers_own_pause_does_not_use_up() {
    let mut wire = Wire::new(tavern("door.resume_seconds = 5"), 1);
    wire.join("ann", PERFECT);
    wire.run(1);
    wire.remotes[0].connection.suspend("timed-out");
    wire.run(20);
    wire.clock.advance(Duration::from_secs(600));
    wire.run(55);
    assert_eq!(leaves(&wire), []);
    wire.run(10);
    assert_eq!(
        (leaves(&wire), wire.resume(0, PERFECT)),
        (vec![("timed-out", 1)], Err(Refusal::NoSeat))
    );
}

#[test]
fn a_connection_that_has_been_replaced_has_no_say() {
    let mut wire = Wire::new(tavern(""), 1);
    wire.join("ann", PERFECT);
    let hello = wire.remotes[0].session.hello("");
    let (new, old) =
        (wire.host.door().greet(&hello, None).unwrap(), wire.remotes.remove(0).connection);
    old.receive(b"nonsense");
    old.suspend("closed");
    assert_eq!((old.is_seated(), old.try_next()), (false, None));
    drop(old);
    assert!(new.is_seated() && wire.host.door().players()[0].connected);
}

#[test]
fn a_client_that_has_missed_more_messages_than_are_kept_cannot_resume() {
    let mut wire = Wire::new(builder(&["echo"], "door.outgoing_kb = 128"), 1);
    wire.join("ann", PERFECT);
    wire.join("deaf", wire::Link { delay: Duration::from_secs(100), ..PERFECT });
    for _ in 0..140 {
        wire.remotes[0].session.send_raw(&[b'x'; 1000]).unwrap();
        wire.run(1);
    }
    assert_eq!(
        (wire.resume(1, PERFECT), leaves(&wire)),
        (Err(Refusal::NoSeat), vec![("too-slow", 1)])
    );
    assert_eq!(wire.resume(0, PERFECT), Ok(()));
}

#[test]
fn input_that_a_stall_held_back_is_no_flood_under_either_protocol_and_more_than_that_is() {
    let mut wire = Wire::new(builder(&["echo"], ""), 1);
    let (ann, old) = (wire.join("ann", DATAGRAMS), admit(&wire.host, "old"));
    wire.run(1);
    wire.remotes[0].connection.suspend("closed");
    for _ in 0..14 * 60 {
        for _ in 0..2 {
            wire.remotes[0].send("echo.walk", json!({"type": "plain", "steps": 1}));
        }
        wire.run(1);
    }
    wire.resume(0, DATAGRAMS).unwrap();
    for sequence in 1..=14 * 120 {
        old.input(sequence, b"dig");
    }
    wire.run(3);
    assert_eq!(wire.remotes[0].field(ann, "echo.walker", "inputs"), 14 * 120);
    assert_eq!((leaves(&wire), wire.host.door().stats().dropped_inputs), (vec![], 0));

    for sequence in 0..5 * 120 {
        old.input(sequence, b"dig");
        wire.remotes[0].session.send_raw(b"dig").unwrap();
    }
    wire.run(1);
    assert_eq!(leaves(&wire), [("flooding", 2)]);
}

#[test]
fn reports_without_end_are_a_flood_too() {
    let mut wire = Wire::new(tavern(""), 1);
    wire.join("ann", PERFECT);
    let report = [&[1][..], &[0; 10], &[1]].concat();
    let taken = (0..10_000).take_while(|_| {
        wire.remotes[0].connection.receive(&report);
        wire.remotes[0].connection.is_seated()
    });
    assert_eq!((taken.count(), leaves(&wire)), (4800, vec![("flooding", 1)]));
}

#[test]
fn a_player_who_joins_a_frozen_shard_sees_the_world_and_what_the_operator_changes() {
    let sign = View::component("sign").define("n", 0u8).replicate("", Audience::Everybody);
    let mut wire = Wire::new(tavern("").system(declare("signs", vec![sign], vec![])), 1);
    let sign = wire.spawn(json!({"sign": {"n": 1}}));
    wire.run(5);
    wire.join("ann", DATAGRAMS);
    let (old, mut sight) = (admit(&wire.host, "old"), Sight::default());
    for n in [1, 2] {
        wire.set(sign, "sign", json!({"n": n}));
        for _ in 0..4 {
            wire.host.idle();
            wire.pass();
            sight.read(&old);
        }
        assert_eq!(
            (wire.remotes[0].field(sign, "sign", "n"), wire.remotes[0].view().tick()),
            (json!(n), 4)
        );
        assert_eq!(
            (&sight.entities()[&sign.0]["sign"]["n"], sight.frame_sizes.len()),
            (&json!(n), n)
        );
    }
}

#[test]
fn commands_and_broken_connections_are_recorded_and_replay() {
    let (dir, mut wire) = (tempfile::TempDir::new().unwrap(), Wire::new(tavern(""), 1));
    let ann = wire.join("ann", PERFECT);
    wire.remotes[0]
        .send("tavern.step", json!({"dx": 0.1, "join": u64::MAX, "hide": true, "show": false}));
    wire.pass();
    wire.remotes[0].connection.suspend("closed");
    let mut driver = Driver::new(wire.host);
    driver.record(dir.path()).unwrap();
    driver.run_for(5, |_| {});
    driver.finish().unwrap();
    let world = driver.host().world();
    assert_eq!(world.component(ann, "tickwright.in-group").unwrap()["group"], u64::MAX.to_string());
    let replayed = Replay::open(dir.path()).unwrap().run(|_, _| {}).unwrap();
    assert_eq!((replayed.divergence, replayed.host.world().digest()), (None, world.digest()));
}
