//! A run's writes, held back until it commits.

use std::{ops::Range, sync::Arc};

use foldhash::HashMap;

use super::{
    Buffer, Columns, Location, RowRange, World,
    changes::{NO_MARKS, PageMarks, mark_differences},
    store::{ColumnStore, reserve_rows},
};
use crate::{
    data::schema::{DataId, Projection},
    util::bytes::{append_row, capacity_bytes},
};

/// Writes by id wait unindexed while they take less than this. From then on, the index keeps
/// repeated writes to one row from taking more memory.
const MAX_UNINDEXED_BYTES: usize = 4 << 20;

enum Write {
    /// A whole new column, which commits by swapping a pointer.
    Column { data: DataId, page: u32, column: Buffer },
    /// Stored rows, from `offset` in the staged bytes, for some of the staged ranges.
    Rows { data: DataId, ranges: Range<usize>, offset: usize },
}

/// Single rows that follow each other among the staged ranges and bytes.
struct UnindexedRows {
    data: DataId,
    ranges: Range<usize>,
    offset: usize,
    row_bytes: usize,
}

#[derive(Default)]
pub(crate) struct Writes {
    /// In the order they apply.
    writes: Vec<Write>,
    ranges: Vec<RowRange>,
    bytes: Vec<u8>,
    /// Where in `bytes` each row written by id lies, so that the writer can read it back.
    by_id: HashMap<(DataId, Location), usize>,
    /// The latest entries for `by_id`. Most runs never read back, and so never pay for them.
    unindexed: Vec<UnindexedRows>,
}

impl Writes {
    /// Stages a view's `rows` for the given ranges, which must all have the component.
    pub(crate) fn write_ranges(
        &mut self,
        world: &World,
        data: DataId,
        projection: &Projection,
        ranges: &[RowRange],
        rows: &[u8],
    ) -> Result<(), String> {
        let store = world.stores[data.index()].read();
        let append_old = |out: &mut Vec<u8>| {
            for range in ranges {
                let column = store.columns().page(range.page).map_or(&[][..], |column| column);
                append_row(out, &column[range.span(projection.stored_bytes)]);
            }
        };
        if let Some(page) = world.whole_page(ranges) {
            let mut column = store.spare(page);
            let bytes = Arc::make_mut(&mut column);
            bytes.clear();
            reserve_rows(
                bytes,
                ranges[0].span(projection.stored_bytes).len(),
                projection.stored_bytes,
            );
            projection.append_over(rows, bytes, append_old)?;
            self.writes.push(Write::Column { data, page, column });
        } else {
            let (first, offset) = (self.ranges.len(), self.bytes.len());
            projection.append_over(rows, &mut self.bytes, append_old)?;
            self.ranges.extend_from_slice(ranges);
            self.stage_rows(data, first, offset);
        }
        Ok(())
    }

    /// Stages a view's `row` for one entity or resource, on top of any earlier write to it. False if
    /// there is no such row.
    pub(crate) fn write_row(
        &mut self,
        columns: &Columns,
        data: DataId,
        projection: &Projection,
        at: Location,
        row: &[u8],
    ) -> Result<bool, String> {
        self.index();
        match self.by_id.get(&(data, at)) {
            Some(&offset) => {
                projection.write(row, &mut self.bytes[offset..][..projection.stored_bytes])?;
                Ok(true)
            }
            None => Ok(self.append_rows(columns, data, projection, [Some(at)], row)? == 1),
        }
    }

    /// Whether [`Self::append_rows`] may be given more.
    pub(crate) fn has_room_to_append(&self) -> bool {
        self.bytes.len() + size_of_val(&self.ranges[..]) < MAX_UNINDEXED_BYTES
    }

    /// A quicker [`Self::write_row`] for many rows, which gives the number that exist. It stages a row
    /// again if it was written before. That has the same result unless another view writes the row
    /// too, or a change filter watches it.
    #[inline]
    pub(crate) fn append_rows(
        &mut self,
        columns: &Columns,
        data: DataId,
        projection: &Projection,
        locations: impl IntoIterator<Item = Option<Location>>,
        rows: &[u8],
    ) -> Result<u32, String> {
        let (first, offset, size) = (self.ranges.len(), self.bytes.len(), projection.view_bytes);
        for (n, at) in locations.into_iter().enumerate() {
            if let Some(at) = at
                && let Some(old) = columns.row(at)
            {
                let row = &rows[n * size..][..size];
                projection.append_over(row, &mut self.bytes, |out| append_row(out, old))?;
                self.ranges.push(RowRange::of_row(at));
            }
        }
        let (ranges, row_bytes) = (first..self.ranges.len(), projection.stored_bytes);
        let count = ranges.len() as u32;
        if count > 0 {
            self.stage_rows(data, first, offset);
            self.unindexed.push(UnindexedRows { data, ranges, offset, row_bytes });
        }
        Ok(count)
    }

    #[inline]
    fn index(&mut self) {
        for UnindexedRows { data, ranges, offset, row_bytes } in self.unindexed.drain(..) {
            for (n, &RowRange { page, start: row, .. }) in self.ranges[ranges].iter().enumerate() {
                self.by_id.insert((data, Location { page, row }), offset + n * row_bytes);
            }
        }
    }

    /// The rows that were written by id so far, if there are any.
    pub(crate) fn written_rows(&mut self) -> Option<WrittenRows<'_>> {
        self.index();
        (!self.by_id.is_empty()).then_some(WrittenRows(self))
    }

    /// Makes a write of the ranges from `start` on. Rows are staged in the order of their bytes, so
    /// writes of one component in a row merge.
    #[inline]
    fn stage_rows(&mut self, data: DataId, start: usize, offset: usize) {
        let end = self.ranges.len();
        match self.writes.last_mut() {
            Some(Write::Rows { data: last, ranges, .. }) if *last == data => ranges.end = end,
            _ => self.writes.push(Write::Rows { data, ranges: start..end, offset }),
        }
    }

    /// Hides the writes so far from [`Self::written_rows`], as a parallel batch must not see another's.
    pub(crate) fn begin_isolated_batch(&mut self) {
        self.by_id.clear();
        self.unindexed.clear();
    }

    /// Gives `visit` each staged row of some data, in the order that they apply.
    pub(crate) fn visit(
        &self,
        world: &World,
        wanted: DataId,
        mut visit: impl FnMut(Location, &[u8]),
    ) {
        let row_bytes = world.catalog.layout(wanted).row_bytes();
        let mut visit_range = |range: RowRange, rows: &mut &[u8]| {
            for at in range.rows() {
                visit(at, rows.split_off(..row_bytes).unwrap_or_default());
            }
        };
        for write in &self.writes {
            match write {
                Write::Column { data, page, column } if *data == wanted => {
                    visit_range(world.all_of(*page), &mut &column[..]);
                }
                Write::Rows { data, ranges, offset } if *data == wanted => {
                    let mut rows = &self.bytes[*offset..];
                    for &range in &self.ranges[ranges.clone()] {
                        visit_range(range, &mut rows);
                    }
                }
                _ => {}
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// The memory that it keeps from one run to the next.
    pub(crate) fn bytes(&self) -> usize {
        let index = self.by_id.capacity() * size_of::<((DataId, Location), usize)>();
        index
            + capacity_bytes(&self.writes)
            + capacity_bytes(&self.ranges)
            + self.bytes.capacity()
            + capacity_bytes(&self.unindexed)
    }

    fn clear(&mut self) {
        self.writes.clear();
        self.ranges.clear();
        self.bytes.clear();
        self.by_id.clear();
        self.unindexed.clear();
    }
}

/// What a run has written by id.
#[derive(Clone, Copy)]
pub(crate) struct WrittenRows<'a>(&'a Writes);

impl<'a> WrittenRows<'a> {
    /// The stored row that replaces the `committed` one, or else that one.
    #[inline]
    pub(crate) fn over(self, data: DataId, at: Location, committed: &'a [u8]) -> &'a [u8] {
        let staged = self.0.by_id.get(&(data, at));
        staged.map_or(committed, |&offset| &self.0.bytes[offset..][..committed.len()])
    }
}

impl World {
    /// The page that the ranges cover exactly, if there is one.
    #[inline]
    pub(crate) fn whole_page(&self, ranges: &[RowRange]) -> Option<u32> {
        match ranges {
            [only] if usize::from(only.len) == self.ids(only.page).len() => Some(only.page),
            _ => None,
        }
    }

    /// Lands the writes and empties them. It cannot fail, which is what makes a run all or nothing.
    /// Given a `writer`, it marks the altered rows for other systems' change filters. Gives the
    /// fuel that limited plugins were charged for that.
    pub(crate) fn commit(&self, staged: &mut Writes, writer: Option<usize>) -> u64 {
        let mut upkeep = 0;
        for write in staged.writes.drain(..) {
            let (Write::Column { data, .. } | Write::Rows { data, .. }) = write;
            let watched = writer.filter(|&writer| self.watchers(data, writer).next().is_some());
            let mut store = self.stores[data.index()].write();
            let row_bytes = store.row_bytes();
            let is_followed = !store.indexes.is_empty() || self.is_inherited(data);
            match write {
                Write::Column { page, column, .. } => {
                    if let Some((writer, old)) = watched.zip(store.columns().page(page)) {
                        let mut marks = NO_MARKS;
                        mark_differences(&mut marks, 0, row_bytes, old, &column);
                        self.publish_marks(data, writer, page, &marks);
                        upkeep += self.charge_comparison(data, writer, column.len());
                    }
                    if is_followed {
                        self.follow_write(&mut store, data, self.all_of(page), &column);
                    }
                    store.replace(page, column);
                    store.touch(self.all_of(page));
                }
                Write::Rows { ranges, offset, .. } => {
                    let (ranges, rows) = (&staged.ranges[ranges], &staged.bytes[offset..]);
                    if let Some(writer) = watched {
                        let mut rest = rows;
                        for of_page in ranges.chunk_by(|a, b| a.page == b.page) {
                            let page = of_page[0].page;
                            let column = store.columns().page(page).map_or(&[][..], |it| it);
                            let before = rest.len();
                            let marks = differences(column, of_page, row_bytes, &mut rest);
                            self.publish_marks(data, writer, page, &marks);
                            upkeep += self.charge_comparison(data, writer, before - rest.len());
                        }
                    }
                    if is_followed {
                        self.write_followed_rows(&mut store, data, ranges, rows);
                    } else {
                        store.write_rows(ranges, rows);
                    }
                }
            }
        }
        staged.clear();
        upkeep
    }

    /// Tells indexes and children that some rows are about to be `new`.
    #[cold]
    pub(super) fn follow_write(
        &self,
        store: &mut ColumnStore,
        data: DataId,
        range: RowRange,
        new: &[u8],
    ) {
        let ids = &self.ids(range.page)[range.span(1)];
        store.update_indexes(range, ids, new);
        if self.is_inherited(data) {
            for ((at, &entity), new) in
                range.rows().zip(ids).zip(new.chunks_exact(store.row_bytes()))
            {
                if store.columns().row(at) != Some(new) {
                    self.hierarchy.unsettle(entity);
                }
            }
        }
    }

    /// A row may be written twice, so each range is compared with what the ones before it left.
    #[cold]
    fn write_followed_rows(
        &self,
        store: &mut ColumnStore,
        data: DataId,
        ranges: &[RowRange],
        mut rows: &[u8],
    ) {
        for &range in ranges {
            let new = rows.split_off(..range.span(store.row_bytes()).len()).unwrap_or_default();
            self.follow_write(store, data, range, new);
            store.write_rows(&[range], new);
        }
    }
}

/// The rows of a column that `rows` would alter, if written over these ranges. It takes as many off `rows`.
fn differences(
    column: &[u8],
    ranges: &[RowRange],
    row_bytes: usize,
    rows: &mut &[u8],
) -> PageMarks {
    let mut marks = NO_MARKS;
    for range in ranges {
        let old = &column[range.span(row_bytes)];
        let new = rows.split_off(..old.len()).unwrap_or_default();
        mark_differences(&mut marks, range.start.into(), row_bytes, old, new);
    }
    marks
}
