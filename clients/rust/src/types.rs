//! The types of fields: their text, reading their values, and writing them into commands.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{
    EntityId, ProtocolError, Value,
    bits::{Reader, Result, write_varint},
};

/// The most items of any type, which is a resource full of bytes.
const MAX_ITEMS: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Bool,
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float {
        bits: u32,
    },
    Entity,
    String(usize),
    Enum(Vec<Arc<str>>),
    Option(Box<Type>),
    Struct(Vec<(Arc<str>, Type)>),
    /// An array has exactly `capacity` items, and a list or `bytes` at most so many.
    Items {
        item: Box<Type>,
        capacity: usize,
        is_array: bool,
    },
}

const BYTE: Type = Type::Integer { bits: 8, is_signed: false };

/// Splits at the separators that no brackets enclose.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |letter| {
        depth += i32::from("<[{".contains(letter)) - i32::from(">]}".contains(letter));
        letter == separator && depth == 0
    };
    text.split(is_separator).map(str::trim)
}

impl Type {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let inside = |start: &str, end: char| text.strip_prefix(start)?.strip_suffix(end);
        let count = |text: &str| text.parse().ok().filter(|&it| it <= MAX_ITEMS);
        let items = |text: &str, separator, is_array| {
            let mut parts = split(text, separator);
            let item = Self::parse(parts.next()?)?.into();
            Some(Self::Items { item, capacity: count(parts.next()?)?, is_array })
        };
        if let Some(text) = inside("[", ']') {
            items(text, ';', true)
        } else if let Some(text) = inside("list<", '>') {
            items(text, ',', false)
        } else if let Some(text) = inside("bytes<", '>') {
            Some(Self::Items { item: BYTE.into(), capacity: count(text)?, is_array: false })
        } else if let Some(text) = inside("string<", '>') {
            count(text).map(Self::String)
        } else if let Some(text) = inside("option<", '>') {
            Some(Self::Option(Self::parse(text)?.into()))
        } else if let Some(text) = inside("enum{", '}') {
            Some(Self::Enum(split(text, ',').map(Arc::from).collect()))
        } else if let Some(text) = inside("struct{", '}') {
            let member = |text: &str| {
                let (name, ty) = text.split_once(':')?;
                Some((name.into(), Self::parse(ty.trim())?))
            };
            split(text, ',').map(member).collect::<Option<_>>().map(Self::Struct)
        } else {
            Some(match (text.split_at_checked(1)?, text[1..].parse()) {
                (("f", _), Ok(bits @ (32 | 64))) => Self::Float { bits },
                ((sign @ ("i" | "u"), _), Ok(bits @ (8 | 16 | 32 | 64))) => {
                    Self::Integer { bits, is_signed: sign == "i" }
                }
                _ if text == "bool" => Self::Bool,
                _ if text == "entity" => Self::Entity,
                _ => return None,
            })
        }
    }

    pub(super) fn zero(&self) -> Value {
        match self {
            Self::Bool => Value::Bool(false),
            Self::Integer { is_signed: true, .. } => Value::Signed(0),
            Self::Integer { .. } => Value::Unsigned(0),
            Self::Float { .. } => Value::Float(0.0),
            Self::Entity => Value::Entity(EntityId(0)),
            Self::String(_) => Value::Text("".into()),
            Self::Enum(variants) => Value::Text(variants[0].clone()),
            Self::Option(_) => Value::None,
            Self::Struct(members) => {
                Value::Struct(members.iter().map(|(name, ty)| (name.clone(), ty.zero())).collect())
            }
            Self::Items { item, capacity, is_array } => {
                let count = if *is_array { *capacity } else { 0 };
                match **item {
                    BYTE => Value::Bytes(vec![0; count].into()),
                    _ => Value::List(vec![item.zero(); count].into()),
                }
            }
        }
    }

    /// Reads the value that follows `old`.
    #[inline]
    pub(super) fn read(
        &self,
        precision: Option<f64>,
        old: &Value,
        reader: &mut Reader<'_>,
    ) -> Result<Value> {
        Ok(match (self, precision, old) {
            (Self::Float { .. }, Some(step), Value::Float(old)) => {
                Value::Float(((old / step).round() + read_difference(reader)? as f64) * step)
            }
            (Self::Float { bits: 32 }, ..) => {
                Value::Float(f32::from_bits(reader.bits(32)? as u32).into())
            }
            (Self::Float { .. }, ..) => Value::Float(f64::from_bits(reader.bits(64)?)),
            (&Self::Integer { bits, .. }, _, &Value::Signed(old)) => {
                Value::Signed(read_integer(bits, old as u64, reader)? as i64 >> (64 - bits))
            }
            (&Self::Integer { bits, .. }, _, &Value::Unsigned(old)) => {
                Value::Unsigned(read_integer(bits, old, reader)? >> (64 - bits))
            }
            (Self::Bool, ..) => Value::Bool(reader.flag()?),
            (Self::Entity, ..) => Value::Entity(read_entity(reader)?),
            _ => return self.read_compound(precision, old, reader),
        })
    }

    fn read_compound(
        &self,
        precision: Option<f64>,
        old: &Value,
        reader: &mut Reader<'_>,
    ) -> Result<Value> {
        Ok(match (self, old) {
            (Self::String(capacity), _) => {
                let mut bytes = vec![0; reader.size(3, *capacity)?];
                reader.fill(&mut bytes)?;
                Value::Text(String::from_utf8_lossy(&bytes).into())
            }
            (Self::Enum(variants), _) => {
                let place = reader.bits(variants.len().next_power_of_two().ilog2())? as usize;
                let variant = variants
                    .get(place)
                    .ok_or_else(|| ProtocolError::new("an enum has no such variant"))?;
                Value::Text(variant.clone())
            }
            (Self::Option(_), _) if !reader.flag()? => Value::None,
            (Self::Option(inner), Value::None) => inner.read(precision, &inner.zero(), reader)?,
            (Self::Option(inner), _) => inner.read(precision, old, reader)?,
            (Self::Struct(members), Value::Struct(old)) => {
                let mut values = old.to_vec();
                for ((_, ty), (_, value)) in members.iter().zip(&mut values) {
                    if reader.flag()? {
                        *value = ty.read(precision, value, reader)?;
                    }
                }
                Value::Struct(values.into())
            }
            (Self::Items { .. }, Value::Bytes(old)) => {
                Value::Bytes(
                    self.read_items(old, 0, reader, |_, reader| Ok(reader.bits(8)? as u8))?,
                )
            }
            (Self::Items { item, .. }, Value::List(old)) => {
                Value::List(self.read_items(old, item.zero(), reader, |old, reader| {
                    item.read(precision, old, reader)
                })?)
            }
            _ => return Err(ProtocolError::new("a value does not fit its type")),
        })
    }

    fn read_items<T: Clone>(
        &self,
        old: &[T],
        zero: T,
        reader: &mut Reader<'_>,
        read: impl Fn(&T, &mut Reader<'_>) -> Result<T>,
    ) -> Result<Arc<[T]>> {
        let mut items = old.to_vec();
        if let Self::Items { capacity, is_array: false, .. } = *self {
            items.resize(reader.size(3, capacity)?, zero);
        }
        let mut end = 0;
        while let count @ 1.. = reader.size(0, items.len() - end)? {
            let start = end + reader.size(0, items.len() - end - count)?;
            end = start + count;
            for item in &mut items[start..end] {
                *item = read(item, reader)?;
            }
        }
        Ok(items.into())
    }

    /// Writes a command's value, unless it does not fit.
    pub(super) fn write(&self, value: &Json, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Bool => out.push(value.as_bool()?.into()),
            &Self::Integer { bits, is_signed } => {
                let (number, half) = (value.as_number()?.as_i128()?, 1 << (bits - 1));
                let range = if is_signed { -half..half } else { 0..2 * half };
                out.extend(
                    range
                        .contains(&number)
                        .then_some(&number.to_le_bytes()[..bits as usize / 8])?,
                );
            }
            Self::Float { bits: 32 } => {
                out.extend(Some(value.as_f64()? as f32).filter(|it| it.is_finite())?.to_le_bytes());
            }
            Self::Float { .. } => out.extend(value.as_f64()?.to_le_bytes()),
            // As text too, which is how the host's own JSON has an id.
            Self::Entity => {
                out.extend(value.as_u64().or_else(|| value.as_str()?.parse().ok())?.to_le_bytes())
            }
            Self::String(capacity) => {
                let text = value.as_str().filter(|it| it.len() <= *capacity)?;
                write_varint(text.len() as u64, out);
                out.extend(text.bytes());
            }
            Self::Enum(variants) => out.push(variants.iter().position(|it| *value == **it)? as u8),
            Self::Option(_) if value.is_null() => out.push(0),
            Self::Option(inner) => {
                out.push(1);
                inner.write(value, out)?;
            }
            Self::Struct(members) => {
                for (name, ty) in members {
                    ty.write(&value[&**name], out)?;
                }
            }
            Self::Items { item, capacity, is_array } => {
                let items = value.as_array().filter(|it| it.len() <= *capacity)?;
                if !is_array {
                    write_varint(items.len() as u64, out);
                } else if items.len() < *capacity {
                    return None;
                }
                for value in items {
                    item.write(value, out)?;
                }
            }
        }
        Some(())
    }
}

#[inline]
fn read_difference(reader: &mut Reader<'_>) -> Result<i64> {
    let code = reader.number(4)?;
    Ok((code >> 1) as i64 ^ -((code & 1) as i64))
}

/// Gives the new value in the top bits, so that a shift extends its sign or not.
#[inline]
fn read_integer(bits: u32, old: u64, reader: &mut Reader<'_>) -> Result<u64> {
    let value =
        if bits == 8 { reader.bits(8)? } else { old.wrapping_add_signed(read_difference(reader)?) };
    Ok(value << (64 - bits))
}

pub(super) fn read_entity(reader: &mut Reader<'_>) -> Result<EntityId> {
    Ok(EntityId(reader.number(2)?.wrapping_sub(1) << 48 | reader.number(12)?))
}
