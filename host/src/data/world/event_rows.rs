//! Stored rows of events, end to end.

use std::borrow::Cow;

/// The room that is kept when rows are dropped, so that steady traffic allocates nothing.
const KEPT_BYTES: usize = 256 << 10;

/// Stored rows and their number, which rows of no bytes would not tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct EventRows {
    pub count: usize,
    pub bytes: Vec<u8>,
    /// Where each row ends, if they are *packed*: stored without the zeros at their end.
    ends: Vec<u32>,
}

impl EventRows {
    /// Rows that are not packed.
    pub(crate) fn new(count: usize, bytes: Vec<u8>) -> Self {
        Self { count, bytes, ends: Vec::new() }
    }

    pub(crate) fn clear(&mut self) {
        self.count = 0;
        self.bytes.clear();
    }

    /// Moves all of `other` to the end of these. Neither may be packed.
    pub(super) fn absorb(&mut self, other: &mut Self) {
        self.count += other.count;
        self.bytes.extend_from_slice(&other.bytes);
        other.clear();
    }

    pub(crate) fn push(&mut self, row: &[u8]) {
        self.count += 1;
        self.bytes.extend_from_slice(row);
    }

    pub(super) fn push_packed(&mut self, row: &[u8]) {
        let blank_words = row.as_rchunks::<8>().1.iter().rev().take_while(|&&it| it == [0; 8]);
        self.push(&row[..row.len() - 8 * blank_words.count()]);
        self.ends.push(self.bytes.len() as u32);
    }

    pub(super) fn is_packed(&self) -> bool {
        !self.ends.is_empty()
    }

    /// The bytes that the first `count` rows take.
    pub(super) fn size_of(&self, count: usize, row_bytes: usize) -> usize {
        match count.checked_sub(1).and_then(|last| self.ends.get(last)) {
            Some(&end) => end as usize,
            None => count * row_bytes,
        }
    }

    /// A row at its full size.
    pub(crate) fn row(&self, index: usize, row_bytes: usize) -> Cow<'_, [u8]> {
        let span = self.size_of(index, row_bytes)..self.size_of(index + 1, row_bytes);
        let mut row = Cow::Borrowed(&self.bytes[span]);
        if row.len() < row_bytes {
            row.to_mut().resize(row_bytes, 0);
        }
        row
    }

    pub(super) fn drop_first(&mut self, count: usize, row_bytes: usize) {
        let size = self.size_of(count, row_bytes);
        self.bytes.drain(..size);
        self.bytes.shrink_to(KEPT_BYTES);
        self.count -= count;
        if self.is_packed() {
            self.ends.drain(..count);
            for end in &mut self.ends {
                *end -= size as u32;
            }
        }
    }
}
