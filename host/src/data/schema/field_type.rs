//! The types of fields: their text, their size, and which bytes are valid.

use std::{fmt, str::FromStr};

use super::Entity;
use crate::util::text::printable;

/// Bounds recursion over types that a guest spells.
const MAX_NESTING: usize = 4;
/// Bounds recursion over types in a file. Native systems build theirs in code, and may go deeper than guests.
const MAX_STORED_NESTING: usize = 64;

/// A field that holds one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the Rust type of the same name")]
#[non_exhaustive]
pub enum Scalar {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    Entity,
}

const SCALARS: [(Scalar, &str, usize); 12] = [
    (Scalar::Bool, "bool", 1),
    (Scalar::U8, "u8", 1),
    (Scalar::U16, "u16", 2),
    (Scalar::U32, "u32", 4),
    (Scalar::U64, "u64", 8),
    (Scalar::I8, "i8", 1),
    (Scalar::I16, "i16", 2),
    (Scalar::I32, "i32", 4),
    (Scalar::I64, "i64", 8),
    (Scalar::F32, "f32", 4),
    (Scalar::F64, "f64", 8),
    (Scalar::Entity, "entity", 8),
];

/// The type of a field. It parses from and prints as the text that plugins declare.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldType {
    /// One number, flag or id.
    Scalar(Scalar),
    /// `[T; N]`: exactly so many items.
    Array(Box<FieldType>, u32),
    /// `string<N>`: at most so many bytes of UTF-8.
    String(u32),
    /// `bytes<N>`: at most so many bytes.
    Bytes(u32),
    /// `list<T, N>`: at most so many items.
    List(Box<FieldType>, u32),
}

const BYTE: FieldType = FieldType::Scalar(Scalar::U8);

impl FieldType {
    /// Bytes that a value takes in a row. Saturates, so that absurd types fail a size check.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => SCALARS[*scalar as usize].2,
            Self::Array(item, count) => item.size().saturating_mul(*count as usize),
            Self::String(_) | Self::Bytes(_) | Self::List(..) => {
                let (item, capacity) = self.items();
                let end = item.size().saturating_mul(capacity).saturating_add(self.align());
                end.checked_next_multiple_of(self.align()).unwrap_or(usize::MAX)
            }
        }
    }

    /// The alignment of the matching C type. A bounded value's items also start at this offset.
    pub(crate) fn align(&self) -> usize {
        match self {
            Self::Scalar(_) => self.size(),
            Self::Array(item, _) => item.align(),
            Self::String(_) | Self::Bytes(_) | Self::List(..) => self.items().0.align().max(4),
        }
    }

    /// The type of the items and how many fit. A scalar is its own one item.
    pub(crate) fn items(&self) -> (&Self, usize) {
        match self {
            Self::Scalar(_) => (self, 1),
            Self::String(capacity) | Self::Bytes(capacity) => (&BYTE, *capacity as usize),
            Self::Array(item, count) | Self::List(item, count) => (item, *count as usize),
        }
    }

    /// Whether every bit pattern is a value, and a different one.
    pub(super) fn is_plain(&self) -> bool {
        match self {
            Self::Scalar(scalar) => *scalar != Scalar::Bool,
            Self::Array(item, _) => item.is_plain(),
            Self::String(_) | Self::Bytes(_) | Self::List(..) => false,
        }
    }

    pub(super) fn has_empty_part(&self) -> bool {
        let (item, count) = self.items();
        !matches!(self, Self::Scalar(_)) && (count == 0 || item.has_empty_part())
    }

    /// Checks a value from outside and zeroes its unused bytes, so that equal values have equal
    /// bytes and no reader meets an invalid one.
    pub(super) fn canonicalise(&self, value: &mut [u8]) -> Result<(), String> {
        let (item, capacity) = self.items();
        let used = match self {
            Self::Scalar(scalar) => {
                if *scalar == Scalar::Bool {
                    value[0] = u8::from(value[0] != 0);
                }
                return Ok(());
            }
            Self::Array(..) => value,
            Self::String(_) | Self::Bytes(_) | Self::List(..) => {
                let length = stored_length(value);
                if length > capacity {
                    return Err(format!("a length of {length} does not fit {self}"));
                }
                let (header, items) = value.split_at_mut(self.align());
                let (used, unused) = items.split_at_mut(length * item.size());
                header[4..].fill(0);
                unused.fill(0);
                used
            }
        };
        if matches!(self, Self::String(_)) && str::from_utf8(used).is_err() {
            return Err("the string is not UTF-8".to_owned());
        }
        if item.is_plain() {
            return Ok(());
        }
        used.chunks_exact_mut(item.size()).try_for_each(|value| item.canonicalise(value))
    }

    /// Reads back the text of a type that a world holds.
    pub(crate) fn parse_stored(text: &str) -> Result<Self, String> {
        Self::parse(text, MAX_STORED_NESTING).ok_or_else(|| {
            format!(
                "`{}` is no type, or is nested over {MAX_STORED_NESTING} deep",
                printable(text, 80)
            )
        })
    }

    fn parse(text: &str, levels_left: usize) -> Option<Self> {
        let text = text.trim();
        let inside = |open: &str, close: char| text.strip_prefix(open)?.strip_suffix(close);
        let count = |text: &str| text.trim().parse::<u32>().ok();
        let repeated = |text: &str, separator: char| {
            let (item, times) = text.rsplit_once(separator).filter(|_| levels_left > 0)?;
            Some((Box::new(Self::parse(item, levels_left - 1)?), count(times)?))
        };
        if let Some(text) = inside("[", ']') {
            repeated(text, ';').map(|(item, count)| Self::Array(item, count))
        } else if let Some(text) = inside("list<", '>') {
            repeated(text, ',').map(|(item, count)| Self::List(item, count))
        } else if let Some(text) = inside("string<", '>') {
            count(text).map(Self::String)
        } else if let Some(text) = inside("bytes<", '>') {
            count(text).map(Self::Bytes)
        } else {
            SCALARS.iter().find(|(_, name, _)| *name == text).map(|entry| Self::Scalar(entry.0))
        }
    }
}

/// The length at the head of a string, bytes or list value.
pub(crate) fn stored_length(value: &[u8]) -> usize {
    u32::from_le_bytes([value[0], value[1], value[2], value[3]]) as usize
}

/// Text that spells no [`FieldType`].
#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a field type; use bool, u8 to u64, i8 to i64, f32, f64, entity, [T; N], \
     string<N>, bytes<N> or list<T, N>, nested at most {MAX_NESTING} deep"
)]
pub struct ParseTypeError(String);

impl FromStr for FieldType {
    type Err = ParseTypeError;

    fn from_str(text: &str) -> Result<Self, ParseTypeError> {
        Self::parse(text, MAX_NESTING)
            .ok_or_else(|| ParseTypeError(printable(text, 80).into_owned()))
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => f.write_str(SCALARS[*scalar as usize].1),
            Self::Array(item, count) => write!(f, "[{item}; {count}]"),
            Self::String(capacity) => write!(f, "string<{capacity}>"),
            Self::Bytes(capacity) => write!(f, "bytes<{capacity}>"),
            Self::List(item, capacity) => write!(f, "list<{item}, {capacity}>"),
        }
    }
}

impl serde::Serialize for FieldType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A Rust type that a native system can declare a field with.
pub trait FieldValue: bytemuck::NoUninit {
    /// The field type with the same bytes.
    fn field_type() -> FieldType;
}

macro_rules! scalar_values {
    ($($rust:ty => $scalar:ident),*) => {$(
        impl FieldValue for $rust {
            fn field_type() -> FieldType {
                FieldType::Scalar(Scalar::$scalar)
            }
        }
    )*};
}

scalar_values!(
    bool => Bool, u8 => U8, u16 => U16, u32 => U32, u64 => U64, i8 => I8, i16 => I16, i32 => I32,
    i64 => I64, f32 => F32, f64 => F64, Entity => Entity
);

impl<T: FieldValue + bytemuck::Pod, const N: usize> FieldValue for [T; N] {
    fn field_type() -> FieldType {
        FieldType::Array(Box::new(T::field_type()), u32::try_from(N).unwrap_or(u32::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> FieldType {
        text.parse().unwrap()
    }

    #[test]
    fn types_print_as_they_parse_and_have_c_sizes() {
        for (text, size) in [
            ("entity", 8),
            ("[[f32; 3]; 2]", 24),
            ("string<5>", 12),
            ("list<u64, 2>", 24),
            ("list<string<4>, 3>", 28),
            ("[list<u8, 1>; 2]", 16),
        ] {
            assert_eq!((parse(text).to_string().as_str(), parse(text).size()), (text, size));
        }
        assert!(SCALARS.iter().enumerate().all(|(index, entry)| entry.0 as usize == index));
    }

    #[test]
    fn nonsense_is_refused_and_huge_sizes_saturate() {
        for text in ["", "float", "[f32]", "string<-1>", "[[[[[u8; 1]; 1]; 1]; 1]; 1]"] {
            assert!(text.parse::<FieldType>().is_err(), "{text}");
        }
        assert_eq!(parse("list<[[u64; 4000000000]; 4000000000], 9>").size(), usize::MAX);
    }

    #[test]
    fn canonical_values_have_no_stray_bytes() {
        let mut value = [2, 0, 0, 0, 7, 0, 9, 9];
        parse("list<bool, 3>").canonicalise(&mut value).unwrap();
        assert_eq!(value, [2, 0, 0, 0, 1, 0, 0, 0]);
        assert!(parse("string<4>").canonicalise(&mut [5, 0, 0, 0, 0, 0, 0, 0]).is_err());
        assert!(parse("string<4>").canonicalise(&mut [1, 0, 0, 0, 0xff, 0, 0, 0]).is_err());
    }
}
