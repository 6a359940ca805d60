//! A declared system, tied to one catalog, config and plan.

use std::sync::Arc;

use super::{
    Assets, Declared, Quota, Usage, VisibleAssets, properties::RunFlags, quota::Meter,
    selection::Query,
};
use crate::{
    config::Config,
    data::{
        schema::{DataId, Entity, HookPolicy, KeyReader, Projection},
        world::{Buffer, Grid, Shape},
    },
};

pub(crate) struct BoundPort {
    pub usage: Usage,
    pub shape: Shape,
    /// Its place in the system's `consumes`, `emits`, `settings`, `services`, `searches` or `indexes`.
    pub slot: usize,
    /// The place in the system's `sets` of the whole set that it is, or is a part of.
    pub set: Option<usize>,
    /// Whether it looks up data that the system also reaches by another look-up, and writes by either.
    pub is_aliased: bool,
    /// Whether it reads, by id or by distance, data that the system writes by id.
    pub sees_own_writes: bool,
    /// `None` unless its event is a message to clients.
    pub reach: Option<Reach>,
}

impl BoundPort {
    /// The data of a port that has one view.
    #[inline]
    pub(crate) fn data(&self) -> DataId {
        self.shape.parts[0].data
    }

    /// The projection of a port that has one view.
    #[inline]
    pub(crate) fn projection(&self) -> &Projection {
        &self.shape.parts[0].projection
    }
}

/// A kind of event that a system takes.
pub(crate) struct Consumption {
    /// The queue that it reads, which for a hook or for removals is a derived one.
    pub event: DataId,
    pub port: usize,
    /// The system's place among the event's consumers.
    pub consumer: usize,
    /// How many of the event's producers come before it in the plan.
    pub earlier_producers: usize,
    /// The most that one run takes.
    pub limit: usize,
    /// Whether it is a player's own doing: their input, join or leave.
    pub is_from_player: bool,
    /// The offsets of the entities in a stored row.
    pub(super) entities_at: Vec<usize>,
}

impl Consumption {
    /// The first player that a stored row names.
    pub(crate) fn player_in(&self, row: &[u8]) -> Option<Entity> {
        let read = |&at: &usize| bytemuck::pod_read_unaligned(&row[at..][..size_of::<Entity>()]);
        self.entities_at.iter().map(read).find(|it: &Entity| it.player_id().is_some())
    }
}

/// How many players a message counts for, against its sender's limit.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    OnePlayer,
    AllPlayers,
}

/// A kind of event that a system sends.
pub(crate) struct Emission {
    pub event: DataId,
    /// Where they go: to the event's own queue, or to the inbox of its next hook.
    pub queue: DataId,
    /// The system's place among that queue's producers.
    pub producer: usize,
    /// Whether it only passes on what it has hooked.
    pub is_from_hook: bool,
}

/// An event that a system hooks. It consumes its inbox, and emits to the next.
pub(crate) struct BoundHook {
    /// Its places in the system's `consumes` and `emits`.
    pub consumption: usize,
    pub emission: usize,
    pub policy: HookPolicy,
}

/// A component, and a place among its indexes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct IndexId {
    pub data: DataId,
    pub place: usize,
}

/// An index that a system searches.
pub(crate) struct BoundIndex {
    pub id: IndexId,
    pub keys: KeyReader,
}

/// Who sends and who takes one kind of event, in plan order.
#[derive(Default)]
pub(crate) struct EventWiring {
    pub producers: usize,
    /// The places among those of limited systems.
    pub limited_producers: Vec<usize>,
    pub consumers: Vec<Arc<str>>,
    /// The consumers' places in the plan.
    pub places: Vec<usize>,
    /// The consumers that overflow waits for.
    pub holders: Vec<usize>,
}

pub(crate) struct System {
    pub declared: Declared,
    pub flags: RunFlags,
    pub ports: Vec<BoundPort>,
    pub query: Option<Query>,
    pub sets: Vec<Query>,
    pub consumes: Vec<Consumption>,
    pub emits: Vec<Emission>,
    pub hooks: Vec<BoundHook>,
    pub indexes: Vec<BoundIndex>,
    /// The indexes whose keys it can write, and the unique ones whose keys its commands can change.
    pub altered_indexes: Vec<IndexId>,
    /// `tickwright.child-of`, if it is limited and may use that only among its own entities.
    pub confined_links: Option<DataId>,
    /// The components of `builtin::VISIBILITY`, if it is limited and has commands for any.
    pub confined_visibility: Option<[DataId; 3]>,
    pub settings: Vec<Buffer>,
    /// The queue of its plugin's answers, if any system of the plugin consumes them.
    pub answers: Option<DataId>,
    /// The indexes that it searches, by their places among the plan's.
    pub searches: Vec<usize>,
    pub grid: Option<Arc<Grid>>,
    pub quota: Quota,
    pub first_tick_quota: Quota,
    /// The components, and the events' timers, that count towards its plugin's total, sorted.
    pub owned: Arc<[DataId]>,
    /// If it is limited, the same for each other plugin whose components it is granted to add.
    pub granted: Vec<Arc<[DataId]>>,
    pub config: Arc<Config>,
    pub assets: Arc<Assets>,
    /// Sets its random streams apart from other systems'.
    pub name_hash: u64,
}

impl System {
    pub(crate) fn visible_assets(&self) -> VisibleAssets<'_> {
        let own = self.declared.program.package().map(|it| &it.assets);
        VisibleAssets { own, shared: &self.assets }
    }

    /// The data that commands through this port carry.
    pub(crate) fn shape(&self, port: u32) -> &Shape {
        &self.ports[port as usize].shape
    }

    pub(crate) fn instance_count(&self, workers: usize) -> usize {
        if self.flags.parallel { workers } else { 1 }
    }

    /// The events that it emits, hooks or starts timers of.
    pub(crate) fn sent_events(&self) -> impl Iterator<Item = DataId> {
        let timers = self.ports.iter().filter(|it| it.usage == Usage::Timer);
        self.emits.iter().map(|it| it.event).chain(timers.map(BoundPort::data))
    }

    /// The ports through which it adds rows to the world.
    pub(crate) fn adding_ports(&self) -> impl Iterator<Item = &BoundPort> {
        self.ports
            .iter()
            .filter(|it| matches!(it.usage, Usage::Spawn | Usage::Insert | Usage::Timer))
    }

    /// The most entities, and bytes of rows, that one run can add.
    pub(crate) fn most_added(&self) -> (u64, u64) {
        let commands = self.quota.per_run(Meter::Commands);
        let widest =
            self.adding_ports().map(|it| it.shape.stored_bytes() as u64).max().unwrap_or(0);
        let spawns = self.ports.iter().any(|it| matches!(it.usage, Usage::Spawn | Usage::Timer));
        (commands * u64::from(spawns), (commands * widest).min(self.quota.per_run(Meter::Bytes)))
    }

    pub(crate) fn needs_ids(&self) -> bool {
        self.ports
            .iter()
            .any(|port| matches!(port.usage, Usage::Spawn | Usage::Timer | Usage::Ask { .. }))
    }
}
