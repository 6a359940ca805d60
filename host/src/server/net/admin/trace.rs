//! The slowest recent ticks: where their time went, as a list and as a Chrome trace.

use std::{collections::BTreeSet, time::Duration};

use serde_json::{Value, json};

use super::{
    Shard,
    reply::{ApiError, ApiRequest, ApiResult, ok},
};
use crate::{
    server::driver::millis,
    simulation::{TickReport, Track},
    systems::executor::Outcome,
};

pub(super) fn slowest(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let slowest = shard.monitor.read(|telemetry| telemetry.slowest.clone());
    let ticks = slowest.iter().map(|slow| {
        let report = &slow.report;
        let tracks = Track::ALL.iter().map(|&track| (track.name(), report.track(track)));
        let mut parts: Vec<(&str, Duration)> = report.systems.iter().map(|it| (&*it.name, it.time)).chain(tracks).collect();
        parts.retain(|&(_, time)| millis(time) > 0.0);
        parts.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        let parts: Value = parts.into_iter().map(|(name, time)| json!({"name": name, "ms": millis(time)})).collect();
        json!({"tick": report.tick, "utc_ms": slow.utc.as_millis() as u64, "ms": millis(report.duration), "level": report.load.level, "parts": parts})
    });
    ok(&json!({"ticks": ticks.collect::<Value>()}))
}

pub(super) fn trace(shard: &Shard, request: &ApiRequest) -> ApiResult {
    request.takes(&["tick"])?;
    let (wanted, mut slowest) = (
        request.parameter::<u64>("tick")?,
        shard.monitor.read(|telemetry| telemetry.slowest.clone()),
    );
    slowest.retain(|it| wanted.is_none_or(|tick| it.report.tick == tick));
    if let Some(tick) = wanted.filter(|_| slowest.is_empty()) {
        return Err(ApiError::unknown(format_args!(
            "tick {tick} is not among the slowest recent ones; see /v1/slowest"
        )));
    }
    slowest.sort_by_key(|it| it.report.tick);
    let spans = slowest.iter().flat_map(|it| &it.report.systems).flat_map(|it| &it.spans);
    let workers: BTreeSet<usize> = spans.map(|span| span.worker).chain([0]).collect();
    let name = |worker| json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": worker, "args": {"name": format!("worker {worker}")}});
    let events: Value = workers
        .into_iter()
        .map(name)
        .chain(slowest.iter().flat_map(|it| slices(&it.report)))
        .collect();
    ok(&json!({"traceEvents": events, "displayTimeUnit": "ms"}))
}

fn slices(report: &TickReport) -> Vec<Value> {
    let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
    let slice = |name: &str,
                 worker: usize,
                 start: Duration,
                 duration: Duration,
                 arguments: Value| {
        json!({"name": name, "ph": "X", "pid": 1, "tid": worker, "ts": micros(start), "dur": micros(duration), "args": arguments})
    };
    let mut slices = vec![slice(
        &format!("tick {}", report.tick),
        0,
        report.start,
        report.duration,
        json!({"level": report.load.to_string()}),
    )];
    let after_graph: Duration =
        Track::ALL.iter().filter(|it| !it.precedes_graph()).map(|&it| report.track(it)).sum();
    let mut starts = [report.start + report.duration.saturating_sub(after_graph), report.start];
    for &track in Track::ALL {
        let start = &mut starts[usize::from(track.precedes_graph())];
        slices.push(slice(track.name(), 0, *start, report.track(track), json!({})));
        *start += report.track(track);
    }
    for system in report.systems.iter().filter(|it| !matches!(it.outcome, Outcome::Skipped(_))) {
        let arguments = json!({"fuel": system.fuel, "entities": system.entities, "faulted": system.outcome == Outcome::Faulted});
        slices.extend(system.spans.iter().map(|span| {
            slice(&system.name, span.worker, span.start, span.duration, arguments.clone())
        }));
    }
    slices
}
