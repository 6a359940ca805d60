use std::time::Duration;

use crate::{
    Param,
    host::{context, declarations::System},
    plugin::Call,
};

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

    /// When the tick began, as time since 1970 UTC.
    pub fn utc(&self) -> Duration {
        Duration::from_micros(context::utc_us())
    }
}

impl Param for Tick {
    fn declare(_: &System) {}

    #[inline]
    fn fetch(call: &mut Call) -> Self {
        Self { dt: call.dt }
    }
}
