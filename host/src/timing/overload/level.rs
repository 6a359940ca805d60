use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

/// How far a shard has degraded. Each level keeps the effects of those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Everything runs.
    #[default]
    Normal,
    /// Low systems that can be shed stop, and Normal ones obey their throttled divisor.
    SystemThrottling,
    /// The entity budgets of Normal and Low systems are enforced.
    ScopeReduction,
    /// Ticks come less often. `dt` stays the same, so the game slows down.
    TickRateModulation,
    /// The game is asked to shed players. The host itself disconnects nobody.
    PlayerShedding,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A place on the line of overload states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct LoadState {
    /// What is held back.
    pub level: Level,
    /// Intervals from one tick to the next: 1, 2, 3, 4 or 6.
    pub multiplier: u32,
}

impl Default for LoadState {
    fn default() -> Self {
        Self { level: Level::Normal, multiplier: 1 }
    }
}

impl fmt::Display for LoadState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.multiplier {
            1 => self.level.fmt(f),
            multiplier => write!(f, "{} ×{multiplier}", self.level),
        }
    }
}

const LINE: [(Level, u32); 8] = [
    (Level::Normal, 1),
    (Level::SystemThrottling, 1),
    (Level::ScopeReduction, 1),
    (Level::TickRateModulation, 2),
    (Level::TickRateModulation, 3),
    (Level::TickRateModulation, 4),
    (Level::TickRateModulation, 6),
    (Level::PlayerShedding, 6),
];

pub(super) const RUNGS: usize = LINE.len();

/// The line, without the multipliers that would go below the least rate.
pub(super) struct Ladder {
    top_multiplier: u32,
}

impl Ladder {
    pub(super) fn new(interval: Duration, min_rate: f64) -> Self {
        // The slack covers the interval's rounding to nanoseconds.
        let allowed = |multiplier: &u32| {
            f64::from(*multiplier) * interval.as_secs_f64() * min_rate <= 1.0 + 1e-6
        };
        Self { top_multiplier: LINE.iter().map(|rung| rung.1).filter(allowed).max().unwrap_or(1) }
    }

    pub(super) fn state(&self, rung: usize) -> Option<LoadState> {
        match *LINE.get(rung)? {
            (level @ Level::PlayerShedding, _) => {
                Some(LoadState { level, multiplier: self.top_multiplier })
            }
            (level, multiplier) => {
                (multiplier <= self.top_multiplier).then_some(LoadState { level, multiplier })
            }
        }
    }

    pub(super) fn above(&self, rung: usize) -> Option<usize> {
        (rung + 1..RUNGS).find(|&rung| self.state(rung).is_some())
    }

    pub(super) fn below(&self, rung: usize) -> Option<usize> {
        (0..rung).rfind(|&rung| self.state(rung).is_some())
    }
}
