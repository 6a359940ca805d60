//! The state machine that decides how far a shard degrades.

mod adaptive;
mod classic;
mod level;
#[cfg(test)]
mod tests;

use std::{fmt, time::Duration};

pub use level::{Level, LoadState};
use serde::{Deserialize, Serialize};

use self::{adaptive::Adaptive, classic::Classic, level::Ladder};

/// How the detector reads its signals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Policy {
    /// Measures against the budget in force, and steps up when the shard is really falling behind.
    #[default]
    Adaptive,
    /// Measures against the ×1 budget, and counts strictly consecutive ticks.
    Classic,
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The `[overload]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OverloadSettings {
    /// `adaptive` by default.
    pub policy: Policy,
    /// The share of its budget above which a tick is an overrun, 1.2 by default.
    pub overrun_threshold: f64,
    /// The share below which a tick has headroom, 0.6 by default.
    pub deescalation_ratio: f64,
    /// Overruns that make a step up, 5 by default.
    pub escalation_ticks: u32,
    /// Ticks with headroom that make a step down, 20 by default.
    pub deescalation_ticks: u32,
    /// Removes the multipliers that would go below this rate, 10 by default.
    pub min_tick_rate_hz: f64,
    /// Turns in a row that a consumer's backlog must rise to be a signal, 5 by default. 0 is never.
    pub queue_growth_ticks: u32,
    /// The fuel budget of a tick. The default, 10^15, is out of reach.
    pub fuel_per_tick: u64,
}

impl Default for OverloadSettings {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            overrun_threshold: 1.2,
            deescalation_ratio: 0.6,
            escalation_ticks: 5,
            deescalation_ticks: 20,
            min_tick_rate_hz: 10.0,
            queue_growth_ticks: 5,
            fuel_per_tick: 1_000_000_000_000_000,
        }
    }
}

/// What moved the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Signal {
    /// Ticks took too long.
    Time,
    /// Ticks burnt too much fuel.
    Fuel,
    /// Some consumer's events kept piling up.
    Backlog,
    /// There was room to spare.
    Headroom,
    /// The rate or `min_tick_rate_hz` changed, and with it the multipliers that are allowed.
    Floor,
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What one tick measured.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub duration: Duration,
    /// The ×1 interval.
    pub interval: Duration,
    pub fuel: u64,
    /// The longest run of turns over which any consumer's backlog has risen.
    pub backlog_rising_for: u32,
}

/// A sample as shares of the ×1 budget.
#[derive(Clone, Copy, Debug)]
struct Reading {
    /// The greater of time and fuel.
    load: f64,
    source: Signal,
    backlog: bool,
}

impl Reading {
    fn of(sample: &Sample, settings: &OverloadSettings) -> Self {
        // Rounded, so that a load right on a threshold is not tipped over it by whole nanoseconds.
        let time = (sample.duration.div_duration_f64(sample.interval) * 1e5).round() / 1e5;
        let fuel = sample.fuel as f64 / settings.fuel_per_tick as f64;
        Self {
            load: time.max(fuel),
            source: if fuel > time { Signal::Fuel } else { Signal::Time },
            backlog: (1..=sample.backlog_rising_for).contains(&settings.queue_growth_ticks),
        }
    }
}

/// A policy's wish after one tick.
enum Verdict {
    Up(Signal),
    Down,
}

#[derive(Debug, Default)]
pub(crate) struct Detector {
    /// The place on the line of states.
    rung: usize,
    state: LoadState,
    classic: Classic,
    adaptive: Adaptive,
}

impl Detector {
    pub(crate) fn state(&self) -> LoadState {
        self.state
    }

    /// Takes in a tick, and says why if the state has moved.
    pub(crate) fn observe(
        &mut self,
        sample: &Sample,
        settings: &OverloadSettings,
    ) -> Option<Signal> {
        let ladder = Ladder::new(sample.interval, settings.min_tick_rate_hz);
        let (rung, signal) = if ladder.state(self.rung) == Some(self.state) {
            let reading = Reading::of(sample, settings);
            let verdict = match settings.policy {
                Policy::Classic => self.classic.judge(reading, settings),
                Policy::Adaptive => self.adaptive.judge(reading, self.rung, &ladder, settings),
            };
            match verdict? {
                Verdict::Up(signal) => (ladder.above(self.rung)?, signal),
                Verdict::Down => (ladder.below(self.rung)?, Signal::Headroom),
            }
        } else {
            (ladder.below(self.rung + 1)?, Signal::Floor)
        };
        self.classic = Classic::default();
        self.adaptive.moved(self.rung, rung);
        self.state = ladder.state(rung)?;
        self.rung = rung;
        Some(signal)
    }
}
