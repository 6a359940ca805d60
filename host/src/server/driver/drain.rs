//! Decides when a draining shard is done.

use std::time::Duration;

use super::event::{DriverEvent, Observer};
use crate::{host::Host, timing::clock::Pacer};

#[derive(Default)]
pub(super) struct Drain {
    began: Option<Duration>,
    /// The next tick, when it was first found with nothing outstanding.
    drained_at: Option<u64>,
    empty_since: Option<Duration>,
    is_overdue: bool,
}

impl Drain {
    /// Tells the observer how a drain is going, and says whether one has ended.
    pub(super) fn is_over(
        &mut self,
        host: &Host,
        pacer: &mut Pacer,
        now: Duration,
        observe: Observer<'_>,
    ) -> bool {
        if !host.door().is_draining() {
            return false;
        }
        let (stats, settings, tick) = (host.door().stats(), &host.config().door, host.ticks());
        let began = *self.began.get_or_insert_with(|| {
            observe(DriverEvent::Draining { tick, population: stats.population });
            now
        });
        let has_passed =
            |since: Duration, seconds: u32| now >= since + Duration::from_secs(seconds.into());
        if stats.population > 0 {
            if has_passed(began, settings.drain_deadline_seconds)
                && !std::mem::replace(&mut self.is_overdue, true)
            {
                observe(DriverEvent::DrainOverdue {
                    tick,
                    population: stats.population,
                    blocked: stats.blocked,
                });
            }
            return false;
        }
        // The last leaves need ticks, and there is nobody left to freeze the game for.
        if pacer.is_frozen() {
            pacer.unfreeze(now);
        }
        // Systems get two more ticks, to act on what the last ones left in the world.
        self.drained_at = host.is_drained().then(|| self.drained_at.unwrap_or(tick));
        let is_done = self.drained_at.is_some_and(|at| tick >= at + 2);
        let is_late =
            has_passed(*self.empty_since.get_or_insert(now), settings.drain_settle_seconds);
        if is_late && !host.is_drained() {
            tracing::warn!(
                "the drain ends with leaves or asks outstanding, as `door.drain_settle_seconds` has passed"
            );
        }
        is_done || is_late
    }
}
