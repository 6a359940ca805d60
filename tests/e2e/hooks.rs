use serde_json::json;
use tickwright::{Deploy, Failure, HookFallback, Host, HostBuilder, NativeSystem};

use crate::support::{things::*, *};

const GRANTED: &str = "sandbox.limited.quest.grants = ['hit']\nlimits.fuel_per_call = 1_000_000";

/// Emits the numbers of the first `ticks` ticks.
fn striker(fallback: HookFallback, wait_ticks: u32, ticks: u64) -> NativeSystem {
    native("strike", |spec| {
        let hits = spec.emits(hit().allow_hooks(fallback, wait_ticks));
        move |batch| match batch.moment().tick {
            tick if tick < ticks => batch.emit(hits, tick as u32),
            _ => Ok(()),
        }
    })
}

fn hook(name: &str, divisor: u32, keep: fn(&mut u32) -> bool) -> NativeSystem {
    native(name, |spec| {
        let hits = spec.tick_divisor(divisor).tick_offset(divisor - 1).hooks(hit());
        move |batch| batch.revise(hits, keep)
    })
}

fn add_100(amount: &mut u32) -> bool {
    *amount += 100;
    true
}

fn missed(host: &mut Host, ticks: u64) -> u64 {
    (0..ticks).map(|_| host.tick().systems.iter().map(|it| it.missed_events).sum::<u64>()).sum()
}

#[test]
fn hooks_change_and_cancel_in_plan_order_within_the_tick_whoever_sent_the_event() {
    for workers in [1, 3] {
        let log = Log::new();
        let double = hook("b", 1, |it| std::mem::replace(it, *it * 2) != 101);
        let systems =
            [striker(HookFallback::Drop, 0, 3), double, hook("a", 1, add_100), hit_taker(&log)];
        let mut host = game(systems, &format!("workers = {workers}")).build().unwrap();
        assert_contains(&host.plan().notes[0].message, "only names put them in this order");
        run(&mut host, 3);
        host.inbox().inject("hit", &json!({"amount": 5})).unwrap();
        run(&mut host, 1);
        assert_eq!(log.take(), [(0, 200), (2, 204), (3, 210)]);
    }
}

#[test]
fn an_event_waits_for_a_skipped_hook_as_long_as_its_definer_says_and_keeps_its_place() {
    for (fallback, wait_ticks, expected, lost) in [
        (HookFallback::Pass, 0, vec![(0, 0), (1, 1), (2, 2), (3, 103)], 3),
        (HookFallback::Drop, 0, vec![(3, 103)], 3),
        (HookFallback::Pass, 2, vec![(2, 0), (3, 101), (3, 102), (3, 103)], 1),
        (HookFallback::Drop, 2, vec![(3, 101), (3, 102), (3, 103)], 1),
        (HookFallback::Drop, 3, vec![(3, 100), (3, 101), (3, 102), (3, 103)], 0),
    ] {
        let log = Log::new();
        let systems =
            || [striker(fallback, wait_ticks, 4), hook("slow", 4, add_100), hit_taker(&log)];
        let mut host = game(systems(), "").build().unwrap();
        let before = missed(&mut host, 2);
        let mut host = game(systems(), "").restore(through_bytes(&host)).build().unwrap();
        assert_eq!((before + missed(&mut host, 10), log.take()), (lost, expected));
    }
}

#[test]
fn a_hook_that_faults_on_one_event_still_has_the_others() {
    let log = Log::new();
    let picky = native("picky", |spec| {
        let hits = spec.hooks(hit());
        move |batch| match batch.events::<u32>(hits)?.contains(&1) {
            true => Err(Failure::new("not that one")),
            false => batch.revise(hits, add_100),
        }
    });
    let mut host =
        game([striker(HookFallback::Pass, 60, 4), picky, hit_taker(&log)], "").build().unwrap();
    assert_eq!(missed(&mut host, 30), 1);
    assert_eq!(log.take().iter().map(|it| it.1).collect::<Vec<_>>(), [100, 1, 102, 103]);
}

#[test]
fn a_hook_that_declines_lets_through_only_what_it_was_shown() {
    let (log, mut spec) = (Log::new(), tickwright::SystemSpec::new("guard"));
    let hits = spec.hooks(hit());
    let guard = spec.native(|_| Err(Failure::new("the guard is down")));
    let guard =
        guard.should_run(move |batch| Ok(batch.events::<u32>(hits)?.iter().any(|&it| it > 0)));
    let mut host =
        game([striker(HookFallback::Drop, 30, 3), guard, hit_taker(&log)], "").build().unwrap();
    assert_eq!((missed(&mut host, 60), log.take()), (2, vec![(0, 0)]));
}

#[test]
fn a_hook_that_is_switched_off_holds_nothing_up() {
    let log = Log::new();
    let systems = [striker(HookFallback::Drop, 60, 2), hook("off", 1, add_100), hit_taker(&log)];
    let mut host = game(systems, "").build().unwrap();
    host.inbox().disable("native/off").unwrap();
    run(&mut host, 2);
    assert_eq!(log.take(), [(0, 0), (1, 1)]);
}

fn modded(build: &str, config: &str, ticks: u64, log: &Log<(u64, u32)>) -> HostBuilder {
    game([striker(HookFallback::Pass, 5, ticks), hit_taker(log)], config)
        .plugin("quest", quest(build))
}

#[test]
fn a_mod_needs_the_definers_leave_and_the_operators_grant() {
    let log = Log::new();
    let veto = Deploy::new().plugin("quest", quest("veto"));
    let refusal = |systems: Vec<NativeSystem>, config| {
        game(systems, config).build().unwrap().deploy(&veto).unwrap_err().reason
    };
    assert_contains(&refusal(vec![hit_taker(&log)], GRANTED), "whose definer does not allow hooks");
    assert_contains(
        &refusal(vec![striker(HookFallback::Pass, 0, 0)], "sandbox.limit_unnamed = true"),
        "would hook `hit`, which is not its own",
    );
    run(&mut modded("veto", GRANTED, 5, &log).build().unwrap(), 5);
    assert_eq!(log.take(), [(0, 0), (2, 2), (4, 4)]);
}

#[test]
fn a_mod_that_never_answers_delays_each_event_by_the_wait_at_most_and_loses_none() {
    for build in ["sleeps", "spins"] {
        let log = Log::new();
        let config = format!("{GRANTED}\nevents.queue_length = 6");
        missed(&mut modded(build, &config, 50, &log).build().unwrap(), 60);
        let hits = log.take();
        assert!(hits.iter().map(|it| it.1).eq(0..50), "{hits:?}");
        assert!(hits.iter().all(|&(tick, sent)| tick - u64::from(sent) <= 5), "{hits:?}");
    }
}

#[test]
fn what_waits_for_a_hook_goes_on_when_its_plugin_does_not_come_back() {
    let (log, expected) = (Log::new(), [(3, 0), (3, 1), (3, 2)]);
    let mut host = modded("sleeps", GRANTED, 3, &log).build().unwrap();
    run(&mut host, 3);
    let snapshot = through_bytes(&host);
    host.deploy(&Deploy::new().remove("quest")).unwrap();
    run(&mut host, 9);
    assert_eq!(log.take(), expected);

    let without = game([striker(HookFallback::Pass, 5, 3), hit_taker(&log)], "");
    run(&mut without.restore(snapshot).build().unwrap(), 9);
    assert_eq!(log.take(), expected);
}
