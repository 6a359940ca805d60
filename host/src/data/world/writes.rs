//! A run's writes, held back until it commits.

use std::{collections::hash_map::Entry, ops::Range, sync::Arc};

use foldhash::HashMap;

use super::{
    Buffer, Columns, Location, RowRange, World,
    changes::{NO_MARKS, mark_differences},
    store::reserve_rows,
};
use crate::data::schema::{DataId, Projection};

enum Write {
    /// A whole new column, which commits by swapping a pointer.
    Column { data: DataId, page: u32, column: Buffer },
    /// Stored rows, from `offset` in the staged bytes, for some of the staged ranges.
    Rows { data: DataId, ranges: Range<usize>, offset: usize },
}

#[derive(Default)]
pub(crate) struct Writes {
    /// In the order they apply.
    writes: Vec<Write>,
    ranges: Vec<RowRange>,
    bytes: Vec<u8>,
    /// Where in `bytes` each row written by id lies, so that the writer can read it back.
    by_id: HashMap<(DataId, Location), usize>,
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
                out.extend_from_slice(&column[range.span(projection.stored_bytes)]);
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
            let offset = self.bytes.len();
            projection.append_over(rows, &mut self.bytes, append_old)?;
            self.stage_rows(data, ranges, offset);
        }
        Ok(())
    }

    /// Stages a view's `row` for one entity or resource. False if there is no such row.
    pub(crate) fn write_row(
        &mut self,
        columns: &Columns,
        data: DataId,
        projection: &Projection,
        at: Location,
        row: &[u8],
    ) -> Result<bool, String> {
        let Some(old) = columns.row(at) else { return Ok(false) };
        match self.by_id.entry((data, at)) {
            Entry::Occupied(staged) => {
                projection.write(row, &mut self.bytes[*staged.get()..][..old.len()])?;
            }
            Entry::Vacant(unstaged) => {
                let offset = *unstaged.insert(self.bytes.len());
                projection.append_over(row, &mut self.bytes, |out| out.extend_from_slice(old))?;
                self.stage_rows(data, &[RowRange::of_row(at)], offset);
            }
        }
        Ok(true)
    }

    /// A stored row, with any write of [`Self::write_row`] on it.
    #[inline]
    pub(crate) fn read_row<'a>(
        &'a self,
        columns: &'a Columns,
        data: DataId,
        at: Location,
    ) -> Option<&'a [u8]> {
        let committed = columns.row(at)?;
        let staged = self.by_id.get(&(data, at));
        Some(staged.map_or(committed, |&offset| &self.bytes[offset..][..committed.len()]))
    }

    /// Rows are staged in the order of their bytes, so writes of one component in a row merge.
    fn stage_rows(&mut self, data: DataId, new: &[RowRange], offset: usize) {
        let start = self.ranges.len();
        self.ranges.extend_from_slice(new);
        let end = self.ranges.len();
        match self.writes.last_mut() {
            Some(Write::Rows { data: last, ranges, .. }) if *last == data => ranges.end = end,
            _ => self.writes.push(Write::Rows { data, ranges: start..end, offset }),
        }
    }

    /// Hides the writes so far from [`Self::read_row`], as a parallel batch must not see another's.
    pub(crate) fn begin_isolated_batch(&mut self) {
        self.by_id.clear();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    fn clear(&mut self) {
        self.writes.clear();
        self.ranges.clear();
        self.bytes.clear();
        self.by_id.clear();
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
    /// Given a `writer`, it marks the altered rows for other systems' change filters.
    pub(crate) fn commit(&self, staged: &mut Writes, writer: Option<usize>) {
        for write in staged.writes.drain(..) {
            let (Write::Column { data, .. } | Write::Rows { data, .. }) = write;
            let watched = writer.filter(|&writer| self.watchers(data, writer).next().is_some());
            let mut store = self.stores[data.index()].write();
            let row_bytes = store.row_bytes();
            match write {
                Write::Column { page, column, .. } => {
                    if let Some((writer, old)) = watched.zip(store.columns().page(page)) {
                        let mut marks = NO_MARKS;
                        mark_differences(&mut marks, 0, row_bytes, old, &column);
                        self.publish_marks(data, writer, page, &marks);
                    }
                    store.replace(page, column);
                }
                Write::Rows { ranges, offset, .. } => {
                    let mut rows = &staged.bytes[offset..];
                    for of_page in staged.ranges[ranges].chunk_by(|a, b| a.page == b.page) {
                        let (column, mut marks) = (store.column_mut(of_page[0].page), NO_MARKS);
                        for range in of_page {
                            let old = &mut column[range.span(row_bytes)];
                            let new = rows.split_off(..old.len()).unwrap_or_default();
                            if watched.is_some() {
                                mark_differences(
                                    &mut marks,
                                    range.start.into(),
                                    row_bytes,
                                    old,
                                    new,
                                );
                            }
                            old.copy_from_slice(new);
                        }
                        if let Some(writer) = watched {
                            self.publish_marks(data, writer, of_page[0].page, &marks);
                        }
                    }
                }
            }
        }
        staged.clear();
    }
}
