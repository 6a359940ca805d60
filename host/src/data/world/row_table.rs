//! A value for each row, where most have the default.

use super::Location;
use crate::util::bytes::capacity_bytes;

/// With more values than this, clearing whole pages is as quick as going back to each.
const MAX_TRACKED: usize = 1 << 13;

#[derive(Clone, Debug, Default)]
struct PageValues<T> {
    /// The rows past its end have the default.
    values: Vec<T>,
    /// How many differ from the default.
    count: u16,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct RowTable<T> {
    pages: Vec<PageValues<T>>,
    /// The rows that were given a value since the last clearing, up to [`MAX_TRACKED`].
    tracked: Vec<Location>,
    /// The room in all pages' values.
    capacity: usize,
}

impl<T: Copy + Default + PartialEq> RowTable<T> {
    /// Whether all of a page's rows have the default.
    #[inline]
    pub(crate) fn is_blank(&self, page: u32) -> bool {
        self.pages.get(page as usize).is_none_or(|page| page.count == 0)
    }

    #[inline]
    pub(crate) fn get(&self, at: Location) -> T {
        let page = self.pages.get(at.page as usize);
        page.and_then(|page| page.values.get(usize::from(at.row))).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn set(&mut self, at: Location, value: T) {
        let (was_blank, is_blank) = (self.get(at) == T::default(), value == T::default());
        if was_blank && is_blank {
            return;
        }
        if at.page as usize >= self.pages.len() {
            self.pages.resize_with(at.page as usize + 1, PageValues::default);
        }
        let (page, row) = (&mut self.pages[at.page as usize], usize::from(at.row));
        if row >= page.values.len() {
            let before = page.values.capacity();
            page.values.resize((row + 1).next_multiple_of(64), T::default());
            self.capacity += page.values.capacity() - before;
        }
        page.values[row] = value;
        page.count = page.count + u16::from(was_blank) - u16::from(is_blank);
        if was_blank && self.tracked.len() < MAX_TRACKED {
            self.tracked.push(at);
        }
    }

    /// Whether any row has had a value since the last clearing.
    pub(crate) fn is_used(&self) -> bool {
        !self.tracked.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.capacity * size_of::<T>() + capacity_bytes(&self.pages) + capacity_bytes(&self.tracked)
    }

    pub(crate) fn clear(&mut self) {
        if self.tracked.len() == MAX_TRACKED {
            for page in &mut self.pages {
                page.values.clear();
                page.count = 0;
            }
            self.tracked.clear();
        }
        for at in self.tracked.drain(..) {
            let page = &mut self.pages[at.page as usize];
            page.values[usize::from(at.row)] = T::default();
            page.count = 0;
        }
    }
}
