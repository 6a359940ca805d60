//! Ordinary gameplay code, against the same work on hecs.

mod hecs;

use anyhow::{Result, ensure};
use tickwright::Host;

use self::hecs::{Chase, Churn, Damage, Flock, Peer, Status, boxed};
use crate::{
    guests::{self, SPACE},
    kernels::PADDING,
    measure::{Race, race},
    results::{self, Results},
    shape::{self, ARCHETYPES, Shape},
    support::tick,
    table::Row,
};

/// Makes a peer with this many entities, in this many archetypes.
type NewPeer = fn(u32, u32) -> Box<dyn Peer>;

#[derive(Clone, Copy)]
pub struct Workload {
    name: &'static str,
    plugin: &'static str,
    /// A plugin that spreads its own entities, where `spread` cannot do it once at the start.
    spread_plugin: Option<&'static str>,
    pub entities: u32,
    searches: bool,
    /// The ticks before results are compared, which are enough to reach the steady state.
    pub check_ticks: u32,
    /// What the results hold.
    fields: &'static [(&'static str, &'static str)],
    peer: NewPeer,
    wide_peer: NewPeer,
}

pub const CHASE_GET: Workload = Workload {
    name: "chase_get",
    plugin: "chase-get",
    spread_plugin: None,
    entities: 50_000,
    searches: false,
    check_ticks: 5,
    fields: &[("number", "value"), ("position", "xy"), ("velocity", "xy")],
    peer: boxed::<Chase<0>>,
    wide_peer: boxed::<Chase<PADDING>>,
};

const CHASE_GET_MANY: Workload =
    Workload { name: "chase_get_many", plugin: "chase-get-many", ..CHASE_GET };

pub const DAMAGE: Workload = Workload {
    name: "damage",
    plugin: "damage",
    check_ticks: 40,
    fields: &[("number", "value"), ("health", "points"), ("weapon", "ticks_left")],
    peer: boxed::<Damage<0>>,
    wide_peer: boxed::<Damage<PADDING>>,
    ..CHASE_GET
};

pub const CHURN: Workload = Workload {
    name: "churn",
    plugin: "churn",
    spread_plugin: Some("churn-spread"),
    check_ticks: 60,
    fields: &[("number", "value"), ("position", "xy"), ("bullet", "ticks_left")],
    peer: boxed::<Churn<0>>,
    wide_peer: boxed::<Churn<PADDING>>,
    ..CHASE_GET
};

pub const STATUS: Workload = Workload {
    name: "status",
    plugin: "status",
    check_ticks: 70,
    fields: &[
        ("number", "value"),
        ("position", "xy"),
        ("health", "points"),
        ("flammable", "ticks_left"),
        ("burning", "ticks_left"),
    ],
    peer: boxed::<Status<0>>,
    wide_peer: boxed::<Status<PADDING>>,
    ..CHASE_GET
};

pub const FLOCK: Workload = Workload {
    name: "flock",
    plugin: "flock",
    spread_plugin: None,
    entities: 20_000,
    searches: true,
    check_ticks: 10,
    fields: &[("number", "value"), ("position", "xy"), ("boid", "velocity")],
    peer: boxed::<Flock<0>>,
    wide_peer: boxed::<Flock<PADDING>>,
};

impl Workload {
    pub fn host(&self, shape: Shape) -> Result<Host> {
        let plugin = match (shape, self.spread_plugin) {
            (Shape::Wide, _) => format!("{}-wide", self.plugin),
            (Shape::Spread, Some(plugin)) => plugin.to_owned(),
            _ => self.plugin.to_owned(),
        };
        let mut plugins = vec![plugin.as_str()];
        let mut settings = format!("plugins.{plugin}.entities = {}\n", shape.size(self.entities));
        if shape == Shape::Spread && self.spread_plugin.is_none() {
            plugins.push("spread");
            settings += &format!("plugins.spread.archetypes = {ARCHETYPES}\n");
        }
        if self.searches {
            settings += SPACE;
        }
        guests::host(&plugins, &settings)
    }

    pub fn results(&self, host: &Host) -> Results {
        results::read(host.world(), self.fields)
    }

    fn against_hecs(&self, shape: Shape) -> Result<Race> {
        let new_peer = if shape == Shape::Wide { self.wide_peer } else { self.peer };
        let archetypes = if shape == Shape::Spread { ARCHETYPES } else { 1 };
        let (mut host, mut peer) =
            (self.host(shape)?, new_peer(shape.size(self.entities), archetypes));
        guests::run(&mut host, self.check_ticks)?;
        for _ in 0..self.check_ticks {
            peer.tick();
        }
        results::ensure_identical(self.results(&host), peer.results())?;
        if shape == Shape::Spread {
            let (ours, theirs) = (shape::archetypes_in_use(host.world()), peer.archetypes_in_use());
            ensure!(
                ours == theirs && ours >= ARCHETYPES as usize,
                "Tickwright uses {ours} archetypes, and the peer {theirs}"
            );
        }
        Ok(race(|| tick(&mut host), || peer.tick()))
    }
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for workload in [CHASE_GET, CHASE_GET_MANY, DAMAGE, CHURN, STATUS, FLOCK] {
        rows.extend(shape::rows(workload.name, move |shape| workload.against_hecs(shape)));
    }
    rows
}
