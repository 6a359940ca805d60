//! What the systems of one plugin share: its totals, its memory and, if it is limited, its part of the tick.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use super::share::Share;
use crate::{
    data::world::World,
    systems::api::{Bindings, System},
};

/// What runs add to the world.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Growth {
    pub entities: u64,
    pub bytes: u64,
}

pub(super) struct PluginAccount {
    /// One of its systems, for what all of them have in common.
    any: Arc<System>,
    /// `None` if it is trusted.
    pub share: Option<Share>,
    /// Their places in the plan.
    pub systems: Vec<usize>,
    /// Those that can spawn or insert.
    pub adders: Vec<usize>,
    /// The most that those can add in one tick, or `None` if another plugin's total may be in the way.
    most_growth: Option<Growth>,
    /// Whether they may pass a total in this tick. If so they run in plan order, so that the same
    /// one faults at any number of workers.
    is_near_a_total: AtomicBool,
    /// What the runs that committed in this tick will add when their commands apply.
    pending_entities: AtomicU64,
    pending_bytes: AtomicU64,
    /// The search indexes that count towards its memory. A trusted plugin's are free to limited ones.
    pub indexes: Vec<usize>,
    pub uses_cells: bool,
    /// Its instances, and what the host keeps of each row for its queries.
    pub needed_bytes: Gauge,
    /// What its runs have left to be used again, which can be freed at any time.
    pub buffer_bytes: Gauge,
}

/// A sum to which each system has its part.
#[derive(Default)]
pub(super) struct Gauge(AtomicU64);

impl Gauge {
    pub(super) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Changes a system's `part`.
    pub(super) fn set(&self, part: &mut u64, new: u64) {
        if *part != new {
            self.0.fetch_add(new.wrapping_sub(std::mem::replace(part, new)), Relaxed);
        }
    }
}

impl PluginAccount {
    /// `systems` are the places of one plugin's systems, of which there is at least one.
    pub(super) fn new(bindings: &Bindings, systems: Vec<usize>) -> Self {
        let all = || systems.iter().map(|&it| &bindings.systems[it]);
        let any = bindings.systems[systems[0]].clone();
        let sandbox = any.declared.sandbox;
        let mut indexes: Vec<usize> = all().flat_map(|it| &it.searches).copied().collect();
        indexes.retain(|it| sandbox.is_none() || !bindings.space.trusted_indexes.contains(it));
        indexes.sort_unstable();
        indexes.dedup();
        let add = |sum: Growth, (entities, bytes)| Growth {
            entities: sum.entities + entities,
            bytes: sum.bytes + bytes,
        };
        let most_growth = all().map(|it| it.most_added()).fold(Growth::default(), add);
        let adds = |&it: &usize| bindings.systems[it].adding_ports().next().is_some();
        Self {
            any,
            share: sandbox.map(|it| Share::new(it.share)),
            adders: systems.iter().copied().filter(adds).collect(),
            most_growth: all().all(|it| it.granted.is_empty()).then_some(most_growth),
            is_near_a_total: AtomicBool::new(false),
            pending_entities: AtomicU64::new(0),
            pending_bytes: AtomicU64::new(0),
            indexes,
            uses_cells: all().any(|it| it.declared.spec.uses_cells()),
            needed_bytes: Gauge::default(),
            buffer_bytes: Gauge::default(),
            systems,
        }
    }

    pub(super) fn plugin(&self) -> &Arc<str> {
        &self.any.declared.plugin
    }

    pub(super) fn begin_tick(&self, world: &World, workers: usize) {
        if self.adders.is_empty() {
            return;
        }
        self.pending_entities.store(0, Relaxed);
        self.pending_bytes.store(0, Relaxed);
        let System { quota, owned, config, .. } = &*self.any;
        let may_pass = |Growth { entities, bytes }| {
            world.entity_count() as u64 + entities > config.limits.entities
                || world.entities_of(self.plugin()) + entities > quota.totals.entities
                || world.bytes_in(owned, world.catalog()) + bytes > quota.totals.world_bytes
        };
        let can_race = workers > 1 && self.adders.len() > 1;
        self.is_near_a_total.store(can_race && self.most_growth.is_none_or(may_pass), Relaxed);
    }

    /// The systems that must run one after another in this tick.
    pub(super) fn queued_adders(&self) -> &[usize] {
        if self.is_near_a_total.load(Relaxed) { &self.adders } else { &[] }
    }

    pub(super) fn pending(&self) -> Growth {
        Growth {
            entities: self.pending_entities.load(Relaxed),
            bytes: self.pending_bytes.load(Relaxed),
        }
    }

    pub(super) fn add_pending(&self, Growth { entities, bytes }: Growth) {
        self.pending_entities.fetch_add(entities, Relaxed);
        self.pending_bytes.fetch_add(bytes, Relaxed);
    }

    /// The memory that it cannot do without.
    pub(super) fn needed_memory(&self, world: &World) -> u64 {
        self.needed_bytes.get()
            + self.indexes.iter().map(|&it| world.index_bytes(it) as u64).sum::<u64>()
    }

    pub(super) fn memory(&self, world: &World) -> u64 {
        self.needed_memory(world) + self.buffer_bytes.get()
    }

    pub(super) fn fuel_per_tick(&self) -> u64 {
        self.any.config.overload.fuel_per_tick
    }

    pub(super) fn memory_limit(&self) -> u64 {
        self.any.quota.totals.memory_bytes
    }
}
