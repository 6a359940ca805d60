//! What the levels do to real wasm systems, and what real ones do to the levels.

use std::sync::mpsc;

use serde_json::json;
use tickwright::{Deploy, Host, Level, LevelChange, Outcome, Signal, Skip};

use crate::support::*;

fn paced(config: &str) -> (Host, Load) {
    Load::host(builder(&["paced"], &format!("workers = 2\noverload.policy = 'classic'\n{config}")))
}

/// Each entity's metres, which are ticks, and its turns.
fn odometers(host: &Host, name: &str) -> Vec<(u64, u64)> {
    let metres = column(host, name, "metres")
        .into_iter()
        .map(|metres| metres.as_f64().unwrap().round() as u64);
    metres.zip(column(host, name, "turns").iter().map(|turns| turns.as_u64().unwrap())).collect()
}

/// The ticks among the next so many on which each system ran, counted from the first of them.
fn turns<const N: usize>(host: &mut Host, ticks: u64, systems: [&str; N]) -> [Vec<u64>; N] {
    let mut turns = systems.map(|_| Vec::new());
    for tick in 0..ticks {
        let report = host.tick();
        for (system, turns) in systems.iter().zip(&mut turns) {
            turns.extend(
                (report.system(&format!("paced/{system}")).unwrap().outcome == Outcome::Ran)
                    .then_some(tick),
            );
        }
    }
    turns
}

fn run_to_multiple_of(host: &mut Host, period: u64) {
    let ticks = host.ticks().next_multiple_of(period) - host.ticks();
    run(host, ticks);
}

#[test]
fn throttling_and_shedding_follow_priority_and_every_active_gate() {
    let (mut host, load) = paced("");
    let (systems, every) = (["vital", "throttled", "divided", "shed"], Vec::from_iter(0..8));
    // The entities are there from tick 1.
    let later = Vec::from_iter(1..8);
    assert_eq!(
        turns(&mut host, 8, systems),
        [later.clone(), later.clone(), vec![1, 3, 5, 7], later]
    );

    load.drive_to(&mut host, Level::SystemThrottling);
    run_to_multiple_of(&mut host, 6);
    assert_eq!(turns(&mut host, 8, systems), [every, vec![0, 3, 6], vec![1, 7], vec![]]);
    let outcomes =
        systems.map(|system| host.report().system(&format!("paced/{system}")).unwrap().outcome);
    assert_eq!(
        outcomes,
        [
            Outcome::Ran,
            Outcome::Skipped(Skip::Throttled),
            Outcome::Ran,
            Outcome::Skipped(Skip::Shed)
        ]
    );
    assert_eq!(
        host.report().system("paced/budgeted").unwrap().entities,
        50,
        "budgets wait for the next level"
    );
    assert_eq!(
        host.plan()
            .notes
            .iter()
            .filter(|note| note.message.contains("no effect on `paced/vital`"))
            .count(),
        3
    );
}

#[test]
fn throttled_and_budgeted_systems_go_as_far_as_unthrottled_ones_and_shed_time_is_not_made_up() {
    let (mut host, load) = paced("");
    run(&mut host, 2);
    for level in
        [Level::SystemThrottling, Level::PlayerShedding, Level::ScopeReduction, Level::Normal]
    {
        load.drive_to(&mut host, level);
        run(&mut host, 13);
    }
    run_to_multiple_of(&mut host, 2);

    // The entities are there from tick 1. The divided system's first run also stands for tick 0.
    let lived = host.ticks() - 1;
    assert_eq!(odometers(&host, "vital"), [(lived, lived); 50]);
    for (name, metres) in [("throttled", lived), ("budgeted", lived), ("divided", lived + 1)] {
        assert!(
            odometers(&host, name).iter().all(|it| it.0 == metres && it.1 < lived / 2),
            "{name}: {:?}",
            odometers(&host, name)
        );
    }
    for name in ["shed", "dropped"] {
        assert!(
            odometers(&host, name)
                .iter()
                .all(|&(metres, turns)| metres == turns && turns < lived / 2),
            "{name}"
        );
    }
}

#[test]
fn under_a_budget_every_entity_gets_its_turn_while_rows_move() {
    let (mut host, load) = paced("");
    load.drive_to(&mut host, Level::ScopeReduction);
    for (name, budget, period) in [("budgeted", 8, 7), ("dropped", 10, 5)].repeat(4) {
        let before = odometers(&host, name);
        for _ in 0..period {
            assert_eq!(host.tick().system(&format!("paced/{name}")).unwrap().entities, budget);
        }
        assert!(
            before.iter().zip(odometers(&host, name)).all(|(before, after)| after.1 > before.1),
            "{name}"
        );
    }
    assert_eq!(host.report().system("paced/vital").unwrap().entities, 50);
}

#[test]
fn modulation_stretches_real_time_and_leaves_dt_alone() {
    let (mut host, load) = paced("");
    load.drive_to(&mut host, Level::TickRateModulation);
    run(&mut host, 1);
    let expected =
        json!({"level": 3, "multiplier": 2, "fixed_dt": 1f32 / 60.0, "real_ms": 33, "alarms": []});
    assert_eq!(resource(&host, "weather"), expected);
}

#[test]
fn each_entry_into_player_shedding_fires_the_callback_and_the_event_once() {
    let ((mut host, load), (sender, fired)) = (paced(""), mpsc::channel());
    host.on_critical_overload(move |host| {
        sender.send((host.ticks(), host.load_state().level)).unwrap()
    });
    load.set(2.0);
    run(&mut host, 60);
    load.drive_to(&mut host, Level::TickRateModulation);
    load.set(2.0);
    run(&mut host, 60);
    assert_eq!(
        fired.try_iter().collect::<Vec<_>>(),
        [(35, Level::PlayerShedding), (85, Level::PlayerShedding)]
    );
    assert_eq!(resource(&host, "weather")["alarms"], json!([6, 6]));
}

#[test]
fn the_operator_overrides_what_a_system_declared_also_while_it_runs() {
    let overrides = "[systems]\n'paced/shed'.priority = 'high'\n'paced/vital' = { priority = 'low', can_shed = false, entity_budget = 7, deferral = 'drop' }\n\
        'paced/throttled' = { tick_divisor = 4, throttled_tick_divisor = 1, tick_offset = 2 }";
    let (mut host, load) = paced("");
    load.drive_to(&mut host, Level::ScopeReduction);
    run_to_multiple_of(&mut host, 12);
    host.deploy(
        &Deploy::new().config(
            format!("workers = 2\noverload.policy = 'classic'\n{overrides}").parse().unwrap(),
        ),
    )
    .unwrap();
    assert_eq!(turns(&mut host, 8, ["shed", "throttled"]), [Vec::from_iter(0..8), vec![2, 6]]);
    assert_eq!(host.report().system("paced/vital").unwrap().entities, 7);
    assert!(odometers(&host, "vital").iter().all(|(metres, turns)| metres == turns));
}

#[test]
fn a_senseless_override_is_refused_by_name() {
    for (config, complaint) in [
        (
            "'paced/shed'.tick_divisor = 0",
            "with `[systems.\"paced/shed\"]` applied, its `tick_divisor` is 0",
        ),
        ("'paced/divided'.tick_offset = 2", "less than its smallest divisor, 2"),
        ("'paced/shed'.tick_offset = 1", "it has no divisor"),
        ("'paced/shde'.can_shed = true", "did you mean `paced/shed`?"),
        ("shed.can_shed = true", "did you mean `paced/shed`?"),
    ] {
        assert_contains(&refusal(builder(&["paced"], &format!("[systems]\n{config}"))), complaint);
    }
}

/// No time passes in these, so only fuel or backlog can move the level.
fn changes(host: &mut Host, ticks: u64) -> Vec<LevelChange> {
    (0..ticks).filter_map(|_| host.tick().level_change.clone()).collect()
}

#[test]
fn a_low_fuel_budget_escalates_a_server_that_has_time_to_spare() {
    let busy = "[plugins.busy]\nspins = 20_000\nuntil_tick = 300";
    let mut unlimited = host(&["busy"], busy);
    assert_eq!(changes(&mut unlimited, 50), []);

    let mut host = host(
        &["busy"],
        &format!("overload.fuel_per_tick = {}\n{busy}", unlimited.report().fuel * 2 / 3),
    );
    let climb = changes(&mut host, 300);
    assert!(climb.iter().all(
        |change| change.signal == Signal::Fuel && &*change.costliest[0].name == "busy/produce"
    ));
    assert_eq!((climb.len(), host.load_state().multiplier), (3, 2));
    assert_eq!((changes(&mut host, 100).len(), host.load_state().level), (3, Level::Normal));
}

#[test]
fn a_slow_consumer_escalates_by_backlog_without_a_spiral() {
    let mut host = host(&["busy"], "[plugins.busy]\njobs_per_tick = 12\nuntil_tick = 200");
    let climb = changes(&mut host, 200);
    assert!(
        climb.iter().all(|change| change.signal == Signal::Backlog
            && &*change.costliest[0].name == "busy/consume")
    );
    assert_eq!((climb.len(), host.load_state().level), (2, Level::ScopeReduction));
    assert_eq!(resource(&host, "done")["jobs"], 2000, "it should never have been throttled");
    run(&mut host, 60);
    assert_eq!(
        (host.load_state().level, &resource(&host, "done")["jobs"]),
        (Level::Normal, &json!(2400))
    );
}

#[test]
fn a_full_queue_that_loses_events_is_still_a_backlog() {
    let mut host = host(&["busy"], "events.queue_length = 20\nplugins.busy.jobs_per_tick = 12");
    assert_eq!(
        (changes(&mut host, 300).len(), host.load_state().level),
        (2, Level::ScopeReduction)
    );
}

#[test]
fn a_shed_consumers_queue_does_not_hold_the_level_up() {
    let config = "overload.policy = 'classic'\nsystems.'busy/consume' = { priority = 'low', can_shed = true }\nplugins.busy.jobs_per_tick = 9";
    let (mut host, load) = Load::host(builder(&["busy"], config));
    load.drive_to(&mut host, Level::ScopeReduction);
    load.set(0.0);
    let descent: Vec<Level> =
        changes(&mut host, 1000).iter().map(|change| change.to.level).collect();
    assert_eq!(descent, [Level::SystemThrottling, Level::Normal]);
    assert_eq!(resource(&host, "done")["jobs"], 9 * host.ticks());
}
