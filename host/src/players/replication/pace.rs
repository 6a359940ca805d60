//! How many bytes a client gets in a frame: its budget, or less if its link is slower.
//!
//! A queue anywhere on the way shows as reports that come later than the quickest did. The rate then
//! falls below what the link delivers, and otherwise rises. So the queue stays short, and a loss costs no rate.

use std::{collections::VecDeque, time::Duration};

/// In bytes a second.
const FIRST_RATE: f64 = 32_000.0;
const LEAST_RATE: f64 = 1000.0;
const MAX_FRAME_BYTES: f64 = (4 << 20) as f64;

/// The delay, beyond a frame, from which the rate falls.
const TOLERATED_DELAY: Duration = Duration::from_millis(50);
/// The delay from which nothing more is sent.
const MAX_DELAY: Duration = Duration::from_millis(300);
/// The rate falls far enough to empty a queue in about this time.
const DRAINING_TIME: Duration = Duration::from_secs(1);
/// What the link delivers is measured over at least this time.
const DELIVERY_WINDOW: Duration = Duration::from_millis(400);
const DOUBLING_TIME: Duration = Duration::from_secs(2);
/// Until the link has shown its limit.
const FIRST_DOUBLING_TIME: Duration = Duration::from_millis(200);

/// What a round trip is taken to need until one has been measured.
const ASSUMED_ROUND_TRIP: Duration = Duration::from_millis(500);
/// The quickest round trip counts for one or two of these, so that a longer route is accepted in time.
const ROUND_TRIP_MEMORY: Duration = Duration::from_secs(10);

/// The dispatcher's time, which follows the scenes.
#[derive(Clone, Copy, Default)]
pub(super) struct FrameTime {
    pub now: Duration,
    /// Since the frame before.
    pub elapsed: Duration,
}

/// A moment, and all the bytes that had been sent, or had arrived, by then.
#[derive(Clone, Copy)]
struct Progress {
    at: Duration,
    bytes: u64,
}

pub(super) struct Pace {
    rate: f64,
    /// What may be sent. It is below 0 after a frame that ran over.
    credit: f64,
    has_fallen: bool,
    /// Whether the last frame had to leave something out.
    was_short: bool,
    /// The packets that have asked for a report and had none, each with when it was sent.
    awaited: VecDeque<(u64, Progress)>,
    sent_bytes: u64,
    /// The latest reports.
    delivered: VecDeque<Progress>,
    last_round_trip: Duration,
    /// In this period of the memory, and in the one before.
    quickest: [Option<Duration>; 2],
    period_start: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            rate: FIRST_RATE,
            credit: 0.0,
            has_fallen: false,
            was_short: false,
            awaited: VecDeque::new(),
            sent_bytes: 0,
            delivered: VecDeque::new(),
            last_round_trip: Duration::ZERO,
            quickest: [None; 2],
            period_start: Duration::ZERO,
        }
    }
}

impl Pace {
    /// The bytes for this frame, if it is to be sent. The client has reported on the packets up to `reported`.
    pub(super) fn allowance(
        &mut self,
        time: FrameTime,
        budget: u32,
        reported: u64,
    ) -> Option<usize> {
        let has_news = self.take_reports(time.now, reported);
        let waited = self.awaited.front().map_or(Duration::ZERO, |it| time.now - it.1.at);
        let quickest = self.quickest.into_iter().flatten().min().unwrap_or(ASSUMED_ROUND_TRIP);
        let delay = |round_trip: Duration| round_trip.saturating_sub(quickest + time.elapsed);
        let is_stalled = delay(waited) > MAX_DELAY;
        let doubled = |period: Duration| time.elapsed.div_duration_f64(period).min(1.0).exp2();
        let queued = delay(self.last_round_trip);
        if queued > TOLERATED_DELAY {
            if let Some(delivered) = self.delivery_rate().filter(|_| has_news) {
                let share = 1.0 - queued.div_duration_f64(DRAINING_TIME).min(0.5);
                (self.rate, self.has_fallen) = (self.rate.min(delivered * share), true);
            }
        } else if self.was_short && delay(waited) <= TOLERATED_DELAY {
            self.rate *= doubled(if self.has_fallen { DOUBLING_TIME } else { FIRST_DOUBLING_TIME });
        }
        let seconds = time.elapsed.as_secs_f64();
        let most = if budget == 0 { MAX_FRAME_BYTES / seconds } else { budget.into() };
        // The highest budget turns pacing off, for a test whose players must have all at once.
        self.rate = if budget == u32::MAX { most } else { self.rate.max(LEAST_RATE).min(most) };
        // Nothing is saved up, since a burst is a queue too.
        self.credit = self.credit.min(0.0) + (self.rate * seconds).min(MAX_FRAME_BYTES);
        (!is_stalled && self.credit >= 1.0).then_some(self.credit as usize)
    }

    fn take_reports(&mut self, now: Duration, reported: u64) -> bool {
        let answered = self.awaited.partition_point(|it| it.0 <= reported);
        let Some((_, sent)) = self.awaited.drain(..answered).next_back() else { return false };
        self.last_round_trip = now - sent.at;
        self.delivered.push_back(Progress { at: now, bytes: sent.bytes });
        while self.delivered.get(1).is_some_and(|it| now - it.at >= DELIVERY_WINDOW) {
            self.delivered.pop_front();
        }
        if now - self.period_start > ROUND_TRIP_MEMORY {
            (self.quickest, self.period_start) = ([None, self.quickest[0]], now);
        }
        self.quickest[0] = self.quickest[0].into_iter().chain([self.last_round_trip]).min();
        true
    }

    /// In bytes a second. It is the link's speed while there is a queue.
    fn delivery_rate(&self) -> Option<f64> {
        let (first, last) = (self.delivered.front()?, self.delivered.back()?);
        (last.at > first.at)
            .then(|| (last.bytes - first.bytes) as f64 / (last.at - first.at).as_secs_f64())
    }

    pub(super) fn note_frame(&mut self, bytes: usize, was_short: bool) {
        self.sent_bytes += bytes as u64;
        self.credit -= bytes as f64;
        self.was_short = was_short;
    }

    /// Whether the link has taken all that it was given, and at once.
    pub(super) fn is_uncongested(&self) -> bool {
        !self.has_fallen && !self.was_short && self.delivered.len() > 1
    }

    pub(super) fn await_report(&mut self, packet: u64, now: Duration) {
        self.awaited.push_back((packet, Progress { at: now, bytes: self.sent_bytes }));
    }
}
