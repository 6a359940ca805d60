//! LuaJIT in a child process, which times its own turns and otherwise waits.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    results::Results,
    support::{DT, repository},
};

pub struct LuaJit {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl LuaJit {
    /// Builds the program if need be, and starts it.
    pub fn start() -> Result<Self> {
        let mut child = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["run", "--release", "--locked", "--quiet", "--manifest-path"])
            .arg(repository().join("tests/peers/luajit/Cargo.toml"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run cargo")?;
        let answers = BufReader::new(child.stdout.take().context("the child has no output")?);
        Ok(Self { child, answers })
    }

    /// Loads the workload, and gives its results after so many ticks.
    pub fn load(
        &mut self,
        workload: &str,
        start: Vec<Vec<f64>>,
        entities: u32,
        ticks: u32,
    ) -> Result<Results> {
        let answer = self.ask(&json!([workload, start, entities, f64::from(DT), ticks]))?;
        Ok(serde_json::from_str(&answer)?)
    }

    /// The microseconds of one tick.
    pub fn turn(&mut self) -> Result<f64> {
        Ok(self.ask(&json!("turn"))?.trim().parse()?)
    }

    fn ask(&mut self, request: &Value) -> Result<String> {
        const STOPPED: &str = "the LuaJIT peer has stopped; see its errors above";
        let input = self.child.stdin.as_mut().context("the child has no input")?;
        input.write_all(format!("{request}\n").as_bytes()).context(STOPPED)?;
        let mut answer = String::new();
        ensure!(self.answers.read_line(&mut answer)? > 0, STOPPED);
        Ok(answer)
    }
}

impl Drop for LuaJit {
    fn drop(&mut self) {
        // Waiting closes the child's input, which ends it.
        _ = self.child.wait();
    }
}
