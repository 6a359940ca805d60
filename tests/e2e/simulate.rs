//! The clock, the schedule and the detector together, through `tickwright simulate`.

use std::fs;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::support::*;

fn scenario(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn simulate(text: &str) -> Vec<Value> {
    tickwright(&[&"simulate", &scenario(text).path(), &"--json"]).json_lines()
}

/// `load` is the body of one critical system, and may go on to add others.
fn under(policy: &str, ticks: u64, load: &str) -> Vec<Value> {
    simulate(&format!(
        "ticks = {ticks}\noverload.policy = '{policy}'\n[[system]]\nname = 'core'\npriority = 'critical'\n{load}"
    ))
}

fn state(line: &Value) -> String {
    format!("{} {}", line["level"].as_str().unwrap(), line["multiplier"])
}

/// The ticks after which the state had changed.
fn changes(lines: &[Value]) -> Vec<usize> {
    (1..lines.len()).filter(|&tick| state(&lines[tick]) != state(&lines[tick - 1])).collect()
}

fn dropped_from(lines: &[Value], tick: usize) -> u64 {
    lines.last().unwrap()["dropped"].as_u64().unwrap() - lines[tick]["dropped"].as_u64().unwrap()
}

const SHEDDABLE: &str =
    "cost = 0.4\n[[system]]\nname = 'effects'\npriority = 'low'\ncan_shed = true\n";
const BURSTS: &str = "cost = [[0, 0.3], [3, 8.3]]\nrepeat = 4";

#[test]
fn classic_steps_up_every_5_overruns_and_down_every_20_quiet_ticks() {
    let lines = under("classic", 300, "cost = [[0, 2], [100, 0.1]]");
    assert_eq!(changes(&lines), [4, 9, 14, 19, 24, 29, 34, 119, 139, 159, 179, 199, 219, 239]);
    let modulated = [2, 3, 4, 6].map(|multiplier| format!("tick-rate-modulation {multiplier}"));
    let climb = [
        &["system-throttling 1".to_owned(), "scope-reduction 1".to_owned()],
        &modulated[..],
        &["player-shedding 6".to_owned()],
    ];
    assert_eq!(
        changes(&lines)[..7].iter().map(|&tick| state(&lines[tick])).collect::<Vec<_>>(),
        climb.concat()
    );
}

#[test]
fn classic_has_the_failures_that_adaptive_mends() {
    assert_eq!(state(&under("classic", 100, "cost = 1.5")[99]), "player-shedding 6");
    for load in ["cost = 1.1", BURSTS] {
        let lines = under("classic", 1000, load);
        assert!(changes(&lines).is_empty() && dropped_from(&lines, 500) > 0);
    }
    assert_eq!(
        state(&under("classic", 2000, "cost = [[0, 1.5], [100, 0.9]]")[1999]),
        "player-shedding 6"
    );
    assert_eq!(changes(&under("classic", 6000, &format!("{SHEDDABLE}cost = 1.1"))).len(), 480);
}

#[test]
fn adaptive_settles_at_the_first_multiplier_that_holds_a_steady_load() {
    for (load, settled, steps) in [
        (1.5, "tick-rate-modulation 2", 3),
        (2.5, "tick-rate-modulation 3", 4),
        (5.0, "tick-rate-modulation 6", 6),
        (5.95, "tick-rate-modulation 6", 6),
        (6.5, "player-shedding 6", 7),
    ] {
        let lines = under("adaptive", 3000, &format!("cost = {load}"));
        assert_eq!(
            (state(&lines[2999]).as_str(), changes(&lines).len(), changes(&lines)[0]),
            (settled, steps, 4),
            "{load}"
        );
    }
}

#[test]
fn adaptive_stops_losing_ticks_to_slight_and_bursty_loads() {
    for load in [
        "cost = 1.1",
        BURSTS,
        "cost = [[0, 0.3], [9, 30]]\nrepeat = 10",
        "cost = [[0, 0.3], [24, 30]]\nrepeat = 25",
    ] {
        let lines = under("adaptive", 6000, load);
        assert!(
            changes(&lines).len() < 20 && lines[5999]["multiplier"] != 1,
            "{load}: {:?}",
            changes(&lines)
        );
    }
    for load in ["cost = 1.1", BURSTS] {
        assert_eq!(dropped_from(&under("adaptive", 6000, load), 100), 0, "{load}");
    }
}

#[test]
fn adaptive_recovers_under_a_load_that_only_just_fits() {
    let lines = under("adaptive", 2000, "cost = [[0, 1.5], [500, 0.9]]");
    assert!(
        lines[499]["multiplier"] == 2 && lines[1100..].iter().all(|line| line["level"] == "normal")
    );
}

#[test]
fn adaptive_does_not_flap_on_a_sheddable_load_and_comes_back_when_it_goes() {
    for gone in [6000, 6333, 6666] {
        let lines = under("adaptive", 8000, &format!("{SHEDDABLE}cost = [[0, 1.1], [{gone}, 0]]"));
        assert!(changes(&lines[..6000]).len() <= 30);
        assert!(lines[gone + 1200..].iter().all(|line| line["level"] == "normal"));
    }
}

#[test]
fn neither_policy_reacts_to_one_long_stall_or_to_rare_spikes() {
    for policy in ["classic", "adaptive"] {
        for load in
            ["cost = [[0, 0.9], [50, 3000], [51, 0.9]]", "cost = [[0, 0.5], [49, 8]]\nrepeat = 50"]
        {
            assert_eq!(changes(&under(policy, 2000, load)), [0; 0], "{policy}: {load}");
        }
    }
}

#[test]
fn a_stall_of_twenty_and_a_half_intervals_catches_up_five_ticks_and_drops_fifteen() {
    let lines = under("adaptive", 9, "cost = [[1, 20.5], [2, 0]]");
    let late = lines.iter().map(|line| (line["late_ms"].as_f64().unwrap() * 0.6).round() / 10.0);
    assert_eq!(late.collect::<Vec<_>>(), [0.0, 0.0, 4.5, 3.5, 2.5, 1.5, 0.5, 0.0, 0.0]);
    assert_eq!([&lines[1]["dropped"], &lines[2]["dropped"], &lines[8]["dropped"]], [0, 15, 15]);
}

#[test]
fn a_line_holds_the_tick_the_state_after_it_and_each_systems_dt() {
    let lines = simulate(
        "ticks = 6\ntick.rate = 4\noverload = { fuel_per_tick = 10, min_tick_rate_hz = 1 }\n\
         [[system]]\nname = 'a'\nfuel = 20\n[[system]]\nname = 'b'\ntick_divisor = 3\ntick_offset = 1\nafter = ['a']",
    );
    let expected = json!({"tick": 4, "level": "system-throttling", "multiplier": 1, "late_ms": 0.0, "dropped": 0, "ran": {"a": 0.25, "b": 0.75}});
    assert_eq!((lines.len(), &lines[4], &lines[3]["ran"]), (6, &expected, &json!({"a": 0.25})));
}

#[test]
fn senseless_scenarios_are_refused_by_name() {
    for (text, complaint) in [
        (
            "overload.overrun_threshold = 0.5",
            "`overload.overrun_threshold` is 0.5; it must be above `overload.deescalation_ratio`",
        ),
        ("overload.escalation_ticks = 0", "`overload.escalation_ticks` is 0"),
        ("overload.deescalation_ticks = 0", "`overload.deescalation_ticks` is 0"),
        ("overload.deescalation_ratio = nan", "`overload.deescalation_ratio` is NaN"),
        ("overload.min_tick_rate_hz = 0", "`overload.min_tick_rate_hz` is 0"),
        ("overload.policy = 'clasic'", "did you mean `classic`?"),
        ("tick.rate = 0", "`tick.rate` is 0"),
        ("ticks = 0", "`ticks` is 0"),
        (
            "[[system]]\nname = 'a'\ncots = 1",
            "line 3: unknown setting `cots`; did you mean `cost`?",
        ),
        (
            "[[system]]\nname = 'a'\ncost = 'high'",
            "expected a number, or a list of [tick, number] pairs",
        ),
        ("[[system]]\nname = 'a'\ncost = [[0, -1]]", "system `a`: `cost` has -1"),
        ("[[system]]\nname = 'a'\nfuel = nan", "system `a`: `fuel` has NaN"),
        ("[[system]]\nname = 'a'\ncost = [[5, 1], [2, 1]]", "tick 2 after tick 5"),
        (
            "[[system]]\nname = 'a'\ntick_divisor = 2\ntick_offset = 2",
            "system `a`: its `tick_offset` is 2",
        ),
        ("[[system]]\nname = 'a'\n[[system]]\nname = 'a'", "the same name"),
    ] {
        assert_contains(tickwright(&[&"simulate", &scenario(text).path()]).error(), complaint);
    }
    assert_contains(
        tickwright(&[&"simulate", &"nowhere.toml"]).error(),
        "cannot read the scenario",
    );
}

#[test]
fn the_timeline_is_compact_however_much_happens() {
    let flapping = format!(
        "ticks = 6000\noverload.policy = 'classic'\n[[system]]\nname = 'core'\n{SHEDDABLE}cost = 1.1"
    );
    let text = tickwright(&[&"simulate", &scenario(&flapping).path()]).stdout;
    assert!(
        text.starts_with("classic: 6000 ticks at 60 Hz, 480 changes of state")
            && text.lines().count() < 45,
        "{text}"
    );
    assert_contains(&text, "time: effects");
    assert_contains(&text, "451 more changes");
}

#[test]
fn the_picture_in_the_docs_is_what_simulate_draws() {
    let docs = repository().join("docs");
    let drawn =
        tickwright(&[&"simulate", &docs.join("stampede.toml"), &"--compare", &"--svg"]).stdout;
    assert!(
        drawn == fs::read_to_string(docs.join("stampede.svg")).unwrap(),
        "draw it again as docs/overload.md says"
    );
}

/// A system's cost over time: random steps, then a steady stretch from tick 600, then a light one.
fn costs(steady: std::ops::Range<f64>) -> impl Strategy<Value = String> {
    (prop::collection::vec(0.0..4.0f64, 1..12), steady).prop_map(|(steps, steady)| {
        let early = steps
            .iter()
            .enumerate()
            .map(|(index, cost)| format!("[{}, {cost}], ", index * 600 / steps.len()));
        format!("cost = [{}[600, {steady}], [4600, 0.1]]\n", early.collect::<String>())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn adaptive_settles_spares_the_vital_systems_and_returns_to_normal(
        costs in (costs(0.0..3.0), costs(0.0..1.5), costs(0.0..1.0), costs(0.0..3.0)),
        divisor in 1..5u32,
    ) {
        let (critical, high, normal, low) = costs;
        let lines = under("adaptive", 5900, &format!(
            "{critical}[[system]]\nname = 'high'\npriority = 'high'\n{high}\
             [[system]]\nname = 'normal'\nthrottled_tick_divisor = {divisor}\n{normal}\
             [[system]]\nname = 'low'\npriority = 'low'\ncan_shed = true\n{low}"
        ));
        prop_assert!(lines.iter().all(|line| line["ran"]["core"] == 1.0 / 60.0 && line["ran"]["high"] == 1.0 / 60.0));
        // Settled means no more than a try at a step down, and back, in each 960 ticks.
        prop_assert!(changes(&lines[2600..4600]).len() <= 6, "{:?}", changes(&lines));
        prop_assert!(dropped_from(&lines[..4600], 2600) <= 60);
        prop_assert!(lines[5800..].iter().all(|line| line["level"] == "normal"));
        let throttled_time: f64 = lines.iter().filter_map(|line| line["ran"]["normal"].as_f64()).sum();
        prop_assert!((throttled_time - 5900.0 / 60.0).abs() < 1e-6);
    }
}
