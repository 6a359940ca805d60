//! One queue for each kind of event, with a cursor for each consumer.
//!
//! During a tick the log does not change, and each producer commits to a buffer of its own. The
//! buffers join the log at the end of the tick, in plan order. A consumer reads the log and then the
//! buffers of the producers before it, which is a prefix of what the log will become. So all
//! consumers see one order, whichever producer finished first.

mod held;

use std::{
    borrow::Cow,
    collections::VecDeque,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::RwLock;

use super::{Buffer, EventRows};
use crate::{
    config::{Config, Rules},
    data::schema::{Layout, Projection, builtin},
};

/// Waiting rows are sealed in parts of about this size, so that a copy of a long queue can share them.
const PART_BYTES: usize = 64 << 10;

/// The events that one run takes, as its view sees them.
#[derive(Debug, Default)]
pub(crate) struct EventBatch {
    pub count: usize,
    pub rows: Buffer,
    /// Events that were lost to overflow just before these.
    pub dropped: u64,
    /// Events that still wait after these.
    pub left: u64,
    /// The numbers of these events, and of any between them that were left out.
    pub numbers: Range<u64>,
}

impl EventBatch {
    /// How many events were read from the queue, with those that were left out.
    #[inline]
    pub(crate) fn read(&self) -> usize {
        (self.numbers.end - self.numbers.start) as usize
    }

    /// Leaves out the rows whose numbers are in this sorted list. They are still acknowledged with the rest.
    pub(crate) fn leave_out(&mut self, row_bytes: usize, unwanted: &[u64]) {
        let (rows, mut kept) = (Arc::make_mut(&mut self.rows), 0);
        for (index, number) in self.numbers.clone().enumerate() {
            if unwanted.binary_search(&number).is_err() {
                rows.copy_within(index * row_bytes..(index + 1) * row_bytes, kept * row_bytes);
                kept += 1;
            }
        }
        rows.truncate(kept * row_bytes);
        self.count = kept;
    }
}

/// What a queue holds before it drops its oldest events, or has room for yet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QueueSize {
    pub events: usize,
    pub bytes: usize,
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
    /// Players' input is packed, since its rows have room for far more than most inputs hold.
    is_packed: bool,
    /// The log is these, and then `tail`.
    sealed: VecDeque<Arc<EventRows>>,
    sealed_count: usize,
    sealed_bytes: usize,
    tail: EventRows,
    /// The number of the log's first row. Rows from there to `oldest` await compaction.
    base: u64,
    oldest: u64,
    /// What each producer has committed in the present tick.
    pending: Vec<RwLock<EventRows>>,
    consumers: Vec<Consumer>,
    /// The consumers that overflow waits for.
    holders: Vec<usize>,
    /// For a durable event, the number of the first that consumers may not read yet.
    gate: Option<u64>,
}

impl EventQueue {
    pub(super) fn new(layout: &Layout) -> Self {
        let is_packed = layout.name == builtin::INPUT;
        Self { row_bytes: layout.row_bytes(), is_packed, ..Self::default() }
    }

    /// A queue of these rows, of which the first has the number `first`. No cursor may be past the last.
    pub(crate) fn restored(
        layout: &Layout,
        first: u64,
        rows: EventRows,
        cursors: Vec<QueueCursor>,
    ) -> Self {
        let holders = (0..cursors.len()).filter(|&index| cursors[index].holds).collect();
        let consumer = |it: QueueCursor| Consumer { name: it.consumer, cursor: it.next.into() };
        let mut queue = Self {
            base: first,
            oldest: first,
            consumers: cursors.into_iter().map(consumer).collect(),
            holders,
            ..Self::new(layout)
        };
        queue.append(rows);
        queue
    }

    /// Adds rows at their full size to a queue that has none.
    fn append(&mut self, rows: EventRows) {
        if self.is_packed {
            for index in 0..rows.count {
                self.inject(&rows.row(index, self.row_bytes));
            }
        } else {
            self.tail = rows;
        }
        self.seal();
    }

    fn seal(&mut self) {
        if self.tail.count == 0 {
            return;
        }
        self.sealed_count += self.tail.count;
        self.sealed_bytes += self.tail.bytes.len();
        self.sealed.push_back(std::mem::take(&mut self.tail).into());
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

    /// The number of the first event that has not been dropped.
    pub(crate) fn oldest(&self) -> u64 {
        self.oldest
    }

    /// The number of the event after the last that a consumer took.
    pub(crate) fn cursor(&self, consumer: usize) -> u64 {
        self.consumers[consumer].cursor.load(Relaxed)
    }

    /// The number of the first event that one of these consumers has yet to take.
    pub(crate) fn reached_by(&self, consumers: impl IntoIterator<Item = usize>) -> u64 {
        let cursors = consumers.into_iter().map(|it| self.cursor(it));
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
        let start = self
            .reached_by(holders.filter(|&it| !consumers.contains(&self.consumers[it].name)))
            .min(self.held().start);
        let place = |name: &Arc<str>| {
            let known = self.consumers.iter().find(|consumer| consumer.name == *name);
            let cursor = known.map_or(start, |consumer| consumer.cursor.load(Relaxed));
            Consumer { name: name.clone(), cursor: cursor.into() }
        };
        self.consumers = consumers.iter().map(place).collect();
    }

    /// Moves every consumer past all that waits.
    pub(crate) fn skip_all(&mut self) {
        for consumer in &self.consumers {
            consumer.cursor.store(self.end(), Relaxed);
        }
    }

    /// Drops all that waits, as if every consumer had taken it.
    pub(crate) fn clear(&mut self) {
        self.skip_all();
        self.oldest = self.end();
        self.compact();
    }

    /// Adds an event from outside, between ticks.
    pub(crate) fn inject(&mut self, row: &[u8]) {
        if self.is_packed { self.tail.push_packed(row) } else { self.tail.push(row) }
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
        let readable = self.gate.map_or(usize::MAX, |gate| gate.saturating_sub(start) as usize);
        let limit = limit.min(readable);
        let mut read = |rows: &EventRows| {
            let skipped = skip.min(rows.count);
            let taken = (rows.count - skipped).min(limit - count);
            if rows.is_packed() {
                for index in skipped..skipped + taken {
                    projection.read(&rows.row(index, self.row_bytes), out);
                }
            } else {
                let bytes = &rows.bytes[skipped * self.row_bytes..][..taken * self.row_bytes];
                projection.read(bytes, out);
            }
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
        batch.left = left.min(readable - count) as u64;
        batch.numbers = start..start + count as u64;
    }

    /// Gives `visit` the number and stored row of each of these events, which a consumer could read in this tick.
    pub(crate) fn visit(&self, numbers: Range<u64>, mut visit: impl FnMut(u64, &[u8])) {
        let (Range { start, end }, mut first) = (numbers, self.base);
        let mut visit_part = |rows: &EventRows| {
            for number in start.max(first)..end.min(first + rows.count as u64) {
                visit(number, &rows.row((number - first) as usize, self.row_bytes));
            }
            first += rows.count as u64;
        };
        for rows in self.parts() {
            visit_part(rows);
        }
        for rows in &self.pending {
            visit_part(&rows.read());
        }
    }

    /// The number of the event after the last that a consumer could read in this tick.
    pub(crate) fn end_for(&self, earlier_producers: usize) -> u64 {
        let pending = self.pending[..earlier_producers].iter().map(|it| it.read().count as u64);
        self.end() + pending.sum::<u64>()
    }

    /// Moves a consumer on to the event with this number.
    pub(crate) fn skip_to(&self, consumer: usize, number: u64) {
        self.consumers[consumer].cursor.fetch_max(number, Relaxed);
    }

    pub(crate) fn acknowledge(&self, consumer: usize, batch: &EventBatch) {
        self.consumers[consumer].cursor.store(batch.numbers.end, Relaxed);
    }

    /// Ends the tick: joins the producers' buffers, and keeps the newest events that somebody still waits for,
    /// within both limits. Gives the number dropped for want of room.
    pub(crate) fn trim(&mut self, config: &Config) -> u64 {
        for producer in 0..self.pending.len() {
            let rows = self.pending[producer].get_mut();
            if rows.bytes.len() < PART_BYTES {
                self.tail.absorb(rows);
            } else {
                // The buffer itself joins the log, so that no producer keeps the size of a flood.
                let rows = std::mem::take(rows);
                self.seal();
                self.tail = rows;
            }
        }
        let wanted = self.reached_by(0..self.consumers.len()).min(self.held().start);
        let (capacity, held_from) = (self.capacity(config), self.held_from());
        self.oldest = wanted.max(self.end().saturating_sub(capacity.events as u64)).min(held_from);
        self.compact();
        while self.is_packed && self.waiting_bytes() > capacity.bytes && self.oldest < held_from {
            self.oldest += 1;
            self.compact();
        }
        self.oldest - wanted
    }

    pub(crate) fn capacity(&self, Config { events, rules, .. }: &Config) -> QueueSize {
        let least_bytes =
            if self.is_packed && *rules == Rules::Present { 1 } else { self.row_bytes };
        let bytes = events.queue_bytes();
        QueueSize {
            events: (bytes / least_bytes.max(1)).clamp(1, events.queue_length as usize),
            bytes,
        }
    }

    /// How much more it takes before it drops an event that this consumer has yet to take.
    pub(crate) fn room_for(&self, consumer: usize, config: &Config) -> QueueSize {
        let (capacity, next) = (self.capacity(config), self.reached_by([consumer]));
        QueueSize {
            events: capacity.events.saturating_sub((self.end() - next) as usize),
            bytes: capacity.bytes.saturating_sub(self.bytes_from(next)),
        }
    }

    fn compact(&mut self) {
        while let Some(dead) =
            self.sealed.pop_front_if(|part| self.base + part.count as u64 <= self.oldest)
        {
            self.base += dead.count as u64;
            self.sealed_count -= dead.count;
            self.sealed_bytes -= dead.bytes.len();
        }
        // Waiting until half is dead keeps the cost of compaction constant per event.
        let dead = (self.oldest - self.base) as usize;
        if let Some(part) = self.sealed.front_mut() {
            let dead_bytes = part.size_of(dead, self.row_bytes);
            if dead_bytes > 2 * PART_BYTES && dead * 2 >= part.count {
                Arc::make_mut(part).drop_first(dead, self.row_bytes);
                (self.sealed_count, self.sealed_bytes) =
                    (self.sealed_count - dead, self.sealed_bytes - dead_bytes);
                self.base = self.oldest;
            }
        } else if dead * 2 >= self.tail.count {
            self.tail.drop_first(dead, self.row_bytes);
            self.base = self.oldest;
        }
        if self.tail.bytes.len() >= PART_BYTES {
            self.seal();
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
        self.bytes_from(self.oldest)
    }

    /// The bytes that the events from this number on take.
    fn bytes_from(&self, number: u64) -> usize {
        let (mut rows, mut bytes) =
            ((number - self.base) as usize, self.sealed_bytes + self.tail.bytes.len());
        for part in self.parts() {
            bytes -= part.size_of(rows.min(part.count), self.row_bytes);
            let Some(rest) = rows.checked_sub(part.count) else { break };
            rows = rest;
        }
        bytes
    }

    /// The stored rows of the waiting events, oldest first.
    pub(crate) fn waiting_rows(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        let rows = self.parts().flat_map(|part| (0..part.count).map(move |index| (part, index)));
        let waiting = rows.skip((self.oldest - self.base) as usize);
        waiting.map(|(part, index)| part.row(index, self.row_bytes))
    }

    pub(super) fn convert(&mut self, row_bytes: usize, convert: impl Fn(usize, &[u8]) -> Vec<u8>) {
        let mut old = EventRows::default();
        for row in self.waiting_rows() {
            old.push(&row);
        }
        (self.sealed, self.sealed_count, self.sealed_bytes, self.tail) = Default::default();
        (self.base, self.row_bytes) = (self.oldest, row_bytes);
        self.append(EventRows::new(old.count, convert(old.count, &old.bytes)));
    }
}

#[cfg(test)]
mod tests;
