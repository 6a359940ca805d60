//! Tiers, amortisation, distances, checkerboards and realms, through wasm guests.

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tickwright::{Deploy, Entity, FaultKind, Host};

use crate::support::*;

fn config(radius: f64, more: &str) -> String {
    let sight = format!("plugins.spatial.radius = {}", radius.to_bits());
    format!(
        "workers = 2\nspace = {{ position = 'position', cell_size = 10, tier_radii = [1, 3, 5] }}\n{sight}\n{more}"
    )
}

fn spatial(radius: f64, more: &str) -> Host {
    host(&["spatial"], &config(radius, more))
}

fn place(host: &Host, [x, y]: [f64; 2], mut more: Value) {
    more["at"] = json!([x.to_bits(), y.to_bits()]);
    host.inbox().inject("place", &more).unwrap();
}

/// Each entity's ticks and turns in one system.
fn clocks(host: &Host, name: &str) -> Vec<(u64, u64)> {
    let numbers =
        |field| column(host, name, field).into_iter().map(|number| number.as_u64().unwrap());
    numbers("ticks").zip(numbers("turns")).collect()
}

fn ids(list: &Value) -> Vec<Entity> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|id| Entity(id.as_str().unwrap().parse().unwrap()))
        .collect()
}

#[test]
fn a_tier_follows_the_cells_distance_from_the_nearest_observer() {
    let mut host = spatial(0.0, "");
    for at in [[5.0, 5.0], [-995.0, -5.0]] {
        place(&host, at, json!({"observer": true}));
    }
    let others = [
        [19.0, 1.0],
        [-1.0, 9.0],
        [15.0, 15.0],
        [-45.0, 5.0],
        [35.0, 45.0],
        [45.0, 45.0],
        [-975.0, -5.0],
        [500.0, 0.0],
    ];
    others.into_iter().for_each(|at| place(&host, at, json!({})));
    run(&mut host, 2);
    let turns = |name| clocks(&host, name).iter().map(|clock| clock.1).collect::<Vec<_>>();
    assert_eq!(turns("lod"), [1, 1, 1, 1, 0, 0, 0, 0, 0, 0], "tier 0");
    assert_eq!(turns("inner"), [0, 0, 0, 0, 1, 1, 1, 0, 1, 0], "tiers 1 and 2");
}

#[test]
fn with_a_divisor_and_amortisation_of_two_time_adds_up_while_entities_cross_cells() {
    let mut host = spatial(0.0, "");
    run(&mut host, 2);
    // Some cross a cell in each of the system's runs, which would dodge a turn that went by cell.
    for drift in [0.0, 2.5, 5.0, 10.0, -7.0] {
        place(&host, [0.0, 0.0], json!({"drift": drift, "count": 40}));
    }
    run(&mut host, 1);
    for _ in 0..20 {
        run(&mut host, 2);
        let (elapsed, taken) =
            (host.ticks() - 3, host.report().system("spatial/far").unwrap().entities);
        assert!((95..=105).contains(&taken), "{taken} is not half");
        let up_to_date = clocks(&host, "lod").iter().filter(|clock| clock.0 == elapsed).count();
        assert!(
            up_to_date == taken
                && clocks(&host, "lod").iter().all(|clock| [0, 2].contains(&(elapsed - clock.0)))
        );
    }
    assert!(clocks(&host, "lod").iter().all(|clock| clock.1 == 10));
}

#[test]
fn a_change_of_tier_errs_by_at_most_one_period() {
    let mut host = spatial(0.0, "");
    place(&host, [5.0, 5.0], json!({"observer": true}));
    (0..40).for_each(|n| place(&host, [-100.0 - f64::from(n), 5.0], json!({"drift": 1.0})));
    run(&mut host, 301);
    // Each went into tier 0 and out again. A period is four ticks, and up to two are not yet paid.
    for (ticks, turns) in &clocks(&host, "lod")[1..] {
        assert!(
            (300 - 2 - 2 * 4..=300 + 2 * 4).contains(ticks) && (95..100).contains(turns),
            "{ticks} in {turns}"
        );
    }
}

#[test]
fn a_search_gives_offsets_and_rows_as_of_its_run_or_of_the_ticks_start() {
    let mut host = spatial(6.0, "plugins.spatial.probe = [1e6, 0]");
    place(&host, [0.0, 0.0], json!({"observer": true}));
    place(&host, [-50.0, 3.0], json!({"drift": 46.0}));
    place(&host, [0.0, -5.5], json!({"drift": 100.0, "observer": true}));
    run(&mut host, 2);
    let [centre, arriving, leaving] = host.world().entities_with("seen")[..] else { panic!() };
    let expected = json!({"fresh": [id(arriving)], "at_tick_start": [id(leaving)], "first_offset": [-4.0, 3.0, 0.0], "first_drift": 46.0});
    assert_eq!(host.world().component(centre, "seen"), Some(expected));
    assert_eq!(
        ids(&resource(&host, "probe")["observers"]),
        [leaving, centre],
        "only those with the component"
    );

    let index =
        |name: &str| host.plan().systems.iter().position(|system| &*system.name == name).unwrap();
    let (drift, probe) = (index("spatial/drift"), index("spatial/probe"));
    assert!(
        host.plan().edges.iter().any(
            |edge| (edge.from, edge.to, edge.reason.data()) == (drift, probe, Some("position"))
        )
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_search_agrees_with_comparing_every_pair(
        points in prop::collection::vec((-160..160i32, -160..160i32), 1..400),
        radius in prop_oneof![0.0..60.0, Just(f64::INFINITY)],
        limit in 1..=8usize,
    ) {
        let mut host = spatial(radius, &format!("plugins.spatial.limit = {limit}"));
        points.iter().for_each(|&(x, y)| place(&host, [f64::from(x) / 2.0, f64::from(y) / 2.0], json!({})));
        run(&mut host, 2);
        let entities = host.world().entities_with("seen");
        for (index, (centre, found)) in points.iter().zip(column(&host, "seen", "fresh")).enumerate() {
            let squared = |other: &(i32, i32)| (other.0 - centre.0).pow(2) + (other.1 - centre.1).pow(2);
            let mut expected: Vec<(i32, Entity)> = points.iter().map(squared).zip(entities.iter().copied()).collect();
            expected.retain(|&(squared, entity)| f64::from(squared) / 4.0 <= radius * radius && entity != entities[index]);
            expected.sort_unstable();
            prop_assert_eq!(ids(&found), expected.iter().take(limit).map(|it| it.1).collect::<Vec<_>>());
        }
    }
}

#[test]
fn positions_that_are_no_number_or_huge_cause_no_panic_and_are_never_lost() {
    let odd = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::MAX,
        f64::MIN,
        2.147_483_647e10,
        -2.147_483_649e10,
        0.0,
    ];
    for radius in [5.0, f64::MAX, f64::INFINITY, f64::NAN] {
        let mut host = spatial(radius, "limits.lookups_per_run = 50_000");
        odd.iter()
            .flat_map(|&x| odd.map(|y| [x, y]))
            .for_each(|at| place(&host, at, json!({"observer": true})));
        run(&mut host, 9);
        assert!(clocks(&host, "lod").iter().all(|clock| clock.0 >= 6));
        let found: Vec<usize> =
            column(&host, "seen", "fresh").iter().map(|found| ids(found).len()).collect();
        assert_eq!([found[0], found[63]], [0, if radius > 5.0 { 8 } else { 0 }], "radius {radius}");
    }
}

#[test]
fn a_crowd_in_one_cell_costs_bounded_work() {
    // Comparing every pair would take 18 million look-ups.
    let mut host =
        spatial(5.0, "limits = { lookups_per_run = 1_000_000, call_ms = 10_000, run_ms = 10_000 }");
    place(&host, [5.0, 5.0], json!({"count": 3000}));
    run(&mut host, 2);
    assert!(column(&host, "seen", "fresh").iter().all(|found| ids(found).len() == 8));

    let greedy = config(
        5.0,
        "limits = { lookups_per_run = 100_000, call_ms = 10_000 }\nplugins.spatial.limit = 4_000_000_000",
    );
    host.deploy(&Deploy::new().config(greedy.parse().unwrap())).unwrap();
    assert_contains(&host.tick().faults[0].message, "more than 100000 look-ups");
}

#[test]
fn the_position_and_its_axes_are_checked() {
    for (space, complaint) in [
        ("position = 'postion'", "did you mean `position`?"),
        ("position = 'lod'", "`lod` has neither `x` and `y` nor one array of coordinates"),
        ("position = 'position', axes = ['x', 'drfit']", "did you mean `drift`?"),
    ] {
        assert_contains(
            &refusal(builder(&["spatial"], &format!("space = {{ {space} }}"))),
            complaint,
        );
    }
    let mut host = host(
        &["spatial"],
        &config(1.0, "").replace("cell_size", "axes = ['y', 'drift'], cell_size"),
    );
    [0.0, 500.0].into_iter().for_each(|x| place(&host, [x, 0.0], json!({})));
    run(&mut host, 2);
    assert!(
        column(&host, "seen", "fresh").iter().all(|found| ids(found).len() == 1),
        "`x` should not count"
    );
}

fn board(more: &str) -> Host {
    let mut host = host(
        &["board"],
        &format!("workers = 3\nspace = {{ position = 'spot', cell_size = 10 }}\n{more}"),
    );
    run(&mut host, 1);
    host
}

#[test]
fn black_cells_see_reds_writes_and_writes_to_one_entity_resolve_in_batch_order() {
    let mut host = board("");
    run(&mut host, 1);
    assert_eq!(column(&host, "tile", "height"), [1, 2, 1, 2, 1, 2]);
    assert_eq!(column(&host, "stamp", "by"), [1, 2, 3, 4, 5, 4]);
    assert_eq!(host.report().system("board/raise").unwrap().chunks, 6);
    run(&mut host, 3);
    assert_eq!(column(&host, "tile", "height"), [1, 2, 3, 4, 5, 6]);
    assert_eq!(resource(&host, "row")["changes"], 6 + 4 + 2);
}

#[test]
fn a_checkerboard_is_one_transaction_and_writes_only_next_to_its_cells() {
    for (plot, kind) in
        [("black_panics = true", FaultKind::Panic), ("reach = 2", FaultKind::Access)]
    {
        let mut host = board(&format!("plugins.board.{plot}"));
        assert_eq!([(); 2].map(|()| host.tick().faults[0].kind), [kind; 2]);
        assert_eq!(
            (column(&host, "tile", "height"), column(&host, "stamp", "by")),
            (vec![json!(0); 6], vec![json!(-1); 6])
        );
        assert_eq!(resource(&host, "row")["changes"], 6, "only their spawning");
    }
}

fn order(host: &Host, verb: &str, target: Entity, realm: Entity) {
    host.inbox()
        .inject("order", &json!({"verb": verb, "target": id(target), "realm": id(realm)}))
        .unwrap();
}

/// The main realm, a dungeon and a market, each with one entity at the same point.
fn three_realms() -> (Host, [Entity; 3], [Entity; 3]) {
    let mut host = spatial(9.0, "");
    for (kind, divisor) in [("dungeon", 4), ("market", 1)] {
        host.inbox()
            .inject("order", &json!({"verb": "create", "kind": kind, "divisor": divisor}))
            .unwrap();
    }
    run(&mut host, 1);
    let [dungeon, market] = host.world().entities_with("tickwright.realm")[..] else { panic!() };
    let realms = [Entity::NONE, dungeon, market];
    realms.into_iter().for_each(|realm| place(&host, [0.0, 0.0], json!({"realm": id(realm)})));
    run(&mut host, 1);
    let members = host.world().entities_with("seen").try_into().unwrap();
    (host, realms, members)
}

#[test]
fn an_unobserved_realm_runs_at_its_divisor_for_systems_that_follow_it() {
    let (mut host, realms, _) = three_realms();
    run(&mut host, 40);
    let [main, dungeon, market] = clocks(&host, "follows")[..] else { panic!() };
    assert!(
        (main, market) == ((40, 40), (40, 40)) && dungeon.1 == 10 && dungeon.0 > 36,
        "{dungeon:?}"
    );
    assert_eq!(clocks(&host, "full"), [(40, 40); 3]);
    assert_eq!(clocks(&host, "dungeon"), [(0, 0), dungeon, (0, 0)]);
    assert_eq!(clocks(&host, "main"), [(40, 40), (0, 0), (0, 0)]);

    place(&host, [0.0, 0.0], json!({"realm": id(realms[1]), "observer": true}));
    run(&mut host, 2);
    let awake = clocks(&host, "follows")[1];
    run(&mut host, 8);
    assert_eq!((awake.0, clocks(&host, "follows")[1]), (42, (50, awake.1 + 8)));
    let tier_0 = host.report().system("spatial/near").unwrap().entities;
    assert_eq!(tier_0, 2, "an observer counts in its own realm alone");
}

#[test]
fn entities_move_between_realms_and_see_only_their_own() {
    let (mut host, [_, dungeon, _], [walker, prisoner, trader]) = three_realms();
    let mut seen_after = |verb: &str, target: Entity| {
        order(&host, verb, target, dungeon);
        run(&mut host, 2);
        column(&host, "seen", "fresh").iter().map(ids).collect::<Vec<_>>()
    };
    assert_eq!(seen_after("enter", walker), [vec![prisoner], vec![walker], vec![]]);
    assert_eq!(seen_after("leave", trader), [vec![prisoner], vec![walker], vec![]]);
    assert_eq!(seen_after("leave", walker), [vec![trader], vec![], vec![walker]]);
}

#[test]
fn destroying_a_realm_takes_its_members_and_nobody_can_move_into_it() {
    let (mut host, [_, dungeon, _], [walker, _, trader]) = three_realms();
    order(&host, "destroy", dungeon, Entity::NONE);
    order(&host, "enter", walker, dungeon);
    assert_eq!(host.tick().stale_commands, 1);
    place(&host, [0.0, 0.0], json!({"realm": id(dungeon)}));
    run(&mut host, 1);
    assert_eq!(host.world().entities_with("seen"), [walker, trader]);
}
