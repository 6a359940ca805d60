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
//! | [`All`] | Every entity that matches, at once |
//! | [`Lookup`] | A component of any entity, by id |
//! | [`Index`], [`Children`] | Entities by the value of a field, or by their parent |
//! | [`Nearby`] | Entities by distance |
//! | [`Res`], [`ResMut`], [`ResSnapshot`] | A resource |
//! | [`State`] | A resource that only this system sees |
//! | [`Config`] | The plugin's settings |
//! | [`Events`], [`Emitter`] | Events in and out |
//! | [`Timers`] | Events for later |
//! | [`Hook`] | Events to change or cancel before their consumers see them |
//! | [`Removed`] | The entities that have lost a component |
//! | [`Commands`] | Spawns, inserts, removals and despawns, applied at the end of the tick |
//! | [`Spawner`], [`Inserter`], [`Remover`], [`Despawner`] | One kind of command each |
//! | [`Messenger`], [`Door`] | Messages to players; kicks, blocks and transfers |
//! | [`Asker`] | Requests to a service |
//! | [`Tick`], [`Random`], [`Chunk`] | The time, a seeded random stream, and the part of a pipeline |
//!
//! Keep state in the world. A plugin's own memory is lost on a reload or a fault, and a parallel
//! system has a separate one on each worker.

#![cfg_attr(tickwright_print, feature(internal_output_capture), allow(internal_features))]

// The derive macros name this crate, also when they are used inside it.
extern crate self as tickwright_sdk;

pub mod assets;
mod bounded;
mod builtin;
mod cache;
mod call_state;
mod characters;
pub mod collections;
mod command_buffer;
mod commands;
mod data;
mod events;
#[cfg(target_family = "wasm")]
mod hash_keys;
mod hook;
mod index;
mod lookup;
mod nearby;
mod optional;
mod players;
mod plugin;
#[cfg(tickwright_print)]
mod print;
mod query;
mod random;
mod removed;
mod resource;
mod rows;
#[cfg(target_family = "wasm")]
mod runtime;
mod services;
#[cfg(feature = "testing")]
pub mod testing;
mod tick;
mod timers;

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
pub use builtin::{
    AlwaysVisibleTo, AssetChanged, ChildOf, CriticalOverload, InGroup, InRealm, Observer, Realm,
    VisibleOnlyTo,
};
pub use characters::{Character, CharacterFailed, CharacterLoaded, LoadCharacter};
pub use commands::{Bundle, Commands, Despawner, Inserter, Remover, Spawned, Spawner};
pub use data::{Component, Data, Entity, Event, Field, Resource, Settings};
pub use events::{Emitter, Events};
pub use hook::Hook;
pub use index::{Children, Index, Indexed, Key, Matches};
/// The `log` crate, whose lines go to the host's log, under the system's name and within its rate limit.
pub use log;
pub use lookup::{Found, Lookup};
pub use nearby::{Nearby, Neighbour, Neighbourhoods};
pub use optional::Optional;
pub use players::{
    ConnectionChanged, Door, DrainStarted, Messenger, Owner, Player, PlayerInput, PlayerJoined,
    PlayerLeft, TransferFailed,
};
pub use plugin::Param;
pub use query::{Access, All, AllRows, Changed, Fetch, Filter, Query, Snapshot, With, Without};
pub use random::Random;
pub use removed::{Removal, Removals, Removed};
pub use resource::{Config, Res, ResMut, ResSnapshot, State};
pub use services::{Answer, Asker, Service};
pub use tick::{Chunk, Level, Tick};
pub use tickwright_sdk_macros::{Component, Event, Field, Resource, Settings, system};
pub use timers::Timers;

/// All that most plugins need.
pub mod prelude {
    pub use crate::{
        All, AlwaysVisibleTo, Answer, Asker, AssetChanged, Bytes, Changed, CharacterFailed,
        CharacterLoaded, ChildOf, Children, Chunk, Commands, Component, Config, ConnectionChanged,
        CriticalOverload, Data, Despawner, Door, DrainStarted, Emitter, Entity, Event, Events,
        Field, Hook, InGroup, InRealm, Index, Inserter, Level, List, LoadCharacter, Lookup,
        Messenger, Nearby, Neighbour, Observer, Optional, Owner, Player, PlayerInput, PlayerJoined,
        PlayerLeft, Query, Random, Realm, Removed, Remover, Res, ResMut, ResSnapshot, Resource,
        Service, Settings, Snapshot, Spawner, State, Text, Tick, Timers, TransferFailed,
        VisibleOnlyTo, With, Without, assets, log, plugin, system,
    };
}

/// For the macros alone. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::{
        call_state::in_call,
        data::{define, require, view},
        host::declarations::*,
        plugin::{Call, Outcome, SystemFn, with_prints},
        query::run_apart,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
#[doc = include_str!("../../../docs/recipes.md")]
#[doc = include_str!("../../../docs/reloading.md")]
#[doc = include_str!("../../../docs/players.md")]
#[doc = include_str!("../../../docs/characters.md")]
#[doc = include_str!("../../../docs/state.md")]
#[doc = include_str!("../../../docs/replication.md")]
struct ManualExamples;
