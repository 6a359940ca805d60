//! Bytes from and to the host, seen as typed rows without a copy.

#![allow(
    unsafe_code,
    reason = "decoding and encoding each row would cost more than most systems do"
)]

use std::{marker::PhantomData, slice};

use crate::Data;

/// Rows that the host has written into this plugin's memory.
pub struct Rows<T> {
    pub(crate) bytes: Box<[u8]>,
    /// Where in `bytes` they begin, which is aligned for `T`.
    start: usize,
    len: usize,
    row: PhantomData<T>,
}

impl<T: Data> Rows<T> {
    /// `bytes` must come from a port that was declared with `T`'s view.
    #[inline]
    pub(crate) fn from_host(len: usize, bytes: Vec<u8>) -> Self {
        assert!(bytes.len() == len * size_of::<T>());
        let (bytes, start) = aligned(bytes, align_of::<T>());
        Self { start, bytes, len, row: PhantomData }
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[T] {
        let first = self.bytes.as_ptr().wrapping_add(self.start);
        // SAFETY: there are `len` rows there, aligned, and the host only sends valid values.
        unsafe { slice::from_raw_parts(first.cast(), self.len) }
    }

    #[inline]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        let first = self.bytes.as_mut_ptr().wrapping_add(self.start);
        // SAFETY: as in `as_slice`, and `&mut self` makes the access exclusive.
        unsafe { slice::from_raw_parts_mut(first.cast(), self.len) }
    }

    #[inline]
    pub(crate) fn as_bytes(&self) -> &[u8] {
        bytes_of(self.as_slice())
    }
}

/// A buffer that holds `bytes`, and the aligned place at which they start.
#[inline]
pub(crate) fn aligned(bytes: Vec<u8>, align: usize) -> (Box<[u8]>, usize) {
    let bytes = bytes.into_boxed_slice();
    // The default allocator aligns everything to 8, but a plugin may bring another.
    if gap(&bytes, align) == 0 { (bytes, 0) } else { realign(bytes, align) }
}

/// From the first byte to the next aligned address.
#[inline]
fn gap(bytes: &[u8], align: usize) -> usize {
    bytes.as_ptr().addr().wrapping_neg() % align
}

#[cold]
#[inline(never)]
fn realign(bytes: Box<[u8]>, align: usize) -> (Box<[u8]>, usize) {
    if bytes.is_empty() {
        let start = gap(&bytes, align);
        return (bytes, start);
    }
    let mut roomy = vec![0; bytes.len() + align].into_boxed_slice();
    let start = gap(&roomy, align);
    roomy[start..][..bytes.len()].copy_from_slice(&bytes);
    (roomy, start)
}

/// The memory of some values. It includes their padding, so it is only for copying to the host,
/// which ignores padding.
#[inline]
pub(crate) fn bytes_of<T>(values: &[T]) -> &[u8] {
    // SAFETY: the range is that of `values`, and no caller looks at the bytes.
    unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
