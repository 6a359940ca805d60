//! Tells what a running host does: in the log, as JSON lines, and on the status line.

use std::{
    net::SocketAddr,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tickwright::{
    Deployed, DriverEvent, Host, LevelChange, Loaded, Note, NoteKind, Rejection, Remote,
    ShardState, Signal, SystemReport,
};

use crate::console::Console;

const STATUS_PERIOD: Duration = Duration::from_millis(250);
const LOSS_WARNING_PERIOD: Duration = Duration::from_secs(5);

pub struct Reporter {
    console: Console,
    json: bool,
    /// Its name, if other shards print to the same console.
    shard: Option<String>,
    ticks: u64,
    faults: u64,
    /// The present plan's notes, which have been logged.
    notes: Vec<Note>,
    /// When the status line is next redrawn. `None` if there is no terminal.
    next_status: Option<Instant>,
    /// Events and commands lost since the last warning.
    lost_events: u64,
    lost_commands: u64,
    next_loss_warning: Instant,
}

impl Reporter {
    pub fn new(console: Console, json: bool) -> Self {
        let now = Instant::now();
        let next_status = console.shows_status().then_some(now);
        Self {
            console,
            json,
            shard: None,
            ticks: 0,
            faults: 0,
            notes: Vec::new(),
            next_status,
            lost_events: 0,
            lost_commands: 0,
            next_loss_warning: now,
        }
    }

    /// With a name, its events say which shard they are of. Shards would overwrite each other's
    /// status line, so it then has none.
    pub fn of_shard(self, shard: Option<String>) -> Self {
        Self { next_status: self.next_status.filter(|_| shard.is_none()), shard, ..self }
    }

    fn line(&self, event: &Value) -> String {
        let Some(shard) = &self.shard else { return event.to_string() };
        let mut event = event.clone();
        event["shard"] = shard.as_str().into();
        event.to_string()
    }

    pub fn print(&self, event: &Value) {
        if self.json {
            self.console.offer(self.line(event));
        }
    }

    pub fn ready(
        &self,
        host: &Host,
        admin: Option<SocketAddr>,
        listen: Option<SocketAddr>,
        has_webtransport: bool,
        has_web_client: bool,
    ) {
        match host.plan().systems.len() {
            0 => tracing::warn!("there are no systems to run; put *.wasm plugins in the folder"),
            1 => tracing::info!("running 1 system at {} Hz", host.config().tick.rate),
            count => tracing::info!("running {count} systems at {} Hz", host.config().tick.rate),
        }
        if let Some(address) = listen {
            tracing::info!("players connect to ws://{address}/play");
            if has_webtransport {
                tracing::info!("that port also takes TLS, and WebTransport on UDP");
            }
        }
        if let Some(address) = admin {
            tracing::info!("the dashboard is at http://{address}/");
            if has_web_client {
                tracing::info!("play at http://{address}/game/");
            }
        }
        self.print(&json!({"event": "ready", "admin": admin, "listen": listen}));
    }

    pub fn observe(&mut self, event: DriverEvent<'_>, remote: &Remote) {
        if self.json {
            for event in &event.to_json() {
                self.print(event);
            }
        }
        match event {
            DriverEvent::Ticked { host, .. } => self.ticked(host, remote),
            DriverEvent::Strained { tick, system, .. } => warn_of_strain(tick, system),
            DriverEvent::Deployed { host, deploy, .. } => self.deployed(host, deploy),
            DriverEvent::Rejected { tick, rejection, .. } => {
                // A reason may end in config to paste, so no field follows it.
                tracing::error!(
                    "rejected a change on tick {tick}, and goes on without it: {rejection}"
                )
            }
            DriverEvent::SprintEnded(sprint) => {
                tracing::info!("sprinted {} ticks, at {:.0} a second", sprint.done, sprint.rate())
            }
            DriverEvent::Heartbeat { host, health, .. }
                if health.state == ShardState::Frozen && self.next_status.is_some() =>
            {
                self.console.status(format!("frozen · {}", self.status(host, remote)))
            }
            DriverEvent::Draining { tick, population, .. } => tracing::info!(
                tick,
                population,
                "draining: it admits nobody, and exits once it is empty"
            ),
            DriverEvent::DrainOverdue { tick, population, blocked, .. } => {
                tracing::error!(
                    tick,
                    population,
                    blocked,
                    "the drain is past its deadline; move or kick the players who are left"
                );
            }
            DriverEvent::Saved { tick, outcome: Ok(file), .. } => {
                tracing::debug!(tick, "saved `{}`", file.display())
            }
            DriverEvent::Saved { tick, outcome: Err(why), .. } => {
                tracing::error!(tick, "{why}; the game goes on, and the older snapshots stand")
            }
            _ => {}
        }
    }

    fn deployed(&mut self, host: &Host, deploy: &Deployed) {
        let tick = deploy.tick;
        if let Some(reason) = &deploy.rollback {
            tracing::warn!(tick, "rolled a deploy back, as {reason}");
        }
        for system in &deploy.migrations {
            tracing::info!(tick, "ran the migration `{system}`");
        }
        for Loaded { plugin, generation, version, .. } in &deploy.loaded {
            tracing::info!(
                tick,
                generation,
                version = version.as_ref().map(tracing::field::display),
                "loaded `{plugin}`"
            );
        }
        for plugin in &deploy.removed {
            tracing::info!(tick, "removed `{plugin}`");
        }
        for Rejection { plugins, reason, .. } in &deploy.set_aside {
            let plugin = plugins.concat();
            tracing::warn!(
                "set the limited plugin `{plugin}` aside on tick {tick}, and it keeps its data: {reason}"
            );
        }
        for rejection in &deploy.refused {
            tracing::error!(
                "left a limited plugin's new build out on tick {tick}, and deployed the rest with any older one: {rejection}"
            );
        }
        for sentence in &deploy.reassigned {
            tracing::warn!(tick, "{sentence}");
        }
        for name in &deploy.pruned {
            tracing::info!(tick, "pruned `{name}`");
        }
        for (what, _) in [("config", deploy.config_changed), ("assets", deploy.assets_changed)]
            .iter()
            .filter(|it| it.1)
        {
            tracing::info!(tick, "loaded the {what}");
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

    fn ticked(&mut self, host: &Host, remote: &Remote) {
        let report = host.report();
        self.ticks += 1;
        self.faults += report.faults.len() as u64;
        for fault in &report.faults {
            tracing::error!("{fault}");
        }
        if let Some(change) = &report.level_change {
            self.level_changed(report.tick, change);
        }
        self.lost_events += report.dropped_events;
        self.lost_commands += report.refused_commands;
        if self.lost_events + self.lost_commands > 0 && Instant::now() >= self.next_loss_warning {
            self.warn_of_losses();
        }
        if self.next_status.is_some_and(|due| Instant::now() >= due) {
            self.next_status = Some(Instant::now() + STATUS_PERIOD);
            self.console.status(self.status(host, remote));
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
    }

    fn warn_of_losses(&mut self) {
        let events = std::mem::take(&mut self.lost_events);
        let commands = std::mem::take(&mut self.lost_commands);
        self.next_loss_warning = Instant::now() + LOSS_WARNING_PERIOD;
        if events > 0 {
            tracing::warn!(
                "dropped {events} events from full queues; consume more per run, or raise `events.queue_length`"
            );
        }
        if commands > 0 {
            tracing::warn!(
                "refused {commands} commands that needed a new set of components, or took limited plugins' components off their entities; raise `limits.archetypes` or `limits.archetypes_per_plugin`"
            );
        }
    }

    fn status(&self, host: &Host, remote: &Remote) -> String {
        let stats = remote.stats();
        let [mean, p99] =
            [stats.duration.mean, stats.duration.p99].map(|time| time.as_secs_f64() * 1e3);
        format!(
            "tick {} · {} · {:.1} Hz · {mean:.2} ms, p99 {p99:.2} · {} entities · {} players · {} dropped · {} faults",
            host.ticks(),
            host.load_state(),
            stats.measured_rate,
            host.world().entity_count(),
            host.door().stats().population,
            stats.dropped,
            self.faults,
        )
    }

    pub fn summary(mut self, host: &Host, remote: &Remote) {
        self.warn_of_losses();
        let (ticks, faults, dropped) = (self.ticks, self.faults, remote.stats().dropped);
        let (entities, digest) = (host.world().entity_count(), host.world().digest().to_string());
        tracing::info!(dropped, faults, entities, %digest, "stopped after {ticks} ticks");
        if self.json {
            let summary = json!({
                "event": "summary", "ticks": ticks, "tick": host.ticks(), "dropped": dropped,
                "faults": faults, "entities": entities, "digest": digest,
            });
            self.console.print(self.line(&summary));
        }
    }
}

fn warn_of_strain(
    tick: u64,
    SystemReport { name, fuel, overruns, over_budget, .. }: &SystemReport,
) {
    if *over_budget {
        tracing::warn!(
            tick,
            fuel,
            overruns,
            "`{name}` is over its fuel budget; make it cheaper, or raise its `fuel_budget`"
        );
    } else {
        tracing::warn!(
            tick,
            "`{name}` is slowed, as its plugin is limited and over its share of the tick"
        );
    }
}
