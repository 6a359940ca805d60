//! Queries, look-ups, commands, resources, settings and assets, as a wasm guest meets them.

use std::time::Duration;

use serde_json::json;
use tickwright::{Assets, Entity, Host, VirtualClock};

use crate::support::*;

#[test]
fn a_query_honours_optional_columns_and_exclusions() {
    let mut host = host(&["world"], "");
    run(&mut host, 3);
    assert_eq!(column(&host, "number", "value"), [12, 222, 30]);
    let lucky = host.world().entities_with("bonus")[0];
    assert_eq!(
        host.world().component(lucky, "bonus"),
        Some(json!({"uses": 2, "amount": 100, "spent": true}))
    );
}

#[test]
fn whole_pages_and_gathered_remainders_get_the_same_treatment() {
    let mut host = host(&["world"], "workers = 3\nplugins.world.copies = 4200");
    run(&mut host, 3);
    assert!(column(&host, "number", "value").chunks(3).all(|copy| copy == [12, 222, 30]));
    let grow = host.report().system("world/grow").unwrap();
    assert_eq!((grow.entities, grow.batches), (8400, 6));
}

#[test]
fn a_fresh_id_can_be_stored_and_a_parallel_look_up_sees_the_start_of_its_run() {
    let mut host = host(&["world"], "workers = 2\nplugins.world.copies = 5000");
    run(&mut host, 3);
    let links = host.world().entities_with("link");
    assert_eq!(
        column(&host, "link", "other")[1..],
        links[..4999].iter().map(|&it| id(it)).collect::<Vec<_>>()
    );
    // Had a batch seen an earlier one's writes, the count would run ahead of the two runs.
    let seen = column(&host, "link", "seen");
    assert!(seen[0] == 1 && seen[1..].iter().all(|seen| seen == 2));
}

#[test]
fn a_snapshot_read_sees_the_start_of_the_tick() {
    let mut host = host(&["world"], "");
    run(&mut host, 4);
    assert_eq!(
        resource(&host, "sums"),
        json!({"fresh": 13, "at_tick_start": 12, "by_id_at_tick_start": 12})
    );
    assert_eq!(resource(&host, "world/observe:notes")["sums_at_tick_start"], 12);
}

fn order(host: &Host, verb: &str, target: Entity) {
    host.inbox().inject("order", &json!({"verb": verb, "target": id(target)})).unwrap();
}

#[test]
fn commands_apply_in_order_at_the_end_of_the_tick() {
    let mut host = host(&["world"], "");
    run(&mut host, 1);
    let [plain, lucky, frozen] = host.world().entities_with("number")[..] else { panic!() };
    order(&host, "freeze", plain);
    order(&host, "thaw", frozen);
    order(&host, "freeze", lucky);
    order(&host, "thaw", lucky);
    order(&host, "zero", lucky);
    run(&mut host, 1);
    assert_eq!(column(&host, "number", "value"), [11, 0, 30]);
    assert_eq!(host.world().entities_with("frozen"), [plain]);
    run(&mut host, 1);
    assert_eq!(column(&host, "number", "value"), [11, 101, 31]);
}

#[test]
fn a_command_on_a_dead_entity_is_a_counted_no_op() {
    let mut host = host(&["world"], "");
    run(&mut host, 1);
    let victim = host.world().entities_with("number")[0];
    for verb in ["despawn", "despawn", "freeze", "thaw"] {
        order(&host, verb, victim);
    }
    assert_eq!(host.tick().stale_commands, 3);
    assert_eq!((host.world().contains(victim), host.world().entity_count()), (false, 2));
}

#[test]
fn a_command_that_needs_one_archetype_too_many_faults_its_run() {
    let mut host = host(&["world"], "limits.archetypes = 3");
    run(&mut host, 1);
    order(&host, "freeze", host.world().entities_with("link")[0]);
    assert_contains(&next_fault(&mut host).message, "`limits.archetypes`");
    assert_eq!(host.world().entities_with("frozen").len(), 1);
}

#[test]
fn a_system_gets_its_tick_settings_assets_and_private_state() {
    let (mut assets, clock) = (Assets::default(), VirtualClock::default());
    assets.insert("maps/one.txt", &b"abcdef"[..]);
    let config = "tick.rate = 20\n[plugins.world]\ngreeting = 'héllo'\nweights = [5, -7]";
    let mut host = builder(&["world"], config).assets(assets).clock(clock.clone()).build().unwrap();
    run(&mut host, 2);
    clock.advance(Duration::from_millis(1234));
    run(&mut host, 1);

    let mut notes = resource(&host, "world/observe:notes");
    notes["random"].take();
    let expected = json!({
        "runs": 3, "tick": 2, "dt": 0.05f32, "real_ms": 50, "utc_ms": 1234, "random": null, "greeting": "héllo",
        "weight": -2, "asset_size": 6, "asset_part": b"def", "sums_at_tick_start": 11,
    });
    assert_eq!(notes, expected);
    assert_eq!(resource(&host, "world/rival:notes")["runs"], 300);
}

#[test]
fn random_streams_follow_the_seed_and_differ_by_tick_and_parameter() {
    let draws = |seed: u64| {
        let mut host = host(&["world"], &format!("seed = {seed}"));
        [(); 2].map(|()| {
            run(&mut host, 1);
            resource(&host, "world/observe:notes")["random"].take()
        })
    };
    let [first, second] = draws(1);
    assert_eq!(draws(1), [first.clone(), second.clone()]);
    assert!(first != second && first[0] != first[1] && draws(2)[0] != first);
}

#[test]
fn plugin_settings_are_checked_against_their_declaration() {
    assert_eq!(
        refusal(builder(&["world"], "plugins.world.copis = 2")),
        "unknown setting `copis` in `[plugins.world]`; did you mean `copies`?"
    );
    assert_eq!(
        refusal(builder(&["world"], "plugins.world.copies = -1")),
        "setting `plugins.world.copies`: -1 does not fit u32"
    );
    let host = host(&["counter"], "plugins.countr.step = 2");
    assert_contains(
        &host.plan().notes[0].message,
        "`countr`, which is not loaded; did you mean `counter`?",
    );
}

fn offer(host: &Host, from: Entity, to: Entity, item: &str) {
    host.inbox().inject("offer", &json!({"from": id(from), "to": id(to), "item": item})).unwrap();
}

#[test]
fn two_trades_of_one_item_in_one_tick_move_it_once() {
    let mut host = host(&["trade"], "");
    run(&mut host, 1);
    let [ann, bob, cat] = host.world().entities_with("bag")[..] else { panic!() };
    offer(&host, ann, bob, "sword");
    offer(&host, ann, cat, "sword");
    run(&mut host, 1);
    assert_eq!(column(&host, "bag", "items"), [json!(["rope"]), json!(["sword"]), json!([])]);

    offer(&host, bob, cat, "sword");
    offer(&host, cat, ann, "sword");
    run(&mut host, 1);
    assert_eq!(column(&host, "bag", "items"), [json!(["rope", "sword"]), json!([]), json!([])]);
}

#[test]
fn an_error_from_a_system_discards_half_a_trade() {
    let mut host = host(&["trade"], "");
    run(&mut host, 1);
    offer(&host, host.world().entities_with("bag")[0], Entity(12345), "sword");
    assert_eq!(host.tick().faults[0].message, "nobody can take it");
    assert_eq!(column(&host, "bag", "items")[0], json!(["sword", "rope"]));
}
