//! Values between a view's type and the wider one that is stored.
//!
//! The view sees the nearest value that it can hold. Whatever it writes back as it saw it keeps
//! its stored value, so a plugin that is older than a widening destroys nothing by passing over it.

use std::ops::Range;

use super::{
    FieldType, Scalar, field_type::stored_length, list_edits::ListEdit, number::read_float,
};

/// Where something lies in a view's value and in a stored one, and how it converts.
#[derive(Debug)]
pub(super) struct Part {
    pub view: Range<usize>,
    pub stored: Range<usize>,
    pub conversion: Conversion,
}

/// Where the items of an array, string, bytes or list lie in its value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Items {
    start: usize,
    size: usize,
    capacity: usize,
}

impl Items {
    fn of(ty: &FieldType) -> Self {
        let (item, capacity) = ty.items();
        let start = if matches!(ty, FieldType::Array(..)) { 0 } else { ty.align() };
        Self { start, size: item.size(), capacity }
    }

    fn of_list(self, list: &[u8]) -> Vec<&[u8]> {
        (0..stored_length(list)).map(|n| &list[self.span(n)]).collect()
    }

    fn span(self, index: usize) -> Range<usize> {
        self.start + index * self.size..self.start + (index + 1) * self.size
    }
}

/// All values that it is given must be canonical.
#[derive(Debug)]
pub(super) enum Conversion {
    Same,
    Integer {
        view: Scalar,
        stored: Scalar,
    },
    /// An `f32` that is stored as an `f64`.
    Float,
    /// Each has the place of a variant in the other type. One that the view lacks is its first.
    Enum {
        to_stored: Box<[u8]>,
        to_view: Box<[u8]>,
    },
    /// A string or bytes.
    Text {
        capacity: usize,
        is_utf8: bool,
    },
    Array {
        view: Items,
        stored: Items,
        item: Box<Self>,
    },
    List {
        view: Items,
        stored: Items,
        item: Box<Self>,
    },
    Struct(Vec<Part>),
    Option(Box<Part>),
}

fn set_length(value: &mut [u8], length: usize) {
    value[..4].copy_from_slice(&(length as u32).to_le_bytes());
}

fn write_text(out: &mut [u8], text: &[u8]) {
    out.fill(0);
    set_length(out, text.len());
    out[4..][..text.len()].copy_from_slice(text);
}

impl Conversion {
    /// `stored` must cover `view`.
    pub(super) fn new(view: &FieldType, stored: &FieldType) -> Self {
        use FieldType as T;
        let items = || (Items::of(view), Items::of(stored));
        match (view, stored) {
            _ if view == stored => Self::Same,
            (T::Scalar(Scalar::F32), _) => Self::Float,
            (&T::Scalar(view), &T::Scalar(stored)) => Self::Integer { view, stored },
            (T::Enum(view), T::Enum(stored)) => Self::Enum {
                to_stored: view.variants().map(|it| stored.place_of(it).unwrap_or(0)).collect(),
                to_view: stored.variants().map(|it| view.place_of(it).unwrap_or(0)).collect(),
            },
            (T::Array(a, _), T::Array(b, _)) => {
                Self::Array { view: items().0, stored: items().1, item: Self::new(a, b).into() }
            }
            (T::List(a, _), T::List(b, _)) => {
                Self::List { view: items().0, stored: items().1, item: Self::new(a, b).into() }
            }
            (T::Option(a), T::Option(b)) => Self::Option(Box::new(Part {
                view: view.align()..view.size(),
                stored: stored.align()..stored.size(),
                conversion: Self::new(a, b),
            })),
            (T::Struct(view), T::Struct(stored)) => {
                let pairs =
                    view.members.iter().filter_map(|it| Some((it, stored.member(&it.name)?)));
                let parts = pairs.map(|(view, stored)| Part {
                    view: view.span.clone(),
                    stored: stored.span.clone(),
                    conversion: Self::new(&view.ty, &stored.ty),
                });
                Self::Struct(parts.collect())
            }
            _ => Self::Text { capacity: view.items().1, is_utf8: matches!(view, T::String(_)) },
        }
    }

    /// Writes what the view sees of a stored value over zeros.
    pub(super) fn narrow(&self, value: &[u8], out: &mut [u8]) {
        match self {
            Self::Same => out.copy_from_slice(value),
            Self::Integer { view, stored } => {
                let (least, most) = view.integer_range().unwrap_or_default();
                let nearest = stored.read_integer(value).clamp(least, most);
                out.copy_from_slice(&nearest.to_le_bytes()[..out.len()]);
            }
            Self::Float => out.copy_from_slice(&(read_float(value) as f32).to_le_bytes()),
            Self::Enum { to_view, .. } => out[0] = to_view[usize::from(value[0])],
            &Self::Text { capacity, is_utf8 } => {
                let text = &value[4..][..stored_length(value).min(capacity)];
                let whole = text.utf8_chunks().next().filter(|_| is_utf8);
                write_text(out, whole.map_or(text, |it| it.valid().as_bytes()));
            }
            Self::Array { view, stored, item } | Self::List { view, stored, item } => {
                let mut count = view.capacity;
                if matches!(self, Self::List { .. }) {
                    count = count.min(stored_length(value));
                    set_length(out, count);
                }
                for n in 0..count {
                    item.narrow(&value[stored.span(n)], &mut out[view.span(n)]);
                }
            }
            Self::Struct(parts) => {
                for part in parts {
                    part.narrow(value, out);
                }
            }
            Self::Option(_) if value[0] == 0 => {}
            Self::Option(part) => {
                out[0] = 1;
                part.narrow(value, out);
            }
        }
    }

    /// Writes a view's value over a stored one. Members that the view lacks stay, other than in a list.
    pub(super) fn widen(&self, value: &[u8], out: &mut [u8]) {
        match self {
            Self::Same => out.copy_from_slice(value),
            Self::Integer { view, .. } => {
                out.copy_from_slice(&view.read_integer(value).to_le_bytes()[..out.len()]);
            }
            Self::Float => out.copy_from_slice(&read_float(value).to_le_bytes()),
            Self::Enum { to_stored, .. } => out[0] = to_stored[usize::from(value[0])],
            Self::Text { .. } => write_text(out, &value[4..][..stored_length(value)]),
            Self::Array { view, stored, item } | Self::List { view, stored, item } => {
                let mut count = view.capacity;
                if matches!(self, Self::List { .. }) {
                    count = stored_length(value);
                    out.fill(0);
                    set_length(out, count);
                }
                for n in 0..count {
                    item.widen(&value[view.span(n)], &mut out[stored.span(n)]);
                }
            }
            Self::Struct(parts) => {
                for part in parts {
                    part.widen(value, out);
                }
            }
            Self::Option(_) if value[0] == 0 => out.fill(0),
            Self::Option(part) => {
                out[0] = 1;
                part.widen(value, out);
            }
        }
    }

    /// Like [`Self::widen`], for only the parts of `value` that differ from what the view had `seen`.
    pub(super) fn merge(&self, value: &[u8], seen: &[u8], out: &mut [u8]) {
        match self {
            _ if value == seen => {}
            Self::Struct(parts) => {
                for part in parts {
                    part.merge(value, seen, out);
                }
            }
            Self::Option(part) if value[0] == seen[0] => part.merge(value, seen, out),
            Self::Array { view, stored, item } => {
                for n in 0..view.capacity {
                    item.merge(&value[view.span(n)], &seen[view.span(n)], &mut out[stored.span(n)]);
                }
            }
            Self::List { view, stored, item } => {
                let (old, count) = (out.to_vec(), stored_length(value));
                out.fill(0);
                let members = match &**item {
                    Self::Struct(parts) => parts.iter().map(|it| it.view.clone()).collect(),
                    _ => std::iter::once(0..view.size).collect(),
                };
                let edit =
                    ListEdit { seen: view.of_list(seen), written: view.of_list(value), members };
                for (n, origin) in edit.origins().into_iter().enumerate() {
                    let (new, out) = (&value[view.span(n)], &mut out[stored.span(n)]);
                    match origin {
                        Some(origin) => {
                            out.copy_from_slice(&old[stored.span(origin)]);
                            item.merge(new, &seen[view.span(origin)], out);
                        }
                        None => item.widen(new, out),
                    }
                }
                // The items that were past the view's capacity follow.
                let unseen = stored_length(seen)..stored_length(&old);
                set_length(out, count + unseen.len());
                for (n, origin) in (count..).zip(unseen) {
                    out[stored.span(n)].copy_from_slice(&old[stored.span(origin)]);
                }
            }
            _ => self.widen(value, out),
        }
    }
}

impl Part {
    pub(super) fn narrow(&self, value: &[u8], out: &mut [u8]) {
        self.conversion.narrow(&value[self.stored.clone()], &mut out[self.view.clone()]);
    }

    fn widen(&self, value: &[u8], out: &mut [u8]) {
        self.conversion.widen(&value[self.view.clone()], &mut out[self.stored.clone()]);
    }

    fn merge(&self, value: &[u8], seen: &[u8], out: &mut [u8]) {
        let Self { view, stored, conversion } = self;
        conversion.merge(&value[view.clone()], &seen[view.clone()], &mut out[stored.clone()]);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{
        super::value::{decode_field, encode_field},
        *,
    };

    /// What a view sees of a stored value, and what is stored once it has written `written`.
    fn pass(view: &str, stored: &str, value: Value, written: Value) -> (Value, Value) {
        let [view, stored] = [view, stored].map(|it| it.parse::<FieldType>().unwrap());
        let bytes = |ty: &FieldType, value: &Value| {
            let mut bytes = vec![0; ty.size()];
            encode_field(ty, value, &mut bytes).unwrap();
            bytes
        };
        let (conversion, mut value) = (Conversion::new(&view, &stored), bytes(&stored, &value));
        let mut seen = vec![0; view.size()];
        conversion.narrow(&value, &mut seen);
        conversion.merge(&bytes(&view, &written), &seen, &mut value);
        assert_eq!(value, bytes(&stored, &decode_field(&stored, &value)), "it is canonical");
        (decode_field(&view, &seen), decode_field(&stored, &value))
    }

    #[test]
    fn a_view_sees_the_nearest_value_and_keeps_what_it_leaves_alone() {
        for (view, stored, value, seen) in [
            ("u8", "i32", json!(-5), json!(0)),
            ("i8", "i64", json!(1000), json!(127)),
            ("f32", "f64", json!(0.1), json!(0.1f32)),
            ("string<3>", "string<8>", json!("aéé"), json!("aé")),
            ("string<2>", "string<8>", json!("aé"), json!("a")),
            ("enum{b, a}", "enum{a, b, c}", json!("c"), json!("b")),
            ("option<u8>", "option<u64>", json!(300), json!(255)),
            ("[u8; 1]", "[u16; 2]", json!([256, 7]), json!([255])),
            ("list<u8, 2>", "list<u8, 9>", json!([1, 2, 3]), json!([1, 2])),
        ] {
            assert_eq!(pass(view, stored, value.clone(), seen.clone()), (seen, value));
        }
        assert_eq!(pass("i8", "i64", json!(1000), json!(-3)).1, json!(-3));
        assert_eq!(pass("option<u8>", "option<u64>", json!(300), json!(null)).1, json!(null));
    }

    #[test]
    fn the_items_of_a_list_keep_what_the_view_cannot_see_wherever_they_move() {
        let view = "list<struct{kind: enum{sword, bow}, count: u8}, 3>";
        let stored = "list<struct{kind: enum{sword, bow, wand}, count: u8, wear: u8}, 5>";
        let old = |kind, count| json!({"kind": kind, "count": count});
        let new = |kind, count, wear| json!({"kind": kind, "count": count, "wear": wear});
        let bag =
            json!([new("bow", 1, 7), new("wand", 2, 8), new("sword", 3, 9), new("wand", 4, 6)]);

        let without_the_bow = json!([old("sword", 2), old("sword", 3)]);
        assert_eq!(
            pass(view, stored, bag.clone(), without_the_bow).1,
            json!([new("wand", 2, 8), new("sword", 3, 9), new("wand", 4, 6)])
        );
        let and_with_the_next_used = json!([old("sword", 0), old("sword", 3)]);
        assert_eq!(
            pass(view, stored, bag.clone(), and_with_the_next_used).1,
            json!([new("wand", 0, 8), new("sword", 3, 9), new("wand", 4, 6)])
        );
        let with_one_used = json!([old("bow", 1), old("sword", 1), old("sword", 3)]);
        assert_eq!(
            pass(view, stored, bag, with_one_used).1,
            json!([new("bow", 1, 7), new("wand", 1, 8), new("sword", 3, 9), new("wand", 4, 6)])
        );
    }
}
