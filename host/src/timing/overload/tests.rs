//! The detector alone. Its work with the clock and the schedule is tested through `simulate`.

use super::*;

struct Rig {
    detector: Detector,
    settings: OverloadSettings,
    rate: f64,
    tick: u64,
}

impl Rig {
    fn new(policy: Policy) -> Self {
        let settings =
            OverloadSettings { policy, fuel_per_tick: 1000, ..OverloadSettings::default() };
        Self { detector: Detector::default(), settings, rate: 60.0, tick: 0 }
    }

    /// Gives each change as `tick state signal`.
    fn feed(
        &mut self,
        ticks: u64,
        (load, fuel, backlog_rising_for): (f64, u64, u32),
    ) -> Vec<String> {
        let interval = Duration::from_secs_f64(1.0 / self.rate);
        let sample =
            Sample { duration: interval.mul_f64(load), interval, fuel, backlog_rising_for };
        let observe = |_| {
            self.tick += 1;
            let signal = self.detector.observe(&sample, &self.settings)?;
            Some(format!("{} {} {signal}", self.tick - 1, self.detector.state()))
        };
        (0..ticks).filter_map(observe).collect()
    }
}

#[test]
fn classic_needs_strictly_consecutive_ticks_beyond_its_thresholds() {
    let mut rig = Rig::new(Policy::Classic);
    for load in [2.0, 1.2, 2.0, 0.1] {
        assert_eq!(rig.feed(4, (load, 0, 0)), [""; 0]);
    }
    assert_eq!(rig.feed(5, (1.21, 0, 0)), ["20 system-throttling time"]);
    for (ticks, reading) in [
        (19, (0.5, 0, 0)),
        (99, (0.6, 0, 0)),
        (99, (0.1, 700, 0)),
        (19, (0.5, 0, 0)),
        (1, (0.1, 0, 5)),
    ] {
        assert_eq!(rig.feed(ticks, reading), [""; 0], "headroom needs all three signals");
    }
    assert_eq!(rig.feed(20, (0.59, 0, 4)), ["277 normal headroom"]);
}

#[test]
fn the_floor_removes_multipliers_also_when_the_rate_changes() {
    let mut rig = Rig { rate: 30.0, ..Rig::new(Policy::Classic) };
    let climb = rig.feed(99, (9.0, 0, 0));
    assert_eq!(
        climb[2..],
        [
            "14 tick-rate-modulation ×2 time",
            "19 tick-rate-modulation ×3 time",
            "24 player-shedding ×3 time"
        ]
    );
    assert_eq!(rig.feed(20, (0.1, 0, 0)), ["118 tick-rate-modulation ×3 headroom"]);
    rig.rate = 15.0;
    assert_eq!(rig.feed(6, (9.0, 0, 0)), ["119 scope-reduction floor", "124 player-shedding time"]);
}

#[test]
fn the_adaptive_fuel_budget_grows_with_the_multiplier() {
    assert_eq!(
        Rig::new(Policy::Adaptive).feed(999, (0.1, 2500, 0)).pop().unwrap(),
        "19 tick-rate-modulation ×3 fuel"
    );
    assert_eq!(
        Rig::new(Policy::Classic).feed(999, (0.1, 2500, 0)).pop().unwrap(),
        "34 player-shedding ×6 fuel"
    );
}

#[test]
fn backlog_alone_neither_reaches_nor_holds_modulation() {
    let mut rig = Rig::new(Policy::Adaptive);
    assert_eq!(
        rig.feed(500, (0.1, 0, 5)),
        ["4 system-throttling backlog", "9 scope-reduction backlog"]
    );
    assert_eq!(rig.feed(5, (1.9, 0, 5)), ["504 tick-rate-modulation ×2 time"]);
    assert_eq!(rig.feed(500, (0.1, 0, 5)), ["524 scope-reduction headroom"]);
    assert_eq!(
        rig.feed(500, (0.1, 0, 0)),
        ["1024 system-throttling headroom", "1044 normal headroom"]
    );

    rig.settings.queue_growth_ticks = 0;
    assert_eq!(rig.feed(500, (0.1, 0, 99)), [""; 0]);
}

#[test]
fn adaptive_sees_the_slightest_lasting_overload_and_none_at_full_load() {
    assert_eq!(Rig::new(Policy::Adaptive).feed(9999, (1.0, 0, 0)), [""; 0]);
    assert_eq!(
        Rig::new(Policy::Adaptive).feed(9999, (1.001, 0, 0)).pop().unwrap(),
        "767 tick-rate-modulation ×2 time"
    );
}

#[test]
fn adaptive_honours_a_threshold_below_one() {
    let mut rig = Rig::new(Policy::Adaptive);
    rig.settings.overrun_threshold = 0.8;
    assert_eq!(rig.feed(999, (0.9, 0, 0)).pop().unwrap(), "14 tick-rate-modulation ×2 time");
}
