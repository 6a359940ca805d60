//! Servers as processes, so that their processor time is their own.

use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::TempDir;

pub struct Process {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Process {
    /// Waits for the line that says it is ready, and gives that too.
    pub fn start(command: &mut Command) -> Result<(Self, String)> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("there is no pipe")?).lines();
        let mut process = Self { child, lines };
        let ready = process.line_with("ready")?;
        Ok((process, ready))
    }

    fn line_with(&mut self, word: &str) -> Result<String> {
        self.lines
            .by_ref()
            .map_while(Result::ok)
            .find(|it| it.contains(word))
            .context("the server ended")
    }

    /// The cores that all its threads keep busy, in the kernel too.
    pub fn cores_over(&self, time: Duration) -> Result<f64> {
        let seconds = || -> Result<f64> {
            let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id()))
                .context("this measurement needs Linux")?;
            let hundredths =
                stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
            Ok(hundredths.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
        };
        let (start, before) = (Instant::now(), seconds()?);
        thread::sleep(time);
        Ok((seconds()? - before) / start.elapsed().as_secs_f64())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Shard {
    pub process: Process,
    pub url: String,
    binary: PathBuf,
    folder: TempDir,
}

impl Shard {
    /// `fill` writes the game into a folder.
    pub fn start(binary: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let folder = TempDir::new()?;
        fill(folder.path())?;
        let keys = folder.path().join("keys");
        fs::write(&keys, Command::new(binary).args(["ticket", "keygen"]).output()?.stdout)?;
        let mut run = Command::new(binary);
        run.arg("run").arg(folder.path()).arg("--keys").arg(keys);
        let (process, ready) = Process::start(run.args([
            "--listen",
            "127.0.0.1:0",
            "--self-signed",
            "--json",
            "--log",
            "error",
        ]))?;
        let url = format!(
            "ws://{}/play",
            serde_json::from_str::<Value>(&ready)?["listen"].as_str().unwrap_or_default()
        );
        Ok(Self { process, url, binary: binary.to_owned(), folder })
    }

    pub fn keys(&self) -> PathBuf {
        self.folder.path().join("keys")
    }

    pub fn bots(&self, count: u32, seconds: u64) -> Command {
        let mut bots = Command::new(&self.binary);
        bots.args(["bots", "--json", "--url", &self.url, "--keys"]).arg(self.keys());
        bots.args(["--count", &count.to_string(), "--seconds", &seconds.to_string()]);
        bots
    }

    /// Gives its summary.
    pub fn stop(mut self) -> Result<String> {
        Command::new("kill").args(["-INT", &self.process.child.id().to_string()]).status()?;
        self.process.line_with("\"summary\"")
    }
}
