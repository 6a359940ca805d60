//! Write Tickwright game systems in Rust.
//!
//! A system is a function, and its parameters are all that it may touch:
//!
//! ```
//! use tickwright_sdk::prelude::*;
//!
//! #[derive(Component)]
//! #[component(name = "game.health")]
//! struct Health {
//!     points: f32,
//!     #[field(default = 100.0)]
//!     limit: f32,
//! }
//!
//! #[system(parallel, after = "combat")]
//! fn regenerate(mut living: Query<&mut Health>) {
//!     let dt = living.dt();
//!     for health in &mut living {
//!         health.points = (health.points + 2.0 * dt).min(health.limit);
//!     }
//! }
//!
//! plugin!(regenerate);
//! ```
//!
//! | Parameter | Gives |
//! |---|---|
//! | [`Query`] | A batch of entities, by row or as slices. The function is called once per batch |
//! | [`Lookup`] | A component of any entity, by id |
//! | [`Nearby`] | Entities by distance |
//! | [`Res`], [`ResMut`], [`ResSnapshot`] | A resource |
//! | [`State`] | A resource that only this system sees |
//! | [`Config`] | The plugin's settings |
//! | [`Events`], [`Emitter`] | Events in and out |
//! | [`Spawner`], [`Inserter`], [`Remover`], [`Despawner`] | Commands, applied at the end of the tick |
//! | [`Messenger`], [`Door`] | Messages to players; kicks, blocks and transfers |
//! | [`Asker`] | Requests to a service |
//! | [`Tick`], [`Random`], [`Chunk`] | The time, a seeded random stream, and the part of a pipeline |
//!
//! Keep state in the world. A plugin's own memory is lost on a reload or a fault, and a parallel
//! system has a separate one on each worker.

// The derive macros name this crate, also when they are used inside it.
extern crate self as tickwright_sdk;

pub mod assets;
mod bounded;
mod builtin;
mod cache;
mod call_state;
mod command_buffer;
mod commands;
mod data;
mod events;
pub mod log;
mod lookup;
mod nearby;
mod players;
mod plugin;
mod query;
mod random;
mod resource;
mod rows;
mod services;
#[cfg(feature = "testing")]
pub mod testing;
mod tick;

#[allow(
    missing_docs,
    unsafe_code,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    reason = "generated"
)]
#[doc(hidden)]
pub mod bindings {
    tickwright_sdk_macros::generate_bindings!();
}

use bindings::tickwright::plugin as host;
pub use bounded::{Bytes, List, Text, TooLong};
pub use builtin::{CriticalOverload, InRealm, Observer, Realm};
pub use commands::{Bundle, Despawner, Inserter, Remover, Spawned, Spawner};
pub use data::{Component, Data, Entity, Event, Field, Resource, Settings};
pub use events::{Emitter, Events};
pub use lookup::{Found, Lookup};
pub use nearby::{Nearby, Neighbour, Neighbourhoods};
pub use players::{
    Door, DrainStarted, Messenger, Owner, Player, PlayerInput, PlayerJoined, PlayerLeft,
    TransferFailed,
};
pub use plugin::Param;
pub use query::{Access, Changed, Fetch, Filter, Query, Snapshot, With, Without};
pub use random::Random;
pub use resource::{Config, Res, ResMut, ResSnapshot, State};
pub use services::{Answer, Asker, Service};
pub use tick::{Chunk, Level, Tick};
pub use tickwright_sdk_macros::{Component, Event, Resource, Settings, system};

/// All that most plugins need.
pub mod prelude {
    pub use crate::{
        Answer, Asker, Bytes, Changed, Chunk, Component, Config, CriticalOverload, Data, Despawner,
        Door, DrainStarted, Emitter, Entity, Event, Events, InRealm, Inserter, Level, List, Lookup,
        Messenger, Nearby, Neighbour, Observer, Owner, Player, PlayerInput, PlayerJoined,
        PlayerLeft, Query, Random, Realm, Remover, Res, ResMut, ResSnapshot, Resource, Service,
        Settings, Snapshot, Spawner, State, Text, Tick, TransferFailed, With, Without, assets, log,
        plugin, system,
    };
}

/// For the macros alone. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::{
        call_state::in_call,
        data::{define, require, view},
        host::declarations::*,
        plugin::{Call, Outcome, SystemFn},
        query::run_apart,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/plugins.md")]
#[doc = include_str!("../../../docs/reloading.md")]
#[doc = include_str!("../../../docs/players.md")]
struct ManualExamples;
