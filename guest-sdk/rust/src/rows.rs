//! Bytes from and to the host, seen as typed rows without a copy.

#![allow(
    unsafe_code,
    reason = "decoding and encoding each row would cost more than most systems do"
)]

use std::{marker::PhantomData, ptr::NonNull, slice};

use crate::Data;

/// Rows that the host has written into this plugin's memory.
pub struct Rows<T> {
    bytes: Vec<u8>,
    /// Where in `bytes` they begin, which is aligned for `T`.
    start: usize,
    len: usize,
    row: PhantomData<T>,
}

impl<T: Data> Rows<T> {
    /// `bytes` must come from a port that was declared with `T`'s view.
    #[inline]
    pub(crate) fn from_host(len: usize, mut bytes: Vec<u8>) -> Self {
        assert!(bytes.len() == len * size_of::<T>());
        // The default allocator aligns everything to 8, but a plugin may bring another.
        let aligned = bytes.is_empty() || bytes.as_ptr().cast::<T>().is_aligned();
        let start = if aligned { 0 } else { realign(&mut bytes, align_of::<T>()) };
        Self { bytes, start, len, row: PhantomData }
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[T] {
        let first = if self.bytes.is_empty() {
            NonNull::<T>::dangling().as_ptr()
        } else {
            self.as_bytes().as_ptr().cast::<T>()
        };
        // SAFETY: there are `len` rows there, aligned, and the host only sends valid values.
        unsafe { slice::from_raw_parts(first, self.len) }
    }

    #[inline]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        let first = if self.bytes.is_empty() {
            NonNull::dangling().as_ptr()
        } else {
            self.bytes[self.start..].as_mut_ptr().cast::<T>()
        };
        // SAFETY: as in `as_slice`, and `&mut self` makes the access exclusive.
        unsafe { slice::from_raw_parts_mut(first, self.len) }
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// The only row, by value.
    pub(crate) fn into_one(self) -> T {
        // SAFETY: the row is valid, and nothing uses or drops it after this.
        unsafe { std::ptr::read(&self.as_slice()[0]) }
    }
}

/// Shifts the bytes to an aligned address in the same vector, and gives the offset.
#[cold]
fn realign(bytes: &mut Vec<u8>, align: usize) -> usize {
    let len = bytes.len();
    bytes.reserve_exact(align);
    let start = bytes.as_ptr().addr().next_multiple_of(align) - bytes.as_ptr().addr();
    bytes.resize(start + len, 0);
    bytes.copy_within(..len, start);
    start
}

/// The memory of some values. It includes their padding, so it is only for copying to the host,
/// which ignores padding.
#[inline]
pub(crate) fn bytes_of<T>(values: &[T]) -> &[u8] {
    // SAFETY: the range is that of `values`, and no caller looks at the bytes.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
