//! Which of each player's inputs the systems have processed, so that a client can predict from there.

use std::collections::{BTreeMap, VecDeque};

use crate::data::schema::DataId;

struct QueuedInput {
    /// Its number in its queue.
    event: u64,
    /// Its place among the inputs of all queues.
    arrival: u64,
    player: u32,
    /// The client's number for it.
    sequence: u32,
}

#[derive(Default)]
pub(super) struct InputAcks {
    /// By the queue of raw input or of a command, oldest first.
    queued: BTreeMap<DataId, VecDeque<QueuedInput>>,
    arrivals: u64,
    /// By player, the arrival of the latest input that was processed. A slow consumer of one
    /// command must not take the count back.
    reached: BTreeMap<u32, u64>,
    /// By player, that input's sequence, if it is new since [`Self::take`].
    processed: BTreeMap<u32, u32>,
}

impl InputAcks {
    /// Remembers an input that is the event `(queue, number)`, and at most `limit` of that queue.
    pub(super) fn push(
        &mut self,
        (queue, event): (DataId, u64),
        player: u32,
        sequence: u32,
        limit: usize,
    ) {
        self.arrivals += 1;
        let queued = self.queued.entry(queue).or_default();
        queued.push_back(QueuedInput { event, arrival: self.arrivals, player, sequence });
        if queued.len() > limit {
            queued.pop_front();
        }
    }

    /// The first queue from `start` on that has inputs waiting.
    pub(super) fn next_queue(&self, start: DataId) -> Option<DataId> {
        self.queued.range(start..).find(|it| !it.1.is_empty()).map(|it| *it.0)
    }

    /// Counts the events that are numbered below `event` as processed.
    pub(super) fn advance_to(&mut self, queue: DataId, event: u64) {
        let Some(queued) = self.queued.get_mut(&queue) else { return };
        while let Some(input) = queued.pop_front_if(|it| it.event < event) {
            let reached = self.reached.entry(input.player).or_default();
            if input.arrival > *reached {
                *reached = input.arrival;
                self.processed.insert(input.player, input.sequence);
            }
        }
    }

    /// Leaves out the events that are numbered below `event`, as they were dropped.
    pub(super) fn forget_before(&mut self, queue: DataId, event: u64) {
        if let Some(queued) = self.queued.get_mut(&queue) {
            queued.drain(..queued.partition_point(|it| it.event < event));
        }
    }

    /// Leaves out the events with these sorted numbers, as a system has passed over them.
    pub(super) fn forget(&mut self, queue: DataId, events: &[u64]) {
        if let Some(queued) = self.queued.get_mut(&queue).filter(|_| !events.is_empty()) {
            queued.retain(|it| events.binary_search(&it.event).is_err());
        }
    }

    /// Forgets the players who have left.
    pub(super) fn retain_players(&mut self, present: usize, is_present: impl Fn(u32) -> bool) {
        if self.reached.len() > 2 * present {
            self.reached.retain(|&player, _| is_present(player));
        }
    }

    pub(super) fn take(&mut self) -> BTreeMap<u32, u32> {
        std::mem::take(&mut self.processed)
    }
}
