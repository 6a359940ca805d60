//! One queue for each kind of event, with a cursor for each consumer.
//!
//! During a tick the log does not change, and each producer commits to a buffer of its own. The
//! buffers join the log at the end of the tick, in plan order. A consumer reads the log and then the
//! buffers of the producers before it, which is a prefix of what the log will become. So all
//! consumers see one order, whichever producer finished first.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::RwLock;

use super::Buffer;
use crate::data::schema::Projection;

/// Waiting rows are sealed in parts of about this size, so that a copy of a long queue can share them.
const PART_BYTES: usize = 64 << 10;

/// Stored rows and their number, which rows of no bytes would not tell.
#[derive(Clone, Debug, Default)]
pub(crate) struct EventRows {
    pub count: usize,
    pub bytes: Vec<u8>,
}

impl EventRows {
    pub(crate) fn clear(&mut self) {
        self.count = 0;
        self.bytes.clear();
    }

    /// Moves all of `other` to the end of these.
    fn absorb(&mut self, other: &mut Self) {
        self.count += other.count;
        self.bytes.extend_from_slice(&other.bytes);
        other.clear();
    }
}

/// The events that one run takes, as its view sees them.
#[derive(Debug, Default)]
pub(crate) struct EventBatch {
    pub count: usize,
    pub rows: Buffer,
    /// Events that were lost to overflow just before these.
    pub dropped: u64,
    /// Events that still wait after these.
    pub left: u64,
    end: u64,
}

impl EventBatch {
    /// Drops the rows that fail the predicate. They are still acknowledged with the rest.
    pub(crate) fn retain(&mut self, row_bytes: usize, is_wanted: impl Fn(&[u8]) -> bool) {
        let (rows, mut kept) = (Arc::make_mut(&mut self.rows), 0);
        for start in (0..rows.len()).step_by(row_bytes) {
            if is_wanted(&rows[start..][..row_bytes]) {
                rows.copy_within(start..start + row_bytes, kept * row_bytes);
                kept += 1;
            }
        }
        rows.truncate(kept * row_bytes);
        self.count = kept;
    }
}

#[derive(Debug)]
struct Consumer {
    name: Arc<str>,
    /// The number of the next event to take.
    cursor: AtomicU64,
}

/// A consumer's place in a queue.
pub(crate) struct QueueCursor {
    /// The system's full name.
    pub consumer: Arc<str>,
    /// The number of the next event that it takes.
    pub next: u64,
    /// Whether overflow waits for it.
    pub holds: bool,
}

#[derive(Debug, Default)]
pub(crate) struct EventQueue {
    row_bytes: usize,
    /// The log is these, and then `tail`.
    sealed: VecDeque<Arc<EventRows>>,
    sealed_count: usize,
    tail: EventRows,
    /// The number of the log's first row. Rows from there to `oldest` await compaction.
    base: u64,
    oldest: u64,
    /// What each producer has committed in the present tick.
    pending: Vec<RwLock<EventRows>>,
    consumers: Vec<Consumer>,
    /// The consumers that overflow waits for.
    holders: Vec<usize>,
}

impl EventQueue {
    pub(super) fn new(row_bytes: usize) -> Self {
        Self { row_bytes, ..Self::default() }
    }

    /// A queue of these rows, of which the first has the number `first`. No cursor may be past the last.
    pub(crate) fn restored(
        row_bytes: usize,
        first: u64,
        rows: EventRows,
        cursors: Vec<QueueCursor>,
    ) -> Self {
        let holders = (0..cursors.len()).filter(|&index| cursors[index].holds).collect();
        let consumer = |it: QueueCursor| Consumer { name: it.consumer, cursor: it.next.into() };
        Self {
            sealed_count: rows.count,
            sealed: [Arc::new(rows)].into(),
            base: first,
            oldest: first,
            consumers: cursors.into_iter().map(consumer).collect(),
            holders,
            ..Self::new(row_bytes)
        }
    }

    pub(crate) fn cursors(&self) -> impl Iterator<Item = QueueCursor> {
        self.consumers.iter().enumerate().map(|(index, it)| QueueCursor {
            consumer: it.name.clone(),
            next: it.cursor.load(Relaxed),
            holds: self.holders.contains(&index),
        })
    }

    /// A copy that shares the sealed parts. Take it between ticks.
    pub(super) fn fork(&self) -> Self {
        let consumer = |it: &Consumer| Consumer {
            name: it.name.clone(),
            cursor: it.cursor.load(Relaxed).into(),
        };
        Self {
            sealed: self.sealed.clone(),
            tail: self.tail.clone(),
            pending: self.pending.iter().map(|_| RwLock::default()).collect(),
            consumers: self.consumers.iter().map(consumer).collect(),
            holders: self.holders.clone(),
            ..*self
        }
    }

    /// The number of the next event to come.
    pub(crate) fn end(&self) -> u64 {
        self.base + (self.sealed_count + self.tail.count) as u64
    }

    /// The number of the first event that one of these consumers has yet to take.
    pub(crate) fn reached_by(&self, consumers: impl IntoIterator<Item = usize>) -> u64 {
        let cursors = consumers.into_iter().map(|it| self.consumers[it].cursor.load(Relaxed));
        cursors.min().unwrap_or(self.end()).max(self.oldest)
    }

    /// The number of the first event that overflow may not drop.
    pub(crate) fn held_from(&self) -> u64 {
        self.reached_by(self.holders.iter().copied())
    }

    /// Makes overflow wait for these consumers, until the next rewiring.
    pub(crate) fn hold_for(&mut self, consumers: &[usize]) {
        self.holders = consumers.to_vec();
    }

    /// Sets up for a new plan. A consumer keeps its place by name. A newcomer starts at the end, or
    /// takes over what was held for one that has gone.
    pub(crate) fn rewire(&mut self, producers: usize, consumers: &[Arc<str>]) {
        self.pending.resize_with(producers, RwLock::default);
        let holders = std::mem::take(&mut self.holders).into_iter();
        let start =
            self.reached_by(holders.filter(|&it| !consumers.contains(&self.consumers[it].name)));
        let place = |name: &Arc<str>| {
            let known = self.consumers.iter().find(|consumer| consumer.name == *name);
            let cursor = known.map_or(start, |consumer| consumer.cursor.load(Relaxed));
            Consumer { name: name.clone(), cursor: cursor.into() }
        };
        self.consumers = consumers.iter().map(place).collect();
    }

    /// Adds an event from outside, between ticks.
    pub(crate) fn inject(&mut self, row: &[u8]) {
        self.tail.count += 1;
        self.tail.bytes.extend_from_slice(row);
    }

    /// Lands a producer's events and empties them.
    pub(crate) fn commit(&self, producer: usize, emitted: &mut EventRows) {
        if emitted.count > 0 {
            self.pending[producer].write().absorb(emitted);
        }
    }

    /// Fills `batch` with a consumer's next events, from the log and the buffers of the `earlier_producers`. They
    /// stay queued until [`Self::acknowledge`].
    pub(crate) fn read(
        &self,
        consumer: usize,
        earlier_producers: usize,
        limit: usize,
        projection: &Projection,
        batch: &mut EventBatch,
    ) {
        let cursor = self.consumers[consumer].cursor.load(Relaxed);
        let start = cursor.max(self.oldest);
        let out = Arc::make_mut(&mut batch.rows);
        out.clear();
        let (mut skip, mut count, mut left) = ((start - self.base) as usize, 0, 0);
        let mut read = |rows: &EventRows| {
            let skipped = skip.min(rows.count);
            let taken = (rows.count - skipped).min(limit - count);
            projection.read(&rows.bytes[skipped * self.row_bytes..][..taken * self.row_bytes], out);
            skip -= skipped;
            count += taken;
            left += rows.count - skipped - taken;
        };
        for rows in self.parts() {
            read(rows);
        }
        for rows in &self.pending[..earlier_producers] {
            read(&rows.read());
        }
        batch.count = count;
        batch.dropped = start - cursor;
        batch.left = left as u64;
        batch.end = start + count as u64;
    }

    pub(crate) fn acknowledge(&self, consumer: usize, batch: &EventBatch) {
        self.consumers[consumer].cursor.store(batch.end, Relaxed);
    }

    /// Ends the tick: joins the producers' buffers, and keeps the newest events that somebody still waits for,
    /// within both limits. Gives the number dropped for want of room.
    pub(crate) fn trim(&mut self, max_events: usize, max_bytes: usize) -> u64 {
        for rows in &mut self.pending {
            self.tail.absorb(rows.get_mut());
        }
        let wanted = self.reached_by(0..self.consumers.len());
        let capacity = max_events.min(max_bytes / self.row_bytes.max(1)).max(1);
        self.oldest = wanted.max(self.end().saturating_sub(capacity as u64)).min(self.held_from());

        self.compact();
        self.oldest - wanted
    }

    fn compact(&mut self) {
        while let Some(dead) =
            self.sealed.pop_front_if(|part| self.base + part.count as u64 <= self.oldest)
        {
            self.base += dead.count as u64;
            self.sealed_count -= dead.count;
        }
        // Waiting until half is dead keeps the cost of compaction constant per event.
        let dead = (self.oldest - self.base) as usize;
        if self.sealed.is_empty() && dead * 2 >= self.tail.count {
            self.tail.bytes.drain(..dead * self.row_bytes);
            self.tail.count -= dead;
            self.base = self.oldest;
        }
        if self.tail.bytes.len() >= PART_BYTES {
            self.sealed_count += self.tail.count;
            self.sealed.push_back(std::mem::take(&mut self.tail).into());
        }
    }

    fn parts(&self) -> impl Iterator<Item = &EventRows> {
        self.sealed.iter().map(|part| &**part).chain([&self.tail])
    }

    /// How many events some consumer has yet to take.
    pub(crate) fn waiting(&self) -> usize {
        (self.end() - self.oldest) as usize
    }

    pub(crate) fn waiting_bytes(&self) -> usize {
        self.waiting() * self.row_bytes
    }

    /// The stored rows of the waiting events, oldest first.
    pub(crate) fn waiting_rows(&self) -> impl Iterator<Item = &[u8]> {
        let rows = self.parts().flat_map(|part| {
            (0..part.count).map(|n| &part.bytes[n * self.row_bytes..][..self.row_bytes])
        });
        rows.skip((self.oldest - self.base) as usize)
    }

    pub(super) fn convert(&mut self, row_bytes: usize, convert: impl Fn(usize, &[u8]) -> Vec<u8>) {
        let convert = |part: &EventRows| EventRows {
            count: part.count,
            bytes: convert(part.count, &part.bytes),
        };
        for part in &mut self.sealed {
            *part = convert(part).into();
        }
        self.tail = convert(&self.tail);
        self.row_bytes = row_bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::schema::{Layout, View};

    fn queue(producers: usize, consumers: &[&str]) -> EventQueue {
        let mut queue = EventQueue::new(1);
        queue.rewire(producers, &consumers.iter().map(|&name| name.into()).collect::<Vec<_>>());
        queue
    }

    fn emit(queue: &EventQueue, producer: usize, values: &[u8]) {
        queue.commit(producer, &mut EventRows { count: values.len(), bytes: values.to_vec() });
    }

    fn take(
        queue: &EventQueue,
        consumer: usize,
        producers: usize,
        limit: usize,
    ) -> (Vec<u8>, u64, u64) {
        let view = View::event("e").define("n", 0u8);
        let mut batch = EventBatch::default();
        queue.read(
            consumer,
            producers,
            limit,
            &Projection::new(&view, &Layout::of_view(&view)),
            &mut batch,
        );
        queue.acknowledge(consumer, &batch);
        (batch.rows.to_vec(), batch.dropped, batch.left)
    }

    #[test]
    fn consumers_see_plan_order_whichever_producer_finishes_first() {
        let mut queue = queue(2, &["between", "last"]);
        emit(&queue, 1, &[3]);
        emit(&queue, 0, &[1, 2]);
        assert_eq!(take(&queue, 0, 1, 9), (vec![1, 2], 0, 0));
        assert_eq!(take(&queue, 1, 2, 1), (vec![1], 0, 2));
        assert_eq!(queue.trim(99, 99), 0);
        emit(&queue, 0, &[4]);
        assert_eq!(take(&queue, 0, 1, 9), (vec![3, 4], 0, 0));
        assert_eq!(take(&queue, 1, 2, 9), (vec![2, 3, 4], 0, 0));
    }

    #[test]
    fn overflow_drops_the_oldest_and_tells_only_who_missed_them() {
        let mut queue = queue(1, &["prompt", "asleep"]);
        emit(&queue, 0, &[1, 2, 3, 4, 5]);
        take(&queue, 0, 1, 9);
        assert_eq!(queue.trim(2, 99), 3);
        assert_eq!(queue.trim(2, 99), 0);
        assert_eq!(take(&queue, 0, 1, 9), (vec![], 0, 0));
        assert_eq!(take(&queue, 1, 1, 9), (vec![4, 5], 3, 0));
        assert_eq!(take(&queue, 1, 1, 9), (vec![], 0, 0));
    }

    #[test]
    fn a_consumer_keeps_its_place_across_plans() {
        let mut queue = queue(1, &["old"]);
        emit(&queue, 0, &[1, 2]);
        queue.trim(99, 99);
        queue.rewire(0, &["new".into(), "old".into()]);
        assert_eq!(take(&queue, 0, 0, 9).0, [0u8; 0]);
        assert_eq!(take(&queue, 1, 0, 9).0, [1, 2]);
    }
}
