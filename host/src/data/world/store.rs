//! The buffers that hold one component or resource, page by page.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;

use super::{FieldIndex, Location, PAGE_ROWS, RowRange};
use crate::{
    data::schema::Entity,
    util::{
        bytes::copy_row,
        prefetch::{GROUP, prefetch_bytes},
    },
};

/// The most changes that a log holds. A reader that is further behind goes by whole pages.
const MAX_LOGGED_CHANGES: usize = 1 << 16;

/// Packed rows. A buffer is changed only while nothing else holds it.
pub(crate) type Buffer = Arc<Vec<u8>>;

/// One component's column in every page that has it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Columns {
    row_bytes: usize,
    by_page: Vec<Option<Buffer>>,
    /// Counts the changes to any of its rows, and to which entities have it.
    version: u64,
    /// For each page, the version of its last change.
    page_versions: Vec<u64>,
}

impl Columns {
    pub(super) fn new(row_bytes: usize) -> Self {
        Self { row_bytes, ..Self::default() }
    }

    pub(super) fn set_page(&mut self, page: u32, column: Vec<u8>) {
        let index = page as usize;
        if index >= self.by_page.len() {
            self.by_page.resize(index + 1, None);
            self.page_versions.resize(index + 1, 0);
        }
        self.by_page[index] = Some(Arc::new(column));
    }

    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    /// The version of the page's last change, which is 0 if it has had none.
    pub(crate) fn page_version(&self, page: u32) -> u64 {
        self.page_versions.get(page as usize).copied().unwrap_or(0)
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// The pages that have changed since `version`, or given none, all that have ever had a column.
    pub(crate) fn pages_changed_since(&self, version: Option<u64>) -> impl Iterator<Item = u32> {
        let is_newer = move |page_version: u64| version.is_none_or(|it| page_version > it);
        (0..).zip(&self.page_versions).filter(move |&(_, &it)| is_newer(it)).map(|(page, _)| page)
    }

    #[inline]
    pub(super) fn pages(&self) -> &[Option<Buffer>] {
        &self.by_page
    }

    #[inline]
    pub(crate) fn page(&self, page: u32) -> Option<&Buffer> {
        self.by_page.get(page as usize)?.as_ref()
    }

    #[inline]
    pub(crate) fn row(&self, at: Location) -> Option<&[u8]> {
        let start = usize::from(at.row) * self.row_bytes;
        self.page(at.page)?.get(start..start + self.row_bytes)
    }

    pub(super) fn share(&mut self, other: &Self) {
        self.row_bytes = other.row_bytes;
        self.by_page.clone_from(&other.by_page);
        self.version = other.version;
        self.page_versions.clone_from(&other.page_versions);
    }

    pub(crate) fn clear(&mut self) {
        self.by_page.clear();
    }
}

/// A page's former columns, to be filled again. There are two because a snapshot read may still
/// hold one when a second writer comes.
type Spares = [Option<Buffer>; 2];

#[derive(Debug)]
pub(super) struct ColumnStore {
    columns: Columns,
    /// How many entities have it, apart from those in pages that an editor has open.
    pub rows: usize,
    /// They are under the same lock as the rows, so that the two always agree.
    pub indexes: Vec<FieldIndex>,
    spares: Mutex<Vec<Spares>>,
    /// The rows of the latest changes, one for each version, if anything follows them row by row.
    log: Option<VecDeque<RowRange>>,
    /// By page, the columns that [`Self::write_rows`] has taken out, and a list of those pages.
    taken: (Vec<Vec<u8>>, Vec<u32>),
}

impl ColumnStore {
    pub(super) fn new(columns: Columns) -> Self {
        let spares = Mutex::new(vec![Spares::default(); columns.by_page.len()]);
        Self { columns, rows: 0, indexes: Vec::new(), spares, log: None, taken: Default::default() }
    }

    pub(super) fn columns(&self) -> &Columns {
        &self.columns
    }

    pub(super) fn row_bytes(&self) -> usize {
        self.columns.row_bytes
    }

    /// Tells the indexes that the rows of these entities are about to be `new`.
    pub(super) fn update_indexes(&mut self, range: RowRange, ids: &[Entity], new: &[u8]) {
        let row_bytes = self.columns.row_bytes;
        let Some(old) = self.columns.page(range.page) else { return };
        for index in &mut self.indexes {
            index.update(ids, row_bytes, &old[range.span(row_bytes)], new);
        }
    }

    pub(super) fn start_log(&mut self) {
        self.log.get_or_insert_with(|| VecDeque::with_capacity(MAX_LOGGED_CHANGES));
    }

    pub(super) fn is_logged(&self) -> bool {
        self.log.is_some()
    }

    /// Notes that these rows have changed. Every change of a column must be followed by this.
    #[inline]
    pub(super) fn touch(&mut self, rows: RowRange) {
        self.columns.version += 1;
        self.columns.page_versions[rows.page as usize] = self.columns.version;
        if let Some(log) = &mut self.log {
            if log.len() == MAX_LOGGED_CHANGES {
                log.pop_front();
            }
            log.push_back(rows);
        }
    }

    /// Fills `rows` with ranges, in order and apart, that cover all that differs between version
    /// `since` and `now`, which is these columns or an earlier state. They may pass a page's end.
    pub(super) fn changes(&self, since: Option<u64>, now: &Columns, rows: &mut Vec<RowRange>) {
        rows.clear();
        let logged = self.log.as_ref().zip(since).and_then(|(log, since)| {
            let oldest = self.columns.version - log.len() as u64;
            Some(log.range(since.checked_sub(oldest)? as usize..(now.version - oldest) as usize))
        });
        let Some(logged) = logged else {
            return rows.extend(now.pages_changed_since(since).map(RowRange::of_page));
        };
        rows.extend(logged);
        rows.sort_unstable_by_key(|it| u64::from(it.page) << 16 | u64::from(it.start));
        rows.dedup_by(|next, kept| {
            let overlaps = next.page == kept.page && next.start <= kept.start + kept.len;
            if overlaps {
                kept.len = kept.len.max(next.start + next.len - kept.start);
            }
            overlaps
        });
    }

    /// A buffer that nothing else holds, for the page's next column.
    pub(super) fn spare(&self, page: u32) -> Buffer {
        let mut spares = self.spares.lock();
        let unshared = |spare: &mut Option<Buffer>| spare.take_if(|it| Arc::strong_count(it) == 1);
        spares[page as usize].iter_mut().find_map(unshared).unwrap_or_default()
    }

    pub(super) fn replace(&mut self, page: u32, column: Buffer) {
        let old = self.columns.by_page[page as usize].replace(column);
        let spares = &mut self.spares.get_mut()[page as usize];
        spares[usize::from(spares[0].is_some())] = old;
    }

    /// The page's column, made if it is missing and copied first if anything else holds it.
    #[inline]
    pub(super) fn column_mut(&mut self, page: u32) -> &mut Vec<u8> {
        let index = page as usize;
        if index >= self.columns.by_page.len() {
            self.columns.by_page.resize(index + 1, None);
            self.columns.page_versions.resize(index + 1, 0);
            self.spares.get_mut().resize(index + 1, Spares::default());
        }
        if let Some(shared) = self.columns.page(page).filter(|it| Arc::strong_count(it) > 1) {
            let mut copy = self.spare(page);
            Arc::make_mut(&mut copy).clone_from(shared);
            self.replace(page, copy);
        }
        Arc::make_mut(self.columns.by_page[index].get_or_insert_default())
    }

    /// Writes `rows` over these ranges in turn. Making sure that a column is not shared takes an atomic
    /// operation, so each is taken out once, however the ranges jump between pages.
    pub(super) fn write_rows(&mut self, ranges: &[RowRange], mut rows: &[u8]) {
        let (mut columns, mut pages) = std::mem::take(&mut self.taken);
        let (before, row_bytes) = (self.columns.version, self.columns.row_bytes);
        columns.resize_with(self.columns.by_page.len(), Vec::new);
        for group in ranges.chunks(GROUP) {
            for &range in group {
                let column = &mut columns[range.page as usize];
                if self.columns.page_version(range.page) <= before {
                    *column = std::mem::take(self.column_mut(range.page));
                    pages.push(range.page);
                }
                prefetch_bytes(
                    column.as_ptr().wrapping_add(range.span(row_bytes).start),
                    row_bytes,
                );
                self.touch(range);
            }
            for range in group {
                let old = &mut columns[range.page as usize][range.span(row_bytes)];
                copy_row(old, rows.split_off(..old.len()).unwrap_or_default());
            }
        }
        for page in pages.drain(..) {
            *self.column_mut(page) = std::mem::take(&mut columns[page as usize]);
        }
        self.taken = (columns, pages);
    }

    pub(super) fn set_resource(&mut self, row: &[u8]) {
        row.clone_into(self.column_mut(Location::RESOURCE.page));
        self.touch(RowRange::of_row(Location::RESOURCE));
    }

    /// Takes back the commits since `checkpoint`. That is a change like any other, with a new version.
    pub(super) fn restore(&mut self, checkpoint: &Columns) {
        let changed: Vec<u32> =
            self.columns.pages_changed_since(Some(checkpoint.version)).collect();
        for page in changed {
            self.columns.by_page[page as usize] = checkpoint.page(page).cloned();
            self.touch(RowRange::of_page(page));
        }
    }

    pub(super) fn drop_page(&mut self, page: u32) {
        self.columns.by_page[page as usize] = None;
        self.spares.get_mut()[page as usize] = Spares::default();
    }

    pub(super) fn convert(&mut self, row_bytes: usize, convert: impl Fn(usize, &[u8]) -> Vec<u8>) {
        self.columns.row_bytes = row_bytes;
        for page in 0..self.columns.by_page.len() {
            if let Some(column) = &mut self.columns.by_page[page] {
                *column = Arc::new(convert(page, column));
                self.touch(RowRange::of_page(page as u32));
            }
        }
    }
}

/// Makes room for `bytes` in all, doubling as a `Vec` does but never past a full page.
#[inline]
pub(super) fn reserve_rows(column: &mut Vec<u8>, bytes: usize, row_bytes: usize) {
    if bytes > column.capacity() {
        let rows = (bytes / row_bytes).next_power_of_two().min(PAGE_ROWS);
        column.reserve_exact((rows * row_bytes).max(bytes) - column.len());
    }
}
