//! The hard limits of one system, as they follow from the config.

use std::time::Duration;

use super::{Failure, FaultKind};
use crate::config::{Limits, Rules};

/// Something that a run has a limited amount of. [`Quota::new`] gives the limits in this order.
///
/// A start-up system gets more of those from `Commands` on in any tick, and of those before it only in tick 0.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Meter {
    Fuel,
    Nanos,
    Commands,
    Events,
    Lookups,
    Bytes,
    Messages,
    Asks,
}

/// Counted from the last variant.
pub(super) const METERS: usize = Meter::Asks as usize + 1;

/// The extra limits on a limited plugin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SandboxLimits {
    /// The plugin's part of a tick, and of each total.
    pub share: f64,
    pub may_despawn: bool,
}

/// What all systems of one plugin may have between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Totals {
    pub entities: u64,
    pub world_bytes: u64,
    pub memory_bytes: u64,
    pub archetypes: u64,
    pub compile_bytes: u64,
    pub compile_seconds: u64,
}

impl Totals {
    pub(crate) fn new(limits: &Limits, sandbox: Option<SandboxLimits>) -> Self {
        let part = |total: u64| (total as f64 * sandbox.map_or(1.0, |it| it.share)).ceil() as u64;
        Self {
            entities: part(limits.entities_per_plugin),
            world_bytes: part(u64::from(limits.world_mb_per_plugin) << 20),
            memory_bytes: part(u64::from(limits.memory_mb_per_plugin) << 20),
            archetypes: part(limits.archetypes_per_plugin.into()),
            compile_bytes: part(u64::from(limits.compile_mb) << 20),
            compile_seconds: part(limits.compile_seconds.into()),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Quota {
    pub call_fuel: u64,
    pub call_time: Duration,
    pub memory_bytes: u64,
    pub totals: Totals,
    pub log_lines: u32,
    pub rules: Rules,
    /// Indexed by `Meter`.
    per_run: [u64; METERS],
    run_time_setting: &'static str,
}

impl Quota {
    /// A limited plugin's whole run gets the time of one call, so that it cannot cost a tick.
    pub(crate) fn new(limits: &Limits, rules: Rules, sandbox: Option<SandboxLimits>) -> Self {
        let (run_ms, run_time_setting) = match sandbox {
            Some(_) if limits.call_ms < limits.run_ms => (limits.call_ms, "call_ms"),
            _ => (limits.run_ms, "run_ms"),
        };
        Self {
            call_fuel: limits.fuel_per_call,
            call_time: Duration::from_millis(limits.call_ms.into()),
            memory_bytes: u64::from(limits.memory_mb) << 20,
            totals: Totals::new(limits, sandbox),
            log_lines: limits.log_lines_per_second,
            rules,
            per_run: [
                limits.fuel_per_run,
                u64::from(run_ms) * 1_000_000,
                limits.commands_per_run,
                limits.events_per_run,
                limits.lookups_per_run,
                u64::from(limits.transfer_mb_per_run) << 20,
                limits.messages_per_run,
                limits.asks_per_run,
            ],
            run_time_setting,
        }
    }

    pub(crate) fn run_time(&self) -> Duration {
        Duration::from_nanos(self.per_run(Meter::Nanos))
    }

    pub(super) fn with_more_work(mut self, factor: u32) -> Self {
        for it in self.per_run[Meter::Commands as usize..].iter_mut() {
            *it *= u64::from(factor);
        }
        self
    }

    pub(super) fn with_more_time(mut self, factor: u32) -> Self {
        for it in self.per_run[..Meter::Commands as usize].iter_mut() {
            *it *= u64::from(factor);
        }
        Self {
            call_fuel: self.call_fuel * u64::from(factor),
            call_time: self.call_time * factor,
            ..self
        }
    }

    #[inline]
    pub(super) fn per_run(&self, meter: Meter) -> u64 {
        self.per_run[meter as usize]
    }

    #[cold]
    pub(super) fn exhausted(&self, meter: Meter) -> Failure {
        let limit = self.per_run(meter);
        let (kind, limit, unit, setting) = match meter {
            Meter::Fuel => (FaultKind::Fuel, limit, "fuel", "fuel_per_run"),
            Meter::Nanos => (FaultKind::Time, limit / 1_000_000, "ms", self.run_time_setting),
            Meter::Commands => (FaultKind::Quota, limit, "commands", "commands_per_run"),
            Meter::Events => (FaultKind::Quota, limit, "events", "events_per_run"),
            Meter::Messages => (FaultKind::Quota, limit, "messages", "messages_per_run"),
            Meter::Asks => (FaultKind::Quota, limit, "asks", "asks_per_run"),
            Meter::Lookups => (FaultKind::Quota, limit, "look-ups", "lookups_per_run"),
            Meter::Bytes => (FaultKind::Quota, limit >> 20, "MiB of data", "transfer_mb_per_run"),
        };
        Failure::over_limit(kind, format_args!("the run used more than {limit} {unit}"), setting)
    }
}
