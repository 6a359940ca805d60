//! The same work in Luau, through mlua.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mlua::chunk::Compiler;
use mlua::{Function, Lua, Result, Table, VmState};

use crate::support::{DT, kernels};

const AXES: [&str; 3] = ["x", "y", "z"];

/// What a watchdog thread would set. Reading it is the least that an interrupt can do.
static OVERDUE: AtomicBool = AtomicBool::new(false);

pub struct Luau {
    _lua: Lua,
    system: Function,
    entities: Table,
}

impl Luau {
    /// Without the `interrupt`, nothing could stop an endless loop.
    pub fn new(system: &str, entities: u32, interrupt: bool) -> Result<Self> {
        let lua = Lua::new();
        lua.enable_jit(false);
        lua.set_compiler(Compiler::new().set_optimization_level(2));
        // This is also what lets it take the fast path for built-in functions.
        lua.sandbox(true)?;
        let vector = |parts: [f32; 3]| lua.create_table_from(AXES.into_iter().zip(parts));
        let entity = |(position, velocity)| {
            lua.create_table_from([
                ("position", vector(position)?),
                ("velocity", vector(velocity)?),
            ])
        };
        let list = lua.create_table_with_capacity(entities as usize, 0)?;
        (0..entities).map(kernels::start).try_for_each(|start| list.raw_push(entity(start)?))?;
        let system = lua.load(include_str!("systems.luau")).eval::<Table>()?.get(system)?;
        if interrupt {
            lua.set_interrupt(|_| {
                if OVERDUE.load(Relaxed) {
                    Err(mlua::Error::runtime("overdue"))
                } else {
                    Ok(VmState::Continue)
                }
            });
        }
        Ok(Self { _lua: lua, system, entities: list })
    }

    pub fn tick(&self) {
        self.system.call::<()>((&self.entities, DT)).expect("it runs");
    }

    pub fn rows(&self) -> Vec<[[f32; 3]; 2]> {
        let row = |entity: Table| {
            ["position", "velocity"].map(|name| {
                AXES.map(|axis| {
                    entity.get::<Table>(name).and_then(|it| it.get(axis)).expect("it is there")
                })
            })
        };
        self.entities.sequence_values().flatten().map(row).collect()
    }
}
