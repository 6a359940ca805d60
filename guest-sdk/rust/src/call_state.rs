//! What the SDK keeps for a whole instance, and settles with the host around each call.

#![allow(unsafe_code, reason = "checking each borrow makes a tick of look-ups about 5% slower")]

use std::{cell::UnsafeCell, panic::RefUnwindSafe};

use crate::{cache, command_buffer};

/// A value that one piece of the SDK uses at a time.
pub(crate) struct Global<T>(UnsafeCell<T>);

// SAFETY: a plugin has one thread, and outside wasm no system is ever called.
unsafe impl<T> Sync for Global<T> {}

// The handles that refer to one can cross a `catch_unwind`, as a panic ends the whole instance.
impl<T> RefUnwindSafe for Global<T> {}

impl<T> Global<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// `action` must neither reach this value again nor run the plugin's own code.
    #[inline(always)]
    pub(crate) fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: there is one thread, and no `action` in this crate nests.
        action(unsafe { &mut *self.0.get() })
    }
}

/// Runs one of the host's calls.
#[doc(hidden)]
#[inline]
pub fn in_call<R>(call: impl FnOnce() -> R) -> R {
    #[cfg(target_family = "wasm")]
    crate::hash_keys::reset();
    cache::begin_call();
    let answer = call();
    cache::end_call();
    command_buffer::hand_over();
    answer
}
