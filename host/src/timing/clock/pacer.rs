//! When each tick is due: the grid, catching up, freezing and sprints.

use std::time::Duration;

use super::{Clock, RATE_RANGE, TickMeter, TickSettings};

const DROP_WARNING_GAP: Duration = Duration::from_secs(1);

/// One tick that is due, as [`Pacer::run_due`] hands it over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TickSlot {
    /// The wall time that the tick stands for: its interval or, in a sprint, the time since the
    /// previous tick, at most one interval.
    pub real_time: Duration,
    /// The time between ticks at the present rate, before any multiplier.
    pub base_interval: Duration,
    /// How long after its due time the tick began.
    pub late: Duration,
    /// Ticks dropped so far.
    pub dropped: u64,
    /// Whether the tick belongs to a sprint.
    pub sprinting: bool,
    multiplier: u32,
    skipped: bool,
    last: bool,
}

impl TickSlot {
    /// A tick that comes on time, for a caller who keeps its own.
    pub(crate) fn on_time(base_interval: Duration, multiplier: u32) -> Self {
        Self {
            real_time: base_interval * multiplier,
            base_interval,
            late: Duration::ZERO,
            dropped: 0,
            sprinting: false,
            multiplier,
            skipped: false,
            last: false,
        }
    }

    /// Declares that the tick did nothing. It then counts neither in the statistics nor towards
    /// a step or a sprint, which waits for the next due time.
    pub fn skip(&mut self) {
        self.skipped = true;
    }

    /// From the next tick on, leaves this many intervals between ticks.
    pub fn set_multiplier(&mut self, multiplier: u32) {
        self.multiplier = multiplier.max(1);
    }

    /// Makes [`Pacer::run_due`] return after this tick, even if more are due.
    pub fn make_last(&mut self) {
        self.last = true;
    }
}

/// A run of ticks back to back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sprint {
    /// Ticks that ran.
    pub done: u64,
    /// Ticks still to run. Above 0 in a sprint that has ended, it was stopped early.
    pub remaining: u64,
    /// The time spent on them.
    pub elapsed: Duration,
}

impl Sprint {
    /// Ticks per second so far, and 0 before the first.
    pub fn rate(&self) -> f64 {
        if self.elapsed.is_zero() { 0.0 } else { self.done as f64 / self.elapsed.as_secs_f64() }
    }
}

/// Decides when ticks run. Tick n is due at start + n × interval, however late others were.
#[derive(Debug)]
pub struct Pacer {
    settings: TickSettings,
    rate: f64,
    multiplier: u32,
    /// The next tick is due `index` intervals after `origin`.
    origin: Duration,
    index: u64,
    /// The steps still to take, if frozen.
    frozen: Option<u64>,
    sprint: Option<Sprint>,
    /// The sprint's last tick was skipped, so it waits for the grid.
    sprint_waits: bool,
    ended_sprint: Option<Sprint>,
    /// When the previous tick began, unless a pause came after it.
    previous_start: Option<Duration>,
    dropped: u64,
    /// What `dropped` was at the last warning about it.
    dropped_when_warned: u64,
    /// The earliest time for the next such warning.
    next_warning: Duration,
    meter: TickMeter,
}

fn clamp_rate(rate: f64) -> f64 {
    rate.max(*RATE_RANGE.start()).min(*RATE_RANGE.end())
}

impl Pacer {
    /// A pacer whose first tick is due at `now`.
    pub fn new(settings: &TickSettings, now: Duration) -> Self {
        Self {
            settings: settings.clone(),
            rate: clamp_rate(settings.rate),
            multiplier: 1,
            origin: now,
            index: 0,
            frozen: None,
            sprint: None,
            sprint_waits: false,
            ended_sprint: None,
            previous_start: None,
            dropped: 0,
            dropped_when_warned: 0,
            next_warning: Duration::ZERO,
            meter: TickMeter::new(),
        }
    }

    /// Starts a fresh grid with a tick due at `now`, after a time in which nobody ran the pacer.
    pub fn resume(&mut self, now: Duration) {
        self.origin = now;
        self.index = 0;
        self.previous_start = None;
    }

    /// Ticks per second, before any multiplier.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Changes the pace, clamped to 1 to 1,000. The next tick is due one new interval from `now`.
    pub fn set_rate(&mut self, rate: f64, now: Duration) {
        self.rate = clamp_rate(rate);
        self.restart(now);
    }

    /// Stops ticks until [`Self::unfreeze`], and cancels any steps.
    pub fn freeze(&mut self) {
        self.frozen = Some(0);
    }

    /// Lets ticks run again, on the same grid. The time spent frozen is not caught up.
    pub fn unfreeze(&mut self, now: Duration) {
        self.pass_frozen_time(now);
        self.frozen = None;
    }

    /// Freezes, after this many more ticks at the usual pace.
    pub fn step(&mut self, ticks: u64, now: Duration) {
        self.pass_frozen_time(now);
        self.frozen = Some(self.frozen.unwrap_or(0).saturating_add(ticks));
    }

    /// Whether it is frozen, even if it has steps to take.
    pub fn is_frozen(&self) -> bool {
        self.frozen.is_some()
    }

    /// The steps that it has yet to take before it stands still.
    pub fn steps_left(&self) -> u64 {
        self.frozen.unwrap_or(0)
    }

    /// Runs this many ticks back to back, in place of any sprint under way. A frozen pacer holds
    /// the sprint until it is unfrozen.
    pub fn start_sprint(&mut self, ticks: u64, now: Duration) {
        self.ended_sprint = self.sprint.or(self.ended_sprint);
        self.sprint = Some(Sprint { done: 0, remaining: ticks, elapsed: Duration::ZERO });
        self.sprint_waits = false;
        if ticks == 0 {
            self.stop_sprint(now);
        }
    }

    /// Ends any sprint. The next tick is due one interval from `now`.
    pub fn stop_sprint(&mut self, now: Duration) {
        if let Some(sprint) = self.sprint.take() {
            self.ended_sprint = Some(sprint);
            self.restart(now);
        }
    }

    /// The sprint under way.
    pub fn sprint(&self) -> Option<Sprint> {
        self.sprint
    }

    /// The sprint that finished or was stopped, once.
    pub fn take_ended_sprint(&mut self) -> Option<Sprint> {
        self.ended_sprint.take()
    }

    /// A handle for reading the statistics from any thread.
    pub fn meter(&self) -> TickMeter {
        self.meter.clone()
    }

    /// How long before a due time a sleeping loop should wake.
    pub fn sleep_lead(&self) -> Duration {
        Duration::from_micros(self.settings.sleep_lead_us.into()).min(self.intervals(1) / 50)
    }

    /// Runs the ticks that are due, or one slice of a sprint, and says when to call again.
    pub fn run_due(&mut self, clock: &dyn Clock, mut tick: impl FnMut(&mut TickSlot)) -> Duration {
        let now = clock.now();
        self.pass_frozen_time(now);
        if self.sprint.is_some() && self.frozen.is_none() {
            return self.run_sprint_slice(clock, &mut tick);
        }
        let due = self.drop_backlog(now);
        for _ in 0..due {
            let (start, due_at) = (clock.now(), self.next_due());
            if start < due_at || self.frozen == Some(0) {
                break;
            }
            let mut slot = TickSlot { late: start - due_at, ..self.slot() };
            self.run(clock, start, &mut slot, &mut tick);
            self.index += u64::from(self.multiplier);
            if let Some(steps) = self.frozen.as_mut().filter(|_| !slot.skipped) {
                *steps -= 1;
            }
            if slot.last {
                break;
            }
        }
        self.next_due()
    }

    fn run_sprint_slice(
        &mut self,
        clock: &dyn Clock,
        tick: &mut dyn FnMut(&mut TickSlot),
    ) -> Duration {
        let mut start = clock.now();
        if self.sprint_waits && start < self.next_due() {
            return self.next_due();
        }
        let slice_end = start + Duration::from_millis(self.settings.sprint_slice_ms.into());
        while let Some(mut sprint) = self.sprint {
            let mut slot = TickSlot { sprinting: true, ..self.slot() };
            if let Some(previous) = self.previous_start {
                slot.real_time = slot.real_time.min(start.saturating_sub(previous));
            }
            let end = self.run(clock, start, &mut slot, tick);
            self.sprint_waits = slot.skipped;
            if slot.skipped {
                self.index += self.due_count(end) * u64::from(self.multiplier);
                return self.next_due();
            }
            sprint.done += 1;
            sprint.remaining -= 1;
            sprint.elapsed += end.saturating_sub(start);
            self.sprint = Some(sprint);
            if sprint.remaining == 0 {
                self.stop_sprint(end);
            } else if slot.last || end >= slice_end {
                // Should the sprint be frozen now, the grid must not look overdue.
                self.restart(end);
                return end;
            }
            start = end;
        }
        self.next_due()
    }

    /// Runs one tick and gives the time it ended.
    fn run(
        &mut self,
        clock: &dyn Clock,
        start: Duration,
        slot: &mut TickSlot,
        tick: &mut dyn FnMut(&mut TickSlot),
    ) -> Duration {
        tick(slot);
        let end = clock.now();
        self.multiplier = slot.multiplier;
        if slot.skipped {
            self.previous_start = None;
        } else {
            let gap =
                self.previous_start.replace(start).map(|previous| start.saturating_sub(previous));
            self.meter.record(gap, end.saturating_sub(start), slot.late);
        }
        end
    }

    fn slot(&self) -> TickSlot {
        TickSlot { dropped: self.dropped, ..TickSlot::on_time(self.intervals(1), self.multiplier) }
    }

    /// From the count, not by adding up a rounded interval, so that the grid never drifts.
    fn intervals(&self, count: u64) -> Duration {
        Duration::from_secs_f64(count as f64 / self.rate)
    }

    fn next_due(&self) -> Duration {
        self.origin + self.intervals(self.index)
    }

    fn restart(&mut self, now: Duration) {
        self.origin = now;
        self.index = self.multiplier.into();
    }

    fn due_count(&self, now: Duration) -> u64 {
        let Some(overdue) = now.checked_sub(self.next_due()) else { return 0 };
        (overdue.as_secs_f64() * self.rate / f64::from(self.multiplier)) as u64 + 1
    }

    fn pass_frozen_time(&mut self, now: Duration) {
        let passed = self.due_count(now);
        if self.frozen == Some(0) && passed > 0 {
            self.index += passed * u64::from(self.multiplier);
            self.previous_start = None;
        }
    }

    /// Drops the ticks that are too old to catch up, and gives the number that are still due.
    fn drop_backlog(&mut self, now: Duration) -> u64 {
        let due = self.due_count(now);
        let kept = due.min(self.settings.max_catch_up.max(1).into());
        if due > kept {
            self.index += (due - kept) * u64::from(self.multiplier);
            self.dropped += due - kept;
            self.meter.record_dropped(self.dropped);
        }
        if self.dropped > self.dropped_when_warned && now >= self.next_warning {
            tracing::warn!(
                total = self.dropped,
                "fell behind and dropped {} ticks",
                self.dropped - self.dropped_when_warned
            );
            self.dropped_when_warned = self.dropped;
            self.next_warning = now + DROP_WARNING_GAP;
        }
        kept
    }
}
