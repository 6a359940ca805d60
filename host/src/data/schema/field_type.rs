//! The types of fields: their size, and which bytes are valid.

use std::{ops::Range, sync::Arc};

use super::Entity;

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

pub(super) const SCALARS: [(Scalar, &str, usize); 12] = [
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
    /// `struct{name: T, name: T}`: named members, laid out as in C.
    Struct(StructType),
    /// `enum{name, name}`: one byte, which is the place of a named variant.
    Enum(EnumType),
    /// `option<T>`: a value or none, laid out as `{ bool present; T value; }`.
    Option(Box<FieldType>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    pub name: String,
    pub ty: FieldType,
    pub span: Range<usize>,
}

/// The members of a [`FieldType::Struct`]. Make one by parsing its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructType {
    pub(crate) members: Arc<[Member]>,
    size: usize,
    align: usize,
}

impl StructType {
    pub(super) fn new(members: Vec<(String, FieldType)>) -> Self {
        let (mut end, mut align) = (0, 1);
        let place = |(name, ty): (String, FieldType)| {
            let start = round_up(end, ty.align());
            (end, align) = (start.saturating_add(ty.size()), align.max(ty.align()));
            Member { name, ty, span: start..end }
        };
        let members = members.into_iter().map(place).collect();
        Self { members, size: round_up(end, align), align }
    }

    /// Each one's name and type, in order.
    pub fn members(&self) -> impl Iterator<Item = (&str, &FieldType)> {
        self.members.iter().map(|it| (&*it.name, &it.ty))
    }

    pub(super) fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|it| it.name == name)
    }
}

/// The variants of a [`FieldType::Enum`]. Make one by parsing its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EnumType(pub(super) Arc<[String]>);

impl EnumType {
    /// Their names, in order.
    pub fn variants(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(super) fn place_of(&self, name: &str) -> Option<u8> {
        self.variants().position(|it| it == name).map(|it| it as u8)
    }
}

/// Saturates, so that an absurd type fails a size check.
pub(super) fn round_up(size: usize, align: usize) -> usize {
    size.checked_next_multiple_of(align).unwrap_or(usize::MAX)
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
                round_up(end, self.align())
            }
            Self::Struct(it) => it.size,
            Self::Enum(_) => 1,
            Self::Option(value) => value.size().saturating_add(value.align()),
        }
    }

    /// The alignment of the matching C type. A bounded value's items, and an option's value, also start at this offset.
    pub(crate) fn align(&self) -> usize {
        match self {
            Self::Scalar(_) | Self::Enum(_) => self.size(),
            Self::Struct(it) => it.align,
            Self::Array(item, _) | Self::Option(item) => item.align(),
            Self::String(_) | Self::Bytes(_) | Self::List(..) => self.items().0.align().max(4),
        }
    }

    /// The type of the items and how many fit. Any other type is its own one item.
    pub(crate) fn items(&self) -> (&Self, usize) {
        match self {
            Self::Scalar(_) | Self::Struct(_) | Self::Enum(_) | Self::Option(_) => (self, 1),
            Self::String(capacity) | Self::Bytes(capacity) => (&BYTE, *capacity as usize),
            Self::Array(item, count) | Self::List(item, count) => (item, *count as usize),
        }
    }

    /// The bytes of the items that an array, string, bytes or list value has.
    pub(crate) fn used_items<'a>(&self, value: &'a [u8]) -> &'a [u8] {
        match self {
            Self::Array(..) => value,
            _ => &value[self.align()..][..stored_length(value) * self.items().0.size()],
        }
    }

    /// Whether every bit pattern is a value, and a different one.
    pub(super) fn is_plain(&self) -> bool {
        match self {
            Self::Scalar(scalar) => *scalar != Scalar::Bool,
            Self::Array(item, _) => item.is_plain(),
            Self::Struct(StructType { members, size, .. }) => {
                members.iter().all(|it| it.ty.is_plain())
                    && members.iter().map(|it| it.span.len()).sum::<usize>() == *size
            }
            _ => false,
        }
    }

    pub(super) fn has_empty_part(&self) -> bool {
        match self {
            Self::Scalar(_) | Self::Enum(_) => false,
            Self::Struct(it) => it.members.iter().any(|it| it.ty.has_empty_part()),
            Self::Option(value) => value.has_empty_part(),
            _ => self.items().1 == 0 || self.items().0.has_empty_part(),
        }
    }

    /// Checks a value from outside and zeroes its unused bytes, so that equal values have equal
    /// bytes and no reader meets an invalid one.
    pub(super) fn canonicalise(&self, value: &mut [u8]) -> Result<(), String> {
        match self {
            Self::Scalar(Scalar::Bool) => value[0] = u8::from(value[0] != 0),
            Self::Scalar(_) => {}
            Self::Enum(EnumType(variants)) if usize::from(value[0]) >= variants.len() => {
                return Err(format!("its enum has no variant number {}", value[0]));
            }
            Self::Enum(_) => {}
            Self::Option(_) if value[0] == 0 => value.fill(0),
            Self::Option(inner) => {
                let (header, rest) = value.split_at_mut(self.align());
                header.fill(0);
                header[0] = 1;
                inner.canonicalise(rest)?;
            }
            Self::Struct(it) => {
                let mut end = 0;
                for Member { ty, span, .. } in &*it.members {
                    value[end..span.start].fill(0);
                    ty.canonicalise(&mut value[span.clone()])?;
                    end = span.end;
                }
                value[end..].fill(0);
            }
            Self::Array(item, _) => item.canonicalise_each(value)?,
            Self::String(_) | Self::Bytes(_) | Self::List(..) => {
                let ((item, capacity), length) = (self.items(), stored_length(value));
                if length > capacity {
                    return Err(format!("a length of {length} does not fit {self}"));
                }
                let (header, items) = value.split_at_mut(self.align());
                let (used, unused) = items.split_at_mut(length * item.size());
                header[4..].fill(0);
                unused.fill(0);
                if matches!(self, Self::String(_)) && str::from_utf8(used).is_err() {
                    return Err("the string is not UTF-8".to_owned());
                }
                item.canonicalise_each(used)?;
            }
        }
        Ok(())
    }

    fn canonicalise_each(&self, values: &mut [u8]) -> Result<(), String> {
        if self.is_plain() {
            return Ok(());
        }
        values.chunks_exact_mut(self.size()).try_for_each(|value| self.canonicalise(value))
    }
}

/// The length at the head of a string, bytes or list value.
pub(crate) fn stored_length(value: &[u8]) -> usize {
    u32::from_le_bytes([value[0], value[1], value[2], value[3]]) as usize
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
            ("enum{idle, on-guard}", 1),
            ("option<u64>", 16),
            ("list<struct{kind: enum{a, b}, at: [f32; 2], next: option<u8>}, 2>", 36),
        ] {
            assert_eq!((parse(text).to_string().as_str(), parse(text).size()), (text, size));
        }
        assert!(SCALARS.iter().enumerate().all(|(index, entry)| entry.0 as usize == index));
    }

    #[test]
    fn nonsense_is_refused_and_huge_sizes_saturate() {
        let deep = format!("{}u8{}", "[".repeat(9), "; 1]".repeat(9));
        let wide = format!("enum{{{}z}}", (0..256).map(|n| format!("v{n},")).collect::<String>());
        let odd =
            ["enum{}", "enum{a, a}", "enum{a b}", "struct{}", "struct{a}", "struct{a: u8, a: u8}"];
        for text in ["", "float", "[f32]", "string<-1>", "option<option<u8>>", &deep, &wide]
            .iter()
            .chain(&odd)
        {
            assert!(text.parse::<FieldType>().is_err(), "{text}");
        }
        assert_eq!(parse("list<[[u64; 4000000000]; 4000000000], 9>").size(), usize::MAX);
    }

    #[test]
    fn canonical_values_have_no_stray_bytes() {
        let mut value = [2, 0, 0, 0, 7, 0, 9, 9];
        parse("list<bool, 3>").canonicalise(&mut value).unwrap();
        assert_eq!(value, [2, 0, 0, 0, 1, 0, 0, 0]);
        let mut value = [1, 9, 0, 9, 9, 9];
        parse("struct{a: enum{x, y}, b: option<u16>}").canonicalise(&mut value).unwrap();
        assert_eq!(value, [1, 0, 0, 0, 0, 0]);
        assert!(parse("enum{x, y}").canonicalise(&mut [2]).is_err());
        assert!(parse("string<4>").canonicalise(&mut [5, 0, 0, 0, 0, 0, 0, 0]).is_err());
        assert!(parse("string<4>").canonicalise(&mut [1, 0, 0, 0, 0xff, 0, 0, 0]).is_err());
    }
}
