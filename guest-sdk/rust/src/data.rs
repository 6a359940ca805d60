//! The types that can be shared with the host.

#![allow(unsafe_code, reason = "the traits vouch for layouts, which lets columns be used in place")]

use crate::{
    host::declarations::{DataKind, View},
    rows::bytes_of,
};

/// Names one entity for ever: an id is never reused, so a stale one finds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Entity(pub(crate) u64);

impl Entity {
    /// The id of nobody, and the default of an `Entity` field.
    pub const NONE: Self = Self(0);

    /// The id as a number.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The id that [`Self::to_bits`] gave.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub(crate) fn raw(entities: &[Self]) -> &[u64] {
        // SAFETY: `Entity` is a transparent wrapper of `u64`.
        unsafe { std::slice::from_raw_parts(entities.as_ptr().cast(), entities.len()) }
    }

    pub(crate) fn wrap(ids: &[u64]) -> &[Self] {
        // SAFETY: `Entity` is a transparent wrapper of `u64`.
        unsafe { std::slice::from_raw_parts(ids.as_ptr().cast(), ids.len()) }
    }
}

/// In decimal, as JSON and the host's messages give an id.
impl std::fmt::Display for Entity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// A type that a field of shared data can have. Derive it for a struct or an enum.
///
/// # Safety
///
/// The type must be laid out as the WIT package says of `type_name`, and every value of that
/// type must be valid for it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of shared data",
    note = "use a sized number, `bool`, `Entity`, an array, `Text<N>`, `Bytes<N>`, `List<T, N>`, `Optional<T>`, or a struct or enum that derives `Field`"
)]
pub unsafe trait Field: Copy {
    /// The value whose bytes are all zero.
    const ZERO: Self;

    /// How the host spells the type.
    fn type_name() -> String;
}

macro_rules! scalars {
    ($($ty:ty = $zero:expr, $name:literal;)*) => {$(
        // SAFETY: wasm is little-endian, and the host keeps a `bool` at 0 or 1.
        unsafe impl Field for $ty {
            const ZERO: Self = $zero;

            fn type_name() -> String {
                $name.to_owned()
            }
        }
    )*};
}

scalars! {
    bool = false, "bool";
    u8 = 0, "u8";
    u16 = 0, "u16";
    u32 = 0, "u32";
    u64 = 0, "u64";
    i8 = 0, "i8";
    i16 = 0, "i16";
    i32 = 0, "i32";
    i64 = 0, "i64";
    f32 = 0.0, "f32";
    f64 = 0.0, "f64";
    Entity = Entity::NONE, "entity";
}

// SAFETY: both sides lay an array out as its items, end to end.
unsafe impl<T: Field, const N: usize> Field for [T; N] {
    const ZERO: Self = [T::ZERO; N];

    fn type_name() -> String {
        format!("[{}; {N}]", T::type_name())
    }
}

/// A struct that the host has a description of. The derive macros implement it.
///
/// # Safety
///
/// `describe` must list every field at its offset, and every field must be a [`Field`].
pub unsafe trait Data: Sized + 'static {
    #[doc(hidden)]
    fn describe() -> View;

    /// A value with each field at the default that this struct gives it, or else zero.
    fn defaults() -> Self;
}

/// Data on an entity. Derive it.
pub trait Component: Data {}

/// One value for the world. Derive it.
pub trait Resource: Data {}

/// A message between systems. Derive it.
pub trait Event: Data {}

/// Keys of the plugin's table in the config. Derive it.
pub trait Settings: Data {}

#[doc(hidden)]
pub fn view<T>(kind: DataKind, name: &str, required: bool) -> View {
    let view = View::new(kind, name, size_of::<T>() as u32);
    if required {
        view.require_name();
    }
    view
}

/// `default` has one value or none. A field can be as large as the stack, so it is not passed by value.
#[doc(hidden)]
pub fn define<T: Field>(view: &View, name: &str, offset: usize, default: &[T]) {
    view.define(name, &T::type_name(), offset as u32, bytes_of(default));
}

#[doc(hidden)]
pub fn require<T: Field>(view: &View, name: &str, offset: usize) {
    view.require(name, &T::type_name(), offset as u32);
}
