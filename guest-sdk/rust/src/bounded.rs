//! Strings and lists with a fixed capacity, which lie inside their row.

#![allow(unsafe_code, reason = "they implement `Field`")]

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use crate::Field;

/// What was to be added does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooLong;

impl fmt::Display for TooLong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it does not fit its field")
    }
}

impl std::error::Error for TooLong {}

/// At most `N` items. It derefs to a slice.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct List<T, const N: usize> {
    len: u32,
    items: [T; N],
}

impl<T: Field, const N: usize> List<T, N> {
    /// An empty one.
    pub const fn new() -> Self {
        Self::ZERO
    }

    /// Adds an item at the end.
    pub fn push(&mut self, item: T) -> Result<(), TooLong> {
        self.extend_from_slice(&[item])
    }

    /// Adds all of the items, or none.
    pub fn extend_from_slice(&mut self, items: &[T]) -> Result<(), TooLong> {
        self.items[self.len as usize..]
            .get_mut(..items.len())
            .ok_or(TooLong)?
            .copy_from_slice(items);
        self.len += items.len() as u32;
        Ok(())
    }

    /// Takes the last item.
    pub fn pop(&mut self) -> Option<T> {
        self.last().copied().inspect(|_| self.len -= 1)
    }

    /// Takes out an item, keeping the order of the rest. Panics if there is none at `index`.
    pub fn remove(&mut self, index: usize) -> T {
        let item = self[index];
        self.copy_within(index + 1.., index);
        self.len -= 1;
        item
    }

    /// Removes all items.
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl<T, const N: usize> Deref for List<T, N> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.len as usize]
    }
}

impl<T, const N: usize> DerefMut for List<T, N> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len as usize]
    }
}

impl<T: Field, const N: usize> Default for List<T, N> {
    fn default() -> Self {
        Self::ZERO
    }
}

impl<T: Field, const N: usize> TryFrom<&[T]> for List<T, N> {
    type Error = TooLong;

    fn try_from(items: &[T]) -> Result<Self, TooLong> {
        let mut list = Self::ZERO;
        list.extend_from_slice(items).map(|()| list)
    }
}

impl<T: PartialEq, const N: usize> PartialEq for List<T, N> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq, const N: usize> Eq for List<T, N> {}

impl<T: fmt::Debug, const N: usize> fmt::Debug for List<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

// SAFETY: it is the C struct that the WIT package gives, and its length is checked on every use.
unsafe impl<T: Field, const N: usize> Field for List<T, N> {
    const ZERO: Self = Self { len: 0, items: [T::ZERO; N] };

    fn type_name() -> String {
        format!("list<{}, {N}>", T::type_name())
    }
}

/// At most `N` bytes. It derefs to a [`List`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Bytes<const N: usize>(List<u8, N>);

impl<const N: usize> Deref for Bytes<N> {
    type Target = List<u8, N>;

    fn deref(&self) -> &List<u8, N> {
        &self.0
    }
}

impl<const N: usize> DerefMut for Bytes<N> {
    fn deref_mut(&mut self) -> &mut List<u8, N> {
        &mut self.0
    }
}

impl<const N: usize> TryFrom<&[u8]> for Bytes<N> {
    type Error = TooLong;

    fn try_from(bytes: &[u8]) -> Result<Self, TooLong> {
        bytes.try_into().map(Self)
    }
}

// SAFETY: it is laid out as the list that it wraps.
unsafe impl<const N: usize> Field for Bytes<N> {
    const ZERO: Self = Self(List::ZERO);

    fn type_name() -> String {
        format!("bytes<{N}>")
    }
}

/// A string of at most `N` bytes. It derefs to `str`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Text<const N: usize>(List<u8, N>);

impl<const N: usize> Text<N> {
    /// As many whole characters of `text` as fit.
    pub fn truncated(text: &str) -> Self {
        text[..text.floor_char_boundary(N)].try_into().unwrap_or_default()
    }

    /// Adds all of `text`, or none.
    pub fn push_str(&mut self, text: &str) -> Result<(), TooLong> {
        self.0.extend_from_slice(text.as_bytes())
    }
}

impl<const N: usize> Deref for Text<N> {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

impl<const N: usize> TryFrom<&str> for Text<N> {
    type Error = TooLong;

    fn try_from(text: &str) -> Result<Self, TooLong> {
        text.as_bytes().try_into().map(Self)
    }
}

impl<const N: usize> fmt::Display for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&**self, f)
    }
}

impl<const N: usize> fmt::Debug for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&**self, f)
    }
}

// SAFETY: it is laid out as the list that it wraps, and checks for UTF-8 on every use.
unsafe impl<const N: usize> Field for Text<N> {
    const ZERO: Self = Self(List::ZERO);

    fn type_name() -> String {
        format!("string<{N}>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_list_refuses_more_and_keeps_what_it_has() {
        let mut list = List::<u16, 3>::try_from(&[1, 2][..]).unwrap();
        assert_eq!(list.extend_from_slice(&[3, 4]), Err(TooLong));
        list.push(3).unwrap();
        assert_eq!((list.remove(0), list.pop(), &*list), (1, Some(3), &[2][..]));
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(&*Text::<4>::truncated("aéé"), "aé");
        assert_eq!(Text::<4>::try_from("aéé"), Err(TooLong));
    }
}
