//! One side's turn in a race. The LuaJIT package includes this same file.

use std::time::{Duration, Instant};

const TURN: Duration = Duration::from_millis(15);

/// Repeats the work for a short while, and gives the microseconds that one run takes.
pub fn turn(mut work: impl FnMut()) -> f64 {
    // The first run pays for the cache that the other side has just used.
    work();
    let (start, mut runs) = (Instant::now(), 0);
    while start.elapsed() < TURN {
        work();
        runs += 1;
    }
    start.elapsed().as_secs_f64() * 1e6 / f64::from(runs)
}
