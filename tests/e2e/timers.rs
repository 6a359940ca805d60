use serde_json::json;
use tickwright::{Deploy, Entity, NativeSystem};

use crate::support::{things::*, *};

/// Starts a timer for each delay, with its place as the amount, and cancels those with a negative one.
fn starter(delays: Vec<f64>) -> NativeSystem {
    native("start", |spec| {
        let timers = spec.startup().timers(hit());
        move |batch| {
            for (amount, &seconds) in (0u32..).zip(&delays) {
                let timer = batch.start_timer(timers, seconds.abs(), amount)?;
                if seconds < 0.0 {
                    batch.cancel_timer(timers, timer)?;
                }
            }
            Ok(())
        }
    })
}

#[test]
fn timers_fire_in_the_nearest_tick_in_order_and_no_query_finds_them() {
    let log = Log::new();
    let census = native("census", |spec| {
        let (all, ()) = spec.all(|_| ());
        move |batch| batch.count(all).map(|count| assert_eq!(count, 0))
    });
    let delays = vec![0.1f32.into(), 0.0, -0.05, 0.12, 0.09, 1.0, f64::INFINITY];
    let mut host =
        game([starter(delays), census, hit_taker(&log)], "tick.rate = 20").build().unwrap();
    run(&mut host, 30);
    assert_eq!(log.take(), [(1, 1), (2, 4), (2, 0), (2, 3), (20, 5)]);
    assert_eq!(host.world().entity_count(), 1);
}

#[test]
fn cancelling_despawns_nothing_but_a_timer_and_a_fault_starts_none() {
    let careless = native("careless", |spec| {
        let (timers, _) = (spec.timers(hit()), spec.spawns([thing()]));
        move |batch| {
            batch.cancel_timer(timers, Entity(1 << 48 | 1))?;
            batch.start_timer(timers, 9.0, 0u32)?;
            batch
                .start_timer(timers, if batch.moment().tick == 1 { f64::NAN } else { 9.0 }, 0u32)
                .map(drop)
        }
    });
    let mut host = game([careless], "").build().unwrap();
    assert_eq!(host.spawn(&json!({"thing": {}})).unwrap(), Entity(1 << 48 | 1));
    assert_contains(&next_fault(&mut host).message, "NaN seconds");
    assert_eq!(host.world().entity_count(), 3);
}

#[test]
fn a_burst_that_its_queue_cannot_hold_comes_late_and_whole() {
    let log = Log::new();
    let systems = [starter(vec![0.0; 1000]), hit_taker(&log)];
    let mut host = game(systems, "events = { queue_length = 100, per_run = 40 }").build().unwrap();
    run(&mut host, 30);
    assert!(log.take().iter().map(|it| it.1).eq(0..1000));
}

#[test]
fn timers_outlast_a_reload_that_widens_their_event_and_a_restart_at_another_rate() {
    let mut host = game([], "").plugin("quest", quest("winds")).build().unwrap();
    run(&mut host, 30);
    host.deploy(&Deploy::new().plugin("quest", quest("hears"))).unwrap();
    run(&mut host, 60);
    let slower = game([], "tick.rate = 10").plugin("quest", quest("hears"));
    let mut host = slower.restore(through_bytes(&host)).build().unwrap();
    run(&mut host, 10);
    assert_eq!(resource(&host, "quest.heard")["bells"], json!([[60, 1, 11], [95, 2, 11]]));
}

#[test]
fn a_prune_takes_the_timers_of_an_event_that_nobody_declares() {
    let mut host = game([], "").plugin("quest", quest("winds")).build().unwrap();
    run(&mut host, 2);
    host.deploy(&Deploy::new().remove("quest")).unwrap();
    assert_eq!(host.world().entity_count(), 2);
    let pruning = host.deployer().prune().unwrap();
    run(&mut host, 200);
    assert_eq!((pruning.wait().unwrap().unwrap().tick, host.world().entity_count()), (2, 0));
    through_bytes(&host);
}

#[test]
fn a_mods_timers_fire_within_its_share_and_push_out_none_of_the_games_events() {
    let log = Log::new();
    let striker = native("strike", |spec| {
        let hits = spec.emits(hit());
        move |batch| batch.emit(hits, 1u32)
    });
    let config =
        "sandbox.limited.quest.grants = ['hit']\nevents = { queue_length = 1000, per_run = 400 }";
    let mut host =
        game([striker, hit_taker(&log)], config).plugin("quest", quest("floods")).build().unwrap();
    run(&mut host, 60);
    let hits = log.take();
    let in_tick = |tick, amount| hits.iter().filter(|&&it| it == (tick, amount)).count();
    assert!((1..=50).all(|tick| (in_tick(tick, 0), in_tick(tick, 1)) == (100, 1)));
    assert_eq!(hits.len(), 5060);
}
