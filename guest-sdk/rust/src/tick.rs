use std::time::Duration;

use crate::{
    Param,
    host::{context, declarations::System},
    plugin::Call,
};

/// How far the shard has degraded. Each level keeps the effects of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Everything runs.
    Normal,
    /// Low systems that can be shed stop, and Normal ones obey their throttled divisor.
    SystemThrottling,
    /// Entity budgets are enforced.
    ScopeReduction,
    /// Ticks come less often, so the game slows down.
    TickRateModulation,
    /// The game should shed players.
    PlayerShedding,
}

/// The tick that is running.
#[derive(Clone, Copy, Debug)]
pub struct Tick {
    dt: f32,
}

impl Tick {
    /// Ticks that ran before this one.
    pub fn number(&self) -> u64 {
        context::tick()
    }

    /// Seconds of simulated time since this system, or this batch, last had its turn. Integrate
    /// by this, and the system keeps its speed however seldom it runs.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// Seconds that one tick simulates.
    pub fn fixed_dt(&self) -> f32 {
        context::fixed_dt()
    }

    /// The wall time that this tick stands for. Pace autosaves and rate limits by it.
    pub fn real_time(&self) -> Duration {
        Duration::from_nanos(context::real_time_ns())
    }

    /// How far the shard has degraded.
    pub fn level(&self) -> Level {
        match context::overload_level() {
            context::Level::Normal => Level::Normal,
            context::Level::SystemThrottling => Level::SystemThrottling,
            context::Level::ScopeReduction => Level::ScopeReduction,
            context::Level::TickRateModulation => Level::TickRateModulation,
            context::Level::PlayerShedding => Level::PlayerShedding,
        }
    }

    /// Intervals from one tick to the next: 1 unless the game is being slowed down.
    pub fn multiplier(&self) -> u32 {
        context::multiplier()
    }

    /// When the tick began, as time since 1970 UTC.
    pub fn utc(&self) -> Duration {
        Duration::from_micros(context::utc_us())
    }
}

impl Param for Tick {
    const PORTS: u32 = 0;

    fn declare(_: &System) {}

    #[inline]
    fn fetch(call: &mut Call) -> Self {
        Self { dt: call.dt }
    }
}

/// Which part of a pipeline's work this call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk {
    /// From 0. A chunk whose slice of the query is large gets several calls.
    pub index: u32,
    /// How many chunks this run has.
    pub count: u32,
}

impl Param for Chunk {
    const PORTS: u32 = 0;

    fn declare(_: &System) {}

    fn fetch(_: &mut Call) -> Self {
        let (index, count) = context::chunk();
        Self { index, count }
    }
}
