//! Loads a shard with clients, and reports what players would feel.

mod bot;
mod tally;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tickwright::Keys;
use tokio::{sync::watch, task::JoinSet, time};

use self::{
    bot::{Phase, Script},
    tally::Tally,
};
use crate::{args::BotsArgs, console::Console, run::allow_many_sockets, table};

/// From one bot's join to the next.
const JOIN_PERIOD: Duration = Duration::from_millis(4);
/// For the last views to fill, and the last bots to move to WebTransport.
const SETTLING_TIME: Duration = Duration::from_secs(2);
const POLL_PERIOD: Duration = Duration::from_millis(50);

pub fn bots(args: &BotsArgs, console: &Console) -> Result<()> {
    ensure!(
        args.command.is_empty() || args.inputs_per_second > 0,
        "`--command` would never be sent; drop it, or raise `--inputs-per-second`"
    );
    let script = Arc::new(Script::new(args, Keys::read(&args.keys)?));
    allow_many_sockets();
    let runtime = tokio::runtime::Runtime::new().context("cannot start the bots' threads")?;
    let tally = Arc::new(Tally::default());
    let measured = runtime.block_on(run(args, script, tally.clone()))?;

    let report = tally.report(args.count, measured);
    console.print(if args.json { report.to_string() } else { describe(&report) });
    let failures = tally.failures();
    if failures.keys().any(|it| it.contains("wrong-shard")) {
        bail!("the shard is not called `{}`; give its name with `--shard`", args.shard);
    }
    ensure!(
        failures.is_empty(),
        "{} of the bots were refused or lost their seats",
        failures.values().sum::<u32>()
    );
    Ok(())
}

/// Gives how long it measured.
async fn run(args: &BotsArgs, script: Arc<Script>, tally: Arc<Tally>) -> Result<Duration> {
    let ((phase, _), mut bots, mut start) = (watch::channel(Phase::Joining), JoinSet::new(), None);
    let schedule = async {
        let mut pace = time::interval(JOIN_PERIOD);
        for number in 0..args.count {
            pace.tick().await;
            bots.spawn(bot::play(number, script.clone(), tally.clone(), phase.subscribe()));
        }
        while tally.answered() < args.count {
            time::sleep(POLL_PERIOD).await;
        }
        tracing::info!(
            "{} bots have joined; measuring for {} seconds",
            tally.joined(),
            args.seconds
        );
        time::sleep(SETTLING_TIME).await;
        phase.send_replace(Phase::Measuring);
        start = Some(time::Instant::now());
        time::sleep(Duration::from_secs(args.seconds.into())).await;
    };
    let all_gone = async {
        while tally.failures().values().sum::<u32>() < args.count && script.mistake.get().is_none()
        {
            time::sleep(POLL_PERIOD).await;
        }
    };
    tokio::select! {
        () = schedule => {}
        () = all_gone => {}
        _ = tokio::signal::ctrl_c() => {}
    }
    let measured = start.map(|it| it.elapsed()).unwrap_or_default();
    phase.send_replace(Phase::Leaving);
    while bots.join_next().await.is_some() {}
    script.mistake.get().map_or(Ok(measured), |why| bail!("{why}"))
}

fn describe(report: &Value) -> String {
    let spread = |key: &str| match &report[key] {
        Value::Null => "none".to_owned(),
        it => format!("{} ms, p99 {} ms, at most {} ms", it["p50"], it["p99"], it["max"]),
    };
    let mut rows = vec![
        (
            "Joined",
            format!(
                "{} of {}, {} on WebTransport",
                report["joined"], report["count"], report["on_webtransport"]
            ),
        ),
        ("Time to the first frame", spread("first_frame_ms")),
        (
            "Frames a second",
            format!(
                "{}, and {} for the worst off",
                report["frames_per_second"], report["least_frames_per_second"]
            ),
        ),
        ("Time between frames", spread("frame_gap_ms")),
        ("From input to its effect", spread("input_delay_ms")),
        ("Bytes a second, each", report["bytes_per_second"].to_string()),
        ("Entities in view", report["entities_in_view"].to_string()),
        ("Reconnections", report["reconnections"].to_string()),
        ("The bots' own lateness", spread("own_lateness_ms")),
    ];
    let failures = report["failures"].as_object().into_iter().flatten();
    rows.extend(failures.map(|(why, count)| ("Failed", format!("{count}: {}", table::plain(why)))));
    table::aligned(rows.into_iter().map(|(label, value)| [label.to_owned(), value]).collect())
}
