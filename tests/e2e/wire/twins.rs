//! The guest `tavern` in every language, and as native systems.

use serde_json::{Value, json};
use tickwright::{Audience, Entity, HostBuilder, Mode, SystemSpec, View};

use super::{SETTINGS, tavern};
use crate::support::{
    wire::{PERFECT, Wire},
    *,
};

fn scenario(builder: HostBuilder) -> Value {
    let mut wire = Wire::new(builder, 1);
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|key| wire.join(key, PERFECT));
    let mut step = |place: usize, dx: f64, join: Entity, hide: bool, show: bool| {
        wire.remotes[place]
            .send("tavern.step", json!({"dx": dx, "join": join.0, "hide": hide, "show": show}));
        wire.run(2);
        let heard = wire.remotes.iter_mut().map(|it| it.take_messages());
        json!([
            heard.collect::<Vec<_>>(),
            wire.remotes.iter().map(|it| it.sees(&[])).collect::<Vec<_>>()
        ])
    };
    let steps = [
        step(1, 1.3, ann, false, false),
        step(0, 0.0, Entity::NONE, true, true),
        step(0, 500.0, Entity::NONE, false, false),
    ];
    assert_eq!(steps[0][0][2], json!([["tavern.heard", {"who": bob.0, "loudness": 1.5}]]));
    assert_eq!([&steps[1][0][2], &steps[2][0][1][0][1]["who"]], [&json!([]), &json!(ann.0)]);
    assert_eq!(steps[2][1][1][id(ann)], json!({"tavern.spot": {"x": 500.0, "y": 0.0}}));

    wire.remotes[2].connection.suspend("closed");
    wire.run(1);
    assert_eq!(wire.remotes[1].field(cat, "tavern.spot", "y"), 1.0);
    wire.resume(2, PERFECT).unwrap();
    wire.run(1);
    assert_eq!(wire.remotes[2].field(cat, "tavern.spot", "y"), 2.0);
    json!([steps, wire.host.client_schema(), wire.host.world().digest()])
}

fn conforms(language: &str) {
    let Some(twin) = twin(language, "tavern", SETTINGS) else { return };
    assert_eq!(scenario(twin), scenario(tavern("")));
}

#[test]
fn in_c() {
    conforms("c");
}

#[test]
fn in_lua() {
    conforms("lua");
}

#[test]
fn in_javascript() {
    conforms("js");
}

#[test]
fn in_python() {
    conforms("python");
}

#[test]
fn in_native_systems() {
    let of_host = |view: View, field| view.require::<Entity>(field);
    let spot = View::component("tavern.spot").define("x", 0f32).define("y", 0f32);
    let spot = spot.replicate("", Audience::Nearby).precision("", 0.25).importance(2.0);
    let step =
        View::event("tavern.step").define("player", Entity::NONE).define("join", Entity::NONE);
    let step = step.define("dx", 0f32).define("hide", false).define("show", false).from_clients();
    let heard = View::event("tavern.heard")
        .define("who", Entity::NONE)
        .define("loudness", 0f32)
        .define("secret", 0u32);
    let heard = heard
        .replicate("", Audience::Nearby)
        .replicate("secret", Audience::Nobody)
        .precision("loudness", 0.5);

    let mut spec = SystemSpec::new("serve");
    let joins = spec.consumes(of_host(View::event("tickwright.player-joined"), "player"), None);
    let changes = of_host(View::event("tickwright.connection-changed"), "player")
        .require::<bool>("connected");
    let (steps, changes, heard) =
        (spec.consumes(step, None), spec.consumes(changes, None), spec.emits(heard.about("who")));
    let (spots, places) = (spec.lookup(spot.clone(), Mode::Write), spec.inserts(spot));
    let eyes = spec.inserts(View::component("tickwright.observer").require_name());
    let [members, hidden, shown] = ["in-group", "visible-only-to", "always-visible-to"]
        .map(|name| spec.inserts(of_host(View::component(format!("tickwright.{name}")), "group")));
    let serve = spec.native(move |batch| {
        for &player in batch.events::<Entity>(joins)?.iter() {
            batch.insert(places, player, [0f32; 2])?;
            batch.insert(eyes, player, ())?;
        }
        for &[player, join, rest] in batch.events::<[u64; 3]>(steps)?.iter() {
            let (player, dx) = (Entity(player), f32::from_bits(rest as u32));
            if let Some([x, y]) = batch.get::<[f32; 2]>(spots, player)? {
                batch.set(spots, player, [x + dx, y])?;
            }
            for (port, group) in [
                (members, join),
                (hidden, player.0 * (rest >> 32 & 1)),
                (shown, player.0 * (rest >> 40 & 1)),
            ] {
                if group != 0 {
                    batch.insert(port, player, group)?;
                }
            }
            batch.emit(heard, [player.0, 7 << 32 | u64::from(dx.to_bits())])?;
        }
        for &[player, connected] in batch.events::<[u64; 2]>(changes)?.iter() {
            let [x, _] = batch.get::<[f32; 2]>(spots, Entity(player))?.unwrap();
            batch.set(spots, Entity(player), [x, 1.0 + (connected & 1) as f32])?;
        }
        Ok(())
    });
    assert_eq!(scenario(builder(&[], SETTINGS).system(serve)), scenario(tavern("")));
}

#[test]
fn a_test_host_sends_commands_and_shows_what_each_player_is_sent() {
    const ANN: &str = "18446462598732840961";
    const BOB: &str = "18446462598732840962";
    let step = |hide: bool| json!({"command": {"player": ANN, "name": "tavern.step", "fields": {"dx": 1.1, "join": "0", "hide": hide}}});
    let (tick, unknown) =
        (json!({"tick": 2}), json!({"command": {"player": ANN, "name": "tavern.fly"}}));
    let [ann, bob] = ["ann", "bob"].map(|key| json!({"join": {"key": key}}));
    let requests = [
        ann,
        bob,
        tick.clone(),
        step(false),
        tick.clone(),
        json!({"view": BOB}),
        step(true),
        tick,
        json!({"view": BOB}),
        unknown,
    ];
    let dir = folder(&["tavern"], super::SETTINGS);
    write_files(dir.path(), &[("requests", &requests.map(|it| it.to_string()).join("\n"))]);
    let requests = std::fs::File::open(dir.path().join("requests")).unwrap();
    let answers = finish(command(&[&"test-host", &dir.path()]).stdin(requests)).json_lines();

    let heard = |to| json!({"kind": "event", "to": to, "name": "tavern.heard", "fields": {"who": ANN, "loudness": 1.0}});
    assert_eq!(answers[5]["ok"]["mail"], json!([heard(ANN), heard(BOB)]));
    assert_eq!(answers[6]["ok"][ANN], json!({"tavern.spot": {"x": 1.0, "y": 0.0}}));
    assert_eq!(answers[8]["ok"]["mail"], json!([heard(ANN)]));
    assert_eq!(answers[9]["ok"], json!({BOB: {"tavern.spot": {"x": 0.0, "y": 0.0}}}));
    assert_contains(answers[10]["error"].as_str().unwrap(), "no command `tavern.fly`");
}
