//! What the bots have felt, all together.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

/// Longer times count as this.
const MAX_MS: usize = 60_000;

/// Counts times by the millisecond.
pub(super) struct Times(Vec<AtomicU64>);

impl Default for Times {
    fn default() -> Self {
        Self((0..=MAX_MS).map(|_| AtomicU64::new(0)).collect())
    }
}

impl Times {
    pub(super) fn add(&self, time: Duration) {
        self.0[((time.as_secs_f64() * 1e3).round() as usize).min(MAX_MS)].fetch_add(1, Relaxed);
    }

    /// Null if there are none.
    fn spread(&self) -> Value {
        let counts = || self.0.iter().map(|it| it.load(Relaxed));
        let all: u64 = counts().sum();
        let percentile = |percent: u64| {
            let mut left = (all * percent).div_ceil(100);
            counts().position(|count| {
                left = left.saturating_sub(count);
                left == 0
            })
        };
        (all > 0)
            .then(|| json!({"p50": percentile(50), "p99": percentile(99), "max": percentile(100)}))
            .into()
    }
}

/// What one bot that stayed to the end has measured.
pub(super) struct Visit {
    pub frames: u64,
    pub bytes: u64,
    /// `None` for a bot that keeps no view.
    pub entities: Option<u64>,
    pub is_on_webtransport: bool,
}

#[derive(Default)]
struct Counts {
    joined: u32,
    refused: u32,
    reconnections: u64,
    /// By cause.
    failures: BTreeMap<String, u32>,
    visits: Vec<Visit>,
}

#[derive(Default)]
pub(super) struct Tally {
    pub first_frame: Times,
    pub frame_gap: Times,
    pub input_delay: Times,
    /// How late the bots' timers were. If that is much, this machine is part of what they felt.
    pub own_lateness: Times,
    counts: Mutex<Counts>,
}

impl Tally {
    pub(super) fn admit(&self) {
        self.counts.lock().joined += 1;
    }

    pub(super) fn reconnect(&self) {
        self.counts.lock().reconnections += 1;
    }

    pub(super) fn refuse(&self, reason: &str, detail: &str) {
        self.lose(reason, detail);
        self.counts.lock().refused += 1;
    }

    pub(super) fn lose(&self, reason: &str, detail: &str) {
        let cause =
            if detail.is_empty() { reason.to_owned() } else { format!("{reason} ({detail})") };
        *self.counts.lock().failures.entry(cause).or_default() += 1;
    }

    pub(super) fn finish(&self, visit: Visit) {
        self.counts.lock().visits.push(visit);
    }

    pub(super) fn joined(&self) -> u32 {
        self.counts.lock().joined
    }

    /// How many have been admitted or refused.
    pub(super) fn answered(&self) -> u32 {
        let counts = self.counts.lock();
        counts.joined + counts.refused
    }

    pub(super) fn failures(&self) -> BTreeMap<String, u32> {
        self.counts.lock().failures.clone()
    }

    pub(super) fn report(&self, count: u32, measured: Duration) -> Value {
        let Counts { joined, reconnections, failures, visits, .. } = &*self.counts.lock();
        let mean = |of: fn(&Visit) -> u64| {
            visits.iter().map(of).sum::<u64>() as f64 / visits.len().max(1) as f64
        };
        let per_second =
            |amount: f64| if measured.is_zero() { 0.0 } else { amount / measured.as_secs_f64() };
        let tenths = |amount: f64| (amount * 10.0).round() / 10.0;
        let views: Vec<u64> = visits.iter().filter_map(|it| it.entities).collect();
        let least_frames = visits.iter().map(|it| it.frames).min().unwrap_or_default();
        json!({
            "count": count, "joined": joined, "failures": failures, "reconnections": reconnections,
            "on_webtransport": visits.iter().filter(|it| it.is_on_webtransport).count(),
            "seconds": tenths(measured.as_secs_f64()),
            "frames_per_second": tenths(per_second(mean(|it| it.frames))),
            "least_frames_per_second": tenths(per_second(least_frames as f64)),
            "bytes_per_second": per_second(mean(|it| it.bytes)).round() as u64,
            "entities_in_view": views.iter().sum::<u64>() / views.len().max(1) as u64,
            "first_frame_ms": self.first_frame.spread(), "frame_gap_ms": self.frame_gap.spread(),
            "input_delay_ms": self.input_delay.spread(), "own_lateness_ms": self.own_lateness.spread(),
        })
    }
}
