//! The demo's whole tick on one version against another, through their command lines.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::{measure::Race, support::repository};

const TURNS: usize = 11;
/// The ticks in which the arena fills, which are not timed.
const WARM_TICKS: u32 = 200;
const TIMED_TICKS: u32 = 600;
/// How the demo's manifest names the SDK.
const SDK_PATH: &str = "\"../guest-sdk/rust\"";
/// A binary writes its own SDK into a project whose manifest names this path.
const OWN_SDK_PATH: &str = "\".tickwright/rust/sdk\"";

/// A binary, and a build of the demo for it to run.
struct Version {
    binary: PathBuf,
    plugins: PathBuf,
}

struct Run {
    /// From the `ready` event to the `summary`, which leaves out starting up and compiling.
    duration: Duration,
    digest: String,
}

impl Version {
    /// Builds a copy of a demo with the binary's own SDK, since plugins made with a
    /// newer SDK may import what an older host lacks.
    fn build(name: &str, binary: &Path, demo: &Path, scratch: &Path) -> Result<Self> {
        let (project, plugins) = (scratch.join(name), scratch.join(format!("{name}-plugins")));
        copy_sources(demo, &project)?;
        let manifest = fs::read_to_string(project.join("Cargo.toml"))?;
        ensure!(manifest.contains(SDK_PATH), "the demo's manifest no longer has {SDK_PATH}");
        fs::write(project.join("Cargo.toml"), manifest.replace(SDK_PATH, OWN_SDK_PATH))?;

        let target =
            env::var_os("CARGO_TARGET_DIR").map_or(repository().join("target"), Into::into);
        let status = Command::new(binary)
            .arg("build")
            .arg(&project)
            .arg("--out")
            .arg(&plugins)
            .env("CARGO_TARGET_DIR", std::path::absolute(target.join("tmp/demo").join(name))?)
            .stdout(std::io::stderr())
            .status()
            .with_context(|| format!("cannot run `{}`", binary.display()))?;
        ensure!(status.success(), "`{}` cannot build the demo", binary.display());
        Ok(Self { binary: binary.to_owned(), plugins })
    }

    fn run(&self, ticks: u32) -> Result<Run> {
        let mut child = Command::new(&self.binary)
            .arg("run")
            .arg(&self.plugins)
            .args(["--sprint", "--no-watch", "--json", "--workers", "1", "--log", "error"])
            .args(["--ticks", &ticks.to_string()])
            .stdout(Stdio::piped())
            .spawn()?;
        let (mut ready, mut summary) = (None, None);
        for line in BufReader::new(child.stdout.take().context("there is no output")?).lines() {
            let event: Value = serde_json::from_str(&line?)?;
            if event["event"] == "ready" {
                ready = Some(Instant::now());
            } else if event["event"] == "summary" {
                summary = Some((Instant::now(), event));
            }
        }
        let (true, Some(start), Some((end, summary))) = (child.wait()?.success(), ready, summary)
        else {
            bail!("`{}` did not run the demo to its end", self.binary.display());
        };
        ensure!(summary["ticks"] == ticks && summary["faults"] == 0, "the run failed: {summary}");
        let digest = summary["digest"].as_str().context("the summary has no digest")?;
        Ok(Run { duration: end - start, digest: digest.to_owned() })
    }

    /// The microseconds of a tick, and the last digest. A short run is taken from a long one, which
    /// cancels the first ticks and the time to hash the world.
    fn turn(&self) -> Result<(f64, String)> {
        let (short, long) = (self.run(WARM_TICKS)?, self.run(WARM_TICKS + TIMED_TICKS)?);
        let seconds = long.duration.as_secs_f64() - short.duration.as_secs_f64();
        Ok((seconds * 1e6 / f64::from(TIMED_TICKS), long.digest))
    }
}

fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        } else if entry.file_name() != "target" {
            copy_sources(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

fn race(name: &str, new: &Version, old: &Version) -> Result<()> {
    let mut turns = Vec::new();
    for _ in 0..TURNS {
        let ((ours, new_digest), (theirs, old_digest)) = (new.turn()?, old.turn()?);
        ensure!(new_digest == old_digest, "the digest was {old_digest}, and is now {new_digest}");
        println!("{:7.3} {ours:10.1} µs against {theirs:10.1} µs", ours / theirs);
        turns.push((ours, theirs));
    }
    let Race { ratio, ours, peer } = Race::of(&turns);
    println!(
        "{name}: {ratio:.3} of the old tick, {ours:.1} µs against {peer:.1} µs, with equal digests"
    );
    Ok(())
}

pub fn measure(arguments: &[&str]) -> Result<()> {
    let [old_binary, new_binary, demo] = arguments else {
        bail!(
            "give `demo OLD NEW SYSTEMS`: two `tickwright` binaries, and a `systems` folder that both can build"
        );
    };
    let scratch = tempfile::tempdir()?;
    let old = Version::build("old", old_binary.as_ref(), demo.as_ref(), scratch.path())?;
    let new = Version::build("new", new_binary.as_ref(), demo.as_ref(), scratch.path())?;
    let not_rebuilt = Version { binary: new.binary.clone(), plugins: old.plugins.clone() };
    race("demo", &new, &old)?;
    race("demo_not_rebuilt", &not_rebuilt, &old)
}
