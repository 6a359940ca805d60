//! What players and their heroes do in the arena.

use serde_json::{Value, json};
use tickwright::{Connection, Entity, Host, Mail};

use super::{arena, count, get, gold, hero_of, place};
use crate::support::{
    wire::{DATAGRAMS, Wire},
    *,
};

/// Admits players in one tick, and stands their heroes 100 metres apart, from the centre on.
fn join<const N: usize>(host: &mut Host, keys: [&str; N]) -> [(Connection, Entity); N] {
    let players = keys.map(|key| admit(host, key));
    run(host, 3);
    let mut x = 0.0;
    players.map(|player| {
        let hero = hero_of(host, &player);
        place(host, hero, x);
        x += 100.0;
        (player, hero)
    })
}

fn inject(host: &mut Host, event: &str, fields: Value) {
    host.inbox().inject(event, &fields).unwrap();
    run(host, 1);
}

/// Runs some ticks, and gives what players were told in them.
fn news(host: &mut Host, ticks: u64) -> Vec<String> {
    let text = |mail: &Mail| match mail {
        Mail::Broadcast(bytes) | Mail::Message { bytes, .. } => {
            Some(String::from_utf8_lossy(bytes).into_owned())
        }
        Mail::Kick { message, .. } => Some(format!("kick: {message}")),
        _ => None,
    };
    let mut all = Vec::new();
    for _ in 0..ticks {
        all.extend(host.tick().mail.iter().filter_map(text));
    }
    all
}

/// Gives the health that the victim loses, to the nearest point.
fn strike(host: &mut Host, attacker: Entity, victim: Entity, damage: f64) -> f64 {
    let points = |host: &Host| {
        let health = host.world().component(victim, "arena.health");
        health.map_or(0.0, |it| it["points"].as_f64().unwrap())
    };
    let before = points(host);
    let fields = json!({"attacker": id(attacker), "victim": id(victim), "damage": damage});
    inject(host, "arena.strike", fields);
    (before - points(host)).round()
}

fn enchant(host: &mut Host, hero: Entity, effect: &str, seconds: f64) {
    let enchantment = json!({"effect": effect, "seconds": seconds});
    inject(host, "arena.enchant", json!({"target": id(hero), "enchantment": enchantment}));
}

/// Lays an item on the ground for good.
fn lay(host: &mut Host, item: Value, x: f64) -> Entity {
    host.spawn(&json!({"arena.item": item, "arena.position": {"x": x}, "arena.on-ground": {}}))
        .unwrap()
}

#[test]
fn a_hero_picks_up_four_items_and_loses_them_by_falling_and_keeps_them_when_leaving() {
    let mut host = arena(0, 600, "").build().unwrap();
    let [(ann, hero), (bob, rival)] = join(&mut host, ["ann", "bob"]);
    for _ in 0..5 {
        lay(&mut host, json!({"kind": "sword"}), 0.0);
    }
    run(&mut host, 3);
    assert_eq!(column(&host, "tickwright.child-of", "parent"), vec![json!(id(hero)); 4]);
    assert_eq!(count(&host, "arena.on-ground"), 1);
    for item in host.world().entities_with("tickwright.child-of") {
        assert_eq!(get(&host, item, "tickwright.owner")["player"], id(ann.player().entity()));
        assert_eq!(host.world().component(item, "arena.position"), None);
    }

    let enchantment = json!({"effect": "haste", "seconds": 1});
    let potion = lay(&mut host, json!({"kind": "potion", "enchantment": enchantment}), 0.0);
    run(&mut host, 1);
    assert!(!host.world().contains(potion), "full hands do not stop a drink");
    assert_eq!(get(&host, hero, "arena.effects")["active"][0]["effect"], "haste");

    let carried = host.world().entities_with("tickwright.child-of");
    strike(&mut host, rival, hero, 1000.0);
    assert!(carried.iter().all(|&item| !host.world().contains(item)));

    let armour = lay(&mut host, json!({"kind": "armour"}), 100.0);
    run(&mut host, 120);
    assert_eq!(get(&host, armour, "tickwright.child-of")["parent"], id(rival));
    let purse = get(&host, rival, "arena.purse");
    drop(bob);
    run(&mut host, 5);
    assert!(!host.world().contains(rival) && !host.world().contains(armour));

    let bob = admit(&host, "bob");
    run(&mut host, 3);
    let rival = hero_of(&host, &bob);
    assert_eq!(
        [get(&host, rival, "arena.purse"), get(&host, rival, "arena.position")],
        [purse, json!({"x": 100.0, "y": 0.0})]
    );
    let armour = host.world().entities_with("tickwright.visible-only-to").pop().unwrap();
    assert_eq!(get(&host, armour, "arena.item")["kind"], "armour");
    assert_eq!(get(&host, armour, "tickwright.visible-only-to")["group"], id(rival));
    assert_eq!(gold(&host), 1_000_000);
}

#[test]
fn the_gate_says_so_if_no_other_shard_runs() {
    let mut host = arena(0, 600, "").build().unwrap();
    let [(ann, hero)] = join(&mut host, ["ann"]);
    host.set_component(hero, "arena.position", &json!({"y": resource(&host, "arena.gate")["y"]}))
        .unwrap();
    run(&mut host, 6);
    host.door().flush();
    let mut sight = Sight::default();
    sight.read(&ann);
    assert_eq!(sight.messages, ["The gate leads nowhere, as no other shard runs."]);
    assert_eq!(
        (hero_of(&host, &ann), get(&host, hero, "arena.position")),
        (hero, json!({"x": 0.0, "y": 0.0}))
    );
}

#[test]
fn dropped_items_expire_unless_they_are_picked_up() {
    let settings = "[plugins.items]\ndrop_chance = 1.0\nseconds_on_ground = 1.0";
    let mut host = arena(0, 600, settings).build().unwrap();
    let [(_ann, hero)] = join(&mut host, ["ann"]);
    for _ in 0..20 {
        host.inbox().inject("arena.died", &json!({"at": [300, 0]})).unwrap();
    }
    run(&mut host, 30);
    assert_eq!(count(&host, "arena.on-ground"), 20);

    place(&mut host, hero, 300.0);
    run(&mut host, 20);
    assert!(count(&host, "arena.on-ground") > 0);
    run(&mut host, 20);
    assert_eq!([count(&host, "arena.on-ground"), count(&host, "arena.item")], [0, 4]);
}

#[test]
fn haste_ends_on_time_and_a_refresh_puts_the_end_off() {
    let mut host = arena(0, 600, "").build().unwrap();
    let [(_ann, hero)] = join(&mut host, ["ann"]);
    host.set_component(hero, "arena.velocity", &json!({"x": 55})).unwrap();
    let speed = |host: &Host| get(host, hero, "arena.velocity")["x"].as_f64().unwrap().floor();

    enchant(&mut host, hero, "haste", 1.0);
    assert_eq!(speed(&host), 82.0);
    run(&mut host, 29);
    enchant(&mut host, hero, "haste", 1.0);
    run(&mut host, 59);
    assert_eq!(speed(&host), 82.0, "the first timer should have been cancelled");
    run(&mut host, 1);
    assert!((54.0..=55.0).contains(&speed(&host)));
    assert_eq!(get(&host, hero, "arena.effects")["active"], json!([]));
}

#[test]
fn newcomers_join_the_smaller_team_and_the_leaderboard_follows_the_kills() {
    let mut host = arena(0, 600, "").build().unwrap();
    let [(ann, _), (bob, bobs), (cat, cats)] = join(&mut host, ["ann", "bob", "cat"]);
    assert_eq!(column(&host, "arena.contestant", "team"), ["red", "blue", "red"]);
    let leaders = |host: &mut Host| {
        run(host, 6);
        let board = resource(host, "arena.leaderboard");
        let row = |it: &Value| json!([it["name"], it["team"], it["kills"]]);
        board["leaders"].as_array().unwrap().iter().map(row).collect::<Value>()
    };

    for _ in 0..2 {
        let victim = hero_of(&host, &ann);
        strike(&mut host, bobs, victim, 1000.0);
        run(&mut host, 2);
    }
    strike(&mut host, cats, bobs, 1000.0);
    assert_eq!(
        leaders(&mut host),
        json!([["bob", "blue", 2], ["cat", "red", 1], ["ann", "red", 0]])
    );

    drop([ann, cat]);
    assert_contains(&news(&mut host, 5).concat(), "cat has left, with a score of 1");
    let _dan = join(&mut host, ["dan"]);
    assert_eq!(leaders(&mut host), json!([["bob", "blue", 2], ["dan", "red", 0]]));
    assert!(bob.is_seated());

    // As newcomers, these two would be blue and red.
    drop(bob);
    run(&mut host, 5);
    let _back = join(&mut host, ["cat", "bob"]);
    let board = leaders(&mut host);
    assert_eq!([&board[0], &board[1]], [&json!(["bob", "blue", 2]), &json!(["cat", "red", 1])]);
}

#[test]
fn a_key_that_is_no_name_is_sent_away_with_the_reason_and_a_long_name_stays_whole() {
    let mut host = arena(0, 600, "").build().unwrap();
    let longest = "𐐔".repeat(24);
    let names = ["Bob", "Bob the 2nd!", "हिन्दी", &longest];
    let _players = join(&mut host, names);
    for (key, reason) in [
        ("   ", "needs a letter or a digit"),
        ("...", "needs a letter or a digit"),
        ("Bob ", "spaces only between its words"),
        ("Bob  the 2nd!", "spaces only between its words"),
        ("Bob\u{a0}the 2nd!", "spaces only between its words"),
        ("Bob\n", "spaces only between its words"),
        ("B\u{200b}ob", "invisible characters"),
        ("\u{202e}boB", "invisible characters"),
        ("\u{3164}", "invisible characters"),
        ("Bob\0", "invisible characters"),
        (&"я".repeat(25), "at most 24 characters, and this one has 25"),
    ] {
        let refused = admit(&host, key);
        let told = news(&mut host, 5);
        assert!(matches!(&told[..], [it] if it.starts_with("kick: A name")), "{key:?}: {told:?}");
        assert_contains(&told[0], reason);
        host.door().flush();
        assert!(!refused.is_seated(), "{key:?}");
    }
    assert_eq!(column(&host, "arena.hero", "name"), names);
    assert_eq!(column(&host, "arena.contestant", "name"), names);
}

#[test]
fn the_horn_answers_with_what_it_did_and_is_not_for_spectators() {
    let small_herd = |config: &mut tickwright::Config| {
        let stampede = config.plugins.get_mut("stampede").unwrap();
        stampede.extend([("herd".to_owned(), 10.into()), ("seconds".to_owned(), 1.into())]);
    };
    let mut host = arena(0, 600, "").configure(small_herd).build().unwrap();
    let [(ann, _)] = join(&mut host, ["ann"]);
    let mut ticket = host.door().ticket_for("eve");
    ticket.role = "spectator".to_owned();
    let eve = host.door().admit(&host.door().sign(&ticket)).unwrap();
    run(&mut host, 3);
    let sound = |host: &mut Host, player: &Connection| {
        let fields = json!({"player": id(player.player().entity())});
        for _ in 0..2 {
            host.inbox().inject("arena.sound-horn", &fields).unwrap();
        }
        (news(host, 3).concat(), count(host, "arena.stampeder"))
    };
    let begun = ("ann sounds the horn, and a stampede begins.".to_owned(), 10);

    assert_eq!(sound(&mut host, &eve), ("Only a hero can sound the horn.".to_owned(), 0));
    assert_eq!(sound(&mut host, &ann), begun);
    let ignored = "The horn does nothing so soon after a stampede.".to_owned();
    assert_eq!(sound(&mut host, &ann), (ignored, 10));
    run(&mut host, 120);
    assert_eq!(sound(&mut host, &ann), begun);
}

#[test]
fn a_player_is_told_whether_their_hero_is_new_and_who_struck_it_down() {
    let mut wire = Wire::new(arena(0, 600, ""), 1);
    let [ann, bob] = ["ann", "bob"].map(|key| wire.join(key, DATAGRAMS));
    wire.run(30);
    let told = |wire: &mut Wire, place: usize, field: &str| -> Value {
        let messages = wire.remotes[place].take_messages();
        messages.iter().map(|it| json!([it[0], it[1][field]])).collect()
    };
    assert_eq!(told(&mut wire, 0, "is_new"), json!([["arena.welcome", true]]));

    let [victim, rival] = [ann, bob].map(|it| get(&wire.host, it, "arena.seat")["body"].take());
    for (attacker, name) in [(rival, "bob"), (json!(id(Entity::NONE)), "")] {
        let blow = json!({"attacker": attacker, "victim": victim, "damage": 1000});
        wire.host.inbox().inject("arena.strike", &blow).unwrap();
        wire.run(30);
        assert_eq!(told(&mut wire, 0, "killer"), json!([["arena.fallen", name]]));
    }
    assert_eq!(told(&mut wire, 1, "is_new"), json!([["arena.welcome", true]]));

    wire.remotes.pop();
    wire.run(30);
    wire.join("bob", DATAGRAMS);
    wire.run(30);
    assert_eq!(told(&mut wire, 1, "is_new"), json!([["arena.welcome", false]]));
}

#[test]
fn the_hook_applies_items_and_shields_and_stops_friendly_fire() {
    let mut host = arena(0, 600, "").build().unwrap();
    let [(_ann, red), (_bob, blue), (_cat, also_red)] = join(&mut host, ["ann", "bob", "cat"]);
    assert_eq!(strike(&mut host, red, blue, 40.0), 40.0);
    assert_eq!(strike(&mut host, red, also_red, 40.0), 0.0);

    lay(&mut host, json!({"kind": "sword"}), 0.0);
    run(&mut host, 1);
    assert_eq!(strike(&mut host, red, blue, 40.0), 50.0);
    lay(&mut host, json!({"kind": "armour"}), 100.0);
    run(&mut host, 1);
    assert_eq!(strike(&mut host, also_red, blue, 40.0), 32.0);
    enchant(&mut host, blue, "shield", 0.5);
    assert_eq!(strike(&mut host, red, blue, 40.0), 0.0);

    // Rivals who meet come to blows by themselves.
    place(&mut host, blue, 203.0);
    run(&mut host, 60);
    assert!(get(&host, also_red, "arena.health")["points"].as_f64().unwrap() < 390.0);
}
