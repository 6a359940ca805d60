//! Players as systems see them, with no socket.

use std::time::Duration;

use serde_json::{Value, json};
use tickwright::{Deploy, Host, Outgoing, Refusal, Ticket, VirtualClock};

use crate::support::*;

fn step(host: &mut Host) {
    run(host, 1);
    host.door().flush();
}

#[test]
fn systems_hear_joins_inputs_and_leaves_and_can_send_broadcast_and_kick() {
    let mut host = colony("").build().unwrap();
    let mut ticket = host.door().ticket_for("ann");
    ticket.data = json!({"hat": 1});
    let (ann, bob) = (host.door().admit(&host.door().sign(&ticket)).unwrap(), admit(&host, "bob"));
    let (mut anns, mut bobs, entity) = (Sight::default(), Sight::default(), bob.player().entity());
    bob.input(1, b"hi all");
    bob.input(2, b"kick me");
    step(&mut host);
    assert_eq!(bobs.read(&bob), [Outgoing::Kicked("goodbye".to_owned())]);
    assert!(host.world().contains(entity));
    step(&mut host);
    anns.read(&ann);
    assert_eq!(
        (anns.messages, bobs.messages),
        (
            vec![r#"hello ann {"hat":1}"#.to_owned(), "hi all".into(), "bob kicked".into()],
            vec!["hello bob ".to_owned(), "hi all".into()]
        )
    );
    assert!(!host.world().contains(entity));
}

#[test]
fn joins_and_leaves_outlast_any_overflow_and_close_the_door_instead() {
    let mut host = colony("events.queue_length = 4").build().unwrap();
    let (watcher, mut sight) = (admit(&host, "watcher"), Sight::default());
    step(&mut host);
    host.inbox().disable("conformance/greet").unwrap();
    (0..10).for_each(|n| drop(admit(&host, &format!("p{n}"))));
    run(&mut host, 5);
    assert_eq!(host.world().entities_with("tickwright.player").len(), 11);
    let door = host.door();
    assert_eq!(door.admit(&door.sign(&door.ticket_for("late"))).unwrap_err(), Refusal::Backlog);

    host.inbox().enable("conformance/greet").unwrap();
    step(&mut host);
    step(&mut host);
    sight.read(&watcher);
    assert_eq!(sight.messages[1..], (0..10).map(|n| format!("p{n} closed")).collect::<Vec<_>>());
    assert_eq!(
        (
            host.world().entities_with("tickwright.owner").len(),
            host.world().entities_with("tickwright.player").len()
        ),
        (11, 1)
    );
    admit(&host, "late");
}

#[test]
fn a_flood_an_oversized_input_or_unread_messages_cost_only_that_seat() {
    let clock = VirtualClock::default();
    let mut host = colony("door.outgoing_kb = 128").clock(clock.clone()).build().unwrap();
    let [flooder, shouter, deaf, honest] =
        ["flooder", "shouter", "deaf", "honest"].map(|key| admit(&host, key));
    (0..10_000).for_each(|n| flooder.input(n, b"b"));
    shouter.input(1, &[b'x'; 1025]);
    let mut sight = Sight::default();
    for n in 1..=600 {
        honest.input(n, &[b'x'; 1024]);
        clock.advance(Duration::from_millis(10));
        step(&mut host);
        assert_eq!(sight.read(&honest), []);
    }
    let last_words = [&flooder, &shouter, &deaf].map(|it| Sight::default().read(it));
    assert_eq!(
        last_words,
        ["flooding", "too-big", "too-slow"].map(|reason| [Outgoing::Closed(reason)])
    );
    assert_eq!((sight.last_input, host.door().stats().population), (600, 1));
}

#[test]
fn a_transfer_mints_one_ticket_with_the_next_epoch_and_fails_only_once_that_is_dead() {
    let mut listener = tickwright::SystemSpec::new("listen");
    listener.consumes(tickwright::View::event("tickwright.transfer-failed").require_name(), None);
    let clock = VirtualClock::default();
    let mut host =
        colony("").clock(clock.clone()).system(listener.native(|_| Ok(()))).build().unwrap();
    host.inbox().disable("native/listen").unwrap();
    host.door().set_keys(keys());
    let failures = |host: &Host| {
        host.world()
            .waiting_events("tickwright.transfer-failed")
            .into_iter()
            .map(|mut it| it["reason"].take())
            .collect::<Vec<_>>()
    };
    let ann = admit(&host, "ann");
    ann.input(1, b"t");
    (0..2).for_each(|_| step(&mut host));
    assert_eq!(failures(&host), ["unknown-shard"]);

    host.deploy(
        &Deploy::new()
            .config(colony_config("shards.east = 'ws://127.0.0.1:9/play'").parse().unwrap()),
    )
    .unwrap();
    (2..4).for_each(|n| ann.input(n, b"t"));
    step(&mut host);
    let [Outgoing::Transfer(text)] = &Sight::default().read(&ann)[..] else { panic!() };
    let (_, claims) = Ticket::peek(
        serde_json::from_str::<Value>(text).unwrap()["transfer"]["ticket"].as_str().unwrap(),
    )
    .unwrap();
    assert_eq!(
        ["sub", "aud", "epoch", "data", "exp"].map(|it| claims[it].clone()),
        [json!("ann"), json!("east"), json!(1), json!("luggage"), json!(10)]
    );
    for (seconds, count) in [(14, 1), (1, 2)] {
        clock.advance(Duration::from_secs(seconds));
        step(&mut host);
        assert_eq!(failures(&host).len(), count);
    }
    assert!(failures(&host)[1] == "timed-out" && ann.is_seated());
}

#[test]
fn a_discarded_run_sends_nothing() {
    let mut host = colony("limits.messages_per_run = 2").build().unwrap();
    let players = ["a", "b", "c"].map(|key| admit(&host, key));
    let report = host.tick();
    assert_contains(&report.faults[0].message, "more than 2 messages");
    assert_eq!(report.mail, []);

    (0..10).for_each(|_| _ = host.tick());
    host.door().flush();
    for player in &players {
        let mut sight = Sight::default();
        sight.read(player);
        assert_eq!(sight.messages, [format!("hello {} ", player.player().key)]);
    }
}

#[test]
fn a_limited_plugin_has_no_hold_on_players_and_no_plugin_has_an_ungranted_service() {
    let limited =
        |grants: &str| refusal(colony(&format!("sandbox.limited.conformance.grants = [{grants}]")));
    assert_contains(&limited("'*'"), "it cannot kick, block or transfer players");
    let config = colony_config("");
    assert_contains(
        &refusal(builder(&["conformance"], &config.replace("[\"conformance\"]", "[]"))),
        "[services.pantry]\nplugins = [\"conformance\"]",
    );
    assert_contains(
        &refusal(builder(&["conformance"], &config.replace("pantry", "pantri"))),
        "did you mean `pantri`?",
    );
    assert_contains(
        &refusal(builder(&["conformance"], &config.replace("url =", "#"))),
        "nothing answers for `services.pantry`",
    );
}

#[test]
fn a_players_entity_outlasts_a_despawn_and_its_realm() {
    let mut spec = tickwright::SystemSpec::new("purge");
    let (ids, despawns) = (spec.entities(), spec.despawns());
    let purge = spec.native(move |batch| {
        batch.entities(ids)?.iter().try_for_each(|&entity| batch.despawn(despawns, entity))
    });
    let mut host = builder(&[], "").system(purge).build().unwrap();
    let ann = admit(&host, "ann");
    host.idle();
    let realm = host.spawn(&json!({"tickwright.realm": {}})).unwrap();
    host.set_component(ann.player().entity(), "tickwright.in-realm", &json!({"realm": id(realm)}))
        .unwrap();
    run(&mut host, 1);
    assert_eq!(
        (host.world().entities(), host.world().entities_with("tickwright.in-realm")),
        (vec![ann.player().entity()], vec![])
    );
}

#[test]
fn a_limited_plugins_flood_of_messages_disconnects_nobody() {
    let config = "sandbox.limited.mod.grants = ['tickwright.messages']";
    let mut host =
        builder(&[], config).plugin("mod", variant("stranger", "crier")).build().unwrap();
    let ann = admit(&host, "ann");
    (0..5).for_each(|_| step(&mut host));
    assert!(ann.is_seated() && host.door().stats().dropped_messages > 100);
}

#[test]
fn a_pile_of_answers_holds_joins_back_and_faults_nobody() {
    let mut host = colony("events.queue_mb = 5").build().unwrap();
    let mut players: Vec<_> = (0..900).map(|n| admit(&host, &n.to_string())).collect();
    for mail in host.tick().mail.clone() {
        if let tickwright::Mail::Ask(ask) = mail {
            host.inbox().answer(ask.id, Err("no".to_owned())).unwrap();
        }
    }
    players.push(admit(&host, "late"));
    let waiting = (0..5).map(|_| {
        (step(&mut host), host.world().waiting_events("tickwright.player-joined").len()).1
    });
    assert_eq!(waiting.collect::<Vec<_>>(), [1, 1, 1, 0, 0]);
}
