//! The time from saving a file to its build being live under `dev`.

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
const PROJECTS: [(&str, &str); 7] = [
    ("rust", "src/lib.rs"),
    ("c", "plugin.c"),
    ("cpp", "plugin.cpp"),
    ("lua", "plugin.lua"),
    ("js", "plugin.js"),
    ("ts", "plugin.ts"),
    ("python", "plugin.py"),
];
const GO_SOURCE: &str = "export_tickwright_plugin_systems/systems.go";
const WORDS: &str = "entities are moving";

/// The second argument, if there is one, is the folder of the interface page's project in Go.
pub fn measure(arguments: &[&str]) -> Result<()> {
    let ([binary] | [binary, _]) = arguments else {
        bail!("give `saves` a `tickwright` binary, and perhaps the folder of a project in Go")
    };
    let mut times = Vec::new();
    for (language, file) in PROJECTS {
        let scratch = tempfile::tempdir()?;
        let project = scratch.path().join("game");
        let made =
            Command::new(binary).arg("new").arg(&project).args(["--lang", language]).output()?;
        ensure!(made.status.success(), "`{binary} new` failed");
        times.push((language, saves(binary, &project, file, || Ok(()))?));
    }
    if let Some(project) = arguments.get(1).map(Path::new) {
        times.push(("go", saves(binary, project, GO_SOURCE, || compile_go(project))?));
    }
    for (language, time) in &times {
        println!("{language}: {time:.2?}, {:.2} of Rust's", time.div_duration_f64(times[0].1));
    }
    Ok(())
}

fn compile_go(project: &Path) -> Result<()> {
    let mut go = Command::new("go");
    go.current_dir(project).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]);
    go.args(["build", "-buildmode=c-shared", "-ldflags=-checklinkname=0", "-o", "plugin.wasm"]);
    ensure!(go.status()?.success(), "`go build` failed");
    Ok(())
}

/// `compile` is what the author has to run after a save.
fn saves(
    binary: &str,
    project: &Path,
    file: &str,
    compile: impl Fn() -> Result<()>,
) -> Result<Duration> {
    let mut dev = Command::new(binary);
    dev.arg("dev").arg(project).arg("--json").stdout(Stdio::piped()).stderr(Stdio::null());
    let (file, mut dev) = (project.join(file), dev.spawn()?);
    let events = BufReader::new(dev.stdout.take().context("it has no output")?).lines();
    let source = fs::read_to_string(&file)?;
    let save = |text: &str| fs::write(&file, text).map_err(Into::into).and_then(|()| compile());
    let times = time_saves(&source, save, events.map_while(Result::ok));
    dev.kill()?;
    dev.wait()?;
    save(&source)?;
    times.map(median)
}

fn time_saves(
    source: &str,
    save: impl Fn(&str) -> Result<()>,
    mut events: impl Iterator<Item = String>,
) -> Result<Vec<Duration>> {
    let mut wait =
        || events.find(|it| it.contains(r#""event":"loaded""#)).context("`dev` has ended");
    ensure!(source.contains(WORDS), "the template no longer says `{WORDS}`");
    wait()?;
    let mut time_save = |number: usize| {
        thread::sleep(Duration::from_secs(1));
        // No earlier run has had these words, so no cache has their build.
        let words = format!("{WORDS} in save {number} of {}", std::process::id());
        let start = Instant::now();
        save(&source.replace(WORDS, &words))?;
        wait().map(|_| start.elapsed())
    };
    (0..SAVES).map(&mut time_save).collect()
}
