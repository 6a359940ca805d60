//! Durable events, which nobody hears of until no crash can undo their tick.

use super::Simulation;
use crate::{data::schema::DataId, systems::executor::exclusive};

/// By a durable event's name, the number after its last one that a save has.
pub(crate) type EventEnds = Vec<(String, u64)>;

impl Simulation {
    fn events_with_held(&self) -> impl Iterator<Item = DataId> {
        self.world.events().iter().copied().filter(|&it| !self.world.queue(it).held().is_empty())
    }

    /// What a save of the present state would release.
    pub(crate) fn held_events(&self) -> EventEnds {
        let end = |it| (self.world.catalog().layout(it).name.clone(), self.world.queue(it).end());
        self.events_with_held().map(end).collect()
    }

    /// A number that changes whenever another durable event comes. Those of limited plugins count
    /// only `with_limited`, so that no mod can keep the disk busy.
    pub(crate) fn durable_count(&self, with_limited: bool) -> u64 {
        let owners = &self.release.owners;
        let counts = |&event: &DataId| {
            let owner = || owners.names.get(&self.world.catalog().layout(event).name);
            self.world.queue(event).gate().is_some()
                && (with_limited || owner().is_none_or(|it| !owners.limited.contains(it)))
        };
        let events = self.world.events().iter().copied().filter(counts);
        events.fold(0, |sum, it| sum.wrapping_add(self.world.queue(it).end()))
    }

    pub(super) fn release_events(&mut self, ends: &EventEnds) {
        for (name, end) in ends {
            let Some(event) = self.release.catalog.id(name) else { continue };
            let released = exclusive(&mut self.world).queue_mut(event).release(*end);
            self.copy_messages(event, released, false);
        }
    }

    pub(super) fn drop_held_events(&mut self) {
        for event in self.events_with_held().collect::<Vec<_>>() {
            self.dropped_events += exclusive(&mut self.world).queue_mut(event).drop_held();
        }
    }
}
