//! Blocks of rows by id, kept in the plugin's memory so that a look-up needs no call to the host.
//! The interface's `cache` gives the rules.

#![allow(
    unsafe_code,
    reason = "rows are used where they lie, some thirty times quicker than through the host"
)]

use std::{mem, ptr, slice};

use crate::{
    call_state::Global,
    host::{
        cache::{self, Fetched},
        data,
    },
    rows::aligned,
};

const BLOCK_IDS: u64 = 1024;
/// The row numbers that a block begins with.
const HEADER_BYTES: usize = BLOCK_IDS as usize * size_of::<u16>();
/// Writes go to the host once they take this much, so that a flood meets its limit.
const MAX_UNSENT_BYTES: usize = 16 << 10;
const FIRST_SLOTS: usize = 16;
/// The widest alignment that a row can have.
const ROW_ALIGN: usize = 8;

/// By port. An instance runs one system, so a port always means the same.
static CACHES: Global<Vec<&'static Global<Cache>>> = Global::new(Vec::new());

#[derive(Clone, Copy)]
struct Slot {
    /// The block's ids, divided by [`BLOCK_IDS`].
    key: u64,
    block: *mut u8,
}

impl Slot {
    const EMPTY: Self = Self { key: u64::MAX, block: ptr::null_mut() };
}

/// The rows that one port has been given.
pub(crate) struct Cache {
    port: u32,
    /// A hash table with linear probing. They are a power of two, and at most a quarter is in use.
    slots: Vec<Slot>,
    /// Leaves as many bits of a hash as a slot's index has.
    shift: u32,
    /// What the slots point into.
    blocks: Vec<Box<[u8]>>,
    /// The last row that came without a block, and whose it is.
    lone_row: Box<[u8]>,
    lone_id: u64,
    reads: u32,
    /// How many of these ids and rows are writes that the host has yet to get.
    unsent: usize,
    unsent_ids: Vec<u64>,
    unsent_rows: Vec<u8>,
}

impl Cache {
    pub(crate) fn of(port: u32) -> &'static Global<Self> {
        CACHES.with(|caches| {
            let known = caches.iter().find(|it| it.with(|cache| cache.port == port)).copied();
            known.unwrap_or_else(|| {
                caches.push(Box::leak(Box::new(Global::new(Self::new(port)))));
                caches[caches.len() - 1]
            })
        })
    }

    fn new(port: u32) -> Self {
        Self {
            port,
            slots: vec![Slot::EMPTY; FIRST_SLOTS],
            shift: u64::BITS - FIRST_SLOTS.ilog2(),
            blocks: Vec::new(),
            lone_row: Box::default(),
            lone_id: 0,
            reads: 0,
            unsent: 0,
            unsent_ids: Vec::new(),
            unsent_rows: Vec::new(),
        }
    }

    /// `T` must be the port's view, here and below.
    #[inline(always)]
    pub(crate) fn get<T>(&mut self, id: u64) -> Option<T> {
        // SAFETY: a whole row lies there, aligned, and the host sends only valid values.
        self.read(id, size_of::<T>()).map(|(row, _)| unsafe { row.cast::<T>().read() })
    }

    /// Counts a read, and gives where the row lies and whether that is in a block.
    #[inline(always)]
    fn read(&mut self, id: u64, size: usize) -> Option<(*mut u8, Fetched)> {
        self.reads = self.reads.wrapping_add(1);
        match self.home_block(id) {
            Some(block) => Some((row_in(block, id, size)?, Fetched::Block)),
            None => self.find_row(id, size),
        }
    }

    /// Writes a row, and says whether the entity has the component.
    #[inline(always)]
    pub(crate) fn set(&mut self, id: u64, value: &[u8]) -> bool {
        let row = match self.home_block(id) {
            Some(block) => row_in(block, id, value.len()),
            None if self.is_lone(id) => return data::set(self.port, &[id], value) == 1,
            None => match self.find_row(id, value.len()) {
                Some((row, Fetched::Block)) => Some(row),
                Some(_) => return data::set(self.port, &[id], value) == 1,
                None => None,
            },
        };
        if let Some(row) = row {
            // SAFETY: a row of this length lies there, in a block that nothing else refers to.
            unsafe { row.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
        }
        // A write that finds nothing counts too.
        self.queue_write(id, value);
        row.is_some()
    }

    #[inline(always)]
    fn queue_write(&mut self, id: u64, row: &[u8]) {
        if self.unsent >= self.unsent_ids.len() {
            self.make_room(row.len());
        }
        self.unsent_ids[self.unsent] = id;
        self.unsent_rows[self.unsent * row.len()..][..row.len()].copy_from_slice(row);
        self.unsent += 1;
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, row_bytes: usize) {
        self.send_writes();
        let count = MAX_UNSENT_BYTES.div_ceil(size_of::<u64>() + row_bytes);
        self.unsent_ids.resize(count, 0);
        self.unsent_rows.resize(count * row_bytes, 0);
    }

    /// Whether any block is held. If none is, there is nothing to keep in step with a write.
    pub(crate) fn has_blocks(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Changes a row in its block, if that is held, for a write that goes to the host by another way.
    pub(crate) fn patch(&mut self, id: u64, value: &[u8]) {
        let Slot { key, block } = self.slots[self.probe(id / BLOCK_IDS)];
        if key != Slot::EMPTY.key
            && let Some(row) = row_in(block, id, value.len())
        {
            // SAFETY: as in `set`.
            unsafe { row.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
        }
    }

    #[inline(never)]
    pub(crate) fn send_writes(&mut self) {
        let count = mem::take(&mut self.unsent);
        if count > 0 {
            let row_bytes = self.unsent_rows.len() / self.unsent_ids.len();
            data::set(self.port, &self.unsent_ids[..count], &self.unsent_rows[..count * row_bytes]);
        }
    }

    /// Fibonacci hashing, under which keys in a row do not collide.
    #[inline(always)]
    fn home(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    /// The id's block, if it is in the first slot that it could be in.
    #[inline(always)]
    fn home_block(&self, id: u64) -> Option<*mut u8> {
        // SAFETY: `shift` leaves an index below the number of slots.
        let slot = unsafe { self.slots.get_unchecked(self.home(id / BLOCK_IDS)) };
        (slot.key == id / BLOCK_IDS).then_some(slot.block)
    }

    /// The slot that holds `key`, or else the empty one where it would go.
    fn probe(&self, key: u64) -> usize {
        let mut index = self.home(key);
        while self.slots[index].key != key && self.slots[index].key != Slot::EMPTY.key {
            index = (index + 1) & (self.slots.len() - 1);
        }
        index
    }

    /// Whether the id's row has just come without its block, so that asking again is no use.
    #[cold]
    fn is_lone(&self, id: u64) -> bool {
        id == self.lone_id && self.slots[self.probe(id / BLOCK_IDS)].key == Slot::EMPTY.key
    }

    /// The id's row, from a further slot or from the host, and whether it lies in a block.
    #[cold]
    #[inline(never)]
    fn find_row(&mut self, id: u64, size: usize) -> Option<(*mut u8, Fetched)> {
        let key = id / BLOCK_IDS;
        let mut slot = self.slots[self.probe(key)];
        if slot.key != key {
            let (fetched, bytes) = cache::fetch(self.port, id);
            let (bytes, start) = aligned(bytes, ROW_ALIGN);
            match fetched {
                Fetched::Missing => return None,
                Fetched::Row => {
                    (self.lone_row, self.lone_id) = (bytes, id);
                    return Some((self.lone_row.as_mut_ptr().wrapping_add(start), fetched));
                }
                Fetched::Block => {
                    slot = Slot { key, block: self.blocks.push_mut(bytes)[start..].as_mut_ptr() };
                    self.add(slot);
                }
            }
        }
        Some((row_in(slot.block, id, size)?, Fetched::Block))
    }

    fn add(&mut self, slot: Slot) {
        let mut unplaced = Vec::new();
        if 4 * self.blocks.len() > self.slots.len() {
            let doubled = vec![Slot::EMPTY; 2 * self.slots.len()];
            unplaced = mem::replace(&mut self.slots, doubled);
            self.shift -= 1;
        }
        for slot in unplaced.into_iter().filter(|it| it.key != Slot::EMPTY.key).chain([slot]) {
            let index = self.probe(slot.key);
            self.slots[index] = slot;
        }
    }
}

/// Changes a row where it lies. `change` must not use this cache's rows by any other way.
#[inline(always)]
pub(crate) fn update<T, R>(
    cache: &Global<Cache>,
    id: u64,
    change: impl FnOnce(&mut T) -> R,
) -> Option<R> {
    let (row, fetched) = cache.with(|cache| cache.read(id, size_of::<T>()))?;
    // SAFETY: as in `get`, and nothing else reaches or frees the row meanwhile.
    let result = change(unsafe { &mut *row.cast() });
    // SAFETY: the row is still there.
    let row = unsafe { slice::from_raw_parts(row, size_of::<T>()) };
    cache.with(|cache| match fetched {
        Fetched::Block => cache.queue_write(id, row),
        _ => _ = data::set(cache.port, &[id], row),
    });
    Some(result)
}

/// Where the id's row lies in its block, if it has one.
#[inline(always)]
fn row_in(block: *mut u8, id: u64, size: usize) -> Option<*mut u8> {
    // SAFETY: the block is held, and begins with a number for each of its ids.
    let number = unsafe { block.cast::<u16>().add((id % BLOCK_IDS) as usize).read_unaligned() };
    (number != 0)
        .then(|| block.wrapping_add(HEADER_BYTES + usize::from(number) * size).wrapping_sub(size))
}

#[inline(always)]
fn for_each_cache(action: impl Fn(&mut Cache)) {
    CACHES.with(|caches| {
        for cache in caches {
            cache.with(&action);
        }
    });
}

/// Drops the blocks that have gone stale since the last call.
#[inline]
pub(crate) fn begin_call() {
    for_each_cache(|cache| {
        if cache.has_blocks() && !cache::is_valid(cache.port) {
            cache.slots.fill(Slot::EMPTY);
            cache.blocks.clear();
        }
    });
}

/// Hands over all writes, so that a search sees them.
pub(crate) fn send_writes() {
    for_each_cache(Cache::send_writes);
}

#[inline]
pub(crate) fn end_call() {
    for_each_cache(|cache| {
        cache.send_writes();
        if cache.reads > 0 {
            cache::count_reads(cache.port, mem::take(&mut cache.reads));
        }
    });
}
