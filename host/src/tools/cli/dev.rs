//! Builds a project into a temporary folder, runs that, and builds again whenever a source changes.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use tickwright::build::{BuildError, Project};
use walkdir::{DirEntry, WalkDir};

use crate::{
    args::DevArgs,
    console::Console,
    run::{RunMode, serve},
};

/// Sources are few, so they are polled. That also works on mounts that raise no events.
const POLL_PERIOD: Duration = Duration::from_millis(200);
const MAX_SOURCES: usize = 20_000;

pub fn dev(args: &DevArgs, console: &Console) -> Result<()> {
    let out = tempfile::Builder::new()
        .prefix("tickwright-dev-")
        .tempdir()
        .context("cannot make a temporary folder")?;
    let mut rebuilder = Rebuilder {
        project: args.project.project(),
        dir: args.project.project.clone(),
        out: out.path().to_owned(),
        console: console.clone(),
        sources: sources(&args.project.project),
        written: Vec::new(),
    };
    rebuilder.build()?;
    tracing::info!(
        "watching `{}`; save a file to rebuild, or press Ctrl-C to stop",
        rebuilder.dir.display()
    );
    thread::spawn(move || rebuilder.follow_sources());
    let web = Some(args.project.project.join("web")).filter(|dir| dir.is_dir());
    serve(out.path(), &args.options, &RunMode { watch: true, web, is_dev: true }, console)
}

type Sources = BTreeMap<PathBuf, (u64, Option<SystemTime>)>;

struct Rebuilder {
    project: Project,
    dir: PathBuf,
    out: PathBuf,
    console: Console,
    /// The source files as they were when the last build began.
    sources: Sources,
    written: Vec<PathBuf>,
}

impl Rebuilder {
    fn build(&mut self) -> Result<(), BuildError> {
        let written =
            self.project.build(&|line| self.console.say(line.to_owned()))?.write_to(&self.out)?;
        for stale in self.written.iter().filter(|path| !written.contains(path)) {
            _ = fs::remove_file(stale);
        }
        self.written = written;
        Ok(())
    }

    fn follow_sources(mut self) {
        loop {
            thread::sleep(POLL_PERIOD);
            let now = sources(&self.dir);
            if now != self.sources {
                self.sources = now;
                if let Err(error) = self.build() {
                    tracing::error!("{error}; the last good build runs on");
                }
            }
        }
    }
}

fn sources(dir: &Path) -> Sources {
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let generated = matches!(&*name, "target" | "node_modules" | "__pycache__" | "Cargo.lock")
            || entry.path().join("CACHEDIR.TAG").exists()
            || ["state.lock", "recording.lock"].iter().any(|lock| entry.path().join(lock).exists());
        entry.depth() == 0 || !(generated || name.starts_with('.') || name.ends_with('~'))
    };
    let entries =
        WalkDir::new(dir).follow_links(true).into_iter().filter_entry(is_source).flatten();
    let stamp = |entry: DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((entry.into_path(), (metadata.len(), metadata.modified().ok())))
    };
    entries.take(MAX_SOURCES).filter_map(stamp).collect()
}
