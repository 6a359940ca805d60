//! What a recording holds.
//!
//! These types are the format. Add variants, and fields with `#[serde(default)]`, and change or
//! remove none.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::Value;

use crate::{
    data::schema::Entity,
    persistence::snapshot::SavedLease,
    simulation::{Input, Join, Load, StoreAnswer, TickConditions},
    systems::{
        api::{Failure, FaultKind},
        executor::{Timing, TimingOutcome},
    },
    timing::overload::{Level, LoadState},
    util::{digest::Digest, text::plugin_of},
};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    /// A build or an asset, which later entries name by its hash.
    File(ByteBuf),
    Start {
        snapshot: ByteBuf,
        #[serde(rename = "lineup")]
        deploy: SavedDeploy,
        /// Whether the previous segment ended at this very state.
        follows: bool,
    },
    Deploy(SavedDeploy),
    Input(SavedInput),
    Tick(SavedTick),
    /// What the checksums are of, from here on.
    Names(Vec<String>),
    /// Four bytes for each name.
    Checksums(ByteBuf),
    Digest(Digest),
}

/// All that runs from a deploy on.
#[derive(Deserialize, Serialize)]
pub(crate) struct SavedDeploy {
    pub plugins: BTreeMap<String, Digest>,
    pub assets: BTreeMap<String, Digest>,
    /// As JSON.
    pub config: String,
    /// The migrations that count as done, apart from those that this deploy ran.
    pub migrations: BTreeSet<Arc<str>>,
    pub prune: bool,
    /// Whether faulty systems got another try.
    #[serde(default, rename = "reprieve")]
    pub retry_faulty: bool,
    /// Limited plugins that are deployed and do not run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub set_aside: BTreeSet<String>,
}

/// An [`Input`]. Each `id` is a player's.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SavedInput {
    Event { name: String, fields: Value },
    Switch { name: String, on: bool },
    Join { id: u32, key: String, role: String, epoch: u32, data: String },
    Leave { id: u32, reason: String },
    Play { id: u32, sequence: u32, data: ByteBuf },
    Command { id: u32, sequence: u32, name: Arc<str>, fields: Value },
    ConnectionChanged { id: u32, connected: bool },
    TransferFailed { id: u32, reason: String },
    Drain { seconds: u32 },
    Answer { ask: u64, status: u16, failure: String, body: ByteBuf },
    Durable { ends: Vec<(String, u64)> },
    Store(SavedAnswer),
    ReleaseCharacters,
    Spawn,
    Set { entity: Option<u64>, name: String, fields: Value },
    Despawn { entity: u64 },
}

impl From<Input> for SavedInput {
    fn from(input: Input) -> Self {
        match input {
            Input::Event { name, fields } => Self::Event { name, fields },
            Input::SetEnabled { name, on } => Self::Switch { name, on },
            Input::Join(Join { player, key, role, epoch, data }) => {
                Self::Join { id: player, key, role, epoch, data }
            }
            Input::Leave { player, reason } => Self::Leave { id: player, reason },
            Input::FromPlayer { player, sequence, data } => {
                Self::Play { id: player, sequence, data: data.into() }
            }
            Input::Command { player, sequence, name, fields } => {
                Self::Command { id: player, sequence, name, fields }
            }
            Input::ConnectionChanged { player, connected } => {
                Self::ConnectionChanged { id: player, connected }
            }
            Input::TransferFailed { player, reason } => Self::TransferFailed { id: player, reason },
            Input::Drain { seconds } => Self::Drain { seconds },
            Input::Answer { ask, status, failure, body } => {
                Self::Answer { ask, status, failure, body: body.into() }
            }
            Input::Durable(ends) => Self::Durable { ends },
            Input::Store(answer) => Self::Store(Arc::unwrap_or_clone(answer).into()),
            Input::ReleaseCharacters => Self::ReleaseCharacters,
            Input::Spawn => Self::Spawn,
            Input::Set { entity, name, fields } => {
                Self::Set { entity: entity.map(|it| it.0), name, fields }
            }
            Input::Despawn(entity) => Self::Despawn { entity: entity.0 },
        }
    }
}

impl From<SavedInput> for Input {
    fn from(saved: SavedInput) -> Self {
        match saved {
            SavedInput::Event { name, fields } => Self::Event { name, fields },
            SavedInput::Switch { name, on } => Self::SetEnabled { name, on },
            SavedInput::Join { id, key, role, epoch, data } => {
                Self::Join(Join { player: id, key, role, epoch, data })
            }
            SavedInput::Leave { id, reason } => Self::Leave { player: id, reason },
            SavedInput::Play { id, sequence, data } => {
                Self::FromPlayer { player: id, sequence, data: data.into_vec() }
            }
            SavedInput::Command { id, sequence, name, fields } => {
                Self::Command { player: id, sequence, name, fields }
            }
            SavedInput::ConnectionChanged { id, connected } => {
                Self::ConnectionChanged { player: id, connected }
            }
            SavedInput::TransferFailed { id, reason } => {
                Self::TransferFailed { player: id, reason }
            }
            SavedInput::Drain { seconds } => Self::Drain { seconds },
            SavedInput::Answer { ask, status, failure, body } => {
                Self::Answer { ask, status, failure, body: body.into_vec() }
            }
            SavedInput::Durable { ends } => Self::Durable(ends),
            SavedInput::Store(answer) => Self::Store(Arc::new(answer.into())),
            SavedInput::ReleaseCharacters => Self::ReleaseCharacters,
            SavedInput::Spawn => Self::Spawn,
            SavedInput::Set { entity, name, fields } => {
                Self::Set { entity: entity.map(Entity), name, fields }
            }
            SavedInput::Despawn { entity } => Self::Despawn(Entity(entity)),
        }
    }
}

/// A [`StoreAnswer`].
#[derive(Deserialize, Serialize)]
pub(crate) struct SavedAnswer {
    is_down: bool,
    revision: u64,
    new_lease: Option<SavedLease>,
    released: Vec<u64>,
    loads: Vec<SavedLoad>,
    migrations: BTreeSet<Arc<str>>,
}

#[derive(Deserialize, Serialize)]
struct SavedLoad {
    key: Arc<str>,
    epoch: Option<i64>,
    data: Result<String, String>,
}

impl From<StoreAnswer> for SavedAnswer {
    fn from(
        StoreAnswer { is_down, revision, new_lease, released, loads, migrations }: StoreAnswer,
    ) -> Self {
        let loads =
            loads.into_iter().map(|Load { key, epoch, data }| SavedLoad { key, epoch, data });
        Self {
            is_down,
            revision,
            new_lease: new_lease.map(Into::into),
            released,
            loads: loads.collect(),
            migrations,
        }
    }
}

impl From<SavedAnswer> for StoreAnswer {
    fn from(
        SavedAnswer { is_down, revision, new_lease, released, loads, migrations }: SavedAnswer,
    ) -> Self {
        let loads =
            loads.into_iter().map(|SavedLoad { key, epoch, data }| Load { key, epoch, data });
        Self {
            is_down,
            revision,
            new_lease: new_lease.map(Into::into),
            released,
            loads: loads.collect(),
            migrations,
        }
    }
}

/// A tick's number and its [`TickConditions`].
#[derive(Deserialize, Serialize)]
pub(crate) struct SavedTick {
    pub tick: u64,
    real_time: Duration,
    utc: Duration,
    level: Level,
    multiplier: u32,
    /// By full name, for the systems that had any.
    #[serde(default, rename = "chances", skip_serializing_if = "BTreeMap::is_empty")]
    timing: BTreeMap<String, SavedTiming>,
}

impl SavedTick {
    pub(super) fn new(
        tick: u64,
        conditions: &TickConditions,
        timing: &[(Arc<str>, TimingOutcome)],
    ) -> Self {
        // The interval matters only to decisions of timing, and those are recorded as they came out.
        let &TickConditions { real_time, utc, load, interval: _, timing: _ } = conditions;
        let LoadState { level, multiplier } = load;
        let timing =
            timing.iter().map(|(system, it)| (system.to_string(), it.clone().into())).collect();
        Self { tick, real_time, utc, level, multiplier, timing }
    }

    pub(crate) fn into_conditions(self, interval: Duration) -> TickConditions {
        let Self { real_time, utc, level, multiplier, timing, tick: _ } = self;
        let outcomes = timing.into_iter().map(|(system, it)| (system, it.into())).collect();
        let (load, timing) =
            (LoadState { level, multiplier }, Timing::Recorded(Arc::new(outcomes)));
        TickConditions { real_time, interval, utc, load, timing }
    }

    pub(crate) fn fault_count(&self) -> usize {
        self.timing.values().filter(|it| it.fault.is_some()).count()
    }

    /// Leaves out the faults of the plugins that `is_replaced` picks.
    pub(crate) fn forget_faults_of(&mut self, is_replaced: impl Fn(&str) -> bool) {
        for (system, timing) in &mut self.timing {
            if is_replaced(plugin_of(system)) {
                timing.fault = None;
            }
        }
    }
}

/// A [`TimingOutcome`].
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct SavedTiming {
    unready: bool,
    queued: bool,
    over_share: bool,
    budget: Option<usize>,
    cut_short: bool,
    /// The kind and the message.
    fault: Option<(String, String)>,
}

impl From<TimingOutcome> for SavedTiming {
    fn from(outcome: TimingOutcome) -> Self {
        let TimingOutcome { unready, queued, over_share, budget, cut_short, fault } = outcome;
        let fault = fault.map(|failure| (failure.kind.to_string(), failure.message));
        Self { unready, queued, over_share, budget, cut_short, fault }
    }
}

impl From<SavedTiming> for TimingOutcome {
    fn from(saved: SavedTiming) -> Self {
        use FaultKind::{Access, Data, Fuel, Memory, Panic, Quota, Time, Trap, Verify};
        let SavedTiming { unready, queued, over_share, budget, cut_short, fault } = saved;
        let fault = fault.map(|(kind, message)| {
            let mut kinds = [Trap, Fuel, Time, Memory, Quota, Access, Data, Verify].into_iter();
            Failure::from_text(kinds.find(|it| it.to_string() == kind).unwrap_or(Panic), &message)
        });
        Self { unready, queued, over_share, budget, cut_short, fault }
    }
}
