//! What the tick thread leaves for the admin API to read. Readers copy it, and format it elsewhere.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{event::DriverEvent, history::EventHistory, settings_diff::changed_settings};
use crate::{
    config::{Config, Priority},
    host::Host,
    persistence::status::StorageStatus,
    simulation::{Account, Characters, Deployed, Loaded, TickReport, Track},
    systems::{
        executor::{Outcome, Skip, SystemReport, Upkeep},
        schedule::Plan,
    },
    timing::{
        clock::{Pacer, Sprint, TickSlot},
        overload::{Level, LoadState},
    },
    util::text::{plugin_of, printable},
};

const MAX_TICKS: usize = 3600;
const MAX_FAULT_BYTES: usize = 400;
const MAX_SLOWEST: usize = 16;
const SLOWEST_AGE: Duration = Duration::from_secs(300);
/// The time constant of the moving means.
const MEAN_WINDOW: Duration = Duration::from_secs(1);
const QUEUE_PERIOD: Duration = Duration::from_millis(100);
const ACCOUNT_PERIOD: Duration = Duration::from_millis(500);

/// The shard as of the last turn of its loop.
#[derive(Clone, Default)]
pub(crate) struct Status {
    /// When that turn was. `None` before the first.
    pub seen_at: Option<Duration>,
    pub tick: u64,
    pub is_frozen: bool,
    pub steps: u64,
    pub is_ready: bool,
    pub saves: bool,
    pub storage: StorageStatus,
    pub characters: CharacterCounts,
    pub rate: f64,
    pub load: LoadState,
    pub sprint: Option<Sprint>,
    pub entities: usize,
    pub totals: Totals,
}

impl Status {
    /// The clock's measured rate, or 0 while no tick runs.
    pub(crate) fn present_rate(&self, measured: f64) -> f64 {
        if self.is_frozen && self.steps == 0 { 0.0 } else { measured }
    }

    /// How long the oldest checkpoint that is not on disk has waited.
    pub(crate) fn log_lag(&self, now: Duration) -> Duration {
        self.storage.behind_since.map_or(Duration::ZERO, |it| now.saturating_sub(it))
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct CharacterCounts {
    pub held: usize,
    pub loading: usize,
    pub releasing: usize,
    pub is_store_down: bool,
}

impl CharacterCounts {
    fn of(Characters { held, loading, released, is_store_down, .. }: &Characters) -> Self {
        let (held, loading, releasing) = (held.len(), loading.len(), released.len());
        Self { held, loading, releasing, is_store_down: *is_store_down }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub time: Duration,
    pub faults: u64,
    pub deploys: u64,
    pub rejections: u64,
    pub rollbacks: u64,
    pub dropped_events: u64,
    pub stale_commands: u64,
    pub refused_commands: u64,
    pub snapshots: u64,
    pub failed_snapshots: u64,
    pub is_drain_overdue: bool,
}

#[derive(Clone, Default)]
pub(crate) struct SystemMeter {
    pub name: Arc<str>,
    /// Its latest outcome, other than waiting for its divisor.
    pub outcome: Outcome,
    pub limited: bool,
    /// Seconds, fuel and entities in a tick, lately.
    pub means: [f64; 3],
    pub time: Duration,
    pub fuel: u64,
    pub memory: u64,
    pub backlog: u64,
    pub runs: u64,
    pub faults: u64,
    pub overruns: u64,
    pub missed_events: u64,
    pub skips: [u64; Skip::ALL.len()],
    /// Whether its latest run was a fault.
    pub is_failing: bool,
    /// The start of its latest fault's message.
    pub last_fault: Option<Arc<str>>,
}

#[derive(Clone, Default)]
pub(crate) struct Meters {
    pub plan: Arc<Plan>,
    pub plugins: Arc<[Loaded]>,
    /// In plan order.
    pub systems: Vec<SystemMeter>,
    /// Seconds in a tick, lately.
    pub tracks: [f64; Track::ALL.len()],
    pub accounts: Arc<[Account]>,
    /// By plugin, the seconds and fuel that it costs in a tick outside its own runs, lately.
    pub upkeep: BTreeMap<Arc<str>, [f64; 2]>,
    /// Events that wait, by name.
    pub queues: Arc<[(String, usize)]>,
}

impl Meters {
    /// The systems that keep the shard from being ready.
    pub(crate) fn failing_critical(&self) -> Vec<Arc<str>> {
        let all = self.systems.iter().zip(&self.plan.systems);
        let failing =
            all.filter(|(it, planned)| it.is_failing && planned.priority == Priority::Critical);
        failing.map(|(it, _)| it.name.clone()).collect()
    }

    /// The system with the most time lately, or the limited plugin if its upkeep has had more.
    pub(crate) fn costliest(&self) -> Option<Arc<str>> {
        let running = self.systems.iter().filter(|it| it.runs + it.faults > 0);
        let upkeep =
            self.upkeep.iter().map(|(plugin, means)| (plugin, means[0])).filter(|it| it.1 > 0.0);
        let all = running.map(|it| (&it.name, it.means[0])).chain(upkeep);
        all.max_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0.clone())
    }

    /// A plugin's seconds and fuel in a tick lately, of its systems and its upkeep.
    pub(crate) fn cost_of(&self, plugin: &str) -> [f64; 2] {
        let own = self.systems.iter().filter(|it| plugin_of(&it.name) == plugin);
        own.fold(self.upkeep_of(plugin), |[time, fuel], it| {
            [time + it.means[0], fuel + it.means[1]]
        })
    }

    pub(crate) fn upkeep_of(&self, plugin: &str) -> [f64; 2] {
        self.upkeep.get(plugin).copied().unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TickSample {
    pub tick: u64,
    pub duration: Duration,
    pub late: Duration,
    pub budget: Duration,
    pub load: LoadState,
}

pub(crate) struct SlowTick {
    pub utc: Duration,
    pub report: TickReport,
}

#[derive(Default)]
pub(crate) struct Telemetry {
    pub status: Status,
    pub meters: Meters,
    pub ticks: VecDeque<TickSample>,
    pub history: EventHistory,
    /// Slowest first.
    pub slowest: Vec<Arc<SlowTick>>,
    /// The settings as of the last deploy that changed them.
    config: Arc<Config>,
    utc: Duration,
    queues_due: Duration,
    accounts_due: Duration,
}

#[derive(Clone, Default)]
pub(crate) struct Monitor(Arc<Mutex<Telemetry>>);

impl Monitor {
    pub(super) fn new(host: &Host, first_event: Option<Value>) -> Self {
        let mut telemetry = Telemetry { config: host.door().config(), ..Telemetry::default() };
        telemetry.follow_plan(host);
        if let Some(event) = first_event {
            telemetry.note(event);
        }
        Self(Arc::new(Mutex::new(telemetry)))
    }

    /// Lets `copy` read the telemetry. The tick thread waits meanwhile, so `copy` should do no more than that.
    pub(crate) fn read<T>(&self, copy: impl FnOnce(&Telemetry) -> T) -> T {
        copy(&self.0.lock())
    }

    pub(super) fn refresh(&self, host: &Host, pacer: &Pacer) {
        let (telemetry, now) = (&mut *self.0.lock(), host.clock().now());
        telemetry.utc = host.clock().utc();
        let status = Status {
            seen_at: Some(now),
            tick: host.ticks(),
            is_frozen: pacer.is_frozen(),
            steps: pacer.steps_left(),
            is_ready: host.is_ready(),
            saves: host.saves(),
            storage: host.storage_status(),
            characters: CharacterCounts::of(host.characters()),
            rate: pacer.rate(),
            load: host.load_state(),
            sprint: pacer.sprint(),
            entities: host.world().entity_count(),
            totals: telemetry.status.totals,
        };
        let before = std::mem::replace(&mut telemetry.status, status);
        telemetry.note_outages(&before);
        if now >= telemetry.queues_due {
            let world = host.world();
            telemetry.meters.queues = world
                .events()
                .iter()
                .map(|&it| (world.catalog().layout(it).name.clone(), world.queue(it).waiting()))
                .collect();
            telemetry.queues_due = now + QUEUE_PERIOD;
        }
        if now >= telemetry.accounts_due {
            telemetry.meters.accounts = host.accounts().into();
            telemetry.accounts_due = now + ACCOUNT_PERIOD;
        }
    }

    pub(super) fn observe(&self, event: DriverEvent<'_>) {
        let mut history = if matches!(event, DriverEvent::Heartbeat { .. }) {
            Vec::new()
        } else {
            event.to_json()
        };
        let telemetry = &mut *self.0.lock();
        let totals = &mut telemetry.status.totals;
        match event {
            DriverEvent::Ticked { host, slot } => telemetry.take_tick(host, slot),
            DriverEvent::Deployed { host, deploy } => {
                match deploy.rollback {
                    Some(_) => totals.rollbacks += 1,
                    None => totals.deploys += 1,
                }
                totals.rejections += deploy.refused.len() as u64;
                telemetry.follow_plan(host);
                telemetry.explain_deploy(host, deploy, &mut history);
            }
            DriverEvent::Rejected { .. } => totals.rejections += 1,
            DriverEvent::Saved { outcome: Ok(_), .. } => totals.snapshots += 1,
            DriverEvent::Saved { .. } => totals.failed_snapshots += 1,
            DriverEvent::DrainOverdue { .. } => totals.is_drain_overdue = true,
            _ => {}
        }
        for event in history {
            telemetry.note(event);
        }
    }

    /// Shows a switch at once, since a frozen shard has no tick to show it.
    pub(crate) fn switched(&self, name: &str, on: bool) {
        let telemetry = &mut *self.0.lock();
        for system in telemetry
            .meters
            .systems
            .iter_mut()
            .filter(|it| *it.name == *name || plugin_of(&it.name) == name)
        {
            system.outcome = if on { Outcome::Ran } else { Outcome::Skipped(Skip::Disabled) };
        }
        telemetry.note_now(json!({"event": "switched", "system": name, "on": on}));
    }

    /// Adds something that the operator did to the history.
    pub(crate) fn note(&self, event: Value) {
        self.0.lock().note_now(event);
    }
}

impl Telemetry {
    fn note(&mut self, event: Value) {
        self.history.push(event, self.utc);
    }

    fn note_now(&mut self, mut event: Value) {
        event["tick"] = self.status.tick.into();
        self.note(event);
    }

    /// Notes that the log or the store of characters has stopped working, or works again.
    fn note_outages(&mut self, before: &Status) {
        let is_failing = self.status.storage.is_log_failing;
        if is_failing != before.storage.is_log_failing {
            self.note_now(json!({"event": if is_failing { "log-failing" } else { "log-working" }}));
        }
        let is_down = self.status.characters.is_store_down;
        if is_down != before.characters.is_store_down {
            self.note_now(json!({"event": if is_down { "store-down" } else { "store-up" }}));
        }
    }

    /// Adds to a deploy's events whether they are of a rollback, and which settings have changed.
    fn explain_deploy(&mut self, host: &Host, deploy: &Deployed, events: &mut [Value]) {
        for event in events {
            event["rollback"] = deploy.rollback.is_some().into();
            if event["event"] == "config" {
                let before = std::mem::replace(&mut self.config, host.door().config());
                event["settings"] = changed_settings(&before, &self.config).into();
            }
        }
    }

    /// A system keeps its meters by name, for as long as it is in the plan.
    fn follow_plan(&mut self, host: &Host) {
        let mut old: BTreeMap<Arc<str>, SystemMeter> =
            self.meters.systems.drain(..).map(|it| (it.name.clone(), it)).collect();
        let meter = |name: &Arc<str>| {
            old.remove(name)
                .unwrap_or_else(|| SystemMeter { name: name.clone(), ..SystemMeter::default() })
        };
        self.meters.systems = host.plan().systems.iter().map(|it| &it.name).map(meter).collect();
        self.meters.plan = host.shared_plan().clone();
        self.meters.plugins = host.plugins().into();
        let Meters { accounts, upkeep, .. } = &mut self.meters;
        *accounts = host.accounts().into();
        upkeep.retain(|plugin, _| accounts.iter().any(|it| it.plugin == **plugin));
        self.utc = host.clock().utc();
    }

    fn take_tick(&mut self, host: &Host, slot: &TickSlot) {
        let report = host.report();
        let weight = slot
            .real_time
            .div_duration_f64(MEAN_WINDOW)
            .max(1.0 / (self.ticks.len() + 1) as f64)
            .min(1.0);
        for (meter, system) in self.meters.systems.iter_mut().zip(&report.systems) {
            meter.take(system, weight, report.load.level > Level::Normal);
        }
        for fault in &report.faults {
            if let Some(meter) = self.meters.systems.iter_mut().find(|it| it.name == fault.system) {
                meter.last_fault = Some(Arc::from(&*printable(&fault.message, MAX_FAULT_BYTES)));
            }
        }
        for (mean, &track) in self.meters.tracks.iter_mut().zip(Track::ALL) {
            *mean += weight * (report.track(track).as_secs_f64() - *mean);
        }
        for mean in self.meters.upkeep.values_mut().flatten() {
            *mean -= weight * *mean;
        }
        for Upkeep { plugin, time, fuel } in host.upkeep() {
            let means = self.meters.upkeep.entry(plugin.clone()).or_default();
            *means = [means[0] + weight * time.as_secs_f64(), means[1] + weight * *fuel as f64];
        }
        let totals = &mut self.status.totals;
        totals.time += report.duration;
        totals.faults += report.faults.len() as u64;
        totals.dropped_events += report.dropped_events;
        totals.stale_commands += report.stale_commands;
        totals.refused_commands += report.refused_commands;
        self.status.tick = host.ticks();
        self.status.load = host.load_state();
        self.status.entities = host.world().entity_count();
        self.status.seen_at = Some(report.start + report.duration);

        self.ticks.drain(..(self.ticks.len() + 1).saturating_sub(MAX_TICKS));
        let budget = slot.base_interval * report.load.multiplier;
        self.ticks.push_back(TickSample {
            tick: report.tick,
            duration: report.duration,
            late: slot.late,
            budget,
            load: report.load,
        });

        self.slowest.retain(|it| it.report.start + SLOWEST_AGE > report.start);
        let rank = self.slowest.partition_point(|it| it.report.duration >= report.duration);
        if rank < MAX_SLOWEST {
            self.slowest.truncate(MAX_SLOWEST - 1);
            self.slowest.insert(
                rank,
                SlowTick { utc: host.clock().utc(), report: report.timings() }.into(),
            );
        }
    }
}

impl SystemMeter {
    fn take(&mut self, report: &SystemReport, weight: f64, is_overloaded: bool) {
        for (mean, now) in self.means.iter_mut().zip([
            report.time.as_secs_f64(),
            report.fuel as f64,
            report.entities as f64,
        ]) {
            *mean += weight * (now - *mean);
        }
        match report.outcome {
            Outcome::Ran => self.runs += 1,
            Outcome::Faulted => self.faults += 1,
            Outcome::Skipped(why) => self.skips[why as usize] += 1,
        }
        // A throttled system runs on some ticks, and is throttled all the same.
        let is_still_throttled = is_overloaded
            && (self.outcome, report.outcome) == (Outcome::Skipped(Skip::Throttled), Outcome::Ran);
        if report.outcome != Outcome::Skipped(Skip::Divisor) && !is_still_throttled {
            self.outcome = report.outcome;
        }
        self.time += report.time;
        self.fuel = self.fuel.saturating_add(report.fuel);
        self.missed_events += report.missed_events;
        self.memory = report.memory;
        self.backlog = report.backlog;
        self.overruns = report.overruns;
        self.limited = report.limited;
        self.is_failing = report.failing;
    }
}
