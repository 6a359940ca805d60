//! Hosts for the plugins in `tests/peers/guests`.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use tickwright::{Host, build::Built};

use crate::support::build;

static GUESTS: LazyLock<Built> = LazyLock::new(|| build("tests/peers/guests"));

/// The settings of a workload that searches. A wide position has two arrays, so the axes are named.
pub const SPACE: &str = "space = { position = 'position', axes = ['xy[0]', 'xy[1]'] }\n";

/// The deadline is still checked, at the same cost. It is long so that a large variant or a busy
/// machine gives a figure and not a fault.
const DEADLINE: &str = "limits.call_ms = 60_000\nlimits.run_ms = 60_000\n";

/// A host with one worker, whose first tick has run the start-up systems.
pub fn host(plugins: &[&str], settings: &str) -> Result<Host> {
    let mut builder = Host::builder().config(format!("workers = 1\n{DEADLINE}{settings}").parse()?);
    for &name in plugins {
        builder = builder.plugin(name, &GUESTS.plugins()[name][..]);
    }
    let mut host = builder.build()?;
    run(&mut host, 1)?;
    Ok(host)
}

/// Runs ticks, and stops at a fault.
pub fn run(host: &mut Host, ticks: u32) -> Result<()> {
    for _ in 0..ticks {
        let faults = &host.tick().faults;
        ensure!(faults.is_empty(), "a system faulted: {faults:?}");
    }
    Ok(())
}
