//! Pipelines, predicates, chunking and change filters, through a wasm guest.

use serde_json::{Value, json};
use tickwright::{
    Deploy, Entity, FaultKind, Host, Mode, Outcome, Skip, SystemSpec, View, VirtualClock,
};

use crate::support::*;

fn log(host: &Host, system: &str) -> Value {
    resource(host, &format!("kinds/{system}:log"))
}

fn outcome(host: &Host, system: &str) -> Outcome {
    host.report().system(&format!("kinds/{system}")).unwrap().outcome
}

#[test]
fn each_chunk_of_a_pipeline_owns_its_slice_of_the_query() {
    for (items, slices, calls) in [(10, [3, 3, 4], 3), (2, [0, 1, 1], 3), (9000, [3000; 3], 7)] {
        let mut host = host(&["kinds"], &format!("workers = 2\nplugins.kinds.items = {items}"));
        run(&mut host, 2);
        let expected = (0..3).flat_map(|index| vec![index; slices[index]]);
        assert_eq!(column(&host, "slice", "index"), expected.collect::<Vec<_>>());
        assert!(column(&host, "slice", "count").iter().all(|count| count == 3));
        let report = host.report().system("kinds/sliced").unwrap();
        assert_eq!((report.chunks, report.batches), (3, calls));
    }
}

#[test]
fn a_pipeline_can_choose_its_chunks_each_tick_within_a_limit() {
    let mut host = host(&["kinds"], "workers = 3");
    run(&mut host, 5);
    assert_eq!(log(&host, "gather")["entries"], json!([10, 20, 21, 30, 31, 32]));
    assert_eq!(outcome(&host, "chosen"), Outcome::Skipped(Skip::Declined));
    run(&mut host, 995);
    assert_contains(&host.tick().faults[0].message, "it chose 5000 chunks");
}

#[test]
fn a_predicate_skips_the_run_keeps_its_events_and_forfeits_its_time() {
    let mut host = host(&["kinds"], "");
    let ring = |host: &mut Host, bells: usize, ticks: u64| {
        (0..bells).for_each(|_| host.inbox().inject("bell", &json!({})).unwrap());
        run(host, ticks);
    };
    ring(&mut host, 1, 21);
    let report = host.report().system("kinds/patient").unwrap();
    assert_eq!(
        (report.outcome, report.entities, report.fuel > 0),
        (Outcome::Skipped(Skip::Declined), 0, true)
    );
    ring(&mut host, 1, 2);
    assert_eq!(log(&host, "patient"), json!({"entries": [2], "seconds": 2f32 / 60.0}));
    ring(&mut host, 3, 2);
    ring(&mut host, 4, 2);
    assert_eq!(log(&host, "patient")["entries"], json!([2, 3]));
}

#[test]
fn a_predicate_that_writes_faults() {
    let mut host = host(&["kinds"], "plugins.kinds.meddle = true");
    let fault = &host.tick().faults[0];
    assert_eq!((&*fault.system, fault.kind), ("kinds/meddle", FaultKind::Access));
    assert_eq!(log(&host, "meddle")["seconds"], 0.0);
}

#[test]
fn chunks_follow_the_entities_at_first_and_then_the_cost_unless_a_size_is_declared() {
    let shape = |host: &Host, system: &str| {
        host.report().system(system).map(|it| (it.chunks, it.batches)).unwrap()
    };
    let mut large = host(&["kinds"], "workers = 3\nplugins.kinds.items = 9000");
    run(&mut large, 2);
    assert_eq!([shape(&large, "kinds/fine"), shape(&large, "kinds/coarse")], [(8, 90), (3, 5)]);
    run(&mut large, 1);
    assert_eq!(
        [shape(&large, "kinds/fine"), shape(&large, "kinds/coarse")],
        [(8, 90), (1, 5)],
        "no virtual time passed"
    );

    let mut small = host(
        &["kinds"],
        "workers = 3\nplugins.kinds.items = 250\nsystems.'kinds/coarse'.min_chunk_size = 125",
    );
    run(&mut small, 2);
    assert_eq!([shape(&small, "kinds/fine"), shape(&small, "kinds/coarse")], [(3, 3), (2, 2)]);
}

#[test]
fn a_costly_query_gets_up_to_twice_the_width() {
    let (clock, mut spec) = (VirtualClock::default(), SystemSpec::new("costly"));
    spec.parallel().with(View::component("item").require_name());
    let builder =
        builder(&["kinds"], "workers = 1\nplugins.kinds.items = 9000").clock(clock.clone());
    let costly = spec.native(move |_| {
        clock.advance(std::time::Duration::from_millis(1));
        Ok(())
    });
    let mut host = builder.system(costly).build().unwrap();
    let chunks = [(); 3].map(|()| host.tick().system("native/costly").unwrap().chunks);
    assert_eq!(chunks, [0, 1, 2]);
    assert_eq!(host.report().system("native/costly").unwrap().time.as_millis(), 5);
}

/// Makes the edits, runs two ticks, and gives what the watcher got in each.
fn watch(host: &mut Host, edits: &[(&str, Entity, u64)]) -> [Vec<Entity>; 2] {
    for (how, target, value) in edits {
        host.inbox()
            .inject("edit", &json!({"how": how, "target": id(*target), "value": value}))
            .unwrap();
    }
    [(); 2].map(|()| {
        run(host, 1);
        if outcome(host, "watch") == Outcome::Skipped(Skip::Unchanged) {
            return Vec::new();
        }
        let mut got: Vec<u64> =
            serde_json::from_value(log(host, "watch")["entries"].take()).unwrap();
        assert_eq!(host.report().system("kinds/watch").unwrap().entities, got.len());
        got.sort_unstable();
        got.into_iter().map(Entity).collect()
    })
}

#[test]
fn a_change_filter_gives_just_the_rows_that_others_added_or_altered() {
    let mut host = host(&["kinds"], "workers = 2\nplugins.kinds.items = 5000");
    run(&mut host, 2);
    assert_eq!(host.report().system("kinds/watch").unwrap().entities, 5000);
    let (all, none) = (host.world().entities_with("item"), Vec::new);
    let [a, b, c, last] = [all[0], all[2047], all[2048], all[4999]];
    assert_eq!(watch(&mut host, &[]), [none(), none()], "its own writes do not count");

    assert_eq!(
        watch(&mut host, &[("column", b, 1), ("column", last, 1), ("id", c, 1), ("insert", a, 1)]),
        [vec![b, last], vec![a, c]]
    );
    let same = host.world().component(a, "item").unwrap()["value"].as_u64().unwrap();
    assert_eq!(
        watch(&mut host, &[("column", a, same), ("id", a, same), ("insert", a, same)]),
        [none(), none()]
    );
    assert_eq!(
        watch(&mut host, &[("paint", b, 1)]),
        [none(), vec![b]],
        "either component is enough"
    );
    assert_eq!(
        watch(&mut host, &[("id", c, 2), ("despawn", c, 0), ("id", all[4998], 2)]),
        [none(), vec![all[4998]]],
        "marks move with rows"
    );
}

#[test]
fn changes_wait_for_a_system_that_is_reloaded_or_shed() {
    let config = "overload.policy = 'classic'\nsystems.'kinds/watch' = { priority = 'low', can_shed = true }";
    let (mut host, load) = Load::host(builder(&["kinds"], config));
    run(&mut host, 3);
    let target = host.world().entities_with("item")[4];
    load.drive_to(&mut host, tickwright::Level::SystemThrottling);
    host.inbox()
        .inject("edit", &json!({"how": "column", "target": id(target), "value": 1}))
        .unwrap();
    run(&mut host, 1);
    host.deploy(&Deploy::new().plugin("kinds", [guest("kinds"), &[0, 2, 1, b'x']].concat()))
        .unwrap();
    load.drive_to(&mut host, tickwright::Level::Normal);
    assert_eq!(watch(&mut host, &[]), [vec![target], vec![]]);
}

#[test]
fn a_native_system_can_decline_choose_its_chunks_and_filter_by_change() {
    let mut spec = SystemSpec::new("late");
    spec.changed(View::component("item").require_name());
    let parts = spec.emits(View::event("part").require::<u32>("index").require::<u32>("count"));
    let late = spec.native(move |batch| batch.emit(parts, [batch.chunk().0, batch.rows() as u32]));
    let late = late
        .should_run(|batch| Ok(batch.moment().tick >= 4))
        .chunks(|batch| Ok(batch.moment().tick as u32 - 2));
    let mut host = builder(&["kinds"], "").system(late).build().unwrap();
    run(&mut host, 5);
    assert_eq!(log(&host, "gather")["entries"].as_array().unwrap()[6..], [50, 51]);
    assert_eq!(
        host.tick().system("native/late").unwrap().outcome,
        Outcome::Skipped(Skip::Unchanged)
    );
}

#[test]
fn every_refusal_names_the_system_its_line_and_a_remedy() {
    for (config, complaint) in [
        (
            "systems.'kinds/watch'.tick_divisor = 2",
            "both a change filter and a divisor; drop the divisor",
        ),
        ("systems.'kinds/watch'.throttled_tick_divisor = 2", "both a change filter and a divisor"),
        ("systems.'kinds/fine'.cell_amortize = 2", "`cell_amortize` but no `tier`; name the tiers"),
        (
            "systems.'kinds/fine'.chunks_per_worker = 0.5",
            "its `chunks_per_worker` is 0.5; make it 1 to 64",
        ),
        ("systems.'kinds/fine'.chunks_per_worker = 65", "make it 1 to 64"),
        ("systems.'kinds/fine'.chunks_per_worker = nan", "is NaN; make it 1 to 64"),
        ("systems.'kinds/patient'.tick_offset = 2", "make it less than its smallest divisor, 2"),
        (
            "schedule.phases = ['first', 'update', 'last']",
            "its phase `pre-update` is not in `schedule.phases`; ",
        ),
    ] {
        let reason = refusal(builder(&["kinds"], config));
        assert!(
            reason.starts_with("system `kinds/") && reason.contains("(plugins/kinds/lib.rs:"),
            "{reason}"
        );
        assert_contains(&reason, complaint);
    }
    let refused = |declare: fn(&mut SystemSpec)| {
        let mut spec = SystemSpec::new("bad");
        declare(&mut spec);
        refusal(builder(&[], "").system(spec.native(|_| Ok(()))))
    };
    fn membership() -> View {
        View::component("tickwright.in-realm").require::<Entity>("realm")
    }
    assert_contains(&refused(|spec| _ = spec.tier(4).entities()), "a tier above 3");
    assert_contains(
        &refused(|spec| _ = spec.realm("cave")),
        "it declares `realm` but has no query",
    );
    assert_contains(
        &refused(|spec| _ = spec.pipeline(2).checkerboard().entities()),
        "both a pipeline and a checkerboard",
    );
    assert_contains(&refused(|spec| _ = spec.pipeline(5000)), "more than 4096 chunks");
    assert_contains(&refused(|spec| _ = spec.tier(0).entities()), "`space.position` is not set");
    assert_contains(
        &refused(|spec| _ = spec.column(membership(), Mode::Write)),
        "insert it instead",
    );
    assert_contains(
        &refused(|spec| _ = spec.nearby(membership(), Mode::Write)),
        "insert it instead",
    );
    assert_contains(
        &refused(|spec| _ = spec.with(View::component("tickwright.mine"))),
        "such names are the host's",
    );
}
