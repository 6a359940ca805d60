//! Turns the timers that are due into events, as far as their consumers have room.
//!
//! A timer that does not fit waits, so a burst comes late and whole, and no limited plugin's can push
//! the game's events out of a queue.

use std::{collections::BTreeMap, sync::Arc};

use super::Simulation;
use crate::{
    data::{
        schema::DataId,
        world::{Timer, TimerGroup},
    },
    systems::{executor::exclusive, release::sandbox_limits},
};

impl Simulation {
    pub(super) fn fire_timers(&mut self) {
        let moment = self.moment();
        let nearest_ns = moment.simulated_ns.saturating_add(moment.tick_ns() / 2);
        let mut due: BTreeMap<DataId, Vec<Timer>> = BTreeMap::new();
        let mut allowances: BTreeMap<&Arc<str>, usize> = BTreeMap::new();
        for (TimerGroup { event, plugin }, timers) in self.world.due_timers(nearest_ns) {
            let room = self.room_for_timers(*event);
            let fired = due.entry(*event).or_default();
            let Some(share) = self.share_of(plugin) else {
                fired.extend(timers.take(room));
                continue;
            };
            // As with what it emits, it waits while the game is more than a run behind.
            let per_run = self.config().events.per_run as usize;
            let capacity = self.world.queue(*event).capacity(self.config()).events;
            let left = allowances.entry(plugin).or_insert((per_run as f64 * share).ceil() as usize);
            let (before, part) = (fired.len(), (capacity as f64 * share).ceil() as usize);
            fired.extend(timers.take(if capacity - room > per_run { 0 } else { part.min(*left) }));
            *left -= fired.len() - before;
        }
        for (event, mut timers) in due {
            timers.sort_unstable();
            timers.truncate(self.room_for_timers(event));
            let queue = self.release.bindings.first_queue(event);
            let first = self.world.queue(queue).end();
            exclusive(&mut self.world).fire_timers(event, &timers, queue);
            let numbers = first..self.world.queue(queue).end();
            self.copy_messages(queue, numbers.clone(), false);
            self.request_loads(self.load_requests(queue, numbers));
        }
    }

    /// `None` unless the plugin is limited, or was when it last ran.
    fn share_of(&self, plugin: &str) -> Option<f64> {
        let by_default =
            self.release.owners.limited.contains(plugin).then_some(self.config().sandbox.share);
        sandbox_limits(plugin, self.config()).map(|it| it.share).or(by_default)
    }

    /// How many more of an event its queue takes before its quickest trusted consumer loses any. With
    /// none that is trusted, its quickest consumer counts, which can then hold up only its like.
    fn room_for_timers(&self, event: DataId) -> usize {
        let queue = self.world.queue(event);
        let all = self.release.bindings.events.get(&event).map_or(0, |it| it.consumers.len());
        let room = |consumer| queue.room_for(consumer, self.config()).events;
        let trusted = self.trusted_consumers(event).map(|it| room(it.0)).max();
        let room = trusted.or_else(|| (0..all).map(room).max());
        let inboxes = self.release.bindings.inboxes.get(&event).into_iter().flatten();
        let at_hooks: usize = inboxes.map(|&it| self.world.queue(it).waiting()).sum();
        room.unwrap_or(queue.capacity(self.config()).events).saturating_sub(at_hooks)
    }
}
