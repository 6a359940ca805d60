//! Which types can hold all values of others, so that a field can grow with no migration.

use super::{EnumType, FieldType, Scalar, StructType, type_text::MAX_NAMED_PARTS};

impl FieldType {
    /// Whether it can hold every value of `other`. Members and variants go by name.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Scalar(Scalar::F64), Self::Scalar(Scalar::F32)) => true,
            (Self::Scalar(wide), Self::Scalar(narrow)) => (wide.integer_range())
                .zip(narrow.integer_range())
                .is_some_and(|(wide, narrow)| wide.0 <= narrow.0 && narrow.1 <= wide.1),
            (Self::String(wide), Self::String(narrow))
            | (Self::Bytes(wide), Self::Bytes(narrow)) => wide >= narrow,
            (Self::Array(wide, more), Self::Array(narrow, fewer))
            | (Self::List(wide, more), Self::List(narrow, fewer)) => {
                more >= fewer && wide.covers(narrow)
            }
            (Self::Option(wide), Self::Option(narrow)) => wide.covers(narrow),
            (Self::Enum(wide), Self::Enum(narrow)) => {
                narrow.variants().all(|name| wide.place_of(name).is_some())
            }
            (Self::Struct(wide), Self::Struct(narrow)) => narrow
                .members()
                .all(|(name, ty)| wide.member(name).is_some_and(|it| it.ty.covers(ty))),
            _ => false,
        }
    }

    /// A variant of this stored type that `view` lacks, and the one that `view` reads it as.
    pub(crate) fn variant_unknown_to<'a>(&'a self, view: &'a Self) -> Option<(&'a str, &'a str)> {
        match (self, view) {
            (Self::Enum(stored), Self::Enum(view)) => {
                stored.variants().find(|it| view.place_of(it).is_none()).zip(view.variants().next())
            }
            (Self::Array(stored, _), Self::Array(view, _))
            | (Self::List(stored, _), Self::List(view, _))
            | (Self::Option(stored), Self::Option(view)) => stored.variant_unknown_to(view),
            (Self::Struct(stored), Self::Struct(view)) => {
                view.members().find_map(|(name, ty)| stored.member(name)?.ty.variant_unknown_to(ty))
            }
            _ => None,
        }
    }

    /// The narrowest type that covers both, if there is one. Where that is one of the two, views
    /// that have it need no conversion.
    pub(super) fn join(&self, other: &Self) -> Option<Self> {
        Some(match (self, other) {
            _ if self.covers(other) => self.clone(),
            _ if other.covers(self) => other.clone(),
            (Self::Array(a, m), Self::Array(b, n)) => Self::Array(a.join(b)?.into(), *m.max(n)),
            (Self::List(a, m), Self::List(b, n)) => Self::List(a.join(b)?.into(), *m.max(n)),
            (Self::Option(a), Self::Option(b)) => Self::Option(a.join(b)?.into()),
            (Self::Enum(a), Self::Enum(b)) => {
                let added = b.variants().filter(|name| a.place_of(name).is_none());
                let all: Vec<String> = a.variants().chain(added).map(String::from).collect();
                (all.len() <= MAX_NAMED_PARTS).then(|| Self::Enum(EnumType(all.into())))?
            }
            (Self::Struct(a), Self::Struct(b)) => {
                let added = b.members().filter(|(name, _)| a.member(name).is_none());
                let mut all = Vec::new();
                for (name, ty) in a.members().chain(added) {
                    all.push((name.to_owned(), ty.join(b.member(name).map_or(ty, |it| &it.ty))?));
                }
                (all.len() <= MAX_NAMED_PARTS).then(|| Self::Struct(StructType::new(all)))?
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_join_where_no_value_would_be_lost() {
        for (a, b, joined) in [
            ("u8", "i16", Some("i16")),
            ("f64", "f32", Some("f64")),
            ("list<u16, 2>", "list<u8, 4>", Some("list<u16, 4>")),
            ("enum{a, c}", "enum{a, b, c}", Some("enum{a, b, c}")),
            ("enum{a, b}", "enum{c, a}", Some("enum{a, b, c}")),
            (
                "struct{a: u8, b: u8}",
                "struct{c: f32, a: u16}",
                Some("struct{a: u16, b: u8, c: f32}"),
            ),
            ("u32", "i32", None),
            ("u8", "f64", None),
            ("u64", "entity", None),
            ("string<4>", "bytes<4>", None),
            ("struct{a: u8}", "struct{a: bool}", None),
        ] {
            let [a, b] = [a, b].map(|it| it.parse::<FieldType>().unwrap());
            assert_eq!(a.join(&b).map(|it| it.to_string()).as_deref(), joined);
        }
    }
}
