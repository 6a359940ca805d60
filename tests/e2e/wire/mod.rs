//! Protocol 2, and what it adds to protocol 1.

mod budget;
#[cfg(unix)]
mod clients;
mod events;
mod lossy;
#[cfg(unix)]
mod puppets;
#[cfg(unix)]
mod relay;
mod seats;
#[cfg(unix)]
mod transports;
mod twins;
mod visibility;

use tickwright::{HostBuilder, Mode, NativeSystem, SystemSpec, View};

use crate::support::builder;

/// At 20 ticks a second, with a view of 100 around `tavern.spot`.
const SETTINGS: &str = "tick.rate = 20\nspace = { position = 'tavern.spot', cell_size = 25 }";

fn tavern(settings: &str) -> HostBuilder {
    builder(&["tavern"], &format!("{SETTINGS}\n{settings}"))
}

/// A system that does nothing but declare these components, and these resources.
fn declare(name: &str, components: Vec<View>, resources: Vec<View>) -> NativeSystem {
    let mut spec = SystemSpec::new(name);
    for view in components {
        spec.lookup(view, Mode::Read);
    }
    for view in resources {
        spec.resource(view, Mode::Read);
    }
    spec.native(|_| Ok(()))
}
