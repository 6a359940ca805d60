//! What a guest finds behind WASI.

use serde_json::json;
use tickwright::{FaultKind, Outcome};

use crate::support::*;

#[test]
fn there_is_nothing_outside_and_clocks_and_random_numbers_follow_the_tick_and_the_seed() {
    let seen = |config: &str, ticks| {
        let mut host = host(&["runtime"], config);
        run(&mut host, ticks);
        resource(&host, "seen")
    };
    let first = seen("", 121);
    assert_eq!(
        [&first["outside"], &first["monotonic_ms"], &first["wall_seconds"]],
        [0, 2000, 946_684_802]
    );
    assert_ne!(first["random"][0], first["random"][1]);
    assert_eq!(first, seen("workers = 3", 121));
    assert_ne!(first["random"], seen("", 120)["random"]);
    assert_ne!(first["random"], seen("seed = 1", 121)["random"]);
}

#[test]
fn a_short_sleep_only_moves_the_guests_clock() {
    let mut host = host(&["runtime"], "plugins.runtime.deed = 'nap'");
    run(&mut host, 61);
    let seen = resource(&host, "seen");
    assert_eq!([&seen["napped_ms"], &seen["first_ready"], &seen["monotonic_ms"]], [7, 1, 1000]);
}

#[test]
fn each_abuse_is_stopped_and_named_while_the_others_run() {
    for (deed, kinds, complaint) in [
        ("sleep", &[FaultKind::Time][..], "it slept for 3600.0s"),
        ("doze", &[FaultKind::Time], "it slept for 81.0ms"),
        ("flood", &[FaultKind::Time], "endless loop"),
        ("dice", &[FaultKind::Quota], "random bytes at once"),
        ("timers", &[FaultKind::Trap, FaultKind::Time], ""),
        ("socket", &[FaultKind::Access], "plugins get no files or network"),
        ("exit", &[FaultKind::Panic], "it called `exit`"),
        ("abort", &[FaultKind::Panic], "assertion failed: x > 0"),
    ] {
        let mut host = host(&["runtime", "counter"], &format!("plugins.runtime.deed = '{deed}'"));
        let report = host.tick();
        let [fault] = &report.faults[..] else { panic!("{deed} should fault") };
        assert!(&*fault.system == "runtime/act" && kinds.contains(&fault.kind), "{fault}");
        assert_contains(&fault.message, complaint);
        assert_eq!(host.tick().system("counter/count").unwrap().outcome, Outcome::Ran);
    }
}

#[test]
fn prints_go_to_the_log_under_the_systems_name_within_its_rate() {
    let dir = folder(&["runtime"], "plugins.runtime.deed = 'chatter'\ntick.rate = 4");
    let done = tickwright(&[&"run", &dir.path(), &"--ticks", &"5", &"--json"]);
    assert_eq!(done.json_lines().last().unwrap()["faults"], json!(0));
    let lines: Vec<&str> =
        done.stderr.lines().filter(|line| line.contains("system=runtime/act")).collect();
    assert_contains(lines[0], "line 0\\u{1b}[2J");
    assert_contains(lines[20], "dropped 780 log lines");
    assert!(
        lines.len() == 41 && !done.stdout.contains("line 0") && !done.stderr.contains('\u{1b}')
    );
}
