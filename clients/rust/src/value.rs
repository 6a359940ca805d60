//! The value of a field, whatever its type.

use std::{fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{
        IntoDeserializer, Visitor,
        value::{Error, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

/// Names one entity of a shard for ever. 0 is nobody.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize,
)]
#[serde(transparent)]
pub struct EntityId(pub u64);

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A component, a message, or a part of one. It is cheap to clone, and converts to any type that
/// serde can make of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An `option` that has no value. One that has is just that value.
    None,
    /// A `bool`.
    Bool(bool),
    /// An `i8` to `i64`.
    Signed(i64),
    /// A `u8` to `u64`.
    Unsigned(u64),
    /// An `f32` or `f64`.
    Float(f64),
    /// An `entity`.
    Entity(EntityId),
    /// A `string`, or the name of an enum's variant.
    Text(Arc<str>),
    /// `bytes`, or an array or list of `u8`.
    Bytes(Arc<[u8]>),
    /// Any other array or list.
    List(Arc<[Value]>),
    /// A struct's members, or a component's fields.
    Struct(Arc<[(Arc<str>, Value)]>),
}

impl Value {
    /// A member of a struct.
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Struct(members) = self else { return None };
        members.iter().find(|it| *it.0 == *name).map(|it| &it.1)
    }

    /// It as a `T`, if it fits.
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        T::deserialize(self).ok()
    }

    /// The value at `share` of the way to `next`. Only floats have values in between.
    pub(super) fn blend(&self, next: &Self, share: f64) -> Self {
        match (self, next) {
            (Self::Float(from), Self::Float(to)) if (to - from).is_finite() => {
                Self::Float(from + (to - from) * share)
            }
            (Self::List(from), Self::List(to)) if from.len() == to.len() => {
                Self::List(from.iter().zip(&**to).map(|(from, to)| from.blend(to, share)).collect())
            }
            (Self::Struct(from), Self::Struct(_)) => {
                let blend = |(name, from): &(Arc<str>, Self)| {
                    (name.clone(), from.blend(next.get(name).unwrap_or(from), share))
                };
                Self::Struct(from.iter().map(blend).collect())
            }
            _ => self.clone(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => serializer.serialize_none(),
            Self::Bool(it) => it.serialize(serializer),
            Self::Signed(it) => it.serialize(serializer),
            Self::Unsigned(it) | Self::Entity(EntityId(it)) => it.serialize(serializer),
            Self::Float(it) => it.serialize(serializer),
            Self::Text(it) => serializer.serialize_str(it),
            Self::Bytes(it) => serializer.serialize_bytes(it),
            Self::List(it) => serializer.collect_seq(it.iter()),
            Self::Struct(it) => serializer.collect_map(it.iter().map(|(name, it)| (&**name, it))),
        }
    }
}

impl<'de> IntoDeserializer<'de, Error> for &'de Value {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Value {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Value::None => visitor.visit_none(),
            Value::Bool(it) => visitor.visit_bool(*it),
            Value::Signed(it) => visitor.visit_i64(*it),
            Value::Unsigned(it) | Value::Entity(EntityId(it)) => visitor.visit_u64(*it),
            Value::Float(it) => visitor.visit_f64(*it),
            Value::Text(it) => visitor.visit_borrowed_str(it),
            Value::Bytes(it) => visitor.visit_seq(SeqDeserializer::new(it.iter().copied())),
            Value::List(it) => visitor.visit_seq(SeqDeserializer::new(it.iter())),
            Value::Struct(it) => {
                visitor.visit_map(MapDeserializer::new(it.iter().map(|(name, it)| (&**name, it))))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if *self == Value::None { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Value::Text(variant) => visitor.visit_enum((&**variant).into_deserializer()),
            _ => self.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
