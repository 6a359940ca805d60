//! A seeded world that changes in every way, seen over links that do their worst.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};
use tickwright::{Audience, Deploy, Entity, Host, SystemSpec, View};
use tickwright_client::Event;

use super::{declare, tavern};
use crate::support::{
    wire::{Link, Wire},
    *,
};

const RESOURCES: &[&str] = &["map", "score"];
/// Each replicated field, and who sees it.
const FIELDS: &[(&str, &str, Audience)] = &[
    ("tavern.spot", "x", Audience::Nearby),
    ("tavern.spot", "y", Audience::Nearby),
    ("card", "title", Audience::Everybody),
    ("card", "mood", Audience::Nearby),
    ("card", "gold", Audience::Owner),
    ("bag", "items", Audience::Nearby),
    ("bag", "diary", Audience::Owner),
    ("lit", "", Audience::Nearby),
    ("spy.note", "x", Audience::Everybody),
];

fn market(budget: u32, seed: u64, applied: Arc<Mutex<Vec<[u64; 2]>>>) -> Wire {
    let ty = |text: &str| text.parse().unwrap();
    let card = View::component("card")
        .define_as("title", ty("string<12>"))
        .define_as("mood", ty("enum{calm, wild, asleep}"))
        .define("gold", 0i64);
    let bag = View::component("bag")
        .define_as("items", ty("list<struct{kind: u16, weight: f32, charge: option<u8>}, 200>"))
        .define_as("diary", ty("string<900>"))
        .precision("items", 0.5);
    let replicated = |(name, view): (&str, View)| {
        FIELDS.iter().filter(|it| it.0 == name).fold(view, |view, it| view.replicate(it.1, it.2))
    };
    let resources = [
        View::resource("map").define_as("tiles", ty("bytes<3000>")),
        View::resource("score").define("points", 0u32),
    ];
    let data = declare(
        "declare",
        [("card", card), ("bag", bag), ("lit", View::component("lit"))].map(replicated).into(),
        resources.map(|it| it.replicate("", Audience::Everybody)).into(),
    );

    let mut spec = SystemSpec::new("count");
    let order = View::event("order").define("player", Entity::NONE).define("number", 0u64);
    let (orders, messages) = (spec.consumes(order.from_clients(), None), spec.messages());
    let count = spec.native(move |batch| {
        for &[player, number] in batch.events::<[u64; 2]>(orders)?.iter() {
            applied.lock().unwrap().push([player, number]);
            batch.send(messages, &[Entity(player)], &number.to_le_bytes())?;
        }
        Ok(())
    });
    let settings = format!("door.bytes_per_second = {budget}\n[sandbox.limited.spy]");
    Wire::new(
        tavern(&settings).plugin("spy", variant("spy", "noter")).system(data).system(count),
        seed,
    )
}

/// What each player may see, worked out from the world by brute force.
fn expected(host: &Host, players: &[Entity]) -> Vec<BTreeMap<u64, Value>> {
    let world = host.world();
    let all: BTreeMap<String, Value> =
        world.entities().into_iter().map(|it| (id(it), world.entity(it).unwrap())).collect();
    let named = |has: &Value, component: &str, field: &str| {
        has[component][field].as_str().map(str::to_owned)
    };
    let view_of = |&player: &Entity| {
        let is_owned = |entity: &str| {
            entity == id(player) || all[entity]["tickwright.owner"]["player"] == id(player)
        };
        let own = || all.iter().filter(|it| is_owned(it.0)).map(|it| it.1);
        let groups: Vec<String> = own()
            .filter_map(|it| named(it, "tickwright.in-group", "group"))
            .chain([id(player)])
            .collect();
        let mut seen = BTreeMap::<u64, Value>::new();
        for (entity, has) in &all {
            let line = std::iter::successors(Some(has), |it| {
                all.get(&named(it, "tickwright.child-of", "parent")?)
            });
            let in_groups = |component| {
                line.clone()
                    .filter_map(move |it| named(it, component, "group"))
                    .map(|it| groups.contains(&it))
            };
            let place = line.clone().find(|it| it.get("tavern.spot").is_some()).unwrap_or(has);
            let is_near = own().filter(|it| it.get("tickwright.observer").is_some()).any(|eye| {
                let gap = |axis| {
                    Some(eye["tavern.spot"][axis].as_f64()? - place["tavern.spot"][axis].as_f64()?)
                };
                gap("x").zip(gap("y")).is_some_and(|(x, y)| x * x + y * y <= 1e4)
            });
            let audience = match () {
                () if is_owned(entity) => Audience::Owner,
                () if !in_groups("tickwright.visible-only-to").all(|it| it) => continue,
                () if is_near || in_groups("tickwright.always-visible-to").any(|it| it) => {
                    Audience::Nearby
                }
                () => Audience::Everybody,
            };
            for &(component, field, _) in
                FIELDS.iter().filter(|it| it.2 >= audience && has.get(it.0).is_some())
            {
                let fields = &mut seen.entry(entity.parse().unwrap()).or_default()[component];
                if fields.is_null() {
                    *fields = json!({});
                }
                if !field.is_empty() {
                    fields[field] = has[component][field].clone();
                }
            }
        }
        seen.insert(0, RESOURCES.iter().map(|&it| (it, resource(host, it))).collect());
        seen
    };
    players.iter().map(view_of).collect()
}

/// Floats are multiples of their precision, so that they arrive as they are.
fn change_something(
    wire: &mut Wire,
    things: &mut Vec<Entity>,
    players: &[Entity],
    guilds: &[Entity],
) {
    let mut random = wire.random.fork();
    let mut pick = |among: &[&[Entity]]| random.choice(among.concat()).unwrap();
    let (thing, anything, other) =
        (pick(&[things]), pick(&[things, players]), pick(&[things, players]));
    let (player, group) = (pick(&[players]), pick(&[guilds, guilds, players]));
    let text = |random: &mut fastrand::Rng, most| {
        (0..random.usize(..=most)).map(|_| random.alphanumeric()).collect::<String>()
    };
    let item = |random: &mut fastrand::Rng| json!({"kind": random.u16(..), "weight": f64::from(random.i16(..)) / 2.0, "charge": random.bool().then(|| random.u8(..))});
    let (target, component, fields) = match random.u8(..21) {
        0..5 => {
            let [x, y] = [(); 2].map(|()| f64::from(random.i16(-500..500)) / 4.0);
            (anything, "tavern.spot", json!({"x": x, "y": y}))
        }
        5 | 6 => {
            let mood = random.choice(["calm", "wild", "asleep"]);
            (
                anything,
                "card",
                json!({"title": text(&mut random, 12), "mood": mood, "gold": random.i64(..)}),
            )
        }
        7 => {
            let items: Vec<Value> =
                (0..random.choice([0, 3, 200]).unwrap()).map(|_| item(&mut random)).collect();
            (thing, "bag", json!({"items": items, "diary": text(&mut random, 900)}))
        }
        8 => {
            let Some(mut bag) = wire.host.world().component(thing, "bag") else { return };
            let items = bag["items"].as_array_mut().unwrap();
            items
                .truncate(random.usize(..=items.len()).max(items.len().saturating_sub(5)).min(199));
            items.insert(
                random.usize(items.len().saturating_sub(9)..=items.len()),
                item(&mut random),
            );
            (thing, "bag", bag)
        }
        9 => (anything, "lit", json!({})),
        10 => (thing, "tickwright.owner", json!({"player": id(player)})),
        11 => (thing, "tickwright.child-of", json!({"parent": id(other)})),
        12 => (anything, "tickwright.visible-only-to", json!({"group": id(group)})),
        13 => (anything, "tickwright.always-visible-to", json!({"group": id(group)})),
        14 => (anything, "tickwright.in-group", json!({"group": id(group)})),
        15 | 16 => {
            let builtin = ["owner", "child-of", "visible-only-to", "always-visible-to", "in-group"];
            let names = builtin
                .map(|it| format!("tickwright.{it}"))
                .into_iter()
                .chain(["card", "bag", "lit", "tavern.spot"].map(String::from));
            _ = wire.host.set_component(
                anything,
                &random.choice(names.collect::<Vec<_>>()).unwrap(),
                &Value::Null,
            );
            return;
        }
        17 => {
            wire.host.despawn(thing);
            things.retain(|&it| wire.host.world().entity(it).is_some());
            while things.len() < 16 {
                things.push(
                    wire.spawn(json!({"tavern.spot": {"x": random.i8(..), "y": random.i8(..)}})),
                );
            }
            return;
        }
        18 => {
            let mut tiles = resource(&wire.host, "map")["tiles"].as_array().unwrap().clone();
            tiles.resize_with(random.choice([tiles.len().max(1), 100, 3000]).unwrap(), || {
                random.u8(..).into()
            });
            let place = random.usize(..tiles.len());
            tiles[place] = random.u8(..).into();
            return wire.host.set_resource("map", &json!({"tiles": tiles})).unwrap();
        }
        _ => return wire.host.set_resource("score", &json!({"points": random.u32(..)})).unwrap(),
    };
    // A link that would make a cycle is refused.
    _ = wire.host.set_component(target, component, &fields);
}

fn any_link(random: &mut fastrand::Rng) -> Link {
    Link {
        has_datagrams: random.u8(..4) > 0,
        loss: random.choice([0.0, 0.05, 0.3]).unwrap(),
        repetition: random.choice([0.0, 0.2]).unwrap(),
        delay: Duration::from_millis(random.u64(..200)),
        jitter: Duration::from_millis(random.choice([0, 20, 150]).unwrap()),
        bytes_per_second: None,
    }
}

fn play(seed: u64) {
    let applied = Arc::new(Mutex::new(Vec::new()));
    let mut wire = market([8000, 30_000, 0][seed as usize % 3], seed, applied.clone());
    let players = ["ann", "bob", "cat"].map(|key| {
        let link = any_link(&mut wire.random);
        wire.join(key, link)
    });
    let (old, mut old_sight) = (admit(&wire.host, "old"), Sight::default());
    let everybody = [&players[..], &[old.player().entity()]].concat();
    let guilds = [(); 2].map(|()| wire.spawn(json!({})));
    let mut things = (0..16).map(|_| wire.spawn(json!({"tavern.spot": {}}))).collect();

    let (mut allowed, mut sent) = ([(); 3].map(|()| BTreeSet::new()), [0u64; 3]);
    let mut step = |wire: &mut Wire| {
        wire.run(1);
        let mut views = expected(&wire.host, &everybody);
        old_sight.read(&old);
        let seen_by_old: Vec<u64> = old_sight.entities().into_keys().collect();
        assert_eq!(seen_by_old, Vec::from_iter(views.pop().unwrap().into_keys()), "seed {seed}");
        let components = |view: &BTreeMap<u64, Value>| -> Vec<String> {
            let all = view
                .iter()
                .flat_map(|(id, has)| has.as_object().unwrap().iter().map(move |it| (id, it)));
            all.map(|(id, (name, fields))| format!("{id} {name} {fields}")).collect()
        };
        for ((remote, view), allowed) in wire.remotes.iter().zip(&views).zip(&mut allowed) {
            allowed.extend(components(view));
            for seen in components(&remote.sees(RESOURCES)) {
                assert!(allowed.contains(&seen), "seed {seed}: it was never allowed {seen}");
            }
        }
        views
    };
    // It gives the players their entities.
    step(&mut wire);
    for tick in 0..150 {
        for _ in 0..wire.random.u8(..6) {
            change_something(&mut wire, &mut things, &everybody, &guilds);
        }
        for (place, sent) in sent.iter_mut().enumerate() {
            for _ in 0..wire.random.u8(..4) {
                *sent += 1;
                wire.remotes[place].send("order", json!({"number": *sent}));
            }
            let link = any_link(&mut wire.random);
            match wire.random.u8(..100) {
                0 => wire.resume(place, link).unwrap(),
                1 => {
                    wire.remotes[place].connection.suspend("closed");
                    wire.resume(place, link).unwrap();
                }
                2 if wire.remotes[place].link.has_datagrams => wire.remotes[place].link.loss = 1.0,
                3..10 if wire.remotes[place].link.loss == 1.0 => {
                    wire.remotes[place].link.loss = link.loss
                }
                _ => {}
            }
        }
        if tick == 100 && seed.is_multiple_of(2) {
            wire.host.deploy(&Deploy::new().plugin("spy", variant("spy", "painter"))).unwrap();
        }
        step(&mut wire);
    }

    for remote in &mut wire.remotes {
        remote.link.loss = remote.link.loss.min(0.05);
    }
    let has_converged = (0..1200).any(|_| {
        let views = step(&mut wire);
        let mut all = wire.remotes.iter().zip(views).zip(sent);
        all.all(|((remote, view), sent)| {
            remote.sees(RESOURCES) == view && u64::from(remote.view().last_input()) == sent
        })
    });
    wire.run(20);
    let views = expected(&wire.host, &players);
    for ((remote, view), sent) in wire.remotes.iter().zip(views).zip(sent) {
        assert_eq!(remote.sees(RESOURCES), view, "seed {seed}");
        let applied = applied.lock().unwrap();
        let own = applied.iter().filter(|it| it[0] == remote.entity().0).map(|it| it[1]);
        assert!(own.eq(1..=sent), "seed {seed}");
        let answers = remote.events.iter().filter(|it| matches!(it, Event::RawMessage(_))).cloned();
        assert!(
            answers.eq((1..=sent).map(|it| Event::RawMessage(it.to_le_bytes().into()))),
            "seed {seed}"
        );
    }
    assert!(has_converged, "seed {seed}");
}

#[test]
fn every_client_converges_to_what_it_may_see_sees_nothing_else_and_has_each_input_applied_once() {
    let seeds = std::env::var("TICKWRIGHT_SEEDS").map_or(6, |it| it.parse().unwrap());
    for seed in 0..seeds {
        play(seed);
    }
}
