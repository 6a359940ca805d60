//! A game-server host whose systems are WebAssembly components.
//!
//! A [`Host`] holds a [`World`] and a [`Plan`] of systems, and runs one tick when asked. It needs
//! no async runtime, signal handler or logger. A [`Driver`] adds a paced loop and reloads a
//! [`PluginFolder`] when its files change:
//!
//! ```no_run
//! use tickwright::{Driver, PluginFolder};
//!
//! let folder = PluginFolder::open("plugins")?;
//! let mut driver = Driver::new(folder.host_builder().build()?);
//! driver.watch(folder)?;
//! driver.run(|_event| {});
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Native systems share the graph and the transactions of plugins:
//!
//! ```
//! use tickwright::{Host, Mode, SystemSpec, View};
//!
//! let mut spec = SystemSpec::new("count");
//! let ticks = spec.resource(View::resource("game.ticks").define("count", 0u64), Mode::Write);
//! let count = spec.native(move |batch| {
//!     let so_far: u64 = batch.value(ticks)?;
//!     batch.set_value(ticks, so_far + 1)
//! });
//!
//! let mut host = Host::builder().system(count).build()?;
//! host.tick();
//! host.tick();
//! assert_eq!(host.world().resource("game.ticks").unwrap()["count"], 2);
//! # Ok::<(), tickwright::StartError>(())
//! ```

#![warn(missing_debug_implementations)]

// Each folder uses only those that are listed before it. `docs/architecture.md` is the map.
mod util;

mod timing;

mod config;

mod data;

mod systems;

mod simulation;

mod players;
mod plugins;
mod services;

mod persistence;

mod host;

mod server;
mod tools;

pub use config::{
    CharacterSettings, Config, ConfigError, Deferral, DirectorySettings, DoorSettings,
    EventSettings, LimitedPlugin, Limits, Priority, RealmRate, RecordSettings, ReloadSettings,
    SandboxSettings, ScheduleSettings, ServiceSettings, SpaceSettings, StateSettings,
    SystemOverride, WasmSettings,
};
pub use data::{
    schema::{
        Audience, DataKind, Entity, EnumType, FieldType, FieldValue, HookFallback, ParseTypeError,
        Scalar, StructType, View,
    },
    world::{Schema, SchemaField, World},
};
pub use host::{
    Directory, Divergence, Host, HostBuilder, Inbox, InjectError, Replay, Replayed, StartError,
};
#[doc(hidden)]
pub use persistence::characters::CharacterEntry;
pub use persistence::{
    characters::CharacterStore,
    files::StoreError,
    log::Recovery,
    snapshot::{Snapshot, SnapshotError},
    state_dir::StateDir,
};
pub use players::{
    admission::{Flaw, KeyError, Keys, Refusal, Ticket},
    door::{Connection, Door, DoorStats, Outgoing, Player},
};
#[doc(hidden)]
pub use plugins::compile_for_parent;
pub use plugins::{Deployer, Staging};
pub use server::driver::{
    Driver, DriverEvent, FolderError, Health, KeyFile, PluginFolder, Remote, RemoteError,
    ShardState,
};
#[cfg(feature = "net")]
pub use server::net;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use services::tls::https_settings;
pub use services::{AskError, Reply};
pub use simulation::{
    Account, Balance, Changes, Deployed, LevelChange, Loaded, Rollback, TickReport, Track,
};
pub use systems::{
    api::{
        Ask, Assets, Batch, Failure, Fault, FaultKind, Mail, Mode, Moment, NativeSystem, Neighbour,
        Port, Removal, Rows, SetAside, Source, SystemSpec,
    },
    executor::{Outcome, Skip, Span, SystemReport},
    release::Deploy,
    schedule::{Edge, Note, NoteKind, Plan, PlannedSystem, Reason},
};
pub use timing::{
    clock::{
        Clock, Pacer, RATE_RANGE, Spread, Sprint, SystemClock, TickMeter, TickSettings, TickSlot,
        TickStats, VirtualClock,
    },
    overload::{Level, LoadState, OverloadSettings, Policy, Signal},
};
#[cfg(feature = "build")]
pub use tools::build;
pub use util::{digest::Digest, rejection::Rejection};

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct ManualExamples;
