//! The settings of `tickwright.toml`.

mod door;
mod limits;
mod manifest;
mod parse;
mod rules;
mod sandbox;
mod state;
mod systems;
mod validate;

use std::{collections::BTreeMap, path::PathBuf};

pub use door::{DirectorySettings, DoorSettings, ServiceSettings};
pub use limits::{EventSettings, Limits};
pub(crate) use manifest::Manifest;
pub use parse::ConfigError;
pub(crate) use rules::Rules;
pub use sandbox::{LimitedPlugin, SandboxSettings};
use serde::{Deserialize, Serialize};
pub use state::{CharacterSettings, RecordSettings, StateSettings};

pub use systems::{Deferral, Priority, RealmRate, SystemOverride};

use crate::timing::{clock::TickSettings, overload::OverloadSettings};

/// Every setting of a host. Each has a default, so an empty file is a valid one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Where all random streams come from, 0 by default.
    pub seed: u64,
    /// Threads that run systems, counting the tick thread. By default one per core, up to 16.
    pub workers: Option<usize>,
    /// The clock.
    pub tick: TickSettings,
    /// When and how the shard degrades.
    pub overload: OverloadSettings,
    /// Phases and the splitting of parallel work.
    pub schedule: ScheduleSettings,
    /// The grid of cells.
    pub space: SpaceSettings,
    /// The bounds of event queues.
    pub events: EventSettings,
    /// What a plugin may use.
    pub limits: Limits,
    /// Which plugins are not trusted.
    pub sandbox: SandboxSettings,
    /// Watching the plugin folder, and probation.
    pub reload: ReloadSettings,
    /// How plugins are compiled.
    pub wasm: WasmSettings,
    /// Players and their clients.
    pub door: DoorSettings,
    /// The WebSocket address of each shard that players can be transferred to.
    pub shards: BTreeMap<String, String>,
    /// The bounds of requests to the world outside.
    pub directory: DirectorySettings,
    /// What plugins can ask, by name.
    pub services: BTreeMap<String, ServiceSettings>,
    /// Snapshots, and the log of changes.
    pub state: StateSettings,
    /// Characters and their store.
    #[serde(skip_serializing_if = "CharacterSettings::is_default")]
    pub characters: CharacterSettings,
    /// Recordings.
    pub record: RecordSettings,
    /// Overrides of what systems declare, by full name.
    pub systems: BTreeMap<String, SystemOverride>,
    /// Each plugin's own settings, as a JSON object under its name.
    #[serde(deserialize_with = "parse::plugin_tables")]
    pub plugins: BTreeMap<String, serde_json::Map<String, serde_json::Value>>,
    /// It is no setting, but goes wherever the settings do.
    #[serde(skip)]
    pub(crate) rules: Rules,
}

impl Config {
    pub(crate) fn worker_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16));
        self.workers.unwrap_or_else(cores)
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// These settings, but for those that come with a launch or cannot be saved, which are `other`'s.
    pub(crate) fn with_launch_settings_of(&self, other: &Self) -> Self {
        let Self {
            seed,
            workers,
            tick,
            wasm,
            services,
            door: DoorSettings { shard, capacity, .. },
            characters: CharacterSettings { lease_seconds, .. },
            ..
        } = other.clone();
        Self {
            seed,
            workers,
            tick,
            wasm,
            services,
            door: DoorSettings { shard, capacity, ..self.door.clone() },
            characters: CharacterSettings { lease_seconds, ..self.characters.clone() },
            ..self.clone()
        }
    }

    /// The first setting that differs in `next` and that a running host cannot change.
    pub(crate) fn needs_restart(&self, next: &Self) -> Option<&'static str> {
        [
            ("seed", self.seed == next.seed),
            ("workers", self.workers == next.workers),
            ("tick.rate", self.tick.rate == next.tick.rate),
            ("tick.max_catch_up", self.tick.max_catch_up == next.tick.max_catch_up),
            ("tick.sprint_slice_ms", self.tick.sprint_slice_ms == next.tick.sprint_slice_ms),
            ("tick.sleep_lead_us", self.tick.sleep_lead_us == next.tick.sleep_lead_us),
            ("wasm.canonical_nans", self.wasm.canonical_nans == next.wasm.canonical_nans),
            ("wasm.cache_dir", self.wasm.cache_dir == next.wasm.cache_dir),
            ("wasm.cache_mb", self.wasm.cache_mb == next.wasm.cache_mb),
        ]
        .into_iter()
        .find_map(|(name, same)| (!same).then_some(name))
    }
}

/// The `[schedule]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ScheduleSettings {
    /// The phases, in order. By default `first`, `pre-update`, `update`, `post-update` and `last`.
    pub phases: Vec<String>,
    /// The phase of a system that names none, `update` by default.
    pub default_phase: String,
    /// Refuses a plan in which only names decide who goes first. Off by default.
    pub strict: bool,
    /// The fewest entities in a chunk until a system's cost is known, 64 by default.
    pub chunk_floor: u32,
    /// A chunk with less work than this is not worth handing over, 25 by default.
    pub chunk_least_us: u32,
    /// With more work than this in each, a run gets up to twice the chunks, 100 by default.
    pub chunk_most_us: u32,
}

impl Default for ScheduleSettings {
    fn default() -> Self {
        Self {
            phases: ["first", "pre-update", "update", "post-update", "last"]
                .map(String::from)
                .into(),
            default_phase: "update".to_owned(),
            strict: false,
            chunk_floor: 64,
            chunk_least_us: 25,
            chunk_most_us: 100,
        }
    }
}

/// The `[space]` table. Only systems that use tiers, a checkerboard or distances need it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SpaceSettings {
    /// The component that holds an entity's position.
    pub position: Option<String>,
    /// Two or three of its fields, such as `x` or `at[2]`. Cells divide the first two, and
    /// distances use all. By default `x`, `y` and `z`, or else the items of its one array.
    pub axes: Vec<String>,
    /// The width of a cell, 32 by default.
    pub cell_size: f64,
    /// How far tiers 0, 1 and 2 reach from an observer's cell, in cells. By default 2, 4 and 8.
    pub tier_radii: [u32; 3],
    /// Observers that count for tiers, 4,096 by default. Any more are passed over.
    pub max_observers: u32,
    /// A search that has enough results looks at no more than this many entities in a cell, 128
    /// by default.
    pub crowd_size: u32,
}

impl Default for SpaceSettings {
    fn default() -> Self {
        Self {
            position: None,
            axes: Vec::new(),
            cell_size: 32.0,
            tier_radii: [2, 4, 8],
            max_observers: 4096,
            crowd_size: 128,
        }
    }
}

/// The `[reload]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReloadSettings {
    /// How long the folder must stay unchanged before a deploy, 100 by default. Files that change
    /// within this of each other deploy together.
    pub quiet_ms: u32,
    /// How often the folder is scanned although no event came, 1,000 by default.
    pub rescan_ms: u32,
    /// How long a file must be gone to count as removed, 2,000 by default.
    pub absence_ms: u32,
    /// Whether file events are used to notice changes before the next scan. On by default.
    pub file_events: bool,
    /// A deploy that faults within this many ticks is rolled back, 120 by default. 0 is never.
    pub probation_ticks: u32,
}

impl Default for ReloadSettings {
    fn default() -> Self {
        Self {
            quiet_ms: 100,
            rescan_ms: 1000,
            absence_ms: 2000,
            file_events: true,
            probation_ticks: 120,
        }
    }
}

/// The `[wasm]` table.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct WasmSettings {
    /// Gives NaNs the same bits on every processor, at a heavy cost to float code. Off by default.
    pub canonical_nans: bool,
    /// Where compiled code is kept between runs. Whoever can write there can run code as the host.
    /// The library has none by default, and the command line uses the user's cache folder.
    pub cache_dir: Option<PathBuf>,
    /// The size of that cache, 1,024 by default. What was used longest ago goes first. 0 turns it off.
    pub cache_mb: u32,
}

impl Default for WasmSettings {
    fn default() -> Self {
        Self { canonical_nans: false, cache_dir: None, cache_mb: 1024 }
    }
}
