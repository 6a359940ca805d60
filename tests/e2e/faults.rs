//! A system that goes wrong loses its run, and nobody else loses anything.

use serde_json::json;
use tickwright::{Fault, FaultKind, Host, Outcome, Skip};

use crate::support::*;

/// Everything that `faulty/act` writes.
fn traces(host: &Host) -> impl PartialEq + std::fmt::Debug + use<> {
    let (cells, notes) = (column(host, "cell", "writes"), column(host, "note", "text"));
    (cells, notes, resource(host, "tally"), resource(host, "heard"))
}

/// The misdeed comes on tick 2, in the last of three batches.
fn fault_of(misdeed: &str, limits: &str) -> Fault {
    let mut host = host(
        &["faulty", "counter"],
        &format!("plugins.faulty.misdeed = '{misdeed}'\n[limits]\nmax_backoff_ticks = 1\n{limits}"),
    );
    run(&mut host, 2);
    let before = traces(&host);
    let [fault] = &host.tick().faults.clone()[..] else { panic!("{misdeed} should fault once") };
    assert_eq!((fault.tick, &*fault.plugin, &*fault.system), (2, "faulty", "faulty/act"));
    assert!(traces(&host) == before, "{misdeed} left a write behind");

    run(&mut host, 1);
    assert_eq!(column(&host, "counter", "count"), [3]);
    assert_eq!(resource(&host, "heard"), json!({"pings": 6, "dependant_runs": 3}));
    fault.clone()
}

#[test]
fn a_panic_halfway_leaves_no_write_and_is_reported_with_its_text_and_backtrace() {
    let fault = fault_of("panic", "");
    assert_eq!(fault.kind, FaultKind::Panic);
    assert_contains(&fault.message, "halfway\\u{1b}[2J at plugins/faulty/lib.rs:");
    assert_eq!(fault.backtrace[0], "faulty::give_up");
}

#[test]
fn an_endless_loop_is_stopped_by_time_or_by_fuel() {
    let by_time =
        fault_of("loop", "fuel_per_call = 1_000_000_000_000\nfuel_per_run = 1_000_000_000_000");
    assert_eq!(by_time.kind, FaultKind::Time);
    assert_contains(&by_time.message, "over 80 ms, perhaps in an endless loop");
    let by_fuel = fault_of("loop", "fuel_per_call = 2_000_000");
    assert_eq!(by_fuel.kind, FaultKind::Fuel);
    assert_contains(&by_fuel.message, "`limits.fuel_per_call`");
}

#[test]
fn each_limit_stops_its_flood() {
    for (misdeed, limit, kind, complaint) in [
        ("recursion", "", FaultKind::Trap, "endless recursion"),
        ("memory", "memory_mb = 16", FaultKind::Memory, "more than 16 MiB of memory"),
        ("events", "events_per_run = 999", FaultKind::Quota, "more than 999 events"),
        ("spawns", "commands_per_run = 999", FaultKind::Quota, "more than 999 commands"),
        ("lookups", "lookups_per_run = 9999", FaultKind::Quota, "more than 9999 look-ups"),
        (
            "lookups",
            "transfer_mb_per_run = 1\ncall_ms = 9999",
            FaultKind::Quota,
            "more than 1 MiB of data",
        ),
    ] {
        let fault = fault_of(misdeed, limit);
        assert_eq!(fault.kind, kind, "{fault}");
        assert_contains(&fault.message, complaint);
    }
}

#[test]
fn undeclared_access_and_malformed_rows_are_faults() {
    for (misdeed, kind, complaint) in [
        ("undeclared", FaultKind::Access, "write a column through its port for `note`"),
        ("no-such-port", FaultKind::Access, "through port 99"),
        ("short-column", FaultKind::Data, "it passed 8 bytes, but 904 rows of `cell` take 7232"),
        (
            "long-string",
            FaultKind::Data,
            "field `text` of `note`: a length of 9 does not fit string<4>",
        ),
    ] {
        let fault = fault_of(misdeed, "");
        assert_eq!(fault.kind, kind, "{fault}");
        assert_contains(&fault.message, complaint);
    }
}

#[test]
fn a_system_that_keeps_failing_backs_off_and_its_dependant_waits() {
    let config =
        "limits.max_backoff_ticks = 4\n[plugins.faulty]\nmisdeed = 'panic'\nuntil_tick = 15";
    let mut host = host(&["faulty"], config);
    let mut tries = Vec::new();
    for tick in 0..19 {
        let report = host.tick();
        let [act, dependant] =
            ["faulty/act", "faulty/dependant"].map(|name| report.system(name).unwrap().outcome);
        // Its entities come at the end of the first tick, and having nothing to do holds nobody up.
        let is_done = act == if tick == 0 { Outcome::Skipped(Skip::Empty) } else { Outcome::Ran };
        assert_eq!(dependant == Outcome::Skipped(Skip::Requirement), !is_done, "on tick {tick}");
        if act != Outcome::Skipped(Skip::BackOff) {
            tries.push((tick, is_done));
        }
    }
    let failed = [2, 3, 5, 9, 13].map(|tick| (tick, false));
    assert_eq!(tries, [&[(0, true), (1, true)], &failed[..], &[(17, true), (18, true)]].concat());
}

#[test]
fn the_world_stops_growing_at_its_limit() {
    let mut host = host(&["faulty"], "limits.entities = 5004");
    run(&mut host, 2);
    assert_contains(&host.tick().faults[0].message, "past 5004 entities");
    assert_eq!(host.world().entity_count(), 5003);
}
