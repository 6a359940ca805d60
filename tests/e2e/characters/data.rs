//! What a character keeps, across visits, builds and mods.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;
use tickwright::{CharacterStore, Connection, Deploy, Driver, Entity, Host, HostBuilder, Mail};

use crate::support::*;

const CHARACTER: &str = "tickwright.character";
const CHILD_OF: &str = "tickwright.child-of";
const MOD: &str = "sandbox.limited.pets.grants = ['hero.stats', 'tickwright.child-of']";

fn game(build: &str, config: &str) -> HostBuilder {
    builder(&[], config).plugin("hero", variant("hero", build))
}

fn with_mod(build: &str, config: &str) -> HostBuilder {
    game(build, &format!("{MOD}\n{config}")).plugin("pets", variant("hero", "pets"))
}

/// Gives the character, or the reason why there is none.
fn enter(host: &mut Host, key: &str) -> (Connection, Result<Entity, String>) {
    let (player, mut outcome) = (admit(host, key), None);
    eventually(|| {
        run(host, 1);
        let is_theirs = |it: &Entity| host.world().component(*it, CHARACTER).unwrap()["key"] == key;
        let failure = host.report().mail.iter().find_map(|mail| match mail {
            Mail::Message { bytes, .. } => Some(Err(String::from_utf8_lossy(bytes).into_owned())),
            _ => None,
        });
        outcome =
            failure.or(host.world().entities_with(CHARACTER).into_iter().find(is_theirs).map(Ok));
        outcome.is_some()
    });
    (player, outcome.unwrap())
}

/// One shard's whole life, on the store in `dir`, with one player.
fn visit<T>(
    dir: &Path,
    builder: HostBuilder,
    key: &str,
    act: impl FnOnce(&mut Host, Result<Entity, String>) -> T,
) -> T {
    let mut driver = Driver::new(builder.build().unwrap());
    driver.keep_characters(CharacterStore::in_folder(dir)).unwrap();
    let (_player, character) = enter(driver.host_mut(), key);
    let result = act(driver.host_mut(), character);
    driver.finish().unwrap();
    result
}

fn stats(host: &mut Host, character: Result<Entity, String>) -> Value {
    host.world().component(character.unwrap(), "hero.stats").unwrap()
}

fn set_stats(fields: Value) -> impl FnOnce(&mut Host, Result<Entity, String>) {
    move |host, hero| host.set_component(hero.unwrap(), "hero.stats", &fields).unwrap()
}

fn child(host: &mut Host, parent: Entity, mut components: Value) -> Entity {
    components[CHILD_OF] = json!({"parent": id(parent)});
    host.spawn(&components).unwrap()
}

#[test]
fn a_character_comes_back_with_its_children_their_references_and_only_what_persists() {
    let mut host = game("first", "").build().unwrap();
    let (ann, hero) = enter(&mut host, "ann");
    let (hero, stranger) = (hero.unwrap(), host.spawn(&json!({})).unwrap());
    let bag =
        child(&mut host, hero, json!({"tickwright.visible-only-to": {"group": id(stranger)}}));
    let sword = child(&mut host, bag, json!({"hero.sword": {"serial": 9}, "hero.spark": {}}));
    child(&mut host, hero, json!({"hero.spark": {}}));
    let fields = json!({"gold": 3, "luck": [0.1, -0.0], "hand": id(sword), "player": id(ann.player().entity())});
    host.set_component(hero, "hero.stats", &fields).unwrap();
    let luck = stats(&mut host, Ok(hero))["luck"].take();
    drop(ann);
    run(&mut host, 3);
    assert_eq!(host.world().entities(), [stranger]);

    let (ann, hero) = enter(&mut host, "ann");
    let (player, sword) = (id(ann.player().entity()), host.world().entities_with("hero.sword")[0]);
    assert_eq!(
        stats(&mut host, hero.clone()),
        json!({"gold": 3, "luck": luck, "hand": id(sword), "player": player})
    );
    let bag = host.world().entities_with("tickwright.visible-only-to")[0];
    let owner = json!({"player": player});
    assert_eq!(
        [bag, sword].map(|it| host.world().entity(it).unwrap()),
        [
            json!({CHILD_OF: {"parent": id(hero.unwrap())}, "tickwright.owner": owner, "tickwright.visible-only-to": {"group": "0"}}),
            json!({CHILD_OF: {"parent": id(bag)}, "tickwright.owner": owner, "hero.sword": {"serial": 9}}),
        ]
    );
    assert_eq!(host.world().entity_count(), 5);
}

#[test]
fn however_a_character_is_despawned_it_is_saved_first() {
    let mut host = game("first", "").build().unwrap();
    type Doom = fn(&mut Host, Entity);
    let dooms: [Doom; 3] = [
        |host, hero| host.despawn(hero),
        |host, hero| {
            let ship = host.spawn(&json!({})).unwrap();
            host.set_component(hero, CHILD_OF, &json!({"parent": id(ship)})).unwrap();
            host.despawn(ship);
        },
        |host, hero| {
            let realm = host.spawn(&json!({"tickwright.realm": {}})).unwrap();
            host.set_component(hero, "tickwright.in-realm", &json!({"realm": id(realm)})).unwrap();
            host.despawn(realm);
        },
    ];
    for (serial, doom) in (1..).zip(dooms) {
        let (_ann, hero) = enter(&mut host, "ann");
        child(&mut host, hero.clone().unwrap(), json!({"hero.sword": {"serial": serial}}));
        doom(&mut host, hero.unwrap());
        run(&mut host, 1);
        assert_eq!(host.world().entities_with("hero.sword"), []);
    }
    let _ann = enter(&mut host, "ann");
    assert_eq!(column(&host, "hero.sword", "serial"), [1, 2, 3]);
}

#[test]
fn a_character_with_no_owner_lingers_and_goes_to_the_player_who_comes_back() {
    let mut host = game("first", "").build().unwrap();
    let (ann, hero) = enter(&mut host, "ann");
    host.set_component(hero.clone().unwrap(), "tickwright.owner", &Value::Null).unwrap();
    drop(ann);
    run(&mut host, 5);
    let (ann, again) = enter(&mut host, "ann");
    assert_eq!(
        (again, column(&host, "tickwright.owner", "player")),
        (hero, vec![json!(id(ann.player().entity()))])
    );
}

#[test]
fn older_characters_get_defaults_renames_and_wider_types_and_can_visit_an_older_shard() {
    let dir = TempDir::new().unwrap();
    visit(dir.path(), game("first", ""), "ann", set_stats(json!({"gold": 7, "luck": [0.5, 2]})));
    let seen = visit(dir.path(), game("grown", ""), "ann", stats);
    assert_eq!(seen, json!({"coins": 7, "level": 5, "luck": [0.5, 2.0, 0.0]}));

    visit(dir.path(), game("grown", ""), "bob", set_stats(json!({"coins": 8, "level": 9})));
    visit(dir.path(), game("fleeting", ""), "bob", |host, _| {
        assert_eq!(host.world().entities_with("hero.stats"), [])
    });
    // The older build's array is too short for it. It is refused, and so loses nothing.
    assert_eq!(visit(dir.path(), game("first", ""), "bob", |_, it| it), Err("unfit".to_owned()));
    assert_eq!(visit(dir.path(), game("grown", ""), "bob", stats)["level"], 9);

    // This build knows only `gold`, and no `level`.
    let older = || {
        let mut spec = tickwright::SystemSpec::new("keep");
        spec.inserts(tickwright::View::component("hero.stats").define("gold", 0u8).persist());
        game("fleeting", "").system(spec.native(|_| Ok(())))
    };
    assert_eq!(visit(dir.path(), older(), "bob", stats), json!({"gold": 8}));
    visit(dir.path(), older(), "bob", set_stats(json!({"gold": 20})));
    let seen = visit(dir.path(), game("grown", ""), "bob", stats);
    assert_eq!([&seen["coins"], &seen["level"]], [20, 9]);
}

#[test]
fn each_character_has_a_migration_once_whether_it_was_away_or_in_the_world() {
    let dir = TempDir::new().unwrap();
    for (key, gold) in [("away", 2), ("unlucky", 13)] {
        visit(dir.path(), game("first", ""), key, set_stats(json!({"gold": gold})));
    }
    visit(dir.path(), game("first", ""), "here", |host, hero| {
        set_stats(json!({"gold": 3}))(host, hero);
        host.deploy(&Deploy::new().plugin("hero", variant("hero", "cents"))).unwrap();
    });
    visit(dir.path(), game("cents", ""), "new", set_stats(json!({"cents": 1})));
    // These worlds have never held the old field.
    for _ in 0..2 {
        let cents =
            ["away", "here", "new"].map(|key| visit(dir.path(), game("cents", ""), key, stats));
        assert_eq!(cents, [200, 300, 1].map(|it| json!({"cents": it})));
    }
    assert_eq!(
        visit(dir.path(), game("cents", ""), "unlucky", |_, it| it),
        Err("unfit".to_owned())
    );
    assert_eq!(visit(dir.path(), game("first", ""), "unlucky", stats)["gold"], 13);
}

#[test]
fn a_mods_data_is_carried_through_a_shard_without_it_and_arrives_if_the_mod_does() {
    let dir = TempDir::new().unwrap();
    visit(dir.path(), with_mod("first", ""), "ann", |host, hero| {
        set_stats(json!({"mood": 4}))(host, hero)
    });
    let check = |host: &mut Host, hero: Result<Entity, String>| {
        assert_eq!(column(host, "mod.pet", "toy"), vec![json!(id(hero.clone().unwrap())); 3]);
        let stats = stats(host, hero);
        assert_eq!([&stats["gold"], &stats["mood"]], [6, 4]);
    };
    visit(dir.path(), game("first", ""), "ann", |host, hero| {
        set_stats(json!({"gold": 6}))(host, hero.clone());
        assert_eq!(host.world().entities_with(CHILD_OF).len(), 3);

        // What is carried is in a snapshot too.
        let mut restored = with_mod("first", "").restore(through_bytes(host)).build().unwrap();
        check(&mut restored, hero);
    });
    visit(dir.path(), with_mod("first", ""), "ann", check);
    visit(dir.path(), game("first", MOD), "ann", |host, hero| {
        host.deploy(&Deploy::new().plugin("pets", variant("hero", "pets"))).unwrap();
        check(host, hero);
        // Nor does it lose anything by going.
        host.deploy(&Deploy::new().remove("pets")).unwrap();
    });
    visit(dir.path(), with_mod("first", ""), "ann", check);
}

#[test]
fn a_mod_keeps_its_own_entities_and_can_neither_bloat_a_character_nor_keep_it_out() {
    let (dir, long) = (TempDir::new().unwrap(), "x".repeat(100));
    let pets = |host: &mut Host, _| host.world().entities_with("mod.pet").len();
    assert_eq!([(); 2].map(|()| visit(dir.path(), with_mod("first", ""), "cruel", pets)), [5, 0]);
    let small = || with_mod("first", "characters.limited_kb = 11");
    assert_eq!([(); 2].map(|()| visit(dir.path(), small(), &long, pets)), [100, 10]);

    // The game has since taken the mod's name, for other data.
    let mut spec = tickwright::SystemSpec::new("keep");
    spec.inserts(tickwright::View::component("mod.pet").define("name", 0u8).persist());
    let taken = game("first", "").system(spec.native(|_| Ok(())));
    assert_eq!(visit(dir.path(), taken, &long, |host, _| column(host, "mod.pet", "name")), [0; 10]);
    assert_eq!(
        visit(dir.path(), small(), &long, |host, _| column(host, "mod.pet", "name")),
        ["rex"; 10]
    );

    let sparks =
        game("first", "sandbox.limited.sparks = {}").plugin("sparks", variant("hero", "sparks"));
    let refused = sparks.build().unwrap().idle().deploys.remove(0).set_aside.remove(0).reason;
    assert_contains(&refused, "would have characters keep `hero.spark`, which is not its own");
    assert_contains(&refusal(game("forge", "")), "only the host changes `tickwright.character`");
}

#[test]
fn a_component_persists_until_a_prune_so_that_a_rollback_loses_nothing() {
    let dir = TempDir::new().unwrap();
    let fleeting = || Deploy::new().plugin("hero", variant("hero", "fleeting"));
    visit(dir.path(), game("first", ""), "ann", |host, hero| {
        host.deploy(&fleeting()).unwrap();
        set_stats(json!({"gold": 6}))(host, hero);
    });
    visit(dir.path(), game("first", ""), "ann", |host, hero| {
        assert_eq!(stats(host, hero)["gold"], 6);
        host.deploy(&fleeting()).unwrap();
        let pruning = host.deployer().prune().unwrap();
        host.idle();
        assert!(
            pruning.wait().unwrap().unwrap().pruned.contains(&"hero.stats:(persist)".to_owned())
        );
    });
    visit(dir.path(), game("first", ""), "ann", |host, _| {
        assert_eq!(host.world().entities_with("hero.stats"), [])
    });
}

#[test]
fn a_character_that_has_no_room_or_whose_unique_key_is_taken_stays_out_whole() {
    let mut host = game("first", "characters.capacity = 2").build().unwrap();
    let (ann, hero) = enter(&mut host, "ann");
    child(&mut host, hero.unwrap(), json!({"hero.sword": {"serial": 1}}));
    drop(ann);
    run(&mut host, 3);
    let twin = host.spawn(&json!({"hero.sword": {"serial": 1}})).unwrap();
    assert_eq!(enter(&mut host, "ann").1, Err("unfit".to_owned()));
    assert_eq!(host.world().entities_with(CHARACTER), []);

    host.despawn(twin);
    let _both = ["ann", "bob"].map(|key| enter(&mut host, key));
    assert_eq!(column(&host, "hero.sword", "serial"), [1]);
    assert_eq!(enter(&mut host, "cat").1, Err("full".to_owned()));
}
