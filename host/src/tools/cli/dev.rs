//! Builds a project into a temporary folder, runs that, and builds again whenever a source changes.

use std::{
    collections::BTreeSet,
    fs,
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use tickwright::build::{Project, Sources};

use crate::{
    args::DevArgs,
    console::Console,
    run::{RunMode, serve},
    shards,
    signals::Signals,
};

/// Sources are polled, which also works on mounts that raise no events.
const POLL_PERIOD: Duration = Duration::from_millis(50);
/// A large project is polled less often, so that it takes a tenth of a core at most.
const REST_FACTOR: u32 = 9;

pub fn dev(args: &DevArgs, console: &Console) -> Result<()> {
    let signals = Signals::handle().context("cannot handle signals")?;
    let out = tempfile::Builder::new()
        .prefix("tickwright-dev-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let (dir, mut options) = (&args.project.project, args.options.clone());
    // A mod's terms are added to the config, so the host reads that from the temporary folder.
    let config = options.config.take_if(|_| args.game.is_some());
    let mut rebuilder = Rebuilder {
        project: args.project.project(),
        sources: Sources::new(
            [dir].into_iter().chain(&args.game).chain(&config).cloned().collect(),
        ),
        game: args.game.clone(),
        config,
        out: out.path().to_owned(),
        console: console.clone(),
        written: BTreeSet::new(),
    };
    rebuilder.build()?;
    if args.game.is_some() {
        tracing::info!(
            "the mod is limited, and is granted what `grants` in its plugin.toml asks for"
        );
    }
    tracing::info!("watching `{}`; save a file to rebuild, or press Ctrl-C to stop", dir.display());
    thread::spawn(move || rebuilder.follow_sources());
    // The project's own folder is served as soon as it is made, with no restart.
    let games_web = args.game.as_ref().map(|it| it.join("web")).filter(|it| it.is_dir());
    let web = Some(games_web.unwrap_or(dir.join("web")));
    let mode = RunMode { watch: true, web, is_dev: true, signals, started: None };
    if args.shards.is_empty() {
        serve(out.path(), &options, &mode, console)
    } else {
        shards::serve_all(&args.shards, out.path(), &options, &mode, console)
    }
}

struct Rebuilder {
    project: Project,
    /// As they were when the last build began.
    sources: Sources,
    game: Option<PathBuf>,
    /// What stands in for the game's config.
    config: Option<PathBuf>,
    out: PathBuf,
    console: Console,
    written: BTreeSet<PathBuf>,
}

impl Rebuilder {
    fn build(&mut self) -> Result<()> {
        let built = self.project.build(&|line| self.console.say(line.to_owned()))?.without_web();
        self.sources.follow(&built);
        let written = match &self.game {
            Some(game) => {
                let read = |path: &PathBuf| {
                    fs::read(path)
                        .with_context(|| format!("cannot read the config `{}`", path.display()))
                };
                let config = self.config.as_ref().map(read).transpose()?;
                built.write_with_game(game, config.as_deref(), &self.out)?
            }
            None => built.write_to(&self.out)?,
        };
        let written = BTreeSet::from_iter(written);
        for stale in self.written.difference(&written) {
            _ = fs::remove_file(stale);
        }
        self.written = written;
        Ok(())
    }

    fn follow_sources(mut self) {
        loop {
            let start = Instant::now();
            if !self.sources.have_changed() {
                thread::sleep(POLL_PERIOD.max(start.elapsed() * REST_FACTOR));
                continue;
            }
            match self.build() {
                Ok(()) => tracing::info!("built; whatever differs from the running game is loaded"),
                Err(error) => {
                    tracing::error!("the last good build runs on, as this one failed: {error:#}");
                }
            }
        }
    }
}
