//! Protocol 2: its bytes, the server's processor time, and the age of what a player sees.

mod age;
mod relay;
mod shard;

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tickwright::{Keys, Ticket};

use self::shard::{Process, Shard};
use crate::{
    measure::Race,
    support::{build, guest, repository},
};

const RACE_PLAYERS: u32 = 200;
const RACE_TURNS: usize = 3;
/// Bots wait this long from their last join until they measure.
const SETTLING_TIME: Duration = Duration::from_secs(2);

pub fn measure(arguments: &[&str]) -> Result<()> {
    let [binary, parts @ ..] = arguments else { bail!("give the path of a `tickwright` binary") };
    let binary = &fs::canonicalize(binary).context("there is no such binary")?;
    for &part in if parts.is_empty() { &["demo", "colyseus", "thousand", "age"] } else { parts } {
        match part {
            "demo" => demo(binary)?,
            "colyseus" => colyseus(binary)?,
            "thousand" => thousand(binary)?,
            "age" => age::measure()?,
            _ => bail!("there is no part `{part}`; give demo, colyseus, thousand or age"),
        }
    }
    Ok(())
}

fn node(script: &str) -> Result<Command> {
    let dir = repository().join("tests/peers/node");
    if !dir.join("node_modules").is_dir() {
        let npm = Command::new("npm").args(["ci", "--ignore-scripts"]).current_dir(&dir).status();
        ensure!(npm.context("this needs Node.js and npm")?.success(), "`npm ci` failed");
    }
    let mut node = Command::new("node");
    node.arg(dir.join(script)).env("NODE_ENV", "production");
    Ok(node)
}

fn demo(binary: &Path) -> Result<()> {
    let shard = Shard::start(binary, |dir| Ok(build("systems").write_to(dir).map(drop)?))?;
    // The arena fills first.
    thread::sleep(Duration::from_secs(5));
    let ticket =
        Ticket::new("ann", "main", SystemTime::UNIX_EPOCH.elapsed()? + Duration::from_secs(60));
    let played = node("arena-player.js")?
        .args([&shard.url, &ticket.sign(&Keys::read(&shard.keys())?)])
        .status()?;
    ensure!(played.success(), "the player failed");
    Ok(())
}

/// The settings of the guest `fair`. A view reaches 100 metres by default.
fn fair_config(width: u32, strollers: u32, door: &str) -> String {
    format!(
        "tick.rate = 20\nspace = {{ position = 'fair.position', cell_size = 25 }}\ndoor = {{ {door} }}\n\
         plugins.fair = {{ width = {width}.0, strollers = {strollers} }}"
    )
}

fn fair(binary: &Path, config: &str) -> Result<Shard> {
    Shard::start(binary, |dir| {
        fs::write(dir.join("fair.wasm"), guest("fair"))?;
        Ok(fs::write(dir.join("tickwright.toml"), config)?)
    })
}

/// What bots reported, and the share of one core that the server took meanwhile.
struct Load {
    report: Value,
    cores: f64,
}

impl Load {
    fn run(bots: &mut Command, server: &Process, seconds: u64) -> Result<Self> {
        let mut bots = bots.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut log = BufReader::new(bots.stderr.take().context("there is no pipe")?).lines();
        log.find(|line| line.as_ref().is_ok_and(|it| it.contains("measuring")))
            .context("the bots did not join")??;
        thread::sleep(SETTLING_TIME);
        // It ends before the bots leave.
        let cores = server.cores_over(Duration::from_secs(seconds - 1))?;
        let output = bots.wait_with_output()?;
        ensure!(
            output.status.success(),
            "the bots failed: {}",
            String::from_utf8_lossy(&output.stdout)
        );
        Ok(Self { report: serde_json::from_slice(&output.stdout)?, cores })
    }

    fn figure(&self, name: &str) -> f64 {
        self.report[name].as_f64().unwrap_or(f64::NAN)
    }

    fn bytes_an_update(&self) -> f64 {
        self.figure("bytes_per_second")
            / self.figure("frames_per_second")
            / self.figure("entities_in_view")
    }

    fn micros_a_frame(&self) -> f64 {
        1e6 * self.cores / f64::from(RACE_PLAYERS) / self.figure("frames_per_second")
    }
}

/// Where all see all, Colyseus encodes once for everybody. With views, each sees about half.
fn colyseus(binary: &Path) -> Result<()> {
    for (scene, width, reach) in [("with views", 170, Some(100)), ("all see all", 100, None)] {
        let turns =
            (0..RACE_TURNS).map(|_| race(binary, width, reach)).collect::<Result<Vec<_>>>()?;
        let print = |what: &str, figure: fn(&Load) -> f64| {
            let figures: Vec<_> =
                turns.iter().map(|[ours, peer]| (figure(ours), figure(peer))).collect();
            let Race { ratio, ours, peer } = Race::of(&figures);
            println!(
                "{scene}, {what}: {ours:.2} against Colyseus's {peer:.2}, or {ratio:.2}; by turn {figures:.1?}"
            );
        };
        print("entities in view", |it| it.figure("entities_in_view"));
        print("bytes a second", |it| it.figure("bytes_per_second"));
        print("bytes an update", Load::bytes_an_update);
        print("µs of processor time for a player's frame", Load::micros_a_frame);
    }
    Ok(())
}

fn race(binary: &Path, width: u32, reach: Option<u32>) -> Result<[Load; 2]> {
    const SECONDS: u64 = 8;
    let door = format!("bytes_per_second = 0, view_cells = {}", reach.unwrap_or(250) / 25);
    let shard = fair(binary, &fair_config(width, 0, &door))?;
    let mut bots = shard.bots(RACE_PLAYERS, SECONDS);
    let ours = Load::run(
        bots.args(["--websocket-only", "--inputs-per-second", "0"]),
        &shard.process,
        SECONDS,
    )?;
    drop(shard);

    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().into();
    let (server, _) = Process::start(
        node("colyseus-server.js")?
            .args([port, width, reach.unwrap_or(0)].map(|it| it.to_string())),
    )?;
    let mut bots = node("colyseus-bots.js")?;
    let peer = Load::run(
        bots.args([port, RACE_PLAYERS, SECONDS as u32].map(|it| it.to_string())),
        &server,
        SECONDS,
    )?;
    for load in [&ours, &peer] {
        ensure!(
            load.figure("frames_per_second") > 19.0,
            "a server did not keep up: {}",
            load.report
        );
    }
    Ok([ours, peer])
}

fn thousand(binary: &Path) -> Result<()> {
    const SECONDS: u64 = 30;
    for flags in [&["--websocket-only"][..], &[]] {
        let shard = fair(binary, &fair_config(330, 0, ""))?;
        let load = Load::run(shard.bots(1000, SECONDS).args(flags), &shard.process, SECONDS)?;
        let summary = shard.stop()?;
        println!(
            "a thousand players {flags:?}: the server took {:.2} cores\n  {}\n  {summary}",
            load.cores, load.report
        );
    }
    Ok(())
}
