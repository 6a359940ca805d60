//! Runs a recording again, and says whether it went the same way.

use std::fs;

use anyhow::{Context, Result, bail};
use serde_json::json;
use tickwright::{Divergence, Host, Replay, Replayed};

use crate::{
    args::{ReplayArgs, use_cache},
    compiler,
    console::Console,
};

const BAR_WIDTH: usize = 40;

pub fn replay(args: &ReplayArgs, console: &Console) -> Result<()> {
    let workers = args.workers.map(usize::from);
    let program = compiler::program()?;
    let mut replay = Replay::open(&args.dir)?.builder(move || {
        Host::builder().compiler(&program).configure(use_cache).configure(|it| it.workers = workers)
    });
    for file in &args.with {
        let wasm = fs::read(file).with_context(|| {
            format!("cannot read `{}`, which should be a plugin's .wasm file", file.display())
        })?;
        replay = replay.with(file.file_stem().unwrap_or_default().to_string_lossy(), wasm);
    }
    let mut shown = None;
    let Replayed { host, ticks, faults, recorded_faults, divergence, is_cut_short, .. } = replay
        .run(|host, done| {
            for fault in &host.report().faults {
                tracing::error!("{fault}");
            }
            if args.json {
                for event in host.report().to_json() {
                    console.print(event.to_string());
                }
            }
            let percent = (done * 100.0) as usize;
            if console.shows_status()
                && shown.replace((percent, host.ticks() / 64)) != Some((percent, host.ticks() / 64))
            {
                console.status(format!(
                    "[{:BAR_WIDTH$}] {percent:3}% · tick {}",
                    "=".repeat(percent * BAR_WIDTH / 100),
                    host.ticks()
                ));
            }
        })?;
    if is_cut_short {
        tracing::warn!("the recording was cut short, and is replayed up to its last whole tick");
    }
    let (entities, digest) = (host.world().entity_count(), host.world().digest());
    tracing::info!(faults, recorded_faults, entities, %digest, "replayed {ticks} ticks");
    if args.json {
        if let Some(Divergence { tick, earliest, names, .. }) = &divergence {
            console.print(
                json!({"event": "diverged", "tick": tick, "earliest": earliest, "names": names})
                    .to_string(),
            );
        }
        let summary = json!({"event": "summary", "ticks": ticks, "tick": host.ticks(), "dropped": 0, "faults": faults, "entities": entities, "digest": digest});
        console.print(summary.to_string());
    }
    let Some(Divergence { tick, earliest, names, .. }) = divergence else {
        tracing::info!("it agrees with the recording throughout");
        return Ok(());
    };
    let when = if earliest < tick {
        format!("on one of the ticks {earliest} to {tick}")
    } else {
        format!("on tick {tick}")
    };
    let what = if names.is_empty() {
        "the digest".to_owned()
    } else {
        format!("`{}`", names.join("`, `"))
    };
    if args.with.is_empty() {
        bail!(
            "the replay first differs {when}, in {what}; look for a system that keeps state outside the world"
        );
    }
    tracing::info!("with the new plugins it first differs {when}, in {what}");
    Ok(())
}
