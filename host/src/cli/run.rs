use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use anyhow::{Context, Result};
use tickwright::{Driver, DriverEvent, PluginFolder};

use crate::{
    args::{RunArgs, RunOptions},
    console::Console,
    reporter::Reporter,
};

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub fn run(args: &RunArgs, console: &Console) -> Result<()> {
    serve(&args.dir, &args.options, !args.no_watch, console)
}

pub fn serve(dir: &Path, options: &RunOptions, watch: bool, console: &Console) -> Result<()> {
    let overrides = options.clone();
    let folder = PluginFolder::open_with(dir, options.config.as_deref(), move |config| {
        overrides.override_settings(config)
    })?;
    let mut driver = Driver::new(folder.host_builder().build()?);
    if watch {
        driver.watch(folder).context("cannot start the thread that watches for changes")?;
    }

    let mut reporter = Reporter::new(console.clone(), options.json, driver.remote());
    for deploy in driver.host_mut().idle().deploys {
        reporter.deployed(driver.host(), &deploy);
    }
    reporter.ready(driver.host());

    let ticks = options.ticks.unwrap_or(u64::MAX);
    if options.sprint {
        driver.remote().start_sprint(ticks)?;
    }
    driver.run_for(ticks, |event| match event {
        DriverEvent::Ticked { host, .. } => reporter.ticked(host),
        DriverEvent::Deployed { host, deploy, .. } => reporter.deployed(host, deploy),
        DriverEvent::Rejected { tick, rejection, .. } => reporter.rejected(tick, rejection),
        DriverEvent::SprintEnded(sprint) => {
            tracing::info!("sprinted {} ticks, at {:.0} a second", sprint.done, sprint.rate());
        }
        _ => {}
    });
    reporter.summary(driver.host());
    Ok(())
}
