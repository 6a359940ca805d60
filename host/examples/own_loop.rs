//! The caller keeps time, and carries a player's bytes itself.
//!
//! `cargo run --example own_loop -- PLUGINS`

use std::{env, error::Error, thread, time::Duration};

use tickwright::{Outgoing, PluginFolder};

fn main() -> Result<(), Box<dyn Error>> {
    let mut host = PluginFolder::open(env::args().nth(1).ok_or("give a folder of plugins")?)?
        .host_builder()
        .build()?;
    let (door, interval) = (host.door(), Duration::from_secs_f64(1.0 / host.config().tick.rate));
    let ann = door.admit(&door.sign(&door.ticket_for("ann")))?;

    for sequence in 1..=120 {
        ann.input(sequence, &[1, 127, 0]);
        let took = host.tick().duration;
        while let Some(outgoing) = ann.try_next() {
            if let Outgoing::Frame(frame) = outgoing {
                println!("a frame of {} bytes, after a tick of {took:.2?}", frame.len());
            }
        }
        // Under overload the host asks for fewer ticks. A `Pacer` would also make up for late ones.
        thread::sleep((interval * host.load_state().multiplier).saturating_sub(took));
    }
    Ok(())
}
