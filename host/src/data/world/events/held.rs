//! Durable events, which wait in their own queue until the tick that emitted them has been saved.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use super::EventQueue;
use crate::data::world::EventRows;

impl EventQueue {
    /// The number of the first event that consumers may not read, if it is of a durable event.
    pub(crate) fn gate(&self) -> Option<u64> {
        self.gate
    }

    /// `gate` must not be past the end.
    pub(crate) fn set_gate(&mut self, gate: Option<u64>) {
        self.gate = gate;
    }

    /// Follows a deploy. What waits already is not held back.
    pub(crate) fn set_durable(&mut self, is_durable: bool) {
        self.gate = is_durable.then(|| self.gate.unwrap_or(self.end()));
    }

    /// The numbers of the events that wait for a save.
    pub(crate) fn held(&self) -> Range<u64> {
        self.gate.map_or(self.end(), |gate| gate.max(self.oldest))..self.end()
    }

    /// Lets consumers have the events before number `end`, and gives those that this frees.
    pub(crate) fn release(&mut self, end: u64) -> Range<u64> {
        let held = self.held();
        let end = end.clamp(held.start, held.end);
        self.gate = self.gate.and(Some(end));
        held.start..end
    }

    /// Drops the events that wait for a save, and gives how many. The others are numbered anew, so
    /// that a late word of that save cannot release later ones.
    pub(crate) fn drop_held(&mut self) -> u64 {
        let (held, mut kept) = (self.held(), EventRows::default());
        if held.is_empty() {
            return 0;
        }
        self.visit(self.oldest..held.start, |_, row| kept.push(row));
        let dropped = held.end - held.start;
        for consumer in &self.consumers {
            consumer.cursor.store(consumer.cursor.load(Relaxed).min(held.start) + dropped, Relaxed);
        }
        (self.sealed, self.sealed_count, self.sealed_bytes, self.tail) = Default::default();
        self.oldest += dropped;
        (self.base, self.gate) = (self.oldest, Some(held.end));
        self.append(kept);
        dropped
    }
}
