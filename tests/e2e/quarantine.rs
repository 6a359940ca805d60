//! Systems that keep failing, and events that make them fail.

use serde_json::json;
use tickwright::{Deploy, Fault, Host, Outcome, Skip};

use crate::support::*;

const BROKEN: &str = "reload.probation_ticks = 0\nplugins.bank.broken = [3, 9999]\n";

fn faults_in(host: &mut Host, ticks: u64) -> Vec<Fault> {
    (0..ticks).flat_map(|_| host.tick().faults.clone()).collect()
}

fn outcome(host: &mut Host, system: &str) -> Outcome {
    host.tick().system(system).unwrap().outcome
}

fn send(host: &Host, numbers: impl IntoIterator<Item = u32>) {
    numbers
        .into_iter()
        .for_each(|number| host.inbox().inject("note", &json!({"number": number})).unwrap());
}

#[test]
fn a_system_that_keeps_failing_is_quarantined_until_the_operator_or_a_new_build_lifts_that() {
    let mut host = bank_host(BROKEN);
    let faults = faults_in(&mut host, 600);
    let history: Vec<_> = faults.iter().map(|fault| (fault.tick, fault.quarantined)).collect();
    assert_eq!(history, [3, 4, 6, 10, 18, 34, 66, 130].map(|tick| (tick, tick == 130)));
    assert_eq!(outcome(&mut host, "bank/shuffle"), Outcome::Skipped(Skip::Quarantined));
    assert!(host.is_ready());

    host.inbox().enable("bank/shuffle").unwrap();
    assert_eq!(faults_in(&mut host, 600).len(), 8);
    host.deploy(&bank("first again")).unwrap();
    assert_eq!(faults_in(&mut host, 600).len(), 8);
    host.deploy(&Deploy::new().config(Default::default())).unwrap();
    assert_eq!(outcome(&mut host, "bank/shuffle"), Outcome::Ran);
}

#[test]
fn rare_faults_are_forgiven() {
    let tries = |config: &str| {
        let mut host =
            builder(&[], config).plugin("bank", variant("bank", "faulty")).build().unwrap();
        faults_in(&mut host, 200).len()
    };
    assert_eq!(
        (tries(""), tries("limits.forgive_after_runs = 9"), tries("limits.quarantine_after = 3")),
        (8, 20, 3)
    );
}

#[test]
fn a_critical_system_is_never_quarantined_and_the_host_is_not_ready_meanwhile() {
    let config = "plugins.bank.broken = [3, 300]\nlimits.max_backoff_ticks = 16\nsystems.'bank/shuffle'.priority = 'critical'";
    let mut host = bank_host(config);
    for _ in 3..300 {
        assert!(host.tick().faults.iter().all(|fault| !fault.quarantined));
        assert!(!host.is_ready());
    }
    run(&mut host, 16);
    assert!(host.is_ready());
}

#[test]
fn a_disabled_system_stays_off_across_reloads_and_its_dependant_waits() {
    let mut host = host(&["faulty"], "");
    host.inbox().disable("faulty/act").unwrap();
    host.deploy(&Deploy::new().plugin("faulty", [guest("faulty"), &[0, 2, 1, b'x']].concat()))
        .unwrap();
    assert_eq!(outcome(&mut host, "faulty/act"), Outcome::Skipped(Skip::Disabled));
    assert_eq!(outcome(&mut host, "faulty/dependant"), Outcome::Skipped(Skip::Requirement));
    host.inbox().enable("faulty").unwrap();
    assert_eq!(outcome(&mut host, "faulty/dependant"), Outcome::Ran);
    assert_contains(
        &host.inbox().disable("faulty/atc").unwrap_err().to_string(),
        "did you mean `faulty/act`?",
    );
}

#[test]
fn one_malformed_event_costs_only_that_event_wherever_it_stands() {
    let mut host = bank_host("");
    let mut good = 0;
    for (before, after) in
        [(0, 0), (0, 500), (1, 0), (317, 182), (1000, 0), (2, 2), (7, 9), (0, 1), (64, 63), (5, 5)]
    {
        send(
            &host,
            std::iter::repeat_n(1, before).chain([666]).chain(std::iter::repeat_n(1, after)),
        );
        let faults = faults_in(&mut host, 30);
        let set_aside: Vec<_> = faults
            .iter()
            .flat_map(|fault| &fault.set_aside)
            .map(|it| (&*it.event, &it.fields))
            .collect();
        assert_eq!(set_aside, [("note", &json!({"number": 666}))]);
        good += before + after;
        assert_eq!(resource(&host, "notes"), json!({"count": good, "sum": good}));
    }
}

#[test]
fn an_event_that_sets_off_an_endless_loop_is_found_with_pauses_between_the_tries() {
    let mut host = bank_host("limits.fuel_per_call = 1_000_000");
    send(&host, [1, 2, 777, 4]);
    let faults = faults_in(&mut host, 60);
    assert!(faults.array_windows().all(|[first, second]| second.tick - first.tick >= 8));
    assert_contains(&faults.last().unwrap().to_string(), "which is set aside: {\"number\":777}");
    assert_eq!(resource(&host, "notes"), json!({"count": 3, "sum": 7}));
}

#[test]
fn events_are_not_blamed_for_a_system_that_fails_without_them() {
    let mut spec = tickwright::SystemSpec::new("broken");
    let notes = spec.consumes(tickwright::View::event("note").define("number", 0u32), None);
    let seen = spec.resource(
        tickwright::View::resource("seen").define("count", 0u64),
        tickwright::Mode::Write,
    );
    let system = spec.native(move |batch| {
        let count = batch.value::<u64>(seen)? + batch.events::<u32>(notes)?.len() as u64;
        if batch.moment().tick < 20 {
            Err(tickwright::Failure::new("not yet"))
        } else {
            batch.set_value(seen, count)
        }
    });
    let mut host = builder(&[], "").system(system).build().unwrap();
    send(&host, [1]);
    assert!(faults_in(&mut host, 60).iter().all(|fault| fault.set_aside.is_none()));
    assert_eq!(resource(&host, "seen")["count"], 1);
}

#[test]
fn a_system_that_fails_on_every_event_is_quarantined_and_the_rest_wait_for_its_successor() {
    let mut host = builder(&[], "").plugin("bank", variant("bank", "illiterate")).build().unwrap();
    send(&host, [1; 100]);
    let faults = faults_in(&mut host, 300);
    assert!(faults.last().unwrap().quarantined);
    host.deploy(&bank("first")).unwrap();
    run(&mut host, 1);
    assert_eq!(faults.iter().filter(|fault| fault.set_aside.is_some()).count(), 8);
    assert_eq!(resource(&host, "notes")["count"], 92);
}

#[test]
fn a_soft_budget_counts_overruns_and_stops_nothing() {
    let overruns = |config: &str| {
        let mut host = host(&["counter"], config);
        run(&mut host, 4);
        assert_eq!(column(&host, "counter", "count"), [3]);
        let report = host.report().system("counter/count").unwrap();
        (report.over_budget, report.overruns)
    };
    assert_eq!(overruns(""), (false, 0));
    assert_eq!(overruns("limits.fuel_budget = 9"), (true, 3));
    assert_eq!(
        overruns("limits.fuel_budget = 9\nsystems.'counter/count'.fuel_budget = 999_999"),
        (false, 0)
    );

    let mut declared = builder(&[], "plugins.mod.fuel = 99_999")
        .plugin("mod", variant("stranger", "burner"))
        .build()
        .unwrap();
    assert!(declared.tick().system("mod/burn_first").unwrap().over_budget);
}

#[test]
fn one_players_bad_input_cannot_stop_a_system_for_the_others() {
    use tickwright::{Entity, Failure, Mode, SystemSpec, View};
    let play = |config: &str| {
        let mut spec = SystemSpec::new("walk");
        let input = View::event("tickwright.player-input")
            .require::<Entity>("player")
            .require::<u32>("sequence");
        let inputs = spec.consumes(input, None);
        let steps = spec.resource(View::resource("steps").define("count", 0u64), Mode::Write);
        let walk = spec.native(move |batch| {
            let taken = batch.events::<[u32; 4]>(inputs)?;
            if taken.iter().any(|input| input[2] >= 1000) {
                return Err(Failure::new("that is no move"));
            }
            let so_far: u64 = batch.value(steps)?;
            batch.set_value(steps, so_far + taken.len() as u64)
        });
        let mut host = builder(&[], config).system(walk).build().unwrap();
        let (ann, bob, mut faults) = (admit(&host, "ann"), admit(&host, "bob"), Vec::new());
        (1000..1020).for_each(|sequence| bob.input(sequence, b""));
        for sequence in 1..=30 {
            ann.input(sequence, b"");
            faults.extend(faults_in(&mut host, 5));
        }
        let muted: Vec<_> =
            faults.iter().filter_map(|it| Some(it.set_aside.as_ref()?.muted)).collect();
        bob.input(1, b"");
        faults_in(&mut host, 600);
        let steps_while_muted = resource(&host, "steps")["count"].clone();
        bob.input(2, b"");
        faults_in(&mut host, 1);
        (muted, steps_while_muted, resource(&host, "steps")["count"].clone())
    };
    assert_eq!(play(""), (vec![false, true], json!(30), json!(31)));
    let (muted, steps, _) = play("limits.mute_ticks = 0");
    assert!(!muted.contains(&true) && steps == 31);
}
