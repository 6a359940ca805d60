//! Makes the order of a standard `HashMap` repeat.
//!
//! The standard library counts up a key for each map that it makes, so a map's order would depend on
//! how many calls its instance has had. It has no way to set that counter. This finds it by watching it
//! count, and puts it back before each call. If a later library keeps none, nothing is found or done.

#![allow(
    unsafe_code,
    reason = "without it, a plain `HashMap` gives another world at each number of workers"
)]

use std::{
    hash::RandomState,
    hint::black_box,
    ptr,
    sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed},
};

/// Until the counter is found, this points at `FIRST`, which always has the right value.
static COUNTER: AtomicPtr<u64> = AtomicPtr::new(FIRST.as_ptr());
static FIRST: AtomicU64 = AtomicU64::new(0);

pub(crate) fn find_counter() {
    unsafe extern "C" {
        static __global_base: u8;
        static __data_end: u8;
    }
    // The compiler knows nothing of a call by pointer, and so has the counter in memory around it.
    let count = black_box(RandomState::new as fn() -> RandomState);
    if size_of::<RandomState>() != size_of::<[u64; 2]>() {
        return;
    }
    // SAFETY: it has that size, and holds two integers.
    let next =
        unsafe { std::mem::transmute_copy::<_, [u64; 2]>(&count()) }.map(|it| it.wrapping_add(1));
    let statics = (&raw const __global_base).addr().div_ceil(8)..(&raw const __data_end).addr() / 8;
    for word in statics.rev().map(|index| ptr::with_exposed_provenance_mut::<u64>(index * 8)) {
        // SAFETY: the linker puts all statics between those two symbols, and wasm memory is never uninitialised.
        let read = || unsafe { word.read_volatile() };
        let before = read();
        if next.contains(&before) {
            count();
            if read() == before.wrapping_add(1) {
                FIRST.store(read(), Relaxed);
                return COUNTER.store(word, Relaxed);
            }
        }
    }
}

#[inline]
pub(crate) fn reset() {
    #[cold]
    fn write() {
        // SAFETY: the counter is a static integer in a `Cell`, and no map is being made now.
        unsafe { COUNTER.load(Relaxed).write_volatile(FIRST.load(Relaxed)) }
    }
    // SAFETY: it points at one static integer or the other.
    if unsafe { COUNTER.load(Relaxed).read_volatile() } != FIRST.load(Relaxed) {
        // By pointer again, so that no read of the counter moves before the write.
        black_box(write as fn())();
    }
}
