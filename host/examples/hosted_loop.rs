//! The host keeps time, reloads a folder and saves the world.
//!
//! `cargo run --example hosted_loop -- PLUGINS STATE`

use std::{env, error::Error};

use tickwright::{Driver, DriverEvent, PluginFolder, StateDir};

fn main() -> Result<(), Box<dyn Error>> {
    let (plugins, state) = env::args()
        .nth(1)
        .zip(env::args().nth(2))
        .ok_or("give a folder of plugins, and one for state")?;
    let (folder, mut state) = (PluginFolder::open(plugins)?, StateDir::open(state)?);
    let mut builder = folder.host_builder();
    if let Some((snapshot, _file)) = state.newest()? {
        builder = builder.restore(snapshot);
    }
    let mut host = builder.build()?;
    host.on_critical_overload(|host| {
        let door = host.door();
        door.players()
            .iter()
            .filter(|it| it.role == "spectator")
            .for_each(|it| _ = door.kick(it.id, "too busy"));
    });

    let mut driver = Driver::new(host);
    driver.watch(folder)?;
    driver.keep_state(state)?;
    driver.run_for(600, |event| match event {
        DriverEvent::Ticked { host, .. } => {
            host.report().faults.iter().for_each(|fault| eprintln!("{fault}"))
        }
        DriverEvent::Heartbeat { health, .. } => println!("{health:?}"),
        DriverEvent::Rejected { rejection, .. } => eprintln!("{rejection}"),
        _ => {}
    });
    println!("saved {:?}", driver.finish()?);
    Ok(())
}
