//! A Rust system beside the demo's plugins: a wind that blows on all that moves.
//!
//! `cargo run -- build systems --out arena && cargo run --example native_system -- arena`

use std::{env, error::Error};

use tickwright::{Mode, PluginFolder, SystemSpec, View};

fn main() -> Result<(), Box<dyn Error>> {
    let mut wind = SystemSpec::new("wind");
    wind.phase("move").before("movement").after("players").parallel();
    // A view needs only the fields that the system uses.
    let eastward = wind.column(View::component("arena.velocity").require::<f32>("x"), Mode::Write);
    let wind = wind.native(move |batch| {
        let gust = 5.0 * batch.dt() as f32;
        batch.update_column(eastward, |speeds: &mut [f32]| {
            speeds.iter_mut().for_each(|speed| *speed += gust)
        })
    });

    let folder = PluginFolder::open(env::args().nth(1).ok_or("give the demo's built folder")?)?;
    let mut host = folder.host_builder().system(wind).build()?;
    for _ in 0..60 {
        host.tick();
    }
    for system in &host.report().systems {
        println!("{:28} {:6} entities in {:.2?}", system.name, system.entities, system.time);
    }
    Ok(())
}
