//! Ways to measure on a machine whose speed drifts.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::turn::turn;

pub const TURNS: usize = 61;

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

impl Race {
    /// Each of the `turns` is our microseconds and the peer's.
    pub fn of(turns: &[(f64, f64)]) -> Self {
        let median = |of: fn(&(f64, f64)) -> f64| {
            let mut values: Vec<f64> = turns.iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Self {
            ratio: median(|(ours, peer)| ours / peer),
            ours: median(|turn| turn.0),
            peer: median(|turn| turn.1),
        }
    }
}

/// Times two things in short turns, so that a drifting machine slows both.
pub fn race(mut ours: impl FnMut(), mut peer: impl FnMut()) -> Race {
    let turns: Vec<_> = (0..TURNS).map(|_| (turn(&mut ours), turn(&mut peer))).collect();
    Race::of(&turns)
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
