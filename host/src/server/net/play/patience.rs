//! Time limits on clients, which the server's own pause does not use up.
//!
//! Each is counted in short steps. However long the process stands still, that is one step, and what
//! the client sent meanwhile is read before the next.

use std::{
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    time::Duration,
};

use tokio::time::{self, Interval, MissedTickBehavior};

const STEPS: u32 = 8;
/// A client of protocol 2 is pinged after so long without a report.
const MAX_PING_PERIOD: Duration = Duration::from_secs(1);
/// Asks such a client for a report.
pub(super) const PING: [u8; 2] = [0, 0];

pub(super) async fn wait(limit: Duration) {
    for _ in 0..STEPS {
        time::sleep(limit / STEPS).await;
    }
}

/// It first fires after one period.
pub(super) fn timer(period: Duration) -> Interval {
    let mut timer = time::interval_at(time::Instant::now() + period, period);
    timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
    timer
}

/// Follows whether a client is still there.
pub(super) struct Watchdog {
    pub silence: Duration,
    /// How often it has been heard from.
    heard: AtomicU32,
}

impl Watchdog {
    pub(super) fn new(silence: Duration) -> Self {
        Self { silence, heard: AtomicU32::new(0) }
    }

    pub(super) fn hear(&self) {
        self.heard.fetch_add(1, Relaxed);
    }

    /// Says whether it has been silent since the last call with this `mark`.
    pub(super) fn is_silent_since(&self, mark: &mut u32) -> bool {
        let heard = self.heard.load(Relaxed);
        std::mem::replace(mark, heard) == heard
    }

    pub(super) fn ping_timer(&self) -> Interval {
        timer(MAX_PING_PERIOD.min(self.silence / 4))
    }

    /// Completes once the client has been silent for too long.
    pub(super) async fn expiry(&self) {
        let (mut mark, mut silent_steps) = (0, 0);
        while silent_steps < STEPS {
            time::sleep(self.silence / STEPS).await;
            silent_steps = if self.is_silent_since(&mut mark) { silent_steps + 1 } else { 0 };
        }
    }
}
