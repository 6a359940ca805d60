//! The routes that answer from the monitor, whatever the tick thread is doing.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Shard,
    reply::{ApiError, ApiRequest, ApiResult, content, ok},
};
use crate::{
    server::driver::{ShardState, millis, monitor::Status},
    simulation::Track,
    systems::executor::Outcome,
    util::text::plugin_of,
};

const STALL: Duration = Duration::from_secs(10);
/// The most systems that a reason for not being ready names.
const MAX_NAMED: usize = 8;

impl Shard {
    pub(super) fn status(&self) -> Status {
        self.monitor.read(|telemetry| telemetry.status.clone())
    }

    fn check_progress(&self, status: &Status) -> Result<(), String> {
        match self.clock.now().saturating_sub(status.seen_at.unwrap_or(self.started)) {
            silent if silent > STALL => Err(format!("the tick loop has stalled for {silent:.0?}")),
            _ => Ok(()),
        }
    }

    /// An error is the reason that the shard is not ready.
    pub(super) fn check_ready(&self, status: &Status) -> Result<(), String> {
        if status.seen_at.is_none() {
            Err("it is starting".to_owned())
        } else if self.door.is_draining() {
            Err("it is draining".to_owned())
        } else if !status.is_ready {
            let failing = self.monitor.read(|telemetry| telemetry.meters.failing_critical());
            let mut why = "a Critical system is failing".to_owned();
            for (place, name) in failing.iter().take(MAX_NAMED).enumerate() {
                why += &format!("{} `{name}`", if place == 0 { ":" } else { "," });
            }
            Err(why)
        } else {
            self.check_progress(status)
        }
    }
}

pub(super) fn healthz(shard: &Shard, _: &ApiRequest) -> ApiResult {
    shard.check_progress(&shard.status()).map_err(ApiError::unavailable)?;
    Ok(content("text/plain", "ok\n"))
}

pub(super) fn readyz(shard: &Shard, _: &ApiRequest) -> ApiResult {
    shard.check_ready(&shard.status()).map_err(ApiError::unavailable)?;
    Ok(content("text/plain", "ok\n"))
}

pub(super) fn status(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let (status, clock, door, config) =
        (shard.status(), shard.remote.stats(), shard.door.stats(), shard.door.config());
    let costliest = shard.monitor.read(|telemetry| telemetry.meters.costliest());
    let Status { storage, characters, .. } = status;
    let (not_ready, traffic) = (shard.check_ready(&status).err(), shard.door.traffic());
    let undeployed = shard.undeployed.lock().clone();
    let rejected =
        undeployed.rejected.iter().map(|it| json!({"files": it.files, "reason": it.reason}));
    let held = &undeployed.held;
    let mut answer = json!({
        "shard": config.door.shard, "version": env!("CARGO_PKG_VERSION"), "tick": status.tick,
        "uptime_s": shard.clock.now().saturating_sub(shard.started).as_secs(),
        "state": ShardState::of(door.draining, status.is_frozen), "frozen": status.is_frozen, "steps": status.steps, "ready": not_ready.is_none(),
        "rate": status.rate, "measured_rate": status.present_rate(clock.measured_rate), "budget_ms": 1e3 * f64::from(status.load.multiplier) / status.rate,
        "level": status.load.level, "multiplier": status.load.multiplier, "dropped": clock.dropped,
        "tick_mean_ms": millis(clock.duration.mean), "tick_p99_ms": millis(clock.duration.p99), "tick_max_ms": millis(clock.duration.max),
        "late_mean_ms": millis(clock.lateness.mean), "late_p99_ms": millis(clock.lateness.p99),
        "entities": status.entities, "population": door.population, "capacity": config.door.capacity, "blocked": door.blocked,
        "pending": shard.directory.pending(), "faults": status.totals.faults, "costliest": costliest, "saves": status.saves,
        "sprint": status.sprint.map(|it| json!({"done": it.done, "remaining": it.remaining, "rate": it.rate()})),
    });
    answer["not_ready"] = json!(not_ready);
    answer["bytes_per_second"] = traffic.per_second(traffic.bytes(), shard.clock.now()).into();
    answer["rejected"] = rejected.collect();
    answer["held"] = json!({"plugins": held.plugins, "config": held.config, "assets": held.assets});
    answer["log"] = json!(status.saves.then(|| json!({
        "durable_tick": storage.durable_tick, "lag_ms": millis(status.log_lag(shard.clock.now())),
        "failing": storage.is_log_failing, "failures": storage.log_failures, "bytes": storage.log_bytes,
    })));
    answer["characters"] = json!({
        "held": characters.held, "loading": characters.loading, "releasing": characters.releasing,
        "store_down": characters.is_store_down, "capacity": config.characters.capacity,
        "saves": storage.character_saves, "lost": storage.lost_characters,
    });
    ok(&answer)
}

pub(super) fn systems(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let meters = shard.monitor.read(|telemetry| telemetry.meters.clone());
    let mut systems: Vec<_> = meters.systems.iter().zip(&meters.plan.systems).collect();
    systems.sort_by(|(a, _), (b, _)| b.means[0].total_cmp(&a.means[0]));
    let rounded = |seconds: f64| (seconds * 1e7).round() / 1e4;
    let systems = systems.into_iter().map(|(it, planned)| {
        let plugin = plugin_of(&it.name);
        let (generation, sha256) = meters.plugins.iter().find(|it| it.plugin == plugin).map(|it| (it.generation, it.sha256)).unzip();
        let state = match it.outcome {
            Outcome::Ran => "running".to_owned(),
            Outcome::Faulted => "faulted".to_owned(),
            Outcome::Skipped(why) => why.to_string(),
        };
        json!({
            "name": it.name, "plugin": plugin, "generation": generation, "sha256": sha256, "phase": planned.phase,
            "priority": planned.priority, "kind": planned.kind, "source": planned.source, "limited": it.limited, "state": state,
            "time_ms": rounded(it.means[0]), "fuel": it.means[1].round() as u64, "entities": it.means[2].round() as u64,
            "memory": it.memory, "backlog": it.backlog, "runs": it.runs, "faults": it.faults, "overruns": it.overruns,
            "last_fault": it.last_fault,
        })
    });
    let engine = Track::ALL
        .iter()
        .zip(meters.tracks)
        .map(|(track, time)| json!({"name": track.name(), "time_ms": rounded(time)}));
    let (rate, fuel_per_tick) =
        (shard.status().rate, shard.door.config().overload.fuel_per_tick as f64);
    let accounts = meters.accounts.iter().map(|account| {
        let ([time, fuel], [upkeep, _]) =
            (meters.cost_of(&account.plugin), meters.upkeep_of(&account.plugin));
        let mut shown = json!(account);
        shown["time_ms"] = rounded(time).into();
        shown["upkeep_ms"] = rounded(upkeep).into();
        shown["load"] = (((time * rate).max(fuel / fuel_per_tick) * 1e4).round() / 1e4).into();
        shown
    });
    ok(
        &json!({"systems": systems.collect::<Value>(), "engine": engine.collect::<Value>(), "accounts": accounts.collect::<Value>()}),
    )
}

pub(super) fn plan(shard: &Shard, _: &ApiRequest) -> ApiResult {
    ok(&shard.monitor.read(|telemetry| telemetry.meters.plan.clone()).to_json())
}

pub(super) fn ticks(shard: &Shard, request: &ApiRequest) -> ApiResult {
    request.takes(&["since"])?;
    let since = request.parameter("since")?.unwrap_or(0);
    let ticks: Vec<_> = shard.monitor.read(|telemetry| {
        telemetry
            .ticks
            .range(telemetry.ticks.partition_point(|it| it.tick < since)..)
            .copied()
            .collect()
    });
    let ticks = ticks.iter().map(|it| json!({
        "tick": it.tick, "ms": millis(it.duration), "late_ms": millis(it.late), "budget_ms": millis(it.budget),
        "level": it.load.level, "multiplier": it.load.multiplier,
    }));
    ok(&json!({"ticks": ticks.collect::<Value>()}))
}

pub(super) fn history(shard: &Shard, _: &ApiRequest) -> ApiResult {
    ok(&json!({"history": shard.monitor.read(|telemetry| telemetry.history.events())}))
}

pub(super) fn players(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let (players, stats) = (shard.door.players(), shard.door.stats());
    let (traffic, now) = (shard.door.traffic(), shard.clock.now());
    let players = players.iter().map(|it| {
        let sent = traffic.clients.get(&it.id).copied().unwrap_or_default();
        json!({
            "id": it.id, "key": it.key, "role": it.role, "epoch": it.epoch, "blocked": it.blocked, "connected": it.connected,
            "entity": it.entity().to_string(), "bytes_per_second": traffic.per_second(sent.in_window, now), "sent_bytes": sent.total,
        })
    });
    let refusals = stats
        .refusals
        .iter()
        .map(|(it, count)| json!({"reason": it.reason(), "detail": it.detail(), "count": count}));
    ok(
        &json!({"players": players.collect::<Value>(), "refusals": refusals.collect::<Value>(), "leaves": stats.leaves}),
    )
}
