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

mod admission;
#[cfg(feature = "build")]
pub mod build;
mod cache;
mod clock;
mod config;
mod deploy;
mod directory;
mod door;
mod driver;
mod executor;
mod host;
mod journal;
#[cfg(any(feature = "build", feature = "net"))]
mod kit;
#[cfg(feature = "net")]
pub mod net;
mod overload;
mod progress;
mod recording;
mod rejection;
mod replication;
mod schedule;
mod schema;
mod snapshot;
mod store;
mod system;
mod text;
mod wasm;
mod world;

pub use admission::{Flaw, KeyError, Keys, Refusal, Ticket};
pub use clock::{
    Clock, Pacer, RATE_RANGE, Spread, Sprint, SystemClock, TickMeter, TickSettings, TickSlot,
    TickStats, VirtualClock,
};
pub use config::{
    Config, ConfigError, Deferral, DirectorySettings, DoorSettings, EventSettings, LimitedPlugin,
    Limits, Priority, RealmRate, RecordSettings, ReloadSettings, SandboxSettings, ScheduleSettings,
    ServiceSettings, SpaceSettings, StateSettings, SystemOverride, WasmSettings,
};
pub use deploy::Deploy;
pub use directory::{AskError, Reply};
pub use door::{Connection, Door, DoorStats, Outgoing, Player};
pub use driver::{
    Driver, DriverEvent, FolderError, Health, KeyFile, PluginFolder, Remote, RemoteError,
    ShardState,
};
pub use executor::{Outcome, Skip, Span, SystemReport};
pub use host::{
    Changes, Deployed, Deployer, Directory, Host, HostBuilder, Inbox, InjectError, LevelChange,
    Loaded, Rollback, Staging, StartError, TickReport, Track,
};
pub use overload::{Level, LoadState, OverloadSettings, Policy, Signal};
pub use recording::{Divergence, Replay, Replayed};
pub use rejection::Rejection;
pub use schedule::{Edge, Note, NoteKind, Plan, PlannedSystem, Reason};
pub use schema::{Audience, DataKind, Entity, FieldType, FieldValue, ParseTypeError, Scalar, View};
pub use snapshot::{Snapshot, SnapshotError};
pub use store::{StateDir, StoreError};
pub use system::{
    Ask, Assets, Batch, Failure, Fault, FaultKind, Mail, Mode, Moment, NativeSystem, Neighbour,
    Port, Rows, SetAside, Source, SystemSpec,
};
pub use world::{Digest, Schema, SchemaField, World};

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct ManualExamples;
