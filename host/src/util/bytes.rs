//! Copying rows whose size is known only at run time.

/// Calls `work` with `bytes`, as a constant if it is a common size. A copy of a constant length
/// compiles to a move, and any other is a call of `memcpy`. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_constant_size<R>(bytes: usize, work: impl FnOnce(usize) -> R) -> R {
    match bytes {
        0 => work(0),
        1 => work(1),
        4 => work(4),
        8 => work(8),
        12 => work(12),
        16 => work(16),
        _ => work(bytes),
    }
}

/// `extend_from_slice`, for what is often one small row.
#[inline(always)]
pub(crate) fn append_row(out: &mut Vec<u8>, row: &[u8]) {
    with_constant_size(
        row.len(),
        #[inline(always)]
        |bytes| out.extend_from_slice(&row[..bytes]),
    );
}

/// `copy_from_slice`, for what is often one small row.
#[inline(always)]
pub(crate) fn copy_row(to: &mut [u8], row: &[u8]) {
    with_constant_size(
        row.len(),
        #[inline(always)]
        |bytes| to[..bytes].copy_from_slice(&row[..bytes]),
    );
}

/// The memory that a list holds, in use or not.
pub(crate) fn capacity_bytes<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}
