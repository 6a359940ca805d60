//! What all calls of one run share.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::{Mutex, RwLock};

use super::{Failure, FaultKind, System, call::LogGate, selection::Selection};
use crate::{
    config::Limits,
    overload::LoadState,
    world::{EventLot, IdLane, NearbyIndex},
};

/// The tick that is running, as systems see it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Moment {
    /// Ticks that ran before this one.
    pub tick: u64,
    /// Seconds that one tick simulates.
    pub fixed_dt: f64,
    /// The wall time that the tick stands for.
    pub real_time: Duration,
    /// When the tick began, as time since 1970 UTC.
    pub utc: Duration,
    /// The overload state that it runs in.
    pub load: LoadState,
    /// The real time of all earlier ticks.
    pub(crate) uptime: Duration,
}

/// Something that a run has a limited amount of.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Meter {
    Fuel,
    Nanos,
    Commands,
    Events,
    Lookups,
    Bytes,
}

const METERS: usize = 6;

/// One system's hard limits.
#[derive(Clone, Debug)]
pub(crate) struct Quota {
    pub call_fuel: u64,
    pub call_time: Duration,
    pub memory_bytes: usize,
    /// Indexed by `Meter`.
    per_run: [u64; METERS],
}

impl Quota {
    pub(crate) fn new(limits: &Limits, startup: bool) -> Self {
        let factor = if startup { limits.startup_factor } else { 1 };
        let per_run = [
            limits.fuel_per_run,
            u64::from(limits.run_ms) * 1_000_000,
            limits.commands_per_run,
            limits.events_per_run,
            limits.lookups_per_run,
            u64::from(limits.transfer_mb_per_run) << 20,
        ];
        Self {
            call_fuel: limits.fuel_per_call * u64::from(factor),
            call_time: Duration::from_millis(limits.call_ms.into()) * factor,
            memory_bytes: usize::try_from(u64::from(limits.memory_mb) << 20).unwrap_or(usize::MAX),
            per_run: per_run.map(|limit| limit * u64::from(factor)),
        }
    }
}

/// One run of one system. It is filled in again for the next.
pub(crate) struct Run {
    pub system: Arc<System>,
    pub moment: Moment,
    pub selection: Selection,
    /// One for each of the system's `consumes`.
    pub lots: Vec<EventLot>,
    /// One for each of the system's `searches`, built by the first batch that needs it.
    pub(super) indexes: Vec<RwLock<NearbyIndex>>,
    pub ids: Option<IdLane>,
    /// Some batch has failed, so the others may as well stop.
    pub doomed: AtomicBool,
    spent: [AtomicU64; METERS],
    pub(super) log_gate: Mutex<LogGate>,
}

impl Run {
    pub(crate) fn new(system: Arc<System>) -> Self {
        Self {
            lots: system.consumes.iter().map(|_| EventLot::default()).collect(),
            indexes: (0..system.searches).map(|_| RwLock::default()).collect(),
            system,
            moment: Moment::default(),
            selection: Selection::default(),
            ids: None,
            doomed: AtomicBool::new(false),
            spent: Default::default(),
            log_gate: Mutex::default(),
        }
    }

    pub(crate) fn reset(&mut self, moment: &Moment, ids: Option<IdLane>) {
        self.moment = *moment;
        self.ids = ids;
        self.selection.clear();
        self.indexes.iter_mut().for_each(|index| index.get_mut().is_built = false);
        self.doomed = AtomicBool::new(false);
        self.spent = Default::default();
    }

    pub(crate) fn fuel_spent(&self) -> u64 {
        self.spent[Meter::Fuel as usize].load(Relaxed)
    }

    /// Totals are sums, so whether a run breaks a limit does not depend on who ran what first.
    #[inline]
    pub(super) fn charge(&self, meter: Meter, amount: u64) -> Result<(), Failure> {
        let limit = self.system.quota.per_run[meter as usize];
        let before = self.spent[meter as usize].fetch_add(amount, Relaxed);
        if before.saturating_add(amount) <= limit { Ok(()) } else { Err(exhausted(meter, limit)) }
    }
}

#[cold]
fn exhausted(meter: Meter, limit: u64) -> Failure {
    let (kind, limit, unit, setting) = match meter {
        Meter::Fuel => (FaultKind::Fuel, limit, "fuel", "fuel_per_run"),
        Meter::Nanos => (FaultKind::Time, limit / 1_000_000, "ms", "run_ms"),
        Meter::Commands => (FaultKind::Quota, limit, "commands", "commands_per_run"),
        Meter::Events => (FaultKind::Quota, limit, "events", "events_per_run"),
        Meter::Lookups => (FaultKind::Quota, limit, "look-ups", "lookups_per_run"),
        Meter::Bytes => (FaultKind::Quota, limit >> 20, "MiB of data", "transfer_mb_per_run"),
    };
    Failure::over_limit(kind, format_args!("the run used more than {limit} {unit}"), setting)
}
