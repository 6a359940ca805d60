//! What all calls of one run share.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    Failure, FaultKind, Quota, System,
    call::{LogGate, OwnCommit},
    host_fuel,
    quota::{METERS, Meter},
    selection::Selection,
};
use crate::{
    data::world::{EventBatch, IdLane},
    timing::overload::LoadState,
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
    /// The simulated time of all earlier ticks, which timers go by.
    pub(crate) simulated_ns: u64,
    pub(crate) seed: u64,
    /// How many players have joined and not left.
    pub(crate) players: usize,
}

impl Moment {
    /// What one tick simulates.
    pub(crate) fn tick_ns(&self) -> u64 {
        (self.fixed_dt * 1e9).round() as u64
    }
}

/// One run of one system. It is filled in again for the next.
pub(crate) struct Run {
    pub system: Arc<System>,
    pub moment: Moment,
    pub selection: Selection,
    /// One for each of the system's `consumes`.
    pub event_batches: Vec<EventBatch>,
    /// For each of the system's `searches`, whether a batch has brought its index up to date. It then
    /// stays so for the run, also where a checkerboard's first pass moves entities.
    pub(super) has_searched: Vec<AtomicBool>,
    /// One for each port that writes by id. It lasts from run to run.
    pub(super) own_commits: Mutex<Vec<OwnCommit>>,
    pub ids: Option<IdLane>,
    /// The earliest batch that has failed so far, after which the others may as well stop.
    pub first_failed_batch: AtomicUsize,
    spent: [AtomicU64; METERS],
    /// Fuel for the host's work that no meter counts.
    unmetered_fuel: AtomicU64,
    pub(super) log_gate: Mutex<LogGate>,
}

impl Run {
    pub(crate) fn new(system: Arc<System>) -> Self {
        Self {
            event_batches: system.consumes.iter().map(|_| EventBatch::default()).collect(),
            has_searched: system.searches.iter().map(|_| AtomicBool::new(false)).collect(),
            own_commits: Mutex::new(OwnCommit::all_of(&system)),
            system,
            moment: Moment::default(),
            selection: Selection::default(),
            ids: None,
            first_failed_batch: AtomicUsize::new(usize::MAX),
            spent: Default::default(),
            unmetered_fuel: AtomicU64::new(0),
            log_gate: Mutex::default(),
        }
    }

    pub(crate) fn reset(&mut self, moment: &Moment, ids: Option<IdLane>) {
        self.moment = *moment;
        self.ids = ids;
        self.selection.clear();
        for events in &mut self.event_batches {
            (events.count, events.numbers) = (0, 0..0);
        }
        for has_searched in &mut self.has_searched {
            *has_searched.get_mut() = false;
        }
        *self.first_failed_batch.get_mut() = usize::MAX;
        self.spent = Default::default();
        *self.unmetered_fuel.get_mut() = 0;
    }

    #[inline]
    pub(crate) fn quota(&self) -> &Quota {
        if self.moment.tick == 0 { &self.system.first_tick_quota } else { &self.system.quota }
    }

    /// Whether its calls together have used up its time.
    pub(crate) fn is_out_of_time(&self) -> bool {
        self.spent[Meter::Nanos as usize].load(Relaxed) > self.quota().per_run(Meter::Nanos)
    }

    pub(crate) fn own_fuel(&self) -> u64 {
        self.spent[Meter::Fuel as usize].load(Relaxed)
    }

    /// The fuel that its own code burnt, and that of the host's work for it.
    pub(crate) fn fuel_spent(&self) -> u64 {
        self.own_fuel() + self.host_fuel()
    }

    /// The fuel of the host's work for it. No limit on fuel counts this, as the work has its own.
    pub(crate) fn host_fuel(&self) -> u64 {
        // The charge that broke a limit was for work that was never done.
        let done = |meter: Meter| match self.spent[meter as usize].load(Relaxed) {
            0 => 0,
            spent => spent.min(self.quota().per_run(meter)),
        };
        let metered =
            host_fuel::METERED.iter().map(|&(meter, price)| done(meter).saturating_mul(price));
        let rest = self.unmetered_fuel.load(Relaxed) + host_fuel::for_bytes(done(Meter::Bytes));
        metered.fold(rest, u64::saturating_add)
    }

    /// Charges for the keys of indexes that its writes change, each of which counts as a command.
    pub(crate) fn charge_keys(&self, count: u64) -> Result<(), Failure> {
        self.charge(Meter::Commands, count).map_err(|_| {
            let limit = self.quota().per_run(Meter::Commands);
            let what = format_args!(
                "the run made more than {limit} commands and changes of indexed fields"
            );
            Failure::over_limit(FaultKind::Quota, what, "commands_per_run")
        })?;
        self.add_host_fuel(count * host_fuel::KEY);
        Ok(())
    }

    /// Calls `rerun` with nothing spent yet, and then forgets what that has spent.
    pub(crate) fn unmetered<T>(&self, rerun: impl FnOnce() -> T) -> T {
        let meters = || self.spent.iter().chain([&self.unmetered_fuel]);
        let spent: Vec<u64> = meters().map(|it| it.swap(0, Relaxed)).collect();
        let result = rerun();
        for (meter, spent) in meters().zip(spent) {
            meter.store(spent, Relaxed);
        }
        result
    }

    /// The part of the host's fuel that is for its commands.
    pub(crate) fn commands_fuel(&self) -> u64 {
        self.spent[Meter::Commands as usize].load(Relaxed) * host_fuel::COMMAND
    }

    #[inline]
    pub(super) fn add_host_fuel(&self, fuel: u64) {
        self.unmetered_fuel.fetch_add(fuel, Relaxed);
    }

    /// Totals are sums, so whether a run breaks a limit does not depend on who ran what first.
    #[inline]
    pub(super) fn charge(&self, meter: Meter, amount: u64) -> Result<(), Failure> {
        let limit = self.quota().per_run(meter);
        let before = self.spent[meter as usize].fetch_add(amount, Relaxed);
        if before.saturating_add(amount) <= limit {
            Ok(())
        } else {
            Err(self.quota().exhausted(meter))
        }
    }
}
