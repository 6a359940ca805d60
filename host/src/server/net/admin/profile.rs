//! Samples one system for a while, and answers with where its time went.

use std::{sync::Arc, thread, time::Duration};

use serde_json::{Value, json};

use super::{
    Shard,
    arguments::arguments,
    reply::{ApiError, ApiRequest, ApiResult, ok},
};
use crate::{
    server::driver::{millis, monitor::Monitor},
    systems::api::{Declared, Profile, StackFrame},
    util::text::{printable, suggest},
};

const DEFAULT_SECONDS: f64 = 5.0;
const SECONDS: std::ops::RangeInclusive<f64> = 0.1..=60.0;

/// A system's time and runs since it joined the plan.
fn totals(monitor: &Monitor, system: &str) -> (Duration, u64) {
    monitor.read(|telemetry| {
        let meter = telemetry.meters.systems.iter().find(|it| *it.name == *system);
        meter.map(|it| (it.time, it.runs + it.faults)).unwrap_or_default()
    })
}

fn find(shard: &Shard, name: &str) -> Result<Declared, ApiError> {
    let mut all: Vec<Declared> = shard.ask(|driver| driver.host().declared().cloned().collect())?;
    if let Some(index) = all.iter().position(|it| *it.name == *name) {
        return Ok(all.swap_remove(index));
    }
    let namesake = all.iter().find(|it| it.spec.name == name).map(|it| &*it.name);
    let own: Vec<&str> =
        all.iter().filter(|it| *it.plugin == *name).map(|it| &*it.name).take(20).collect();
    let remedy = match own.is_empty() {
        true => suggest(namesake.unwrap_or(name), all.iter().map(|it| &*it.name)),
        false => format!("name one of that plugin's: `{}`", own.join("`, `")),
    };
    Err(ApiError::unknown(format_args!("there is no system `{}`; {remedy}", printable(name, 200))))
}

pub(super) fn profile(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, system: String, seconds: Option<f64>);
    let (name, seconds) = (system, seconds.unwrap_or(DEFAULT_SECONDS));
    if !SECONDS.contains(&seconds) {
        let (least, most) = SECONDS.into_inner();
        return Err(ApiError::bad(format_args!(
            "`seconds` is {seconds}; it must be from {least} to {most}"
        )));
    }
    let Some(_only_one) = shard.profiling.try_lock() else {
        return Err(ApiError::conflict(
            "another profile is being taken; try again when it is done",
        ));
    };
    let (system, profile) = (find(shard, &name)?, Arc::<Profile>::default());
    // Between two ticks, so that the samples and the totals are of the same runs.
    let switch = |profile: Option<Arc<Profile>>| {
        let (system, monitor) = (system.clone(), shard.monitor.clone());
        shard.ask(move |_| {
            system.program.set_profile(system.index, profile);
            totals(&monitor, &system.name)
        })
    };
    let before = switch(Some(profile.clone()));
    if before.is_ok() {
        thread::sleep(Duration::from_secs_f64(seconds));
    }
    let after = switch(None).inspect_err(|_| system.program.set_profile(system.index, None));
    let ((time_before, runs_before), (time, runs)) = (before?, after?);
    if !Arc::ptr_eq(&find(shard, &name)?.program, &system.program) {
        return Err(ApiError::conflict(
            "its plugin was reloaded meanwhile; take the profile again",
        ));
    }

    let samples = profile.take();
    let (count, in_calls) = (samples.stacks.values().sum::<u64>(), samples.time_in_calls);
    let time = time.saturating_sub(time_before).max(in_calls);
    let share = |weight: u64| in_calls.mul_f64(weight as f64 / count as f64);
    let mut stacks: Vec<_> =
        samples.stacks.into_iter().map(|(stack, weight)| (stack, share(weight))).collect();
    let outside = match system.program.package() {
        Some(_) => "selecting and committing rows",
        None => "native code",
    };
    stacks.push((vec![StackFrame::host(outside)], time - in_calls));
    if count == 0 {
        stacks.push((vec![StackFrame::guest("(too brief to sample)")], in_calls));
    }
    stacks.retain(|(_, time)| !time.is_zero());
    stacks.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    let stacks = stacks.iter().map(|(frames, time)| {
        json!({"frames": frames.iter().map(frame_json).collect::<Value>(), "ms": millis(*time)})
    });
    ok(&json!({
        "system": name, "seconds": seconds, "runs": runs.saturating_sub(runs_before), "ms": millis(time),
        "samples": count, "stacks": stacks.collect::<Value>(),
    }))
}

fn frame_json(StackFrame { name, place, is_host }: &StackFrame) -> Value {
    json!({"name": name, "place": place, "kind": if *is_host { "host" } else { "guest" }})
}
