//! Timers, in the order that they are due.
//!
//! A timer is an entity with `tickwright.timer` and a row of its event. So it is saved, hashed, counted
//! and converted as any entity is, and cancelling it is despawning it. This order is never saved.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Archetype, World};
use crate::data::schema::{DataId, DataKind, Entity};

/// The timers that one plugin has started for one event. Each group has its own bound in a tick.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerGroup {
    pub event: DataId,
    pub plugin: Arc<str>,
}

/// In order of when it is due, and then of when it was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer {
    /// In simulated time.
    due_ns: u64,
    entity: Entity,
}

#[derive(Clone, Default)]
pub(super) struct Timers(BTreeMap<TimerGroup, BTreeSet<Timer>>);

impl World {
    fn event_of(&self, archetype: &Archetype) -> Option<DataId> {
        archetype
            .components
            .iter()
            .copied()
            .find(|&it| self.catalog.layout(it).kind == DataKind::Event)
    }

    /// Adds a timer to the order or takes it out, given its stored row of `tickwright.timer`.
    pub(super) fn set_timer(
        &mut self,
        entity: Entity,
        archetype: u32,
        row: &[u8],
        is_waiting: bool,
    ) {
        let event = self.event_of(&self.archetypes[archetype as usize]);
        let Some((event, plugin)) = event.zip(self.lane_owner(entity).cloned()) else { return };
        let group = TimerGroup { event, plugin };
        let timer = Timer { due_ns: bytemuck::pod_read_unaligned(row), entity };
        if is_waiting {
            self.timers.0.entry(group).or_default().insert(timer);
        } else if let Some(timers) = self.timers.0.get_mut(&group)
            && timers.remove(&timer)
            && timers.is_empty()
        {
            self.timers.0.remove(&group);
        }
    }

    #[inline]
    pub(crate) fn has_timers(&self) -> bool {
        !self.timers.0.is_empty()
    }

    /// Each group that has timers which are due by `now_ns`, with those. Groups are in order of their events.
    pub(crate) fn due_timers(
        &self,
        now_ns: u64,
    ) -> impl Iterator<Item = (&TimerGroup, impl Iterator<Item = Timer>)> {
        let is_due = move |timer: &Timer| timer.due_ns <= now_ns;
        let groups = self.timers.0.iter().filter(move |(_, all)| all.first().is_some_and(is_due));
        groups.map(move |(group, all)| (group, all.iter().copied().take_while(is_due)))
    }

    /// Despawns timers of one event, and adds their rows to `queue`, which is the event's or a hook's.
    pub(crate) fn fire_timers(&mut self, event: DataId, timers: &[Timer], queue: DataId) {
        for timer in timers {
            let at = self.locate(timer.entity);
            if let Some(row) =
                at.and_then(|at| self.stores[event.index()].get_mut().columns().row(at))
            {
                self.queues[queue.index()].inject(row);
            }
        }
        let mut editor = self.edit();
        for timer in timers {
            editor.despawn(timer.entity);
        }
    }
}
