//! Ways to measure on a machine whose speed drifts.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples[samples.len() / 2]
}

/// Medians: of the turns' ratios, and of each side's microseconds.
pub struct Race {
    pub ratio: f64,
    pub ours: f64,
    pub peer: f64,
}

/// Times two things in short turns, so that a drifting machine slows both.
pub fn race(mut ours: impl FnMut(), mut peer: impl FnMut()) -> Race {
    const TURNS: usize = 61;
    const TURN: Duration = Duration::from_millis(15);
    let turn = |work: &mut dyn FnMut()| {
        // The first run pays for the cache that the other side has just used.
        work();
        let (start, mut runs) = (Instant::now(), 0);
        while start.elapsed() < TURN {
            work();
            runs += 1;
        }
        start.elapsed().as_secs_f64() * 1e6 / f64::from(runs)
    };
    let turns: Vec<(f64, f64)> = (0..TURNS).map(|_| (turn(&mut ours), turn(&mut peer))).collect();
    let median = |of: fn(&(f64, f64)) -> f64| {
        let mut values: Vec<f64> = turns.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[TURNS / 2]
    };
    Race {
        ratio: median(|(ours, peer)| ours / peer),
        ours: median(|turn| turn.0),
        peer: median(|turn| turn.1),
    }
}

/// A number from `/proc/self/status`, such as `VmRSS` in KiB.
pub fn process_status(name: &str) -> Result<u64> {
    let status =
        std::fs::read_to_string("/proc/self/status").context("this measurement needs Linux")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
        .context("there is no such line")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}

pub fn resident_mib() -> Result<f64> {
    Ok(process_status("VmRSS")? as f64 / 1024.0)
}

/// By nearest rank.
pub fn p99(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples[(samples.len() * 99).div_ceil(100) - 1]
}
