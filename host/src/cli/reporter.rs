//! Tells what a running host does: in the log, as JSON lines, and on the status line.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tickwright::{
    Deployed, Host, LevelChange, Loaded, Note, NoteKind, Outcome, Rejection, Remote, Rollback,
    Signal, Skip, SystemReport,
};

use crate::console::Console;

const STATUS_PERIOD: Duration = Duration::from_millis(250);
const STRAIN_WARNING_PERIOD: Duration = Duration::from_secs(30);
const LOSS_WARNING_PERIOD: Duration = Duration::from_secs(5);

pub struct Reporter {
    console: Console,
    json: bool,
    remote: Remote,
    ticks: u64,
    faults: u64,
    /// Those of the present plan, which have been logged.
    notes: Vec<Note>,
    /// `None` if there is no terminal.
    next_status: Option<Instant>,
    /// Events and commands lost since the last warning.
    lost: (u64, u64),
    next_loss_warning: Instant,
    /// The systems that were lately said to be over their budget or share, and when.
    strained: BTreeMap<Arc<str>, Instant>,
}

impl Reporter {
    pub fn new(console: Console, json: bool, remote: Remote) -> Self {
        let now = Instant::now();
        let next_status = console.shows_status().then_some(now);
        Self {
            console,
            json,
            remote,
            ticks: 0,
            faults: 0,
            notes: Vec::new(),
            next_status,
            lost: (0, 0),
            next_loss_warning: now,
            strained: BTreeMap::new(),
        }
    }

    fn event(&self, object: impl FnOnce() -> Value) {
        if self.json {
            self.console.offer(object().to_string());
        }
    }

    pub fn ready(&self, host: &Host) {
        match host.plan().systems.len() {
            0 => tracing::warn!("there are no systems to run; put *.wasm plugins in the folder"),
            count => tracing::info!("running {count} systems at {} Hz", host.config().tick.rate),
        }
        self.event(|| json!({"event": "ready", "admin": null, "listen": null}));
    }

    pub fn deployed(&mut self, host: &Host, deploy: &Deployed) {
        let tick = deploy.tick;
        if let Some(rollback) = &deploy.rollback {
            let culprit = match rollback {
                Rollback::Fault(fault) => Some(fault),
                _ => None,
            };
            let reason = culprit.map_or("the operator asked".to_owned(), |it| {
                format!("`{}` faulted on probation", it.system)
            });
            tracing::warn!(tick, "rolled a deploy back, as {reason}");
            let plugins: Vec<&String> =
                deploy.loaded.iter().map(|it| &it.plugin).chain(&deploy.removed).collect();
            self.event(|| json!({"event": "rolled-back", "tick": tick, "plugin": culprit.map(|it| &it.plugin), "plugins": plugins, "reason": reason}));
        }
        for system in &deploy.migrations {
            tracing::info!(tick, "ran the migration `{system}`");
            self.event(|| json!({"event": "migrated", "tick": tick, "system": system}));
        }
        for Loaded { plugin, generation, sha256, .. } in &deploy.loaded {
            tracing::info!(tick, generation, "loaded `{plugin}`");
            self.event(|| json!({"event": "loaded", "tick": tick, "plugin": plugin, "generation": generation, "sha256": sha256.to_string()}));
        }
        for plugin in &deploy.removed {
            tracing::info!(tick, "removed `{plugin}`");
            self.event(|| json!({"event": "removed", "tick": tick, "plugin": plugin}));
        }
        for (what, changed) in
            [("config", deploy.config_changed), ("assets", deploy.assets_changed)]
        {
            if changed {
                tracing::info!(tick, "loaded the {what}");
                self.event(|| json!({"event": what, "tick": tick}));
            }
        }
        let notes = &host.plan().notes;
        for note in notes
            .iter()
            .filter(|note| note.kind != NoteKind::TickBehind && !self.notes.contains(note))
        {
            tracing::warn!("{}", note.message);
        }
        self.notes.clone_from(notes);
    }

    pub fn rejected(&self, tick: u64, rejection: &Rejection) {
        tracing::error!(tick, "rejected a change, and the old one runs on: {rejection}");
        let (plugins, reason) = (&rejection.plugins, &rejection.reason);
        self.event(|| json!({"event": "rejected", "tick": tick, "plugin": plugins.first(), "plugins": plugins, "reason": reason}));
    }

    pub fn ticked(&mut self, host: &Host) {
        let report = host.report();
        self.ticks += 1;
        self.faults += report.faults.len() as u64;
        for fault in &report.faults {
            tracing::error!("{fault}");
            self.event(|| {
                json!({
                    "event": "fault", "tick": fault.tick, "plugin": fault.plugin, "system": fault.system,
                    "kind": fault.kind.to_string(), "message": fault.message, "backtrace": fault.backtrace,
                    "quarantined": fault.quarantined,
                    "set_aside": fault.set_aside.as_ref().map(|it| json!({"event": it.event, "fields": it.fields})),
                })
            });
        }
        report.systems.iter().for_each(|system| self.warn_of_strain(report.tick, system));
        report.level_change.iter().for_each(|change| self.level_changed(report.tick, change));
        self.lost = (self.lost.0 + report.dropped_events, self.lost.1 + report.refused_commands);
        if self.lost != (0, 0) && Instant::now() >= self.next_loss_warning {
            self.warn_of_losses();
        }
        if self.next_status.is_some_and(|due| Instant::now() >= due) {
            self.next_status = Some(Instant::now() + STATUS_PERIOD);
            self.console.status(self.status(host));
        }
    }

    fn level_changed(
        &self,
        tick: u64,
        LevelChange { from, to, signal, costliest, .. }: &LevelChange,
    ) {
        let cost = |system: &SystemReport| match signal {
            Signal::Fuel => format!("{} ({} fuel)", system.name, system.fuel),
            Signal::Backlog => format!("{} ({} events)", system.name, system.backlog),
            _ => format!("{} ({:.2?})", system.name, system.time),
        };
        let systems = costliest.iter().map(cost).collect::<Vec<_>>().join(", ");
        if to > from {
            tracing::warn!(tick, %signal, "up to {to}; the costliest are {systems}");
        } else {
            tracing::info!(tick, %signal, "down to {to}");
        }
        self.event(|| {
            let costliest: Vec<&str> = costliest.iter().map(|system| &*system.name).collect();
            json!({"event": "level", "tick": tick, "level": to.level, "multiplier": to.multiplier, "signal": signal, "costliest": costliest})
        });
    }

    fn warn_of_strain(&mut self, tick: u64, system: &SystemReport) {
        let SystemReport { name, fuel, overruns, .. } = system;
        if !system.over_budget && system.outcome != Outcome::Skipped(Skip::OverShare) {
            return;
        }
        if self.strained.get(name).is_some_and(|said| said.elapsed() < STRAIN_WARNING_PERIOD) {
            return;
        }
        self.strained.retain(|_, said| said.elapsed() < STRAIN_WARNING_PERIOD);
        self.strained.insert(name.clone(), Instant::now());
        if system.over_budget {
            tracing::warn!(
                tick,
                fuel,
                overruns,
                "`{name}` is over its fuel budget; make it cheaper, or raise its `fuel_budget`"
            );
            self.event(|| json!({"event": "overrun", "tick": tick, "system": name, "fuel": fuel, "overruns": overruns}));
        } else {
            tracing::warn!(
                tick,
                "`{name}` is slowed, as its plugin is limited and over its share of the tick"
            );
            self.event(|| json!({"event": "over-share", "tick": tick, "system": name}));
        }
    }

    fn warn_of_losses(&mut self) {
        let (events, commands) = std::mem::take(&mut self.lost);
        self.next_loss_warning = Instant::now() + LOSS_WARNING_PERIOD;
        if events > 0 {
            tracing::warn!(
                "dropped {events} events from full queues; consume more per run, or raise `events.queue_length`"
            );
        }
        if commands > 0 {
            tracing::warn!(
                "refused {commands} commands that needed a new set of components; raise `limits.archetypes` or `limits.archetypes_per_plugin`"
            );
        }
    }

    fn status(&self, host: &Host) -> String {
        let stats = self.remote.stats();
        let [mean, p99] =
            [stats.duration.mean, stats.duration.p99].map(|time| time.as_secs_f64() * 1e3);
        format!(
            "tick {} · {} · {:.1} Hz · {mean:.2} ms, p99 {p99:.2} · {} entities · {} dropped · {} faults",
            host.ticks(),
            host.load_state(),
            stats.measured_rate,
            host.world().entity_count(),
            stats.dropped,
            self.faults,
        )
    }

    pub fn summary(mut self, host: &Host) {
        self.warn_of_losses();
        let (ticks, faults, dropped) = (self.ticks, self.faults, self.remote.stats().dropped);
        let (entities, digest) = (host.world().entity_count(), host.world().digest().to_string());
        tracing::info!(dropped, faults, entities, %digest, "stopped after {ticks} ticks");
        if self.json {
            let summary = json!({
                "event": "summary", "ticks": ticks, "tick": host.ticks(), "dropped": dropped,
                "faults": faults, "entities": entities, "digest": digest,
            });
            self.console.print(summary.to_string());
        }
    }
}
