//! A large world in which nothing moves, against a small one with the same part awake.

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tickwright::{Connection, Door, Host, Outgoing};

use crate::{
    guests::{self, SPACE},
    measure::{Race, race},
    shape::{self, ARCHETYPES, Shape},
    support::tick,
    table::Row,
};

const LARGE: u32 = 1_000_000;
const SMALL: u32 = 10_000;
const CHECK_TICKS: u32 = 5;

/// Room to build the large variants' worlds in one start-up call.
const STARTUP_LIMITS: &str = "limits.commands_per_run = 1_000_000\n\
                              limits.entities_per_plugin = 16_000_000\n\
                              limits.memory_mb = 2048\n";

fn host(other_plugins: &[&str], entities: u32, shape: Shape) -> Result<Host> {
    let plugin = if shape == Shape::Wide { "asleep-wide" } else { "asleep" };
    let mut plugins = [&[plugin], other_plugins].concat();
    // The plugin fills a square lattice.
    let entities = shape.size(entities).isqrt().pow(2);
    let mut settings = format!("{SPACE}plugins.{plugin}.entities = {entities}\n");
    if shape != Shape::Plain {
        settings += STARTUP_LIMITS;
    }
    if shape == Shape::Spread {
        plugins.push("spread");
        settings += &format!("plugins.spread.archetypes = {ARCHETYPES}\n");
    }
    let mut host = guests::host(&plugins, &settings)?;
    // The tags go on a tick after the spawns.
    guests::run(&mut host, 1)?;
    if shape == Shape::Spread {
        let archetypes = shape::archetypes_in_use(host.world());
        ensure!(archetypes == ARCHETYPES as usize, "the world uses {archetypes} archetypes");
    }
    Ok(host)
}

fn ensure_same_finds(large: &Host, small: &Host) -> Result<()> {
    let found = |host: &Host| host.world().resource("found").context("nothing was recorded");
    let (large, small) = (found(large)?, found(small)?);
    ensure!(
        large == small && large["neighbours"] != 0,
        "the large world found {large}, and the small one {small}"
    );
    Ok(())
}

fn observed(entities: u32, shape: Shape) -> Result<Host> {
    let mut host = host(&[], entities, shape)?;
    host.spawn(&json!({"tickwright.observer": {}, "position": {}}))?;
    guests::run(&mut host, CHECK_TICKS)?;
    Ok(host)
}

fn with_observer(shape: Shape) -> Result<Race> {
    let (mut large, mut small) = (observed(LARGE, shape)?, observed(SMALL, shape)?);
    ensure_same_finds(&large, &small)?;
    Ok(race(|| tick(&mut large), || tick(&mut small)))
}

/// A host whose observer is a connected player.
struct Replicated {
    host: Host,
    door: Door,
    connection: Connection,
    frame_bytes: usize,
}

impl Replicated {
    fn new(entities: u32) -> Result<Self> {
        let host = host(&["spectator"], entities, Shape::Plain)?;
        let door = host.door();
        let connection = door.admit(&door.sign(&door.ticket_for("spectator")))?;
        let mut replicated = Self { host, door, connection, frame_bytes: 0 };
        for _ in 0..CHECK_TICKS {
            guests::run(&mut replicated.host, 1)?;
            replicated.receive();
        }
        Ok(replicated)
    }

    /// Waits for the tick's frame, so that work on other threads is timed too.
    fn receive(&mut self) {
        self.door.flush();
        while let Some(outgoing) = self.connection.try_next() {
            if let Outgoing::Frame(frame) = outgoing {
                self.frame_bytes += frame.len();
            }
        }
    }

    fn tick(&mut self) {
        tick(&mut self.host);
        self.receive();
    }
}

fn with_player() -> Result<Race> {
    /// Several hundred entities are in view, and each position has 8 bytes.
    const LEAST_FRAME_BYTES: usize = 2000;
    let (mut large, mut small) = (Replicated::new(LARGE)?, Replicated::new(SMALL)?);
    ensure_same_finds(&large.host, &small.host)?;
    // The two views hold the same entities under other ids, which may take more or fewer bytes.
    let (ours, theirs) = (large.frame_bytes, small.frame_bytes);
    ensure!(
        theirs >= LEAST_FRAME_BYTES && ours.abs_diff(theirs) <= theirs / 4,
        "the large world's player got {ours} bytes, and the small one's {theirs}"
    );
    let race = race(|| large.tick(), || small.tick());
    ensure!(large.connection.is_seated() && small.connection.is_seated(), "a player was lost");
    Ok(race)
}

pub fn rows() -> Vec<Row> {
    let mut rows = shape::rows("asleep", with_observer);
    rows.push(Row::new("asleep_replicated", with_player));
    rows
}
