//! How much a client may send.

use std::time::Duration;

/// The seconds' worth that a client can save up while it keeps sending.
pub(super) const BURST_SECONDS: f64 = 4.0;
const LEAST_STALL: Duration = Duration::from_secs(1);

/// A token bucket that also takes all that was earned in one silence. What a stalled link held back
/// then arrives together and is no flood, while the rate over any longer time stays bounded.
pub(super) struct Allowance {
    left: f64,
    heard_at: Duration,
    /// The most that a stall has earned.
    pub most_held_back: f64,
}

impl Allowance {
    pub(super) fn new(now: Duration, rate: f64) -> Self {
        Self { left: BURST_SECONDS * rate, heard_at: now, most_held_back: 0.0 }
    }

    /// Notes that something has come from the client.
    pub(super) fn hear(&mut self, now: Duration, rate: f64) {
        let silence = now.saturating_sub(self.heard_at);
        let earned = silence.as_secs_f64() * rate;
        self.left = self.left.max(self.left.min(BURST_SECONDS * rate) + earned);
        self.heard_at = self.heard_at.max(now);
        if silence >= LEAST_STALL {
            self.most_held_back = self.most_held_back.max(earned);
        }
    }

    /// False for a flood.
    pub(super) fn spend(&mut self) -> bool {
        self.left -= 1.0;
        self.left >= 0.0
    }
}
