//! Cutting selected rows into batches.

use std::ops::Range;

use foldhash::HashMap;

use crate::{
    data::world::{RowRange, World},
    util::bytes::capacity_bytes,
};

/// Below this, a page is cheaper to gather with others than to give a call of its own.
const MIN_LONE_PAGE_ROWS: usize = 256;

/// The rows of one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct BatchPlan {
    ranges: Range<usize>,
    pub rows: usize,
    /// Ticks of simulated time that its entities are owed.
    pub owed: u32,
    /// Its chunk of a pipeline.
    pub slice: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Selection {
    pub(super) ranges: Vec<RowRange>,
    pub batches: Vec<BatchPlan>,
    pub entities: usize,
    /// The batches of a checkerboard's red cells, which come first. Otherwise, all.
    pub first_pass: usize,
    /// The chunks of a pipeline, and 0 for any other system.
    pub slices: u32,
    /// The chunk that is being filled.
    slice: u32,
}

impl Selection {
    #[inline]
    pub(crate) fn ranges(&self, batch: usize) -> &[RowRange] {
        &self.ranges[self.batches[batch].ranges.clone()]
    }

    pub(crate) fn bytes(&self) -> usize {
        capacity_bytes(&self.ranges) + capacity_bytes(&self.batches)
    }

    pub(crate) fn clear(&mut self) {
        self.ranges.clear();
        self.batches.clear();
        self.entities = 0;
        self.first_pass = 0;
        self.slices = 0;
        self.slice = 0;
    }

    /// Gives a call with no rows to the system, or to each chunk of a pipeline, that has none yet.
    pub(crate) fn ensure_calls(&mut self, owed: u32) {
        while self.slice < self.slices.max(1) {
            self.close_slice(owed);
        }
    }

    fn close_slice(&mut self, owed: u32) {
        if self.batches.last().is_none_or(|last| last.slice != self.slice) {
            self.open_batch(GroupKey { owed, ..GroupKey::default() });
        }
        self.slice += 1;
    }

    fn open_batch(&mut self, GroupKey { owed, black, .. }: GroupKey) {
        let start = self.ranges.len();
        self.batches.push(BatchPlan { ranges: start..start, rows: 0, owed, slice: self.slice });
        self.first_pass += usize::from(!black);
    }

    fn add(&mut self, range: RowRange) {
        let Some(batch) = self.batches.last_mut() else { return };
        self.ranges.push(range);
        batch.ranges.end += 1;
        batch.rows += usize::from(range.len);
        self.entities += usize::from(range.len);
    }

    /// How many of `total` rows the present chunk still has room for.
    fn room_in_slice(&self, total: usize) -> usize {
        (self.slice as usize + 1) * total / self.slices.max(1) as usize - self.entities
    }

    /// A large page gets a batch to itself, which crosses without a gather. The rest are packed.
    fn cut(&mut self, world: &World, group: &Group, batch_rows: usize, total: usize, owed: u32) {
        let mut room = 0;
        for &(mut range) in &group.ranges {
            let lone = (MIN_LONE_PAGE_ROWS..=batch_rows).contains(&usize::from(range.len))
                && world.whole_page(&[range]).is_some();
            if lone {
                room = 0;
            }
            while range.len > 0 {
                if room == 0 {
                    while self.room_in_slice(total) == 0 {
                        self.close_slice(owed);
                    }
                    self.open_batch(group.key);
                    room = batch_rows.min(self.room_in_slice(total)) as u16;
                }
                let len = range.len.min(room);
                self.add(RowRange { len, ..range });
                range = RowRange { start: range.start + len, len: range.len - len, ..range };
                room = if lone { 0 } else { room - len };
            }
        }
    }
}

/// What the rows of a batch have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct GroupKey {
    pub presence: u128,
    pub owed: u32,
    pub black: bool,
}

#[derive(Debug, Default)]
struct Group {
    key: GroupKey,
    ranges: Vec<RowRange>,
}

/// Selected rows by key, in order of first appearance. Emptied groups keep their memory.
#[derive(Debug, Default)]
pub(super) struct Groups {
    groups: Vec<Group>,
    index_of: HashMap<GroupKey, usize>,
    latest: usize,
    rows: usize,
}

impl Groups {
    pub(super) fn bytes(&self) -> usize {
        capacity_bytes(&self.groups)
            + self.groups.iter().map(|it| capacity_bytes(&it.ranges)).sum::<usize>()
    }

    #[inline]
    pub(super) fn add(&mut self, key: GroupKey, range: RowRange) {
        if self.index_of.is_empty() || self.groups[self.latest].key != key {
            let unused = self.index_of.len();
            self.latest = *self.index_of.entry(key).or_insert(unused);
            if self.latest == self.groups.len() {
                self.groups.push(Group::default());
            }
            self.groups[self.latest].key = key;
        }
        self.rows += usize::from(range.len);
        let ranges = &mut self.groups[self.latest].ranges;
        match ranges.last_mut() {
            Some(last) if last.page == range.page && last.start + last.len == range.start => {
                last.len += range.len;
            }
            _ => ranges.push(range),
        }
    }

    /// Cuts the groups into batches, red cells first. `owed` is for the calls of chunks that get no rows.
    pub(super) fn drain_into(
        &mut self,
        selection: &mut Selection,
        world: &World,
        batch_rows: usize,
        owed: u32,
    ) {
        let (groups, total) =
            (&mut self.groups[..self.index_of.len()], std::mem::take(&mut self.rows));
        for black in [false, true] {
            for group in groups.iter_mut().filter(|group| group.key.black == black) {
                selection.cut(world, group, batch_rows, total, owed);
                group.ranges.clear();
            }
        }
        self.index_of.clear();
    }
}
