//! Asking the processor for memory before it is needed.
//!
//! Work by id is mostly waiting for memory. When a group of addresses is asked for first and used
//! afterwards, the waits overlap.

/// How many items are prefetched together. Their lines fit in the first-level cache.
pub(crate) const GROUP: usize = 64;

const LINE_BYTES: usize = 64;

/// Starts to load the cache line at `address`, which need not be valid.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code, reason = "without it, searches among 200,000 take 1.7 times as long")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither faults nor changes anything.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}

/// Prefetches up to four lines of `bytes` from `start`. The processor follows longer runs by itself.
#[inline(always)]
pub(crate) fn prefetch_bytes<T>(start: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE_BYTES).min(4) {
        prefetch(start.wrapping_byte_add(line * LINE_BYTES));
    }
}
