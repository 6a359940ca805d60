//! How few bytes go, and what goes first when not all can.

use std::time::Duration;

use serde_json::json;
use tickwright::{Audience, Entity, Host, Mode, NativeSystem, SystemSpec, View};
use tickwright_client::{EntityId, Event};

use super::{declare, tavern};
use crate::support::{
    wire::{DATAGRAMS, Link, PERFECT, Wire},
    *,
};

const DELAYED: Link = Link { delay: Duration::from_millis(50), ..DATAGRAMS };

/// Swings each dancer about its home, and stamps it with the tick.
fn dance() -> NativeSystem {
    let mut spec = SystemSpec::new("dance");
    let spots = spec.column(
        View::component("tavern.spot").require::<f32>("x").require::<f32>("y"),
        Mode::Write,
    );
    spec.with(View::component("dancer"));
    spec.native(move |batch| {
        let step = if batch.moment().tick / 40 % 2 == 0 { 0.25 } else { -0.25 };
        batch.update_column(spots, |spots: &mut [[f32; 2]]| {
            spots.iter_mut().for_each(|it| *it = [it[0] + step, it[1] - step])
        })
    })
}

/// A player amid `count` dancers, evenly spread, and those dancers from the nearest to the farthest.
fn ballroom(builder: tickwright::HostBuilder, count: u32, link: Link) -> (Wire, Vec<Entity>) {
    let mut wire = Wire::new(builder.system(dance()), 1);
    wire.join("ann", link);
    let dancer = |n: u32| {
        let (radius, (y, x)) =
            (80.0 * (f64::from(n) / f64::from(count)).sqrt(), (2.4 * f64::from(n)).sin_cos());
        wire.spawn(json!({"dancer": {}, "tavern.spot": {"x": (radius * x).round() - 5.0, "y": (radius * y).round() + 5.0}}))
    };
    let dancers = (0..count).map(dancer).collect();
    (wire, dancers)
}

fn is_fresh(wire: &Wire, entity: Entity) -> bool {
    wire.remotes[0].field(entity, "tavern.spot", "x")
        == wire.host.world().component(entity, "tavern.spot").unwrap()["x"]
}

/// The bytes that the first player is sent in so many ticks.
fn bytes_in(wire: &mut Wire, ticks: u64) -> usize {
    wire.remotes[0].sent.clear();
    wire.run(ticks);
    wire.remotes[0].sent_bytes()
}

/// By entity, in how many of the next ticks the first player has it up to date.
fn freshness<const N: usize>(wire: &mut Wire, entities: [Entity; N], ticks: u64) -> [u64; N] {
    let mut counts = [0; N];
    for _ in 0..ticks {
        wire.run(1);
        for (count, entity) in counts.iter_mut().zip(entities) {
            *count += u64::from(is_fresh(wire, entity));
        }
    }
    counts
}

#[test]
fn a_budget_holds_while_what_is_near_stays_fresh_and_nothing_starves() {
    for link in [PERFECT, DATAGRAMS] {
        let (mut wire, dancers) = ballroom(tavern("door.bytes_per_second = 8000"), 1000, link);
        wire.run(80);
        assert_eq!(wire.remotes[0].view().entities().count(), 1001);
        for _ in 0..3 {
            assert!((7000..=8200).contains(&bytes_in(&mut wire, 20)));
        }
        let [near, middling, far] =
            freshness(&mut wire, [dancers[1], dancers[150], dancers[999]], 160);
        assert!(
            near == 160 && middling < 100 && (8..middling).contains(&far),
            "{near} {middling} {far}"
        );
    }
}

#[test]
fn importance_multiplies_how_often_an_entity_is_sent() {
    let boss = View::component("boss").replicate("", Audience::Nearby).importance(8.0);
    let builder =
        tavern("door.bytes_per_second = 4000").system(declare("boss", vec![boss], vec![]));
    let (mut wire, dancers) = ballroom(builder, 1000, PERFECT);
    wire.set(dancers[999], "boss", json!({}));
    wire.run(160);
    let [common, boss] = freshness(&mut wire, [dancers[998], dancers[999]], 320);
    assert!(boss > 2 * common && common > 0, "{common} {boss}");
}

#[test]
fn with_no_budget_a_moving_entity_costs_under_four_bytes_an_update() {
    for link in [PERFECT, DELAYED] {
        let (mut wire, _) = ballroom(tavern("door.bytes_per_second = 0"), 200, link);
        wire.run(20);
        let before = wire.remotes[0].session.records();
        let bytes = bytes_in(&mut wire, 50);
        assert_eq!(wire.remotes[0].session.records() - before, 200 * 50);
        assert!(bytes < 3 * 200 * 50, "{bytes}");
    }
}

#[test]
fn a_change_below_the_precision_sends_nothing_and_protocol_1_still_gets_it_exactly() {
    let mut wire = Wire::new(tavern(""), 1);
    let (ann, old, mut sight) =
        (wire.join("ann", PERFECT), admit(&wire.host, "old"), Sight::default());
    wire.run(2);
    let records = wire.remotes[0].session.records();
    for (x, seen, records) in
        [(0.0625, 0.0, records), (0.1875, 0.25, records + 1), (-7.3125, -7.25, records + 2)]
    {
        wire.set(ann, "tavern.spot", json!({"x": x}));
        sight.read(&old);
        wire.run(1);
        sight.read(&old);
        assert_eq!(
            (wire.remotes[0].field(ann, "tavern.spot", "x"), wire.remotes[0].session.records()),
            (json!(seen), records)
        );
        assert_eq!(sight.entities()[&ann.0]["tavern.spot"]["x"], x);
    }
    for (x, seen) in [(1e30, 2f64.powi(48)), (-1e30, -(2f64.powi(48))), (0.25, 0.25)] {
        wire.set(ann, "tavern.spot", json!({"x": x}));
        wire.run(1);
        assert_eq!(wire.remotes[0].field(ann, "tavern.spot", "x"), seen);
    }
}

fn atlas(bytes: usize) -> NativeSystem {
    let map =
        |name| View::resource(name).define_as("tiles", format!("[u8; {bytes}]").parse().unwrap());
    declare(
        "atlas",
        vec![],
        ["map", "other-map"].map(|it| map(it).replicate("", Audience::Everybody)).into(),
    )
}

#[test]
fn a_large_map_comes_without_holding_up_what_moves_and_then_a_tile_costs_a_few_bytes() {
    for link in [PERFECT, DATAGRAMS] {
        let (mut wire, dancers) = ballroom(tavern("").system(atlas(65_536)), 100, link);
        wire.run(10);
        let mut tiles: Vec<u8> = (0..65_536).map(|_| wire.random.u8(..)).collect();
        wire.host.set_resource("map", &json!({"tiles": tiles})).unwrap();
        assert_eq!(freshness(&mut wire, [dancers[0], dancers[99]], 70), [70; 2]);
        assert_eq!(wire.remotes[0].sees(&["map"])[&0]["map"]["tiles"], json!(tiles));

        let usual = bytes_in(&mut wire, 1);
        tiles[40_000] ^= 1;
        wire.host.set_resource("map", &json!({"tiles": tiles})).unwrap();
        assert!(bytes_in(&mut wire, 1) < usual + 14);
        assert_eq!(wire.remotes[0].sees(&["map"])[&0]["map"]["tiles"], json!(tiles));
    }
}

#[test]
fn a_mod_that_repaints_everything_takes_only_what_the_game_leaves() {
    let builder =
        tavern("limits = { call_ms = 5000, run_ms = 9000 }\n[sandbox.limited.spy]\nshare = 1.0");
    let (mut wire, dancers) =
        ballroom(builder.plugin("spy", variant("spy", "advertiser")), 200, DATAGRAMS);
    wire.run(20);
    assert_eq!(freshness(&mut wire, [dancers[0], dancers[199]], 100), [100; 2]);
    let posters =
        wire.remotes[0].view().entities().filter(|it| it.component("spy.poster").is_some());
    assert!(posters.count() > 0 && bytes_in(&mut wire, 20) < 31_000);
}

#[test]
fn a_slow_link_gets_fewer_updates_and_no_backlog_and_a_link_that_recovers_gets_all_again() {
    for link in [Link { has_datagrams: false, ..DELAYED }, DELAYED] {
        let (mut wire, _) =
            ballroom(tavern(""), 500, Link { bytes_per_second: Some(6000.0), ..link });
        wire.run(100);
        let (frames, mut bytes) = (wire.remotes[0].frames, 0);
        for _ in 0..400 {
            bytes += bytes_in(&mut wire, 1);
            let behind = wire.host.ticks() - wire.remotes[0].view().tick();
            assert!(behind <= 9, "{behind}");
        }
        assert!(wire.remotes[0].frames - frames > 380 && bytes > 20 * 5000, "{bytes}");
        wire.remotes[0].link = link;
        wire.run(140);
        let records = wire.remotes[0].session.records();
        wire.run(20);
        assert_eq!(wire.remotes[0].session.records() - records, 20 * 500);
    }
}

#[test]
fn loss_costs_no_rate_and_what_is_drawn_moves_evenly_near_and_far() {
    let link = Link { loss: 0.05, ..DELAYED };
    let (mut wire, dancers) = ballroom(tavern("door.bytes_per_second = 8000"), 1000, link);
    wire.run(160);
    assert!(bytes_in(&mut wire, 80) > 4 * 7000);
    // In the middle of a swing, each moves a quarter in each tick.
    wire.run(22);
    let drawn = |wire: &Wire, entity: Entity| {
        let spot = wire.remotes[0]
            .view()
            .entity(EntityId(entity.0))
            .unwrap()
            .interpolated_component("tavern.spot");
        json!(spot)["x"].as_f64().unwrap()
    };
    let watched = [dancers[1], dancers[150], dancers[600]];
    for _ in 0..16 {
        let before = watched.map(|it| drawn(&wire, it));
        wire.run(1);
        let mut steps = watched.iter().zip(before).map(|(&it, before)| drawn(&wire, it) - before);
        assert!(
            steps.all(|it| (0.05..0.55).contains(&it)),
            "{before:?} {:?}",
            watched.map(|it| drawn(&wire, it))
        );
    }
}

/// The frames of protocol 1 that one tick makes.
fn first_frames(
    host: &mut Host,
    connection: &tickwright::Connection,
    sight: &mut Sight,
) -> Vec<usize> {
    run(host, 1);
    host.door().flush();
    sight.frame_sizes.clear();
    sight.read(connection);
    sight.frame_sizes.clone()
}

#[test]
fn under_protocol_1_a_client_that_skips_frames_is_sent_only_the_fields_that_changed() {
    let board = View::component("board")
        .define_as("text", "[u8; 16000]".parse().unwrap())
        .define("hits", 0u8);
    let mut host = tavern("")
        .system(declare("boards", vec![board.replicate("", Audience::Everybody)], vec![]))
        .build()
        .unwrap();
    let boards: Vec<Entity> =
        (0..200).map(|_| host.spawn(&json!({"board": {}})).unwrap()).collect();
    let (slow, mut sight) = (admit(&host, "slow"), Sight::default());
    let sizes: Vec<usize> =
        (0..4).flat_map(|_| first_frames(&mut host, &slow, &mut sight)).collect();
    assert!(
        sizes.iter().all(|&it| it <= 1 << 20) && sizes.iter().sum::<usize>() > 3_200_000,
        "{sizes:?}"
    );
    for hits in 1..=6 {
        for &board in &boards {
            host.set_component(board, "board", &json!({"hits": hits})).unwrap();
        }
        run(&mut host, 1);
        host.door().flush();
    }
    sight.read(&slow);
    let sizes = first_frames(&mut host, &slow, &mut sight);
    assert!(sizes[0] < 1100 && sight.entities()[&boards[199].0]["board"]["hits"] == 6, "{sizes:?}");
}

#[test]
fn no_message_passes_a_mebibyte_however_large_the_resources_or_the_schema() {
    let wide = |n: usize| {
        let fields = (0..250).map(|field| format!("{field:x>90}"));
        fields
            .fold(View::component(format!("{n:w>90}")), |view, name| view.define(&name, 0u8))
            .replicate("", Audience::Owner)
    };
    let mut wire = Wire::new(tavern("door.bytes_per_second = 0").system(atlas(700_000)), 1);
    let tiles: Vec<u8> = (0..700_000).map(|_| wire.random.u8(..)).collect();
    for name in ["map", "other-map"] {
        wire.host.set_resource(name, &json!({"tiles": tiles})).unwrap();
    }
    let (old, mut sight) = (admit(&wire.host, "old"), Sight::default());
    let sizes: Vec<usize> =
        (0..2).flat_map(|_| first_frames(&mut wire.host, &old, &mut sight)).collect();
    assert!(
        sizes.iter().all(|&it| it <= 1 << 20)
            && sight.entities()[&0]["other-map"]["tiles"][699_999] == tiles[699_999]
    );

    // The link refuses anything larger.
    let builder = tavern("door.bytes_per_second = 0").system(atlas(700_000));
    let mut wire =
        Wire::new(builder.system(declare("wide", (0..25).map(wide).collect(), vec![])), 1);
    wire.host.set_resource("other-map", &json!({"tiles": tiles})).unwrap();
    wire.join("ann", PERFECT);
    wire.run(40);
    let ann = &wire.remotes[0];
    assert!(ann.sent.iter().any(|it| it[0] == 5) && ann.events.contains(&Event::Reset));
    assert_eq!(
        ann.view().resource_named("other-map").unwrap().get("tiles").unwrap().to(),
        Some(tiles)
    );
}
