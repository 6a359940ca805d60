//! Prometheus metrics. Every label comes from the plan, the catalog or a fixed list, so no series
//! is added by a player or by a reload of the same systems.

use prometheus::{
    TextEncoder,
    proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType},
};

use super::{
    Shard,
    reply::{ApiError, ApiRequest, ApiResult, content},
};
use crate::{
    players::admission,
    server::driver::monitor::{Status, SystemMeter},
    simulation::Track,
    systems::executor::Skip,
};

const LEAVES: [&str; 9] = [
    "closed",
    "flooding",
    "kicked",
    "protocol",
    "shutdown",
    "timed-out",
    "too-big",
    "too-slow",
    "transferred",
];

/// Labels and a value.
type Sample<'a> = (Vec<(&'static str, &'a str)>, f64);

#[derive(Default)]
struct Families(Vec<MetricFamily>);

impl Families {
    /// Adds a metric, unless it has no samples. A name that ends in `_total` is a counter.
    fn add<'a>(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = Sample<'a>>) {
        let is_counter = name.ends_with("_total");
        let metric = |(labels, value): Sample<'_>| {
            let label = |(name, value): (&str, &str)| {
                let mut pair = LabelPair::default();
                pair.set_name(name.to_owned());
                pair.set_value(value.to_owned());
                pair
            };
            let (mut metric, mut counter, mut gauge) =
                (Metric::default(), Counter::default(), Gauge::default());
            counter.set_value(value);
            gauge.set_value(value);
            metric.set_label(labels.into_iter().map(label).collect());
            if is_counter {
                metric.set_counter(counter)
            } else {
                metric.set_gauge(gauge)
            }
            metric
        };
        let mut family = MetricFamily::default();
        family.set_name(format!("tickwright_{name}"));
        family.set_help(help.to_owned());
        family.set_field_type(if is_counter { MetricType::COUNTER } else { MetricType::GAUGE });
        family.set_metric(samples.into_iter().map(metric).collect());
        if !family.get_metric().is_empty() {
            self.0.push(family);
        }
    }
}

pub(super) fn metrics(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let mut families = Families::default();
    add_shard(&mut families, shard);
    add_storage(&mut families, shard);
    add_systems(&mut families, shard);
    add_accounts(&mut families, shard);
    let text = TextEncoder::new().encode_to_string(&families.0).map_err(ApiError::unavailable)?;
    Ok(content("text/plain; version=0.0.4; charset=utf-8", text))
}

fn add_shard(families: &mut Families, shard: &Shard) {
    let (status, clock, door) = (shard.status(), shard.remote.stats(), shard.door.stats());
    let (totals, flag) = (status.totals, |on: bool| f64::from(u8::from(on)));
    let plain = [
        ("ticks_total", "Ticks that ran.", clock.ticks as f64),
        ("ticks_dropped_total", "Ticks that were too far overdue to run.", clock.dropped as f64),
        ("tick_seconds_total", "Time spent in ticks.", totals.time.as_secs_f64()),
        ("tick_mean_seconds", "Mean of the last 256 ticks.", clock.duration.mean.as_secs_f64()),
        (
            "tick_p99_seconds",
            "99th percentile of the last 256 ticks.",
            clock.duration.p99.as_secs_f64(),
        ),
        ("tick_max_seconds", "Longest of the last 256 ticks.", clock.duration.max.as_secs_f64()),
        (
            "tick_budget_seconds",
            "Time from one tick to the next.",
            f64::from(status.load.multiplier) / status.rate,
        ),
        (
            "tick_lateness_mean_seconds",
            "How late the last 256 ticks began, on average.",
            clock.lateness.mean.as_secs_f64(),
        ),
        (
            "tick_lateness_p99_seconds",
            "99th percentile of their lateness.",
            clock.lateness.p99.as_secs_f64(),
        ),
        (
            "tick_rate_hertz",
            "Measured over the last 100 ticks, and 0 while frozen.",
            status.present_rate(clock.measured_rate),
        ),
        (
            "overload_level",
            "From 0, normal, to 4, player-shedding.",
            f64::from(status.load.level as u8),
        ),
        (
            "overload_multiplier",
            "Intervals from one tick to the next.",
            status.load.multiplier.into(),
        ),
        ("ready", "Whether /readyz passes.", flag(shard.check_ready(&status).is_ok())),
        ("frozen", "Whether ticks are stopped.", flag(status.is_frozen)),
        ("draining", "Whether it takes no more arrivals.", flag(door.draining)),
        (
            "drain_overdue",
            "Whether a drain has passed its deadline with players left.",
            flag(totals.is_drain_overdue),
        ),
        ("entities", "Entities in the world.", status.entities as f64),
        ("events_dropped_total", "Events dropped from full queues.", totals.dropped_events as f64),
        (
            "commands_stale_total",
            "Commands that named a dead entity.",
            totals.stale_commands as f64,
        ),
        (
            "commands_refused_total",
            "Commands dropped at the ceiling on archetypes.",
            totals.refused_commands as f64,
        ),
        ("players", "Seats that are taken.", door.population as f64),
        ("players_capacity", "Seats.", shard.door.config().door.capacity.into()),
        ("players_blocked", "Players who hold up a drain.", door.blocked as f64),
        ("admissions_total", "Players who were admitted.", door.admitted as f64),
        (
            "resumptions_total",
            "Times that a player came back to a seat that was held.",
            door.resumed as f64,
        ),
        ("sent_bytes_total", "Frames and messages to clients.", door.sent_bytes as f64),
        (
            "inputs_dropped_total",
            "Inputs dropped at the door, as too many of their player's waited.",
            door.dropped_inputs as f64,
        ),
        (
            "messages_dropped_total",
            "Messages that were sent faster than they could be dealt out.",
            door.dropped_messages as f64,
        ),
        ("pending_requests", "Asks that wait for an answer.", shard.directory.pending() as f64),
    ];
    for (name, help, value) in plain {
        families.add(name, help, [(Vec::new(), value)]);
    }

    let outcome = |(name, count): (&'static str, u64)| (vec![("outcome", name)], count as f64);
    families.add(
        "reloads_total",
        "Deploys.",
        [
            ("live", totals.deploys),
            ("rejected", totals.rejections),
            ("rolled-back", totals.rollbacks),
        ]
        .map(outcome),
    );
    // A host that does not save has no such series, so that no alert on them fires.
    let snapshots = [("saved", totals.snapshots), ("failed", totals.failed_snapshots)];
    families.add(
        "snapshots_total",
        "Snapshots.",
        snapshots.map(outcome).into_iter().filter(|_| status.saves),
    );
    let refusal = |it: &admission::Refusal| {
        (
            vec![("reason", it.reason()), ("detail", it.detail().unwrap_or_default())],
            door.refusals.get(it).map_or(0.0, |&it| it as f64),
        )
    };
    families.add(
        "refusals_total",
        "Arrivals that were not admitted.",
        admission::Refusal::ALL.iter().map(refusal),
    );
    families.add(
        "leaves_total",
        "Players who left.",
        LEAVES.map(|it| (vec![("reason", it)], door.leaves.get(it).map_or(0.0, |&it| it as f64))),
    );
}

fn add_storage(families: &mut Families, shard: &Shard) {
    let (status, flag) = (shard.status(), |on: bool| f64::from(u8::from(on)));
    let Status { storage, characters, .. } = status;
    let period = shard.door.config().state.save_seconds;
    let plain = [
        (
            "snapshot_period_seconds",
            "Time from one snapshot to the next, and 0 if it takes none by itself.",
            if status.saves { period } else { 0.0 },
        ),
        (
            "log_lag_seconds",
            "How long the log's oldest entry that is not on disk has waited.",
            status.log_lag(shard.clock.now()).as_secs_f64(),
        ),
        ("log_bytes_total", "Bytes that were written to the log.", storage.log_bytes as f64),
        ("log_failures_total", "Entries that could not be written.", storage.log_failures as f64),
        (
            "character_store_down",
            "Whether the last try at the store failed.",
            flag(characters.is_store_down),
        ),
        (
            "character_saves_total",
            "Characters that were written to the store.",
            storage.character_saves as f64,
        ),
        (
            "characters_lost_total",
            "Characters that were dropped unsaved, as the lease was broken.",
            storage.lost_characters as f64,
        ),
    ];
    for (name, help, value) in plain {
        families.add(name, help, [(Vec::new(), value)]);
    }
    let states = [
        ("held", characters.held),
        ("loading", characters.loading),
        ("releasing", characters.releasing),
    ];
    families.add(
        "characters",
        "Characters that are in the world, or wait for the store.",
        states.map(|(state, count)| (vec![("state", state)], count as f64)),
    );
}

fn add_systems(families: &mut Families, shard: &Shard) {
    type Reading = fn(&SystemMeter) -> f64;
    let meters = shard.monitor.read(|telemetry| telemetry.meters.clone());
    let readings: [(&str, &str, Reading); 8] = [
        ("system_seconds_total", "Time spent on a system, over all workers.", |it| {
            it.time.as_secs_f64()
        }),
        ("system_fuel_total", "Fuel that it burnt.", |it| it.fuel as f64),
        ("system_runs_total", "Runs that committed.", |it| it.runs as f64),
        ("system_faults_total", "Runs that were discarded.", |it| it.faults as f64),
        ("system_overruns_total", "Runs over its soft fuel budget.", |it| it.overruns as f64),
        ("system_missed_events_total", "Events that its hooks did not have in time.", |it| {
            it.missed_events as f64
        }),
        ("system_memory_bytes", "Memory of its instances.", |it| it.memory as f64),
        ("system_backlog_events", "Events left waiting after its last turn.", |it| {
            it.backlog as f64
        }),
    ];
    for (name, help, read) in readings {
        families.add(
            name,
            help,
            meters.systems.iter().map(|it| (vec![("system", &*it.name)], read(it))),
        );
    }
    let reasons: Vec<String> = Skip::ALL.iter().map(Skip::to_string).collect();
    let skips = meters.systems.iter().flat_map(|it| {
        reasons.iter().zip(it.skips).map(|(reason, count)| {
            (vec![("system", &*it.name), ("reason", reason.as_str())], count as f64)
        })
    });
    families.add("system_skips_total", "Ticks in which it did not run.", skips);
    families.add(
        "engine_seconds",
        "The host's own time in a tick, lately.",
        Track::ALL.iter().zip(meters.tracks).map(|(it, time)| (vec![("track", it.name())], time)),
    );
    let mut queues: std::collections::BTreeMap<&str, usize> = std::collections::BTreeMap::new();
    for (name, count) in meters.queues.iter() {
        *queues.entry(name).or_default() += count;
    }
    families.add(
        "queued_events",
        "Events that some consumer has yet to take.",
        queues.into_iter().map(|(name, count)| (vec![("event", name)], count as f64)),
    );
}

fn add_accounts(families: &mut Families, shard: &Shard) {
    let meters = shard.monitor.read(|telemetry| telemetry.meters.clone());
    let balances = meters.accounts.iter().flat_map(|it| {
        let all = [
            ("entities", it.entities),
            ("world_bytes", it.world_bytes),
            ("queue_bytes", it.queue_bytes),
            ("memory_bytes", it.memory_bytes),
            ("archetypes", it.archetypes),
        ];
        all.map(|(what, balance)| (vec![("plugin", &*it.plugin), ("what", what)], balance))
    });
    families.add(
        "plugin_used",
        "What a plugin holds.",
        balances.clone().map(|(labels, it)| (labels, it.used as f64)),
    );
    families.add(
        "plugin_limit",
        "What it may hold.",
        balances.map(|(labels, it)| (labels, it.limit as f64)),
    );
    let limited = meters.accounts.iter().filter(|it| it.share.is_some());
    families.add(
        "plugin_set_aside",
        "Whether a limited plugin is set aside.",
        limited
            .clone()
            .map(|it| (vec![("plugin", &*it.plugin)], f64::from(u8::from(it.set_aside.is_some())))),
    );
    families.add(
        "plugin_upkeep_seconds",
        "A limited plugin's time in a tick outside its own runs, lately.",
        limited.map(|it| (vec![("plugin", &*it.plugin)], meters.upkeep_of(&it.plugin)[0])),
    );
}
