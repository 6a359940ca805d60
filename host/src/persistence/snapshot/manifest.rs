//! What a snapshot holds besides the world.
//!
//! These types are the format. Add fields with `#[serde(default)]`, and change or remove none. The
//! conversions list the run-time fields, so the compiler points here when one is added.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{InitialState, SavedRun};
use crate::{
    config::Config,
    data::{
        schema::{Catalog, Entity},
        world::{IdLane, World},
    },
    players::admission::UsedTickets,
    simulation::{Characters, Departure, OpenAsk, Roster, Simulation, State},
    systems::{
        executor::{
            Backlog, Bisection, FaultState, FaultStates, Offender, PlayerKeys, SystemState,
            SystemStates, Waiting,
        },
        release::{HeldBuild, History, Owners, Release, Undone},
    },
    util::digest::Digest,
};

#[derive(Deserialize, Serialize)]
pub(in crate::persistence) struct Manifest {
    pub tick: u64,
    uptime: Duration,
    #[serde(default)]
    simulated_ns: u64,
    pub(super) seed: u64,
    /// Since 1970 UTC.
    pub(super) saved_at: Duration,
    /// When the last tick began.
    ticked_at: Duration,
    /// As JSON.
    config: String,
    pub(super) deploys: SavedDeploys,
    pub(super) systems: SavedSystems,
    pub(super) roster: SavedRoster,
    /// By id.
    asks: BTreeMap<u64, SavedAsk>,
    /// The next id for an entity that is spawned from outside.
    #[serde(rename = "own_ids")]
    host_ids: Option<u64>,
    pub(super) used_tickets: SavedTickets,
}

impl Manifest {
    pub(super) fn of(simulation: &Simulation) -> Self {
        let State { tick, uptime, simulated_ns, utc, seed, roster, asks, host_ids, characters: _ } =
            simulation.state().clone();
        let executor = simulation.executor();
        Self {
            tick,
            uptime,
            simulated_ns,
            seed,
            saved_at: simulation.clock().utc(),
            ticked_at: utc,
            config: simulation.config().to_json(),
            deploys: SavedDeploys::of(simulation.release()),
            systems: SavedSystems::of(executor.states(), executor.fault_states()),
            roster: roster.into(),
            asks: convert(asks),
            host_ids: host_ids.map(|lane| lane.next),
            used_tickets: SavedTickets::default(),
        }
    }

    pub(super) fn unpack(
        self,
        world: World,
        characters: Characters,
        files: BTreeMap<Digest, Arc<[u8]>>,
    ) -> (InitialState, SavedRun) {
        let state = State {
            tick: self.tick,
            uptime: self.uptime,
            simulated_ns: self.simulated_ns,
            utc: self.ticked_at,
            seed: self.seed,
            roster: self.roster.into(),
            asks: convert(self.asks),
            host_ids: self.host_ids.map(|next| IdLane { next }),
            characters,
        };
        let SavedSystems { states, faults, joined, disabled } = self.systems;
        let config: Option<Config> = serde_json::from_str(&self.config).ok();
        let initial = InitialState {
            state,
            release: self.deploys.into_release(world.catalog().clone(), config.as_ref()),
            world,
            systems: SystemStates { systems: convert(states), joined, disabled },
            used_tickets: self.used_tickets.into(),
        };
        (initial, SavedRun { config, faults: convert(faults), files })
    }

    /// The next id of each lane that is in use.
    pub(super) fn id_lanes(&self) -> impl Iterator<Item = Entity> {
        self.systems.states.values().filter_map(|it| it.ids).chain(self.host_ids).map(Entity)
    }

    /// Whether a counter is so high that counting on from it could overflow.
    pub(super) fn has_counts_near_overflow(&self) -> bool {
        let of_systems = self.systems.states.values().flat_map(|it| [it.runs, it.overruns]);
        of_systems.chain([self.tick, self.uptime.as_secs()]).any(|count| count >= 1 << 62)
    }
}

fn convert<K: Ord, A: Into<B>, B>(map: BTreeMap<K, A>) -> BTreeMap<K, B> {
    map.into_iter().map(|(key, value)| (key, value.into())).collect()
}

/// What a [`Release`] hands on to the next.
#[derive(Deserialize, Serialize)]
pub(super) struct SavedDeploys {
    pub builds: BTreeMap<String, Digest>,
    /// The plugin and hash of each build that was rolled back.
    held: Vec<(String, Digest)>,
    pub migrations: BTreeSet<Arc<str>>,
    undone: Vec<SavedUndone>,
    /// The config's entries that are ignored since a rollback.
    #[serde(default, rename = "leftovers")]
    ignored_config: BTreeSet<String>,
    /// By name, the fields that running systems declare.
    declared: Arc<BTreeMap<String, BTreeSet<String>>>,
    /// Each name's plugin.
    owners: BTreeMap<String, Arc<str>>,
    /// By name and field, the limited plugin that added it to another's data.
    #[serde(default)]
    added_fields: BTreeMap<String, BTreeMap<String, Arc<str>>>,
    /// The plugins that were limited when they last ran. The first release did not note them.
    #[serde(default)]
    limited: Option<BTreeSet<Arc<str>>>,
    offsets: BTreeMap<Arc<str>, u32>,
    /// By name, the XXH3-64 hash of each asset.
    #[serde(default)]
    assets: Option<Arc<BTreeMap<String, u64>>>,
}

#[derive(Deserialize, Serialize)]
struct SavedUndone {
    builds: BTreeMap<String, Digest>,
    config: Option<Digest>,
}

impl SavedDeploys {
    fn of(release: &Release) -> Self {
        let Release {
            artifacts,
            history,
            owners,
            declared,
            offsets,
            ignored_config,
            asset_hashes,
            // The world holds the catalog, and the first deploy works out the rest again.
            catalog: _,
            set_aside: _,
            plan: _,
            bindings: _,
            replication: _,
            owned: _,
            restored_builds: _,
        } = release;
        let undone = |Undone { builds, config }| SavedUndone { builds, config };
        Self {
            builds: artifacts.files().map(|file| (file.plugin.to_owned(), file.sha256)).collect(),
            held: history.held.iter().map(|it| (it.plugin.clone(), it.sha256)).collect(),
            migrations: history.migrations.clone(),
            undone: history.undone.iter().cloned().map(undone).collect(),
            ignored_config: ignored_config.clone(),
            declared: declared.clone(),
            owners: owners.names.clone(),
            added_fields: owners.added_fields.clone(),
            limited: Some(owners.limited.clone()),
            offsets: offsets.clone(),
            assets: asset_hashes.clone(),
        }
    }

    fn into_release(self, catalog: Arc<Catalog>, config: Option<&Config>) -> Release {
        let limited = self.limited.unwrap_or_else(|| {
            let Some(sandbox) = config.map(|it| &it.sandbox) else { return BTreeSet::new() };
            let named = self.builds.keys().chain(sandbox.limited.keys());
            named.filter(|it| sandbox.terms_of(it).is_some()).map(|it| it.as_str().into()).collect()
        });
        let held = self.held.into_iter().map(|(plugin, sha256)| HeldBuild { plugin, sha256 });
        let undone =
            self.undone.into_iter().map(|SavedUndone { builds, config }| Undone { builds, config });
        Release {
            history: History::restored(held.collect(), undone.collect(), self.migrations),
            catalog,
            owners: Owners { names: self.owners, added_fields: self.added_fields, limited },
            declared: self.declared,
            offsets: self.offsets,
            asset_hashes: self.assets,
            ignored_config: self.ignored_config,
            restored_builds: self.builds,
            ..Release::default()
        }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct SavedSystems {
    #[serde(rename = "memories")]
    pub states: BTreeMap<Arc<str>, SavedSystem>,
    #[serde(rename = "healths")]
    faults: BTreeMap<Arc<str>, SavedFaults>,
    joined: BTreeSet<Arc<str>>,
    disabled: BTreeSet<Arc<str>>,
}

impl SavedSystems {
    fn of(SystemStates { systems, joined, disabled }: SystemStates, faults: FaultStates) -> Self {
        Self { states: convert(systems), faults: convert(faults), joined, disabled }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct SavedSystem {
    runs: u64,
    owed: u32,
    started: bool,
    pub disabled: bool,
    overruns: u64,
    backlog: SavedBacklog,
    /// The next id in its lane.
    ids: Option<u64>,
    /// By hooked event, for each tick in which some began to wait: the number after their last, and the tick.
    #[serde(default)]
    waiting: BTreeMap<String, Vec<(u64, u64)>>,
}

#[derive(Deserialize, Serialize)]
struct SavedBacklog {
    events: u64,
    rising_for: u32,
}

impl From<SystemState> for SavedSystem {
    fn from(state: SystemState) -> Self {
        let SystemState { runs, owed, started, disabled, overruns, backlog, ids, waiting } = state;
        let save =
            |all: VecDeque<Waiting>| all.into_iter().map(|it| (it.end, it.since_tick)).collect();
        let waiting = waiting.into_iter().map(|(event, all)| (event, save(all))).collect();
        let Backlog { events, rising_for } = backlog;
        let (backlog, ids) = (SavedBacklog { events, rising_for }, ids.map(|lane| lane.next));
        Self { runs, owed, started, disabled, overruns, backlog, ids, waiting }
    }
}

impl From<SavedSystem> for SystemState {
    fn from(saved: SavedSystem) -> Self {
        let SavedSystem { runs, owed, started, disabled, overruns, backlog, ids, waiting } = saved;
        let load = |all: Vec<_>| {
            all.into_iter().map(|(end, since_tick)| Waiting { end, since_tick }).collect()
        };
        let waiting = waiting.into_iter().map(|(event, all)| (event, load(all))).collect();
        let SavedBacklog { events, rising_for } = backlog;
        let (backlog, ids) = (Backlog { events, rising_for }, ids.map(|next| IdLane { next }));
        Self { runs, owed, started, disabled, overruns, backlog, ids, waiting }
    }
}

#[derive(Deserialize, Serialize)]
struct SavedFaults {
    strikes: u32,
    faults_in_a_row: u32,
    good_runs: u32,
    retry_on_tick: u64,
    quarantined: bool,
    #[serde(rename = "hunt")]
    bisection: Option<SavedBisection>,
    fails_on_every_event: bool,
    /// Each sender, and the tick until which they are muted.
    #[serde(default)]
    offenders: Vec<(u64, u64)>,
    #[serde(default)]
    served_kinds: u128,
}

#[derive(Deserialize, Serialize)]
struct SavedBisection {
    suspects: usize,
    #[serde(rename = "sound")]
    works_without: bool,
    #[serde(default)]
    suspects_by_kind: Vec<usize>,
    #[serde(default)]
    has_senders: bool,
    #[serde(default)]
    sole_sender: Option<u64>,
}

impl From<FaultState> for SavedFaults {
    fn from(state: FaultState) -> Self {
        let FaultState {
            strikes,
            faults_in_a_row,
            good_runs,
            retry_on_tick,
            quarantined,
            bisection,
            fails_on_every_event,
            served_kinds,
            offenders,
        } = state;
        let save = |Bisection {
                        suspects,
                        suspects_by_kind,
                        works_without,
                        has_senders,
                        sole_sender,
                    }| {
            SavedBisection { suspects, works_without, suspects_by_kind, has_senders, sole_sender }
        };
        let offender = |Offender { sender, muted_until }| (sender, muted_until);
        Self {
            strikes,
            faults_in_a_row,
            good_runs,
            retry_on_tick,
            quarantined,
            bisection: bisection.map(save),
            fails_on_every_event,
            served_kinds,
            offenders: offenders.into_iter().map(offender).collect(),
        }
    }
}

impl From<SavedFaults> for FaultState {
    fn from(saved: SavedFaults) -> Self {
        let bisection = |SavedBisection {
                             suspects,
                             works_without,
                             suspects_by_kind,
                             has_senders,
                             sole_sender,
                         }| Bisection {
            suspects,
            suspects_by_kind,
            works_without,
            has_senders,
            sole_sender,
        };
        let offender = |(sender, muted_until)| Offender { sender, muted_until };
        Self {
            strikes: saved.strikes,
            faults_in_a_row: saved.faults_in_a_row,
            good_runs: saved.good_runs,
            retry_on_tick: saved.retry_on_tick,
            quarantined: saved.quarantined,
            bisection: saved.bisection.map(bisection),
            fails_on_every_event: saved.fails_on_every_event,
            served_kinds: saved.served_kinds,
            offenders: saved.offenders.into_iter().map(offender).collect(),
        }
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct SavedRoster {
    /// Keys by id.
    pub present: BTreeMap<u32, Arc<str>>,
    last_id: u32,
    /// The number of each leave in its queue, and the player's id.
    departed: VecDeque<(u64, u32)>,
    /// The id of each player who left lately, and a hash of their key.
    #[serde(default)]
    former: Vec<(u32, u64)>,
}

impl From<Roster> for SavedRoster {
    fn from(Roster { present, keys, last_id, departed }: Roster) -> Self {
        let departed = departed.into_iter().map(|Departure { player, event }| (event, player));
        Self { present, last_id, departed: departed.collect(), former: keys.former().collect() }
    }
}

impl From<SavedRoster> for Roster {
    fn from(SavedRoster { present, last_id, departed, former }: SavedRoster) -> Self {
        let mut keys = PlayerKeys::default();
        for (player, hash) in former {
            keys.restore_former(player, hash);
        }
        for (&player, key) in &present {
            keys.join(player, key);
        }
        let departed = departed.into_iter().map(|(event, player)| Departure { player, event });
        Self { present, keys: Arc::new(keys), last_id, departed: departed.collect() }
    }
}

#[derive(Deserialize, Serialize)]
struct SavedAsk {
    plugin: Arc<str>,
    subject: u64,
    tag: u32,
}

impl From<OpenAsk> for SavedAsk {
    fn from(OpenAsk { plugin, subject, tag }: OpenAsk) -> Self {
        Self { plugin, subject: subject.0, tag }
    }
}

impl From<SavedAsk> for OpenAsk {
    fn from(SavedAsk { plugin, subject, tag }: SavedAsk) -> Self {
        Self { plugin, subject: Entity(subject), tag }
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct SavedTickets {
    /// Each ticket's expiry, and two halves of a hash of its id.
    by_expiry: BTreeSet<(u64, (u64, u64))>,
    forgotten_until: u64,
}

impl SavedTickets {
    pub(super) fn extend(&mut self, more: UsedTickets) {
        self.by_expiry.extend(more.by_expiry);
    }
}

impl From<UsedTickets> for SavedTickets {
    fn from(UsedTickets { by_expiry, forgotten_until }: UsedTickets) -> Self {
        Self { by_expiry, forgotten_until }
    }
}

impl From<SavedTickets> for UsedTickets {
    fn from(SavedTickets { by_expiry, forgotten_until }: SavedTickets) -> Self {
        Self { by_expiry, forgotten_until }
    }
}
