//! Cutting selected rows into batches.

use std::ops::Range;

use foldhash::HashMap;

use crate::world::{Stretch, World};

/// Below this, a page is cheaper to gather with others than to give a call of its own.
const MIN_LONE_PAGE_ROWS: usize = 256;

/// The rows of one call.
#[derive(Clone, Debug, Default)]
pub(crate) struct BatchPlan {
    stretches: Range<usize>,
    pub rows: usize,
    /// Ticks of simulated time that its entities are owed.
    pub owed: u32,
}

#[derive(Debug, Default)]
pub(crate) struct Selection {
    stretches: Vec<Stretch>,
    pub batches: Vec<BatchPlan>,
    pub entities: usize,
}

impl Selection {
    #[inline]
    pub(crate) fn stretches(&self, batch: usize) -> &[Stretch] {
        &self.stretches[self.batches[batch].stretches.clone()]
    }

    pub(crate) fn clear(&mut self) {
        self.stretches.clear();
        self.batches.clear();
        self.entities = 0;
    }

    /// Starts a batch, which is a call with no rows unless some are added.
    pub(crate) fn open_batch(&mut self, owed: u32) {
        let start = self.stretches.len();
        self.batches.push(BatchPlan { stretches: start..start, rows: 0, owed });
    }

    fn add(&mut self, stretch: Stretch) {
        let Some(batch) = self.batches.last_mut() else { return };
        self.stretches.push(stretch);
        batch.stretches.end += 1;
        batch.rows += usize::from(stretch.len);
        self.entities += usize::from(stretch.len);
    }

    /// A large page gets a batch to itself, which crosses without a gather. The rest are packed.
    fn cut(&mut self, world: &World, group: &Group, batch_rows: usize) {
        let mut room = 0;
        for &(mut stretch) in &group.stretches {
            let lone = (MIN_LONE_PAGE_ROWS..=batch_rows).contains(&usize::from(stretch.len))
                && world.whole_page(&[stretch]).is_some();
            if lone {
                room = 0;
            }
            while stretch.len > 0 {
                if room == 0 {
                    self.open_batch(group.key.owed);
                    room = batch_rows as u16;
                }
                let len = stretch.len.min(room);
                self.add(Stretch { len, ..stretch });
                stretch = Stretch { start: stretch.start + len, len: stretch.len - len, ..stretch };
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
}

#[derive(Debug, Default)]
struct Group {
    key: GroupKey,
    stretches: Vec<Stretch>,
}

/// Selected rows by key, in order of first appearance. Emptied groups keep their memory.
#[derive(Debug, Default)]
pub(super) struct Groups {
    groups: Vec<Group>,
    index_of: HashMap<GroupKey, usize>,
    latest: usize,
}

impl Groups {
    #[inline]
    pub(super) fn add(&mut self, key: GroupKey, stretch: Stretch) {
        if self.index_of.is_empty() || self.groups[self.latest].key != key {
            let unused = self.index_of.len();
            self.latest = *self.index_of.entry(key).or_insert(unused);
            if self.latest == self.groups.len() {
                self.groups.push(Group::default());
            }
            self.groups[self.latest].key = key;
        }
        let stretches = &mut self.groups[self.latest].stretches;
        match stretches.last_mut() {
            Some(last) if last.page == stretch.page && last.start + last.len == stretch.start => {
                last.len += stretch.len;
            }
            _ => stretches.push(stretch),
        }
    }

    pub(super) fn drain_into(
        &mut self,
        selection: &mut Selection,
        world: &World,
        batch_rows: usize,
    ) {
        for group in &mut self.groups[..self.index_of.len()] {
            selection.cut(world, group, batch_rows);
            group.stretches.clear();
        }
        self.index_of.clear();
    }
}
