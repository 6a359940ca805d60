use std::time::Duration;

use super::*;

const MS: Duration = Duration::from_millis(1);
const INTERVAL: Duration = Duration::from_millis(10);

fn at_100_hz() -> (Pacer, VirtualClock) {
    let settings = TickSettings { rate: 100.0, ..TickSettings::default() };
    (Pacer::new(&settings, Duration::ZERO), VirtualClock::default())
}

/// Runs the loop until `end`, and gives each tick's start in milliseconds with its slot.
fn run_until(
    (pacer, clock): &mut (Pacer, VirtualClock),
    end: Duration,
    mut tick: impl FnMut(&mut TickSlot, &VirtualClock),
) -> Vec<(u128, TickSlot)> {
    let mut ran = Vec::new();
    while clock.now() < end {
        let next = pacer.run_due(clock, |slot| {
            ran.push((clock.now().as_millis(), *slot));
            tick(slot, clock);
        });
        clock.sleep_until(next.min(end), Duration::ZERO);
    }
    ran
}

fn starts(ran: &[(u128, TickSlot)]) -> Vec<u128> {
    ran.iter().map(|&(start, _)| start).collect()
}

#[test]
fn a_stall_catches_up_five_ticks_drops_the_rest_and_keeps_the_grid() {
    let mut rig = at_100_hz();
    let mut stall = INTERVAL.mul_f64(20.5);
    let ran = run_until(&mut rig, 225 * MS, |_, clock| clock.advance(std::mem::take(&mut stall)));
    assert_eq!(starts(&ran), [0, 205, 205, 205, 205, 205, 210, 220]);
    assert_eq!(ran[1].1.late, 45 * MS);
    assert_eq!(ran[5].1.late, 5 * MS);
    assert_eq!(rig.0.meter().stats().dropped, 15);
}

#[test]
fn a_day_of_late_wakes_does_not_drift() {
    let (mut pacer, clock) =
        (Pacer::new(&TickSettings::default(), Duration::ZERO), VirtualClock::default());
    let (mut ticks, mut noise) = (0u64, 1u64);
    let day = Duration::from_secs(86_400);
    while clock.now() < day {
        let next = pacer.run_due(&clock, |_| ticks += 1);
        noise = noise.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        clock.sleep_until((next + Duration::from_micros((noise >> 33) % 60_000)).min(day), MS);
    }
    pacer.run_due(&clock, |_| ticks += 1);
    assert!(ticks.abs_diff(60 * 86_400) <= 1, "{ticks}");
    assert_eq!(pacer.meter().stats().dropped, 0);
}

#[test]
fn a_new_rate_restarts_the_grid_and_is_clamped() {
    let mut rig = at_100_hz();
    run_until(&mut rig, 13 * MS, |_, _| {});
    rig.0.set_rate(50.0, 13 * MS);
    let ran = run_until(&mut rig, 60 * MS, |_, _| {});
    assert_eq!(starts(&ran), [33, 53]);
    assert_eq!(ran[0].1.real_time, 20 * MS);
    for (given, clamped) in [(0.0, 1.0), (f64::NAN, 1.0), (5000.0, 1000.0)] {
        rig.0.set_rate(given, 60 * MS);
        assert_eq!(rig.0.rate(), clamped);
    }
}

#[test]
fn a_multiplier_stretches_the_next_interval_on_the_same_grid() {
    let mut multipliers = [3, 3, 1, 1, 1].into_iter();
    let ran = run_until(&mut at_100_hz(), 75 * MS, |slot, _| {
        slot.set_multiplier(multipliers.next().unwrap())
    });
    assert_eq!(starts(&ran), [0, 30, 60, 70]);
    assert_eq!((ran[1].1.real_time, ran[1].1.base_interval), (30 * MS, INTERVAL));
}

#[test]
fn frozen_time_is_neither_run_nor_dropped_nor_measured() {
    let mut rig = at_100_hz();
    run_until(&mut rig, 25 * MS, |_, _| {});
    rig.0.freeze();
    assert!(run_until(&mut rig, 500 * MS, |_, _| {}).is_empty());
    rig.1.advance(503 * MS);
    rig.0.step(2, rig.1.now());
    assert_eq!(starts(&run_until(&mut rig, 1995 * MS, |_, _| {})), [1010, 1020]);
    assert!(rig.0.is_frozen());
    rig.0.unfreeze(rig.1.now());
    assert_eq!(starts(&run_until(&mut rig, 2015 * MS, |_, _| {})), [2000, 2010]);
    let stats = rig.0.meter().stats();
    assert_eq!((stats.ticks, stats.dropped, stats.measured_rate.round()), (7, 0, 100.0));
}

#[test]
fn a_sprint_runs_in_slices_reports_its_end_once_and_leaves_a_fresh_grid() {
    let (mut pacer, clock) = at_100_hz();
    pacer.start_sprint(10, Duration::ZERO);
    let mut real_times = Vec::new();
    let mut tick = |slot: &mut TickSlot| {
        assert!(slot.sprinting);
        real_times.push(slot.real_time.as_millis());
        clock.advance(if real_times.len() == 8 { 30 * MS } else { 3 * MS });
    };
    assert_eq!(pacer.run_due(&clock, &mut tick), 21 * MS);
    let sprint = pacer.sprint().unwrap();
    assert_eq!((sprint.done, sprint.remaining, sprint.rate().round()), (7, 3, 333.0));
    assert_eq!(pacer.take_ended_sprint(), None);
    pacer.run_due(&clock, &mut tick);
    assert_eq!(pacer.run_due(&clock, &mut tick), 57 * MS + INTERVAL);
    assert_eq!(real_times, [10, 3, 3, 3, 3, 3, 3, 3, 10, 3]);
    assert_eq!(
        pacer.take_ended_sprint().map(|sprint| (sprint.done, sprint.remaining)),
        Some((10, 0))
    );
    assert_eq!((pacer.take_ended_sprint(), pacer.sprint()), (None, None));
    assert_eq!(pacer.meter().stats().dropped, 0);
}

#[test]
fn a_sprint_can_be_stopped_early() {
    let (mut pacer, clock) = at_100_hz();
    pacer.start_sprint(100, Duration::ZERO);
    pacer.run_due(&clock, |_| clock.advance(5 * MS));
    pacer.stop_sprint(clock.now());
    assert_eq!(
        pacer.take_ended_sprint().map(|sprint| (sprint.done, sprint.remaining)),
        Some((4, 96))
    );
    assert_eq!(pacer.run_due(&clock, |_| panic!("nothing is due")), 30 * MS);
}

#[test]
fn skipped_and_frozen_ticks_do_not_count_towards_a_sprint() {
    let mut rig = at_100_hz();
    rig.0.start_sprint(3, Duration::ZERO);
    assert_eq!(starts(&run_until(&mut rig, 25 * MS, |slot, _| slot.skip())), [0, 10, 20]);
    rig.0.freeze();
    assert!(run_until(&mut rig, 55 * MS, |_, _| {}).is_empty());
    assert_eq!((rig.0.sprint().unwrap().remaining, rig.0.meter().stats().ticks), (3, 0));
    rig.0.unfreeze(rig.1.now());
    assert_eq!(starts(&run_until(&mut rig, 65 * MS, |_, clock| clock.advance(MS))), [60, 61, 62]);
}

#[test]
fn statistics_use_the_nearest_rank_and_can_be_read_from_another_thread() {
    let mut rig = (
        Pacer::new(&TickSettings { rate: 10.0, ..TickSettings::default() }, Duration::ZERO),
        VirtualClock::default(),
    );
    let mut costs = (0..100).map(|n| if n % 50 == 7 { 40 * MS } else { 4 * MS });
    run_until(&mut rig, 9950 * MS, |_, clock| clock.advance(costs.next().unwrap()));
    let meter = rig.0.meter();
    let stats = std::thread::spawn(move || meter.stats()).join().unwrap();
    assert_eq!(
        stats.duration,
        Spread { mean: Duration::from_micros(4720), p99: 40 * MS, max: 40 * MS }
    );
    assert_eq!(
        (stats.ticks, stats.measured_rate.round(), stats.lateness.max),
        (100, 10.0, Duration::ZERO)
    );
}
