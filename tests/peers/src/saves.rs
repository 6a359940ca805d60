//! The time from saving a file to its build being live under `dev`, on one version against another.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

use crate::measure::median;

const SAVES: usize = 5;
/// Each language with its template's source, all of which have the words below.
const PROJECTS: [(&str, &str); 4] =
    [("rust", "src/lib.rs"), ("c", "plugin.c"), ("js", "plugin.js"), ("python", "plugin.py")];
const WORDS: &str = "entities are moving";

pub fn measure(arguments: &[&str]) -> Result<()> {
    let [old, new] = arguments else { bail!("give `saves` two `tickwright` binaries") };
    for (language, file) in PROJECTS {
        let (before, after) = (saves(old, language, file)?, saves(new, language, file)?);
        println!(
            "{language}: {after:.2?} against {before:.2?}, a ratio of {:.2}",
            after.div_duration_f64(before)
        );
    }
    Ok(())
}

fn saves(binary: &str, language: &str, file: &str) -> Result<Duration> {
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("game");
    let made = Command::new(binary).arg("new").arg(&project).args(["--lang", language]).output()?;
    ensure!(made.status.success(), "`{binary} new` failed");
    let mut dev = Command::new(binary);
    dev.arg("dev").arg(&project).arg("--json").stdout(Stdio::piped()).stderr(Stdio::null());
    let mut dev = dev.spawn()?;
    let events = BufReader::new(dev.stdout.take().context("it has no output")?).lines();
    let times = time_saves(&project.join(file), events.map_while(Result::ok));
    dev.kill()?;
    dev.wait()?;
    times.map(median)
}

fn time_saves(file: &Path, mut events: impl Iterator<Item = String>) -> Result<Vec<Duration>> {
    let mut wait =
        || events.find(|it| it.contains(r#""event":"loaded""#)).context("`dev` has ended");
    let source = fs::read_to_string(file)?;
    ensure!(source.contains(WORDS), "the template no longer says `{WORDS}`");
    wait()?;
    let mut save = |number: usize| {
        thread::sleep(Duration::from_secs(1));
        // No earlier run has had these words, so no cache has their build.
        let words = format!("{WORDS} in save {number} of {}", std::process::id());
        let start = Instant::now();
        fs::write(file, source.replace(WORDS, &words))?;
        wait().map(|_| start.elapsed())
    };
    (0..SAVES).map(&mut save).collect()
}
