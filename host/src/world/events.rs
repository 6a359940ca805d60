//! One queue for each kind of event, with a cursor for each consumer.
//!
//! During a tick the log stands still and each producer commits to a lane of its own. The lanes
//! join the log at the end of the tick, in plan order. A consumer reads the log and then the lanes
//! of the producers before it, which is a prefix of what the log will become. So all consumers
//! see one order, whichever producer finished first.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use super::Buffer;
use crate::schema::Projection;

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
pub(crate) struct EventLot {
    pub count: usize,
    pub rows: Buffer,
    /// Lost to overflow, just before these.
    pub dropped: u64,
    /// Still waiting after these.
    pub left: u64,
    end: u64,
}

impl EventLot {
    /// The others count as taken.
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

/// A queue as it is saved, apart from its rows.
#[derive(Deserialize, Serialize)]
pub(super) struct QueueOutline {
    first: u64,
    pub count: usize,
    /// Each one's name, its cursor, and whether overflow waits for it.
    consumers: Vec<(Arc<str>, u64, bool)>,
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
    lanes: Vec<RwLock<EventRows>>,
    consumers: Vec<Consumer>,
    /// The consumers that overflow waits for.
    holders: Vec<usize>,
}

impl EventQueue {
    pub(super) fn new(row_bytes: usize) -> Self {
        Self { row_bytes, ..Self::default() }
    }

    pub(super) fn outline(&self) -> QueueOutline {
        let consumer = |(index, it): (usize, &Consumer)| {
            (it.name.clone(), it.cursor.load(Relaxed), self.holders.contains(&index))
        };
        QueueOutline {
            first: self.oldest,
            count: self.waiting(),
            consumers: self.consumers.iter().enumerate().map(consumer).collect(),
        }
    }

    /// `None` if the outline contradicts itself.
    pub(super) fn from_outline(
        QueueOutline { first, count, consumers }: QueueOutline,
        row_bytes: usize,
        bytes: Vec<u8>,
    ) -> Option<Self> {
        let end = first.checked_add(count as u64).filter(|&end| end < 1 << 62)?;
        let holders = (0..consumers.len()).filter(|&index| consumers[index].2).collect();
        let consumer = |(name, cursor, _): (Arc<str>, u64, bool)| {
            (cursor <= end).then(|| Consumer { name, cursor: cursor.into() })
        };
        let consumers = consumers.into_iter().map(consumer).collect::<Option<_>>()?;
        Some(Self {
            row_bytes,
            sealed: [Arc::new(EventRows { count, bytes })].into(),
            sealed_count: count,
            tail: EventRows::default(),
            base: first,
            oldest: first,
            lanes: Vec::new(),
            consumers,
            holders,
        })
    }

    /// A copy, between ticks.
    pub(super) fn fork(&self) -> Self {
        let consumer = |it: &Consumer| Consumer {
            name: it.name.clone(),
            cursor: it.cursor.load(Relaxed).into(),
        };
        Self {
            sealed: self.sealed.clone(),
            tail: self.tail.clone(),
            lanes: self.lanes.iter().map(|_| RwLock::default()).collect(),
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
        self.lanes.resize_with(producers, RwLock::default);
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
    pub(crate) fn commit(&self, lane: usize, emitted: &mut EventRows) {
        if emitted.count > 0 {
            self.lanes[lane].write().absorb(emitted);
        }
    }

    /// Fills `lot` with a consumer's next events, from the log and the first `lanes` lanes. They
    /// stay queued until [`Self::acknowledge`].
    pub(crate) fn read(
        &self,
        consumer: usize,
        lanes: usize,
        limit: usize,
        projection: &Projection,
        lot: &mut EventLot,
    ) {
        let cursor = self.consumers[consumer].cursor.load(Relaxed);
        let start = cursor.max(self.oldest);
        let out = Arc::make_mut(&mut lot.rows);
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
        self.parts().for_each(&mut read);
        self.lanes[..lanes].iter().for_each(|lane| read(&lane.read()));
        lot.count = count;
        lot.dropped = start - cursor;
        lot.left = left as u64;
        lot.end = start + count as u64;
    }

    pub(crate) fn acknowledge(&self, consumer: usize, lot: &EventLot) {
        self.consumers[consumer].cursor.store(lot.end, Relaxed);
    }

    /// Ends the tick: joins the lanes, and keeps the newest events that somebody still waits for,
    /// within both limits. Gives the number dropped for want of room.
    pub(crate) fn settle(&mut self, max_events: usize, max_bytes: usize) -> u64 {
        for lane in &mut self.lanes {
            self.tail.absorb(lane.get_mut());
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
            (self.base, self.sealed_count) =
                (self.base + dead.count as u64, self.sealed_count - dead.count);
        }
        // Waiting until half is dead keeps the cost of compaction constant per event.
        let dead = (self.oldest - self.base) as usize;
        if self.sealed.is_empty() && dead * 2 >= self.tail.count {
            self.tail.bytes.drain(..dead * self.row_bytes);
            (self.tail.count, self.base) = (self.tail.count - dead, self.oldest);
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

    /// Their stored rows, oldest first.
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
        self.sealed.iter_mut().for_each(|part| *part = convert(part).into());
        (self.tail, self.row_bytes) = (convert(&self.tail), row_bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{Layout, View};

    fn queue(producers: usize, consumers: &[&str]) -> EventQueue {
        let mut queue = EventQueue::new(1);
        queue.rewire(producers, &consumers.iter().map(|&name| name.into()).collect::<Vec<_>>());
        queue
    }

    fn emit(queue: &EventQueue, lane: usize, values: &[u8]) {
        queue.commit(lane, &mut EventRows { count: values.len(), bytes: values.to_vec() });
    }

    fn take(
        queue: &EventQueue,
        consumer: usize,
        lanes: usize,
        limit: usize,
    ) -> (Vec<u8>, u64, u64) {
        let view = View::event("e").define("n", 0u8);
        let mut lot = EventLot::default();
        queue.read(
            consumer,
            lanes,
            limit,
            &Projection::new(&view, &Layout::of_view(&view)),
            &mut lot,
        );
        queue.acknowledge(consumer, &lot);
        (lot.rows.to_vec(), lot.dropped, lot.left)
    }

    #[test]
    fn consumers_see_plan_order_whichever_producer_finishes_first() {
        let mut queue = queue(2, &["between", "last"]);
        emit(&queue, 1, &[3]);
        emit(&queue, 0, &[1, 2]);
        assert_eq!(take(&queue, 0, 1, 9), (vec![1, 2], 0, 0));
        assert_eq!(take(&queue, 1, 2, 1), (vec![1], 0, 2));
        assert_eq!(queue.settle(99, 99), 0);
        emit(&queue, 0, &[4]);
        assert_eq!(take(&queue, 0, 1, 9), (vec![3, 4], 0, 0));
        assert_eq!(take(&queue, 1, 2, 9), (vec![2, 3, 4], 0, 0));
    }

    #[test]
    fn overflow_drops_the_oldest_and_tells_only_who_missed_them() {
        let mut queue = queue(1, &["prompt", "asleep"]);
        emit(&queue, 0, &[1, 2, 3, 4, 5]);
        take(&queue, 0, 1, 9);
        assert_eq!(queue.settle(2, 99), 3);
        assert_eq!(queue.settle(2, 99), 0);
        assert_eq!(take(&queue, 0, 1, 9), (vec![], 0, 0));
        assert_eq!(take(&queue, 1, 1, 9), (vec![4, 5], 3, 0));
        assert_eq!(take(&queue, 1, 1, 9), (vec![], 0, 0));
    }

    #[test]
    fn a_consumer_keeps_its_place_across_plans() {
        let mut queue = queue(1, &["old"]);
        emit(&queue, 0, &[1, 2]);
        queue.settle(99, 99);
        queue.rewire(0, &["new".into(), "old".into()]);
        assert_eq!(take(&queue, 0, 0, 9).0, [0u8; 0]);
        assert_eq!(take(&queue, 1, 0, 9).0, [1, 2]);
    }
}
