//! The buffers that hold one component or resource, page by page.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Location, PAGE_ROWS};

/// Packed rows. A buffer is changed only while nothing else holds it.
pub(crate) type Buffer = Arc<Vec<u8>>;

/// One component's column in every page that has it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Columns {
    row_bytes: usize,
    by_page: Vec<Option<Buffer>>,
}

impl Columns {
    pub(super) fn new(row_bytes: usize) -> Self {
        Self { row_bytes, by_page: Vec::new() }
    }

    pub(super) fn set_page(&mut self, page: u32, column: Vec<u8>) {
        let index = page as usize;
        if index >= self.by_page.len() {
            self.by_page.resize(index + 1, None);
        }
        self.by_page[index] = Some(Arc::new(column));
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
    spares: Mutex<Vec<Spares>>,
}

impl ColumnStore {
    pub(super) fn new(columns: Columns) -> Self {
        let spares = Mutex::new(vec![Spares::default(); columns.by_page.len()]);
        Self { columns, spares }
    }

    pub(super) fn columns(&self) -> &Columns {
        &self.columns
    }

    pub(super) fn row_bytes(&self) -> usize {
        self.columns.row_bytes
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
    pub(super) fn column_mut(&mut self, page: u32) -> &mut Vec<u8> {
        let index = page as usize;
        if index >= self.columns.by_page.len() {
            self.columns.by_page.resize(index + 1, None);
            self.spares.get_mut().resize(index + 1, Spares::default());
        }
        if let Some(shared) = self.columns.page(page).filter(|it| Arc::strong_count(it) > 1) {
            let mut copy = self.spare(page);
            Arc::make_mut(&mut copy).clone_from(shared);
            self.replace(page, copy);
        }
        Arc::make_mut(self.columns.by_page[index].get_or_insert_default())
    }

    pub(super) fn row_mut(&mut self, at: Location) -> &mut [u8] {
        let row_bytes = self.row_bytes();
        &mut self.column_mut(at.page)[usize::from(at.row) * row_bytes..][..row_bytes]
    }

    pub(super) fn append(&mut self, page: u32, rows: &[u8]) {
        let row_bytes = self.row_bytes();
        let column = self.column_mut(page);
        reserve_rows(column, column.len() + rows.len(), row_bytes);
        column.extend_from_slice(rows);
    }

    pub(super) fn restore(&mut self, checkpoint: &Columns) {
        self.columns.share(checkpoint);
    }

    pub(super) fn drop_page(&mut self, page: u32) {
        self.columns.by_page[page as usize] = None;
        self.spares.get_mut()[page as usize] = Spares::default();
    }

    pub(super) fn convert(&mut self, row_bytes: usize, convert: impl Fn(usize, &[u8]) -> Vec<u8>) {
        self.columns.row_bytes = row_bytes;
        for (page, column) in self.columns.by_page.iter_mut().enumerate() {
            if let Some(column) = column {
                *column = Arc::new(convert(page, column));
            }
        }
    }
}

/// Makes room for `bytes` in all, doubling as a `Vec` does but never past a full page.
pub(super) fn reserve_rows(column: &mut Vec<u8>, bytes: usize, row_bytes: usize) {
    if bytes > column.capacity() {
        let rows = (bytes / row_bytes).next_power_of_two().min(PAGE_ROWS);
        column.reserve_exact((rows * row_bytes).max(bytes) - column.len());
    }
}
