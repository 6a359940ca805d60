//! Runs one workload on LuaJIT, and answers each line of standard input with a line of JSON.
//!
//! The first line describes the workload, and the answer is its results. Each further line asks
//! for a turn, and the answer is the microseconds of one tick.

#[path = "../src/scripts/script.rs"]
mod script;
#[path = "../src/turn.rs"]
mod turn;

use std::{error::Error, io};

use mlua::Lua;
use script::Script;

fn main() -> Result<(), Box<dyn Error>> {
    let mut lines = io::stdin().lines();
    let request = lines.next().ok_or("no workload was given")??;
    let (workload, start, entities, dt, ticks): (String, _, _, _, _) =
        serde_json::from_str(&request)?;

    // SAFETY: mlua offers the FFI library only this way. The script uses it for arrays alone, and
    // stays within their bounds.
    let lua = unsafe { Lua::unsafe_new() };
    let script = Script::new(lua, include_str!("workloads.lua"), &workload, start, entities, dt)?;
    println!("{}", serde_json::to_string(&script.results_after(ticks)?)?);
    for line in lines {
        line?;
        println!("{}", turn::turn(|| script.tick()));
    }
    Ok(())
}
