use std::{
    ffi::OsStr,
    io::{BufRead, BufReader, Read},
    net::SocketAddr,
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

/// Only there to end a test that has already failed.
pub const PATIENCE: Duration = Duration::from_secs(240);

pub fn command(arguments: &[&dyn AsRef<OsStr>]) -> Command {
    // `.ci/install` names a binary that it has installed.
    let binary = std::env::var_os("TICKWRIGHT_UNDER_TEST");
    let mut command = Command::new(binary.unwrap_or(env!("CARGO_BIN_EXE_tickwright").into()));
    command.args(arguments).env("CARGO_TARGET_DIR", super::guest_target_dir()).stdin(Stdio::null());
    command.env_remove("TICKWRIGHT_ADMIN_TOKEN").env_remove("AGONES_SDK_HTTP_PORT");
    command.env_remove("TICKWRIGHT_CHARACTERS");
    command
}

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The one error of a command that failed as it should.
    #[track_caller]
    pub fn error(&self) -> &str {
        assert_eq!((self.status, self.stdout.as_str()), (1, ""), "{}", self.stderr);
        assert_eq!(self.stderr.lines().count(), 1, "{}", self.stderr);
        self.stderr.trim_end().strip_prefix("error: ").unwrap()
    }
}

pub fn tickwright(arguments: &[&dyn AsRef<OsStr>]) -> Finished {
    finish(&mut command(arguments))
}

pub fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { status: output.status.code().unwrap(), stdout, stderr }
}

/// The binary, running with `--json`. Its log lines arrive as events named `log`.
pub struct Server {
    child: Child,
    events: Receiver<Value>,
    pub seen: Vec<Value>,
}

fn forward(pipe: impl Read + Send + 'static, events: Sender<Value>, parse: fn(String) -> Value) {
    thread::spawn(move || {
        BufReader::new(pipe)
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| events.send(parse(line)))
    });
}

impl Server {
    pub fn start(arguments: &[&dyn AsRef<OsStr>]) -> Self {
        Self::launch(&mut command(arguments))
    }

    /// With both ports open, and the folder's file `keys`.
    pub fn open(dir: &Path, flags: &[&dyn AsRef<OsStr>]) -> Self {
        Self::launch(
            command(&[
                &"run",
                &dir,
                &"--admin",
                &"127.0.0.1:0",
                &"--listen",
                &"127.0.0.1:0",
                &"--keys",
                &dir.join("keys"),
            ])
            .args(flags),
        )
    }

    /// `admin` or `listen`.
    pub fn address(&self, which: &str) -> SocketAddr {
        self.seen.iter().find(|it| it["event"] == "ready").unwrap()[which]
            .as_str()
            .unwrap()
            .parse()
            .unwrap()
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        super::http(self.address("admin"), &format!("GET /v1/{route}"), &[], "").json()
    }

    #[track_caller]
    pub fn post(&self, route: &str, body: Value) -> Value {
        super::http(self.address("admin"), &format!("POST /v1/{route}"), &[], &body.to_string())
            .json()
    }

    pub fn launch(command: &mut Command) -> Self {
        let mut child =
            command.arg("--json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, events) = mpsc::channel();
        forward(child.stdout.take().unwrap(), sender.clone(), |line| {
            serde_json::from_str(&line).unwrap()
        });
        forward(child.stderr.take().unwrap(), sender, |line| json!({"event": "log", "line": line}));
        let mut server = Self { child, events, seen: Vec::new() };
        server.next("ready");
        server
    }

    #[track_caller]
    pub fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let Ok(event) =
                self.events.recv_timeout(deadline.saturating_duration_since(Instant::now()))
            else {
                panic!("it never came; there was only {:#?}", self.seen);
            };
            self.seen.push(event.clone());
            if wanted(&event) {
                return event;
            }
        }
    }

    #[track_caller]
    pub fn next(&mut self, name: &str) -> Value {
        self.wait(|event| event["event"] == name)
    }

    /// The first line in the log that holds `part`, whether it has come already or not.
    #[track_caller]
    pub fn logged(&mut self, part: &str) -> String {
        let matches =
            |event: &Value| event["line"].as_str().is_some_and(|line| line.contains(part));
        let event = self
            .seen
            .iter()
            .find(|event| matches(event))
            .cloned()
            .unwrap_or_else(|| self.wait(matches));
        event["line"].as_str().unwrap().to_owned()
    }

    /// A sample of `/metrics`, by its name and labels as they are printed.
    #[track_caller]
    pub fn metric(&self, series: &str) -> Option<f64> {
        let text = super::http(self.address("admin"), "GET /metrics", &[], "").body;
        let prefix = format!("tickwright_{series} ");
        text.lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal)
            .unwrap();
    }

    /// Stops it as Ctrl-C does, and gives its summary.
    #[cfg(unix)]
    pub fn interrupt(&mut self) -> Value {
        self.signal(rustix::process::Signal::INT);
        self.summary()
    }

    /// Waits for it to end well.
    #[track_caller]
    pub fn summary(&mut self) -> Value {
        let summary = self.next("summary");
        assert!(self.child.wait().unwrap().success());
        self.seen.extend(self.events.iter());
        summary
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
