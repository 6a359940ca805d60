//! Which of each player's inputs the systems have processed, so that a client can predict from there.

use std::collections::{BTreeMap, VecDeque};

pub(super) struct QueuedInput {
    /// Its number in the queue of `tickwright.player-input`.
    pub event: u64,
    pub player: u32,
    /// The client's number for it.
    pub sequence: u32,
}

#[derive(Default)]
pub(super) struct InputAcks {
    /// Oldest first.
    queued: VecDeque<QueuedInput>,
    /// By player, the last sequence that was processed since [`Self::take`].
    processed: BTreeMap<u32, u32>,
}

impl InputAcks {
    /// Remembers at most `limit` inputs, as many as their queue holds.
    pub(super) fn push(&mut self, input: QueuedInput, limit: usize) {
        self.queued.push_back(input);
        if self.queued.len() > limit {
            self.queued.pop_front();
        }
    }

    pub(super) fn has_queued(&self) -> bool {
        !self.queued.is_empty()
    }

    /// Counts the events that are numbered below `event` as processed.
    pub(super) fn advance_to(&mut self, event: u64) {
        while let Some(input) = self.queued.pop_front_if(|it| it.event < event) {
            self.processed.insert(input.player, input.sequence);
        }
    }

    /// Leaves out the events that are numbered below `event`, as they were dropped.
    pub(super) fn forget_before(&mut self, event: u64) {
        self.queued.drain(..self.queued.partition_point(|it| it.event < event));
    }

    /// Leaves out the events with these sorted numbers, as a system has passed over them.
    pub(super) fn forget(&mut self, events: &[u64]) {
        if !events.is_empty() {
            self.queued.retain(|it| events.binary_search(&it.event).is_err());
        }
    }

    pub(super) fn take(&mut self) -> BTreeMap<u32, u32> {
        std::mem::take(&mut self.processed)
    }
}
