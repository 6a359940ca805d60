//! Decides what each interruption of a profiled call counts towards.
//!
//! A guest notices one only where a function or a loop begins. So the host also looks as an import
//! begins and ends, or its own work would count towards the guest's next line.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::timer::Ticker;
use crate::systems::api::{Profile, StackFrame};

/// An import's answer is copied after it has returned, into memory that the guest first allocates. To
/// see that copy end, the guest is stopped at up to this many of its next checks.
const CHECKS_AFTER_IMPORT: u8 = 16;
/// A guest takes this long between two checks only if the copy lies between them.
const LONG_GAP: Duration = Duration::from_micros(2);

struct PendingCopy {
    import: Arc<str>,
    checks_left: u8,
    last_check: Instant,
}

pub(super) struct Sampling {
    profile: Arc<Profile>,
    ticker: Arc<Ticker>,
    /// The interruptions that samples account for, and those that the time limit has been checked at.
    sampled: u64,
    timed: u64,
    copy: Option<PendingCopy>,
}

impl Sampling {
    pub(super) fn new(profile: Arc<Profile>, ticker: Arc<Ticker>) -> Self {
        let now = ticker.interruptions();
        Self { profile, ticker, sampled: now, timed: now, copy: None }
    }

    pub(super) fn is_due(&self) -> bool {
        self.ticker.interruptions() > self.sampled
    }

    /// Gives the interruptions since the last sample to the stack that `frames` reads, innermost first.
    pub(super) fn sample(&mut self, frames: impl FnOnce() -> Vec<StackFrame>) {
        let weight = self.ticker.interruptions() - self.sampled;
        self.profile.add_sample(frames(), weight);
        // Interruptions during the sampling are nobody's.
        self.sampled = self.ticker.interruptions();
    }

    pub(super) fn expect_copy(&mut self, import: &Arc<str>) {
        let (import, last_check) = (import.clone(), Instant::now());
        self.copy = Some(PendingCopy { import, checks_left: CHECKS_AFTER_IMPORT, last_check });
    }

    pub(super) fn expects_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Notes a check of the guest's, and gives the import whose answer has just been copied.
    pub(super) fn check(&mut self) -> Option<Arc<str>> {
        let (copy, now) = (self.copy.as_mut()?, Instant::now());
        let import = (now - copy.last_check > LONG_GAP).then(|| copy.import.clone());
        (copy.checks_left, copy.last_check) = (copy.checks_left - 1, now);
        self.copy.take_if(|it| it.checks_left == 0);
        import
    }

    /// Whether there has been an interruption since this was last asked.
    pub(super) fn was_interrupted(&mut self) -> bool {
        let now = self.ticker.interruptions();
        std::mem::replace(&mut self.timed, now) != now
    }
}
