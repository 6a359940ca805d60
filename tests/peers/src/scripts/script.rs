//! Loads a workload into a Lua of any kind. The LuaJIT package includes this same file.

use mlua::{Function, Lua, Result, Table};

pub struct Script {
    lua: Lua,
    tick: Function,
    results: Function,
}

impl Script {
    /// `source` gives a table of workloads. Each takes the entities' first values, their count and
    /// `dt`, and gives one function that runs a tick and one that lists the results.
    pub fn new(
        lua: Lua,
        source: &str,
        workload: &str,
        start: Vec<Vec<f64>>,
        entities: u32,
        dt: f64,
    ) -> Result<Self> {
        let create: Function = lua.load(source).eval::<Table>()?.get(workload)?;
        let (tick, results) = create.call((start, entities, dt))?;
        lua.gc_collect()?;
        Ok(Self { lua, tick, results })
    }

    pub fn tick(&self) {
        self.tick.call::<()>(()).expect("the script runs");
    }

    pub fn results_after(&self, ticks: u32) -> Result<Vec<Vec<f64>>> {
        for _ in 0..ticks {
            self.tick();
        }
        let results = self.results.call(())?;
        // The lists that were just made are not the workload's garbage, and must not be timed.
        self.lua.gc_collect()?;
        Ok(results)
    }
}
