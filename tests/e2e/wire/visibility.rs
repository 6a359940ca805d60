//! Who is shown what.

use serde_json::json;
use tickwright::{Audience, Entity, FaultKind, HostBuilder, Outgoing, SystemSpec, View};

use super::{declare, tavern};
use crate::support::{
    wire::{DATAGRAMS, PERFECT, Wire, holds},
    *,
};

fn with_spy(build: &str, grants: &str) -> HostBuilder {
    let sign = View::component("sign").define_as("text", "string<16>".parse().unwrap());
    let mut rumours = SystemSpec::new("rumours");
    rumours.consumes(View::event("tavern.rumour").define("player", Entity::NONE), None);
    tavern(&format!("[sandbox.limited.spy]\ngrants = [{grants}]"))
        .plugin("spy", variant("spy", build))
        .system(declare("signs", vec![sign.replicate("", Audience::Everybody)], vec![]))
        .system(rumours.native(|_| Ok(())))
}

fn sees(wire: &Wire, place: usize, entities: &[Entity]) -> Vec<bool> {
    let seen = wire.remotes[place].sees(&[]);
    entities.iter().map(|it| seen.contains_key(&it.0)).collect()
}

#[test]
fn a_rogue_its_children_and_what_mods_add_never_reach_the_enemys_socket() {
    let mut wire = Wire::new(with_spy("noter", ""), 1);
    let [friend, _, owner] = [("friend", PERFECT), ("enemy", DATAGRAMS), ("owner", PERFECT)]
        .map(|it| wire.join(it.0, it.1));
    let old_enemy = admit(&wire.host, "old");
    wire.run(1);
    let guild = wire.spawn(json!({}));
    wire.set(friend, "tickwright.in-group", json!({"group": id(guild)}));
    let rogue = wire.spawn(json!({
        "tavern.spot": {}, "sign": {"text": "the rogue"}, "tickwright.owner": {"player": id(owner)},
        "tickwright.visible-only-to": {"group": id(guild)},
    }));
    let bag = wire.spawn(json!({"tavern.spot": {}, "tickwright.child-of": {"parent": id(rogue)}}));
    let dagger = wire
        .spawn(json!({"sign": {"text": "the dagger"}, "tickwright.child-of": {"parent": id(bag)}}));
    let mut old_frames = Vec::new();
    let mut run = |wire: &mut Wire| {
        for _ in 0..3 {
            wire.run(1);
            let all = std::iter::from_fn(|| old_enemy.try_next());
            old_frames.extend(
                all.filter_map(|it| if let Outgoing::Frame(it) = it { Some(it) } else { None }),
            );
        }
        [b"the rogue".as_slice(), b"the dagger"]
            .map(|it| [&old_frames, &wire.remotes[1].sent].map(|sent| holds(sent, it)))
    };
    assert_eq!(run(&mut wire), [[false; 2]; 2]);
    let family = [rogue, bag, dagger];
    assert_eq!(
        [0, 1, 2].map(|place| sees(&wire, place, &family)),
        [[true; 3], [false; 3], [true; 3]]
    );
    assert_eq!(wire.remotes[0].field(rogue, "spy.note", "x"), 0.0);

    wire.set(rogue, "tickwright.visible-only-to", json!(null));
    assert_eq!(run(&mut wire), [[true; 2]; 2]);
    wire.set(bag, "tickwright.visible-only-to", json!({"group": id(friend)}));
    run(&mut wire);
    assert_eq!([0, 1].map(|place| sees(&wire, place, &family)), [[true; 3], [true, false, false]]);
}

#[test]
fn a_guild_sees_its_members_at_any_distance_and_in_any_realm() {
    let mut wire = Wire::new(tavern(""), 1);
    let [ann, bob, _] = ["ann", "bob", "stranger"].map(|key| wire.join(key, PERFECT));
    wire.run(1);
    let (guild, cave) =
        (wire.spawn(json!({})), wire.spawn(json!({"tickwright.realm": {"kind": "cave"}})));
    // A membership can be on anything that the player owns, so they can have any number.
    wire.spawn(json!({"tickwright.in-group": {"group": id(guild)}, "tickwright.child-of": {"parent": id(ann)}}));
    wire.set(bob, "tavern.spot", json!({"x": 5000}));
    wire.set(bob, "tickwright.in-realm", json!({"realm": id(cave)}));
    wire.set(bob, "tickwright.always-visible-to", json!({"group": id(guild)}));
    let pet =
        wire.spawn(json!({"tavern.spot": {"x": 5001}, "tickwright.child-of": {"parent": id(bob)}}));
    wire.run(2);
    assert_eq!([0, 2].map(|place| sees(&wire, place, &[bob, pet])), [[true; 2], [false; 2]]);

    wire.set(bob, "tickwright.visible-only-to", json!({"group": id(cave)}));
    wire.run(1);
    assert_eq!(sees(&wire, 0, &[bob, pet]), [false; 2]);
}

#[test]
fn what_is_hidden_takes_no_room_in_a_view() {
    let mut wire = Wire::new(with_spy("noter", "").configure(|it| it.door.view_entities = 4), 1);
    let ann = wire.join("ann", PERFECT);
    wire.run(1);
    for _ in 0..50 {
        wire.spawn(json!({"tavern.spot": {}, "sign": {}, "tickwright.visible-only-to": {}}));
    }
    let letter = wire.spawn(json!({"sign": {}, "tickwright.visible-only-to": {"group": id(ann)}}));
    let tree = wire.spawn(json!({"tavern.spot": {"x": 99}}));
    wire.run(2);
    assert_eq!(Vec::from_iter(wire.remotes[0].sees(&[]).into_keys()), [letter.0, tree.0, ann.0]);
}

#[test]
fn no_grant_lets_a_limited_plugin_widen_what_is_seen() {
    let all = "'tickwright.visible-only-to', 'tickwright.always-visible-to', 'tickwright.in-group', 'tickwright.owner', 'tavern.*'";
    for (build, name) in [
        ("unhider", "visible-only-to"),
        ("exposer", "always-visible-to"),
        ("infiltrator", "in-group"),
    ] {
        let mut host = with_spy(build, all).build().unwrap();
        let _ann = admit(&host, "ann");
        host.spawn(&json!({"tavern.spot": {}, "tickwright.visible-only-to": {}})).unwrap();
        let fault = next_fault(&mut host);
        assert_eq!(fault.kind, FaultKind::Access);
        assert_contains(&fault.message, &format!("it is limited, and changed `tickwright.{name}`"));
    }
    for (build, grants, why) in [
        ("rewriter", all, "cannot write `tickwright.visible-only-to`"),
        ("forger", all, "would let clients send `tavern.rumour`, which is not its own"),
        ("leaker", all, "would send clients `tavern.rumour`, which is not its own"),
        ("tipster", "", "would send messages to players"),
    ] {
        let changes = with_spy(build, grants).build().unwrap().idle();
        assert_contains(&changes.deploys[0].set_aside[0].reason, why);
    }
}

#[test]
fn a_limited_plugin_can_hide_its_own_entities_and_its_messages_obey_the_games_visibility() {
    let mut wire = Wire::new(with_spy("host", "'tickwright.owner'"), 1);
    for key in ["ann", "bob"] {
        wire.join(key, PERFECT);
    }
    wire.run(2);
    let club = wire.host.world().entities_with("spy.note");
    assert_eq!([0, 1].map(|place| sees(&wire, place, &club)), [[true], [false]]);

    let mut wire = Wire::new(with_spy("tipster", "'tickwright.messages'"), 1);
    let [ann, bob] = ["ann", "bob"].map(|key| wire.join(key, PERFECT));
    wire.run(1);
    wire.set(ann, "tickwright.visible-only-to", json!({}));
    wire.run(1);
    let tip = |who: Entity| json!(["spy.tip", {"who": who.0}]);
    assert_eq!(wire.remotes[0].take_messages(), [tip(bob), tip(ann)]);
    assert_eq!(wire.remotes[1].take_messages(), [tip(bob)]);
}

#[test]
fn a_child_with_no_position_is_where_its_parent_is() {
    let sword = View::component("sword").replicate("", Audience::Nearby);
    let mut wire = Wire::new(tavern("").system(declare("swords", vec![sword], vec![])), 1);
    wire.join("ann", PERFECT);
    let knight = wire.spawn(json!({"tavern.spot": {"x": 99}}));
    let mut child_of = |parent: Entity, mut components: serde_json::Value| {
        components["tickwright.child-of"] = json!({"parent": id(parent)});
        wire.spawn(components)
    };
    let belt = child_of(knight, json!({}));
    let (sheathed, thrown) = (
        child_of(belt, json!({"sword": {}})),
        child_of(knight, json!({"sword": {}, "tavern.spot": {"x": 150}})),
    );
    let hidden = child_of(knight, json!({"sword": {}, "tickwright.visible-only-to": {}}));
    wire.run(3);
    assert_eq!(
        sees(&wire, 0, &[knight, belt, sheathed, thrown, hidden]),
        [true, false, true, false, false]
    );
    wire.set(knight, "tavern.spot", json!({"x": 101}));
    wire.run(3);
    assert_eq!(sees(&wire, 0, &[knight, sheathed]), [false; 2]);
}
