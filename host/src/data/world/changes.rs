//! Marks on the rows that have changed, for the systems that filter by change.
//!
//! A component that nobody watches costs nothing here.

use super::{Columns, Location, PAGE_ROWS, RowRange, World};
use crate::{data::schema::DataId, util::bytes::capacity_bytes};

/// A bit for each row of a page.
pub(crate) type PageMarks = [u64; PAGE_ROWS / 64];

pub(crate) const NO_MARKS: PageMarks = [0; PAGE_ROWS / 64];

#[derive(Clone, Debug, Default)]
pub(crate) struct Marks {
    pages: Vec<PageMarks>,
}

impl Marks {
    fn page_mut(&mut self, page: u32) -> &mut PageMarks {
        if page as usize >= self.pages.len() {
            self.pages.resize(page as usize + 1, NO_MARKS);
        }
        &mut self.pages[page as usize]
    }

    pub(super) fn bytes(&self) -> usize {
        capacity_bytes(&self.pages)
    }

    /// The marked rows of a page, in order.
    pub(crate) fn rows(&self, page: u32) -> impl Iterator<Item = u16> {
        marked_rows(self.pages.get(page as usize).map_or(&[][..], |words| words))
    }

    pub(crate) fn get(&self, at: Location) -> bool {
        self.pages.get(at.page as usize).is_some_and(|marks| is_marked(marks, at.row))
    }

    pub(crate) fn set(&mut self, range: RowRange, marked: bool) {
        let words = self.page_mut(range.page);
        for row in range.span(1) {
            words[row / 64] =
                words[row / 64] & !(1 << (row % 64)) | u64::from(marked) << (row % 64);
        }
    }

    pub(super) fn take(&mut self, at: Location) -> bool {
        let (word, bit) =
            (&mut self.page_mut(at.page)[usize::from(at.row / 64)], 1 << (at.row % 64));
        std::mem::replace(word, *word & !bit) & bit != 0
    }
}

#[inline]
pub(crate) fn mark_row(marks: &mut PageMarks, row: u16) {
    marks[usize::from(row / 64)] |= 1 << (row % 64);
}

#[inline]
pub(super) fn is_marked(marks: &PageMarks, row: u16) -> bool {
    marks[usize::from(row / 64)] >> (row % 64) & 1 != 0
}

/// The rows whose bits are set, in order.
pub(crate) fn marked_rows(words: &[u64]) -> impl Iterator<Item = u16> {
    (0u16..)
        .zip(words)
        .filter(|&(_, &word)| word != 0)
        .flat_map(|(index, &word)| set_bits(word).map(move |bit| index * 64 + bit))
}

/// The places of a word's set bits, lowest first.
#[inline]
pub(super) fn set_bits(mut word: u64) -> impl Iterator<Item = u16> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as u16)?;
        word &= word - 1;
        Some(bit)
    })
}

/// Marks the rows that differ between `old` and `new`, which begin at `first_row`.
pub(crate) fn mark_differences(
    marks: &mut PageMarks,
    first_row: usize,
    row_bytes: usize,
    old: &[u8],
    new: &[u8],
) {
    /// Most rows are unchanged, and are quicker to pass over together.
    const GROUP_ROWS: usize = 16;
    let row_bytes = row_bytes.max(1);
    let groups =
        old.chunks(GROUP_ROWS * row_bytes).zip(new.chunks(GROUP_ROWS * row_bytes)).enumerate();
    for (group, (old, new)) in groups.filter(|(_, (old, new))| old != new) {
        for (row, (old, new)) in
            (first_row + group * GROUP_ROWS..).zip(old.chunks(row_bytes).zip(new.chunks(row_bytes)))
        {
            marks[row / 64] |= u64::from(old != new) << (row % 64);
        }
    }
}

impl World {
    /// Whether any system's change filter has this data.
    pub(crate) fn is_watched(&self, data: DataId) -> bool {
        !self.ledgers.watchers(data).is_empty()
    }

    /// The systems that want to know when `writer` alters this data.
    pub(super) fn watchers(&self, data: DataId, writer: usize) -> impl Iterator<Item = usize> {
        self.ledgers.watchers(data).iter().copied().filter(move |&watcher| watcher != writer)
    }

    pub(super) fn publish_marks(&self, data: DataId, writer: usize, page: u32, marks: &PageMarks) {
        if *marks == NO_MARKS {
            return;
        }
        for watcher in self.watchers(data, writer) {
            let mut ledger = self.ledger(watcher);
            for (known, new) in ledger.changed.page_mut(page).iter_mut().zip(marks) {
                *known |= new;
            }
        }
    }

    /// Marks where the data now differs from `before`, as the work of `writer`. Gives the fuel
    /// that limited plugins were charged for it.
    pub(crate) fn mark_changes_since(&self, data: DataId, before: &Columns, writer: usize) -> u64 {
        if self.watchers(data, writer).next().is_none() {
            return 0;
        }
        let mut upkeep = 0;
        let (now, row_bytes) = (self.columns(data), self.catalog.layout(data).row_bytes());
        for page in 0..self.pages.len() as u32 {
            if let Some((old, new)) = before
                .page(page)
                .zip(now.page(page))
                .filter(|(old, new)| !std::sync::Arc::ptr_eq(old, new))
            {
                let mut marks = NO_MARKS;
                mark_differences(&mut marks, 0, row_bytes, old, new);
                self.publish_marks(data, writer, page, &marks);
                upkeep += self.charge_comparison(data, writer, new.len());
            }
        }
        upkeep
    }
}
