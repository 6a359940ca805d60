//! Parents and children where `model.rs` does not reach: players, realms, limits and mods.

use serde_json::json;
use tickwright::{Entity, FaultKind, Host};

use crate::support::{things::*, *};

const CHILD_OF: &str = "tickwright.child-of";

fn child(host: &mut Host, parent: Entity) -> Entity {
    host.spawn(&json!({CHILD_OF: {"parent": id(parent)}})).unwrap()
}

#[test]
fn a_players_family_is_theirs_and_goes_with_them_and_not_with_their_realm() {
    let mut host = game([], "").build().unwrap();
    let ann = admit(&host, "ann");
    run(&mut host, 1);
    let (player, realm) =
        (ann.player().entity(), host.spawn(&json!({"tickwright.realm": {}})).unwrap());
    let bag = child(&mut host, player);
    let gem = child(&mut host, bag);
    host.set_component(player, "tickwright.in-realm", &json!({"realm": id(realm)})).unwrap();
    let mut expected = json!({
        CHILD_OF: {"parent": id(bag)}, "tickwright.owner": {"player": id(player)}, "tickwright.in-realm": {"realm": id(realm)},
    });
    assert_eq!(host.world().entity(gem).unwrap(), expected);

    host.despawn(realm);
    run(&mut host, 1);
    expected.as_object_mut().unwrap().remove("tickwright.in-realm");
    assert_eq!(host.world().entity(gem).unwrap(), expected);
    assert!(host.set_component(player, CHILD_OF, &json!({"parent": id(gem)})).is_err());

    drop(ann);
    run(&mut host, 2);
    assert_eq!(host.world().entities(), []);
}

#[test]
fn the_depth_counts_the_family_that_moves_as_well_as_where_it_goes() {
    let mut host = game([], "").build().unwrap();
    let mut line = |length: usize| {
        let mut line = vec![host.spawn(&json!({})).unwrap()];
        for above in 0..length - 1 {
            line.push(child(&mut host, line[above]));
        }
        line
    };
    let (upper, lower) = (line(10), line(8));
    let mut link =
        |child, parent| host.set_component(child, CHILD_OF, &json!({"parent": id(parent)}));
    assert_contains(&link(lower[0], upper[9]).unwrap_err().to_string(), "more than 16");
    assert!(link(upper[0], upper[3]).is_err() && link(upper[0], upper[0]).is_err());
    link(lower[0], upper[8]).unwrap();
    assert!(host.spawn(&json!({CHILD_OF: {"parent": id(lower[7])}})).is_err());

    host.despawn(upper[1]);
    assert_eq!(host.world().entities(), [upper[0]]);
}

fn with_mod(build: &str, config: &str) -> Host {
    let founder = native("found", |spec| {
        let spawns = spec.startup().spawns([thing()]);
        move |batch| batch.spawn(spawns, &[&[1, 1]]).map(drop)
    });
    game([founder], config).plugin("quest", quest(build)).build().unwrap()
}

#[test]
fn a_mod_links_its_own_entities_and_the_games_only_by_grant() {
    let mut host = with_mod("family", "sandbox.limit_unnamed = true");
    run(&mut host, 2);
    assert_eq!(host.world().entities_with(CHILD_OF).len(), 1);

    let mut host = with_mod("adopts", "sandbox.limit_unnamed = true");
    let fault = next_fault(&mut host);
    assert_eq!((fault.kind, host.world().entities_with("thing").len()), (FaultKind::Access, 1));
    assert_contains(&fault.message, "`sandbox.limited.quest.grants`");

    let mut host = with_mod("adopts", "sandbox.limited.quest.grants = ['tickwright.child-of']");
    run(&mut host, 2);
    assert_eq!(host.world().entities(), []);
}

#[test]
fn a_mod_cannot_despawn_an_entity_of_the_games_by_foreseeing_its_id() {
    for (config, left) in [("sandbox.limit_unnamed = true", 1), ("", 0)] {
        let mut host = with_mod("foresees", config);
        run(&mut host, 2);
        assert_eq!(host.world().entities_with("thing").len(), left);
    }
}
