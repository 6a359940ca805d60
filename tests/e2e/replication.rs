use std::collections::BTreeMap;

use serde_json::{Value, json};
use tickwright::{Audience, Connection, Deploy, Entity, Host, Mode, SystemSpec, View};

use crate::support::*;

const RADIUS: i64 = 32;

/// What a player should see, worked out from the world by brute force.
fn expected(host: &Host, player: Entity, with_onlooker: bool) -> BTreeMap<u64, Value> {
    let world = host.world();
    let all: Vec<(Entity, Value)> =
        world.entities().into_iter().map(|it| (it, world.entity(it).unwrap())).collect();
    let owned = |it: &Value| it["tickwright.owner"]["player"] == id(player);
    let eyes: Vec<&Value> = all
        .iter()
        .map(|it| &it.1)
        .filter(|it| owned(it) && it.get("tickwright.observer").is_some())
        .collect();
    let mut seen = BTreeMap::new();
    for (entity, has) in all.iter().filter(|(_, it)| it.get("colony.spot").is_some()) {
        let gap = |eye: &Value, axis: &str| {
            (eye["colony.spot"][axis].as_i64().unwrap()
                - has["colony.spot"][axis].as_i64().unwrap())
            .pow(2)
        };
        let is_near = owned(has)
            || eyes.iter().any(|eye| {
                gap(eye, "x") + gap(eye, "y") <= RADIUS * RADIUS
                    && eye["tickwright.in-realm"] == has["tickwright.in-realm"]
            });
        let mut fields = vec![
            ("colony.spot", "x", is_near),
            ("colony.spot", "y", is_near),
            ("colony.ant", "food", owned(has)),
        ];
        if with_onlooker {
            fields.extend([("colony.ant", "mood", is_near), ("colony.tired", "", is_near)]);
            fields.extend(
                ["open", "title", "meals", "seal", "corners", "share", "weight"]
                    .map(|field| ("colony.diary", field, true)),
            );
        }
        for (component, field, _) in fields
            .into_iter()
            .filter(|&(component, _, is_sent)| is_sent && has.get(component).is_some())
        {
            seen.entry(entity.0).or_insert(json!({}))[component][field] =
                has[component].get(field).cloned().unwrap_or(json!(true));
        }
    }
    seen.extend(with_onlooker.then(|| {
        (0, json!({"colony.totals": {"meals": resource(host, "colony.totals")["meals"]}}))
    }));
    seen
}

fn step(host: &mut Host) {
    run(host, 1);
    host.door().flush();
}

#[test]
fn each_view_equals_the_servers_through_spawns_moves_realms_and_a_reload_that_adds_fields() {
    let mut host = colony("").build().unwrap();
    let mut clients: Vec<(Connection, Sight)> =
        ["ann", "bob", "slow"].map(|key| (admit(&host, key), Sight::default())).into();
    let mut sizes = Vec::new();
    for tick in 0..120 {
        match tick {
            30 => clients.push((admit(&host, "late"), Sight::default())),
            50 => host.deploy(&Deploy::new().plugin("onlooker", guest("onlooker"))).unwrap(),
            70 => {
                let realm = host.spawn(&json!({"tickwright.realm": {"kind": "cave"}})).unwrap();
                let bobs = host.world().entities_with("tickwright.owner")[1];
                host.set_component(bobs, "tickwright.in-realm", &json!({"realm": id(realm)}))
                    .unwrap();
            }
            80 => host
                .world()
                .entities_with("colony.diary")
                .into_iter()
                .step_by(2)
                .for_each(|it| host.despawn(it)),
            90 => host
                .set_component(
                    host.world().entities_with("tickwright.owner")[0],
                    "tickwright.owner",
                    &json!({"player": id(Entity::of_player(2))}),
                )
                .unwrap(),
            _ => {}
        }
        // The slow one reads only just before each seventh tick, and after it.
        for (connection, sight) in clients.iter_mut().filter(|_| tick % 7 == 0) {
            sight.read(connection);
        }
        step(&mut host);
        for (connection, sight) in
            clients.iter_mut().filter(|(it, _)| it.player().key != "slow" || tick % 7 == 0)
        {
            assert_eq!(sight.read(connection), []);
            assert_eq!(
                (sight.tick, sight.entities()),
                (tick, expected(&host, connection.player().entity(), tick >= 50)),
                "{connection:?}"
            );
            sizes.push(sight.entities().len());
        }
    }
    assert!(sizes.iter().max() > Some(&80) && clients.iter().all(|(_, sight)| sight.schemas == 2));
}

#[test]
fn a_frame_holds_only_what_changed_and_the_last_input_that_was_processed() {
    let mut host = colony("door.frame_divisor = 2\nsystems.'conformance/greet'.tick_divisor = 8\nsystems.'conformance/greet'.tick_offset = 0").build().unwrap();
    let (ann, mut sight) = (admit(&host, "ann"), Sight::default());
    step(&mut host);
    sight.read(&ann);
    let whole = sight.frame_sizes[0];
    assert_eq!(
        [&sight.schema["protocol"], &sight.schema["rate"], &sight.schema["player"]],
        [&json!(1), &json!(60.0), &json!(id(ann.player().entity()))]
    );

    ["walk", "eat", "rest", "hatch", "drift"]
        .iter()
        .for_each(|it| host.inbox().disable(&format!("conformance/{it}")).unwrap());
    ann.input(41, b"hi");
    let frames = (1..=8).map(|_| {
        step(&mut host);
        sight.read(&ann);
        (sight.tick, sight.last_input)
    });
    assert_eq!(
        frames.collect::<Vec<_>>(),
        [(0, 0), (2, 0), (2, 0), (4, 0), (4, 0), (6, 0), (6, 0), (8, 41)]
    );
    assert!(whole > 1000 && sight.frame_sizes.last() == Some(&4));
}

#[test]
fn a_change_of_audience_alone_is_a_new_schema() {
    let showing = |audience| {
        let mut spec = SystemSpec::new("show");
        spec.lookup(
            View::component("card").define("face", 7u8).replicate("face", audience),
            Mode::Read,
        );
        let mut host = builder(&[], "").system(spec.native(|_| Ok(()))).build().unwrap();
        let (ann, mut sight) = (admit(&host, "ann"), Sight::default());
        step(&mut host);
        sight.read(&ann);
        sight.schema["fields"].take()
    };
    assert_ne!(showing(Audience::Owner), showing(Audience::Everybody));
}

#[test]
fn a_crowded_view_keeps_the_players_own_and_the_nearest() {
    let mut host = colony("door.view_entities = 5").build().unwrap();
    let (ann, mut sight) = (admit(&host, "ann"), Sight::default());
    step(&mut host);
    sight.read(&ann);
    let distance = |it: &Value| {
        ["x", "y"].map(|axis| it["colony.spot"][axis].as_i64().unwrap().pow(2)).iter().sum::<i64>()
    };
    assert_eq!(sight.entities().len(), 5);
    assert_eq!(sight.entities().values().filter(|it| it.get("colony.ant").is_some()).count(), 1);
    assert!(sight.entities().values().all(|it| distance(it) < 300));
}

#[test]
fn senseless_or_contested_audiences_are_refused() {
    let refused = |view: View, config: &str| {
        let mut spec = SystemSpec::new("show");
        spec.lookup(view, Mode::Read);
        refusal(builder(&["conformance"], config).hold_asks().system(spec.native(|_| Ok(()))))
    };
    let food = || View::component("colony.ant").require::<u32>("food");
    let contested = refused(food().replicate("food", Audience::Everybody), &colony_config(""));
    assert_contains(
        &contested,
        "replicates to owner in plugin `conformance` and to everybody in plugin `native`",
    );
    assert_contains(
        &refused(food().replicate("fod", Audience::Owner), &colony_config("")),
        "it replicates `fod`, which is not one of its fields",
    );
    assert_contains(
        &refused(food(), &colony_config("").replace("position =", "# ")),
        "replicates to those nearby, but `space.position` is not set",
    );
}
