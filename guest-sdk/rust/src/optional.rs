//! A value that may be missing, which lies inside its row.

#![allow(unsafe_code, reason = "it implements `Field`")]

use std::fmt;

use crate::Field;

/// A field with a value or none. It stands in for [`Option`], whose layout Rust does not fix.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Optional<T> {
    is_present: bool,
    value: T,
}

impl<T: Field> Optional<T> {
    /// No value, which is also the default.
    pub const NONE: Self = Self { is_present: false, value: T::ZERO };

    /// This value.
    pub const fn some(value: T) -> Self {
        Self { is_present: true, value }
    }

    /// The value, if there is one.
    pub fn get(&self) -> Option<T> {
        self.is_present.then_some(self.value)
    }

    /// The value to change, if there is one.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.is_present.then_some(&mut self.value)
    }

    /// Takes the value out, and leaves none.
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).get()
    }
}

impl<T: Field> Default for Optional<T> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<T: Field> From<Option<T>> for Optional<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NONE, Self::some)
    }
}

impl<T: Field + PartialEq> PartialEq for Optional<T> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: Field + Eq> Eq for Optional<T> {}

impl<T: Field + fmt::Debug> fmt::Debug for Optional<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

// SAFETY: it is the C struct that the WIT package gives, and zeros are a valid `T`.
unsafe impl<T: Field> Field for Optional<T> {
    const ZERO: Self = Self::NONE;

    fn type_name() -> String {
        format!("option<{}>", T::type_name())
    }
}
