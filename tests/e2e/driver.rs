//! The paced loop around a real host, on the virtual clock.

use std::time::Duration;

use tickwright::{Clock, Deploy, Driver, DriverEvent, HostBuilder, Level, VirtualClock};

use crate::support::*;

/// The start of each of the next ticks, in milliseconds.
fn starts(driver: &mut Driver, ticks: u64, mut after_tick: impl FnMut(u64)) -> Vec<u128> {
    let mut starts = Vec::new();
    driver.run_for(ticks, |event| {
        if let DriverEvent::Ticked { host, .. } = event {
            starts.push(host.clock().now().as_millis());
            after_tick(host.report().tick);
        }
    });
    starts
}

#[test]
fn a_live_change_of_rate_alters_the_pace_and_real_time_but_not_dt() {
    let mut driver = Driver::new(host(&["world"], "tick.rate = 50"));
    let remote = driver.remote();
    let slow_down = |tick| {
        if tick == 1 {
            remote.set_rate(10.0).unwrap();
        }
    };
    assert_eq!(starts(&mut driver, 4, slow_down), [0, 20, 120, 220]);
    let notes = resource(driver.host(), "world/observe:notes");
    assert_eq!((&notes["dt"], &notes["real_ms"]), (&0.02f32.into(), &100.into()));
}

/// Calls a function whenever the loop sleeps.
struct Alarm<F>(VirtualClock, F);

impl<F: Fn(Duration) + Send + Sync + 'static> Clock for Alarm<F> {
    fn now(&self) -> Duration {
        self.0.now()
    }

    fn utc(&self) -> Duration {
        self.0.utc()
    }

    fn sleep_until(&self, deadline: Duration, lead: Duration) {
        self.0.sleep_until(deadline, lead);
        self.1(deadline);
    }
}

#[test]
fn a_frozen_server_still_reloads_and_can_be_stepped() {
    let handles = std::sync::Arc::new(std::sync::OnceLock::<(
        tickwright::Remote,
        tickwright::Deployer,
    )>::new());
    let later = handles.clone();
    let clock = Alarm(VirtualClock::default(), move |now: Duration| {
        let (remote, deployer) = later.get().unwrap();
        match now.as_millis() {
            100 => remote.freeze().unwrap(),
            500 => {
                _ = deployer.stage(&Deploy::new().plugin("counter", guest("counter-next"))).unwrap()
            }
            700 => remote.step(2).unwrap(),
            2000 => remote.stop(),
            _ => {}
        }
    });
    let mut driver =
        Driver::new(builder(&["counter"], "tick.rate = 10").clock(clock).build().unwrap());
    _ = handles.set((driver.remote(), driver.host().deployer()));

    let mut seen = Vec::new();
    driver.run(|event| match event {
        DriverEvent::Ticked { host, .. } => seen.push(("tick", host.clock().now().as_millis())),
        DriverEvent::Deployed { host, .. } => seen.push(("deploy", host.clock().now().as_millis())),
        _ => {}
    });
    assert_eq!(seen, [("deploy", 0), ("tick", 0), ("deploy", 500), ("tick", 800), ("tick", 900)]);
    assert_eq!(column(driver.host(), "counter", "count"), [2000]);
    assert_eq!((driver.remote().stats().ticks, driver.remote().stats().dropped), (3, 0));
}

#[test]
fn sprinted_ticks_do_not_feed_the_detector_and_the_end_is_reported_once() {
    let (host, load) = Load::host(builder(&[], ""));
    let mut driver = Driver::new(host);
    load.set(3.0);
    driver.remote().start_sprint(100).unwrap();
    let mut ends = Vec::new();
    driver.run_for(104, |event| {
        if let DriverEvent::SprintEnded(sprint) = event {
            ends.push((sprint.done, sprint.remaining, sprint.rate().round()));
        }
    });
    assert_eq!((ends, driver.host().load_state().level), (vec![(100, 0, 20.0)], Level::Normal));
    driver.run_for(1, |_| {});
    assert_eq!(driver.host().load_state().level, Level::SystemThrottling);
}

#[test]
fn a_system_that_stays_over_its_budget_or_share_is_named_once_in_30_seconds() {
    let ticks_of = |host: HostBuilder, kind: &str, system: &str| {
        let mut events = Vec::new();
        Driver::new(host.build().unwrap()).run_for(700, |event| events.extend(event.to_json()));
        events.retain(|it| it["event"] == kind && it["system"] == system);
        events.iter().map(|it| it["tick"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    let costly = builder(&["counter"], "tick.rate = 10\nlimits.fuel_budget = 9");
    assert_eq!(ticks_of(costly, "overrun", "counter/count"), [1, 301, 601]);

    let config = "tick.rate = 10\noverload.fuel_per_tick = 100_000\nplugins.mod.fuel = 400_000\n\
                  [sandbox.limited.mod]";
    let greedy = builder(&[], config).plugin("mod", variant("stranger", "burner"));
    assert_eq!(ticks_of(greedy, "over-share", "mod/idle_second"), [0, 300, 600]);
}
