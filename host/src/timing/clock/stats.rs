use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;

const RATE_WINDOW_TICKS: usize = 100;
const SPREAD_WINDOW_TICKS: usize = 256;

/// A summary of one measure over the last 256 ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spread {
    /// The average.
    pub mean: Duration,
    /// The 99th percentile, by nearest rank.
    pub p99: Duration,
    /// The greatest.
    pub max: Duration,
}

impl Spread {
    fn of(samples: VecDeque<Duration>) -> Self {
        let mut sorted = Vec::from(samples);
        sorted.sort_unstable();
        let Some(&max) = sorted.last() else { return Self::default() };
        let mean = sorted.iter().sum::<Duration>() / sorted.len() as u32;
        Self { mean, p99: sorted[(sorted.len() * 99).div_ceil(100) - 1], max }
    }
}

/// How the clock has been keeping time. Frozen and skipped ticks count in none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TickStats {
    /// Ticks that ran.
    pub ticks: u64,
    /// Ticks that were too far overdue to run.
    pub dropped: u64,
    /// Ticks per second over the last 100, and 0 until two have run.
    pub measured_rate: f64,
    /// How long ticks took.
    pub duration: Spread,
    /// How long after their due time they began.
    pub lateness: Spread,
}

#[derive(Clone, Debug)]
struct Samples {
    ticks: u64,
    dropped: u64,
    /// From the start of one tick to the start of the next.
    gaps: VecDeque<Duration>,
    durations: VecDeque<Duration>,
    lateness: VecDeque<Duration>,
}

/// A handle through which any thread can read a pacer's statistics.
#[derive(Clone, Debug)]
pub struct TickMeter {
    samples: Arc<Mutex<Samples>>,
}

fn slide(window: &mut VecDeque<Duration>, length: usize, sample: Duration) {
    if window.len() == length {
        window.pop_front();
    }
    window.push_back(sample);
}

impl TickMeter {
    pub(super) fn new() -> Self {
        let samples = Samples {
            ticks: 0,
            dropped: 0,
            gaps: VecDeque::with_capacity(RATE_WINDOW_TICKS),
            durations: VecDeque::with_capacity(SPREAD_WINDOW_TICKS),
            lateness: VecDeque::with_capacity(SPREAD_WINDOW_TICKS),
        };
        Self { samples: Arc::new(Mutex::new(samples)) }
    }

    /// The figures as of the last finished tick.
    pub fn stats(&self) -> TickStats {
        // Sorting happens on a copy, so that a reader never makes the tick thread wait for it.
        let Samples { ticks, dropped, gaps, durations, lateness } = self.samples.lock().clone();
        let span = gaps.iter().sum::<Duration>().as_secs_f64();
        TickStats {
            ticks,
            dropped,
            measured_rate: if span > 0.0 { gaps.len() as f64 / span } else { 0.0 },
            duration: Spread::of(durations),
            lateness: Spread::of(lateness),
        }
    }

    pub(super) fn record(&self, gap: Option<Duration>, duration: Duration, lateness: Duration) {
        let mut samples = self.samples.lock();
        samples.ticks += 1;
        if let Some(gap) = gap {
            slide(&mut samples.gaps, RATE_WINDOW_TICKS - 1, gap);
        }
        slide(&mut samples.durations, SPREAD_WINDOW_TICKS, duration);
        slide(&mut samples.lateness, SPREAD_WINDOW_TICKS, lateness);
    }

    pub(super) fn record_dropped(&self, total: u64) {
        self.samples.lock().dropped = total;
    }
}
