//! The workloads against the fastest scripts: Luau with native code and vectors, and LuaJIT.
//!
//! Both keep entities in plain arrays and have no guard against an endless loop, so they do less
//! than Tickwright does and are as fast as their languages allow.

mod luajit;
mod script;

use anyhow::{Result, anyhow};
use mlua::{Lua, chunk::Compiler};
use tickwright::Host;

use self::{luajit::LuaJit, script::Script};
use crate::{
    gameplay::{self, Workload},
    guests, kernels,
    measure::{Race, TURNS, race},
    ratios::ENTITIES,
    results::{self, Results, Tolerance},
    shape::Shape,
    support::{self, DT, tick},
    table::Row,
    turn::turn,
};

/// Tickwright's side.
#[derive(Clone, Copy)]
enum Ours {
    /// A plugin that sweeps over the `crowd`.
    Sweep(&'static str),
    Gameplay(Workload),
}

#[derive(Clone, Copy)]
struct Contest {
    name: &'static str,
    ours: Ours,
    /// The workload's name in the scripts.
    script: &'static str,
    /// The first values of the entity with this number, among so many.
    start: Option<fn(u32, u32) -> Vec<f64>>,
    tolerance: Tolerance,
}

/// A double can lose its last bit as JSON, on the way to LuaJIT or back.
const EXACT: Tolerance = Tolerance { error: 1e-9, outlier_share: 0.0 };
const ROUNDED: Tolerance = Tolerance { error: 0.002, outlier_share: 0.0 };
/// Rounding puts a few entities on the other side of a threshold, or gives them another neighbour.
const BRANCHING: Tolerance = Tolerance { outlier_share: 0.002, ..ROUNDED };

const CONTESTS: [Contest; 7] = [
    Contest {
        name: "move_rows",
        ours: Ours::Sweep("move-rows"),
        script: "move",
        start: Some(body),
        tolerance: ROUNDED,
    },
    Contest {
        name: "steer",
        ours: Ours::Sweep("steer"),
        script: "steer",
        start: Some(body),
        tolerance: BRANCHING,
    },
    Contest {
        name: "chase_get",
        ours: Ours::Gameplay(gameplay::CHASE_GET),
        script: "chase",
        start: Some(chaser),
        tolerance: ROUNDED,
    },
    Contest {
        name: "damage",
        ours: Ours::Gameplay(gameplay::DAMAGE),
        script: "damage",
        start: Some(fighter),
        tolerance: EXACT,
    },
    Contest {
        name: "churn",
        ours: Ours::Gameplay(gameplay::CHURN),
        script: "churn",
        start: None,
        tolerance: ROUNDED,
    },
    Contest {
        name: "status",
        ours: Ours::Gameplay(gameplay::STATUS),
        script: "status",
        start: Some(flammable),
        tolerance: EXACT,
    },
    Contest {
        name: "flock",
        ours: Ours::Gameplay(gameplay::FLOCK),
        script: "flock",
        start: Some(boid),
        tolerance: BRANCHING,
    },
];

fn body(number: u32, _: u32) -> Vec<f64> {
    let (position, velocity) = support::kernels::start(number);
    position.into_iter().chain(velocity).map(f64::from).collect()
}

fn boid(number: u32, entities: u32) -> Vec<f64> {
    let position = kernels::start_position(number, entities);
    position.into_iter().chain(kernels::start_velocity(number)).map(f64::from).collect()
}

fn chaser(number: u32, entities: u32) -> Vec<f64> {
    let mut values = boid(number, entities);
    values.push(kernels::target_of(number, entities) as f64);
    values
}

fn fighter(number: u32, entities: u32) -> Vec<f64> {
    let target = kernels::target_of(number, entities) as f64;
    vec![kernels::start_reload(number).into(), target, kernels::damage_of(number).into()]
}

fn flammable(number: u32, entities: u32) -> Vec<f64> {
    let [x, y] = kernels::start_position(number, entities).map(f64::from);
    vec![x, y, kernels::start_ignition(number).into()]
}

impl Ours {
    fn entities(&self) -> u32 {
        match self {
            Self::Sweep(_) => ENTITIES,
            Self::Gameplay(workload) => workload.entities,
        }
    }

    fn check_ticks(&self) -> u32 {
        match self {
            Self::Sweep(_) => 5,
            Self::Gameplay(workload) => workload.check_ticks,
        }
    }

    /// A host that has run the ticks of the check, and its results.
    fn run(&self) -> Result<(Host, Results)> {
        let mut host = match self {
            Self::Sweep(plugin) => support::host(&[plugin], ENTITIES, 1),
            Self::Gameplay(workload) => workload.host(Shape::Plain)?,
        };
        guests::run(&mut host, self.check_ticks())?;
        let results = match self {
            Self::Sweep(_) => {
                let mut results =
                    results::read(host.world(), &[("position", "xyz"), ("velocity", "xyz")]);
                // The crowd carries no numbers, but its ids are in their order.
                for (number, values) in results.iter_mut().enumerate() {
                    values.insert(0, number as f64);
                }
                results
            }
            Self::Gameplay(workload) => workload.results(&host),
        };
        Ok((host, results))
    }
}

impl Contest {
    fn start(&self) -> Vec<Vec<f64>> {
        let (Some(start), entities) = (self.start, self.ours.entities()) else { return Vec::new() };
        (0..entities).map(|number| start(number, entities)).collect()
    }

    fn native_luau(&self) -> mlua::Result<(Script, Results)> {
        let lua = Lua::new();
        lua.enable_jit(true);
        lua.set_compiler(Compiler::new().set_optimization_level(2).set_type_info_level(1));
        // Native code calls built-in functions directly only if nothing can replace them.
        lua.sandbox(true)?;
        let (source, entities) = (include_str!("workloads.luau"), self.ours.entities());
        let script = Script::new(lua, source, self.script, self.start(), entities, DT.into())?;
        let results = script.results_after(self.ours.check_ticks())?;
        Ok((script, results))
    }

    fn against_native_luau(&self) -> Result<Race> {
        let (mut host, ours) = self.ours.run()?;
        let (script, theirs) = self.native_luau().map_err(|error| anyhow!("{error}"))?;
        results::ensure_close(ours, theirs, self.tolerance)?;
        Ok(race(|| tick(&mut host), || script.tick()))
    }

    fn against_luajit(&self) -> Result<Race> {
        let mut luajit = LuaJit::start()?;
        let theirs = luajit.load(
            self.script,
            self.start(),
            self.ours.entities(),
            self.ours.check_ticks(),
        )?;
        let (mut host, ours) = self.ours.run()?;
        results::ensure_close(ours, theirs, self.tolerance)?;
        let mut turns = Vec::new();
        for _ in 0..TURNS {
            turns.push((turn(|| tick(&mut host)), luajit.turn()?));
        }
        Ok(Race::of(&turns))
    }
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for contest in CONTESTS {
        let name = contest.name;
        rows.push(Row::new(format!("{name}_vs_native_luau"), move || {
            contest.against_native_luau()
        }));
        rows.push(Row::new(format!("{name}_vs_luajit"), move || contest.against_luajit()));
    }
    rows
}
