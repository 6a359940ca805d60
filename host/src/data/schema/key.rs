//! Values of fields as keys that sort as the values do.

use super::{FieldType, Scalar, conversion::Conversion, number::read_float};

/// Bytes in an order that is that of the values. No key of a type begins with another.
///
/// The first eight lie apart, so that a number or a short name needs no allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    head: u64,
    tail: Box<[u8]>,
}

#[derive(Default)]
struct KeyWriter {
    head: [u8; 8],
    len: usize,
    tail: Vec<u8>,
}

impl Key {
    /// `value` must be canonical.
    pub(crate) fn new(ty: &FieldType, value: &[u8]) -> Self {
        let mut writer = KeyWriter::default();
        writer.write(ty, value);
        Self { head: u64::from_be_bytes(writer.head), tail: writer.tail.into() }
    }

    /// The key of an `entity`.
    pub(crate) fn of_entity(entity: super::Entity) -> Self {
        Self { head: entity.0, ..Self::default() }
    }
}

/// Makes keys of a field's values as one view has them.
#[derive(Debug)]
pub(crate) struct KeyReader {
    view: FieldType,
    stored: FieldType,
    conversion: Conversion,
}

impl KeyReader {
    pub(crate) fn new(view: &FieldType, stored: &FieldType) -> Self {
        Self {
            view: view.clone(),
            stored: stored.clone(),
            conversion: Conversion::new(view, stored),
        }
    }

    /// `value` may be any bytes.
    pub(crate) fn read(&self, value: &[u8]) -> Result<Key, String> {
        let Self { view, stored, conversion } = self;
        if value.len() != view.size() {
            return Err(format!("it has {} bytes, but {view} takes {}", value.len(), view.size()));
        }
        let is_same = matches!(conversion, Conversion::Same);
        if is_same && view.is_plain() {
            return Ok(Key::new(stored, value));
        }
        let mut value = value.to_vec();
        view.canonicalise(&mut value)?;
        if is_same {
            return Ok(Key::new(stored, &value));
        }
        let mut wide = vec![0; stored.size()];
        conversion.widen(&value, &mut wide);
        Ok(Key::new(stored, &wide))
    }
}

impl KeyWriter {
    fn push(&mut self, byte: u8) {
        match self.head.get_mut(self.len) {
            Some(place) => *place = byte,
            None => self.tail.push(byte),
        }
        self.len += 1;
    }

    fn push_number(&mut self, number: u64, size: usize) {
        for &byte in &number.to_be_bytes()[8 - size..] {
            self.push(byte);
        }
    }

    fn write(&mut self, ty: &FieldType, value: &[u8]) {
        match ty {
            FieldType::Scalar(Scalar::F32 | Scalar::F64) => {
                // Adding zero makes the two zeros one. Every NaN is one key, and the greatest.
                let number = read_float(value) + 0.0;
                let flip = if number < 0.0 { u64::MAX } else { 1 << 63 };
                self.push_number(
                    if number.is_nan() { u64::MAX } else { number.to_bits() ^ flip },
                    8,
                );
            }
            FieldType::Scalar(scalar) => {
                let least = scalar.integer_range().unwrap_or_default().0;
                self.push_number((scalar.read_integer(value) - least) as u64, value.len());
            }
            FieldType::Enum(_) => self.push(value[0]),
            FieldType::Option(inner) => {
                self.push(value[0]);
                self.write(inner, &value[ty.align()..]);
            }
            FieldType::Struct(it) => {
                for member in &*it.members {
                    self.write(&member.ty, &value[member.span.clone()]);
                }
            }
            // UTF-8 has no byte 255, which leaves 0 for the end.
            FieldType::String(_) => {
                for &byte in ty.used_items(value) {
                    self.push(byte + 1);
                }
                self.push(0);
            }
            FieldType::Array(..) | FieldType::Bytes(_) | FieldType::List(..) => {
                let (item, is_bounded) = (ty.items().0, !matches!(ty, FieldType::Array(..)));
                for value in ty.used_items(value).chunks_exact(item.size()) {
                    if is_bounded {
                        self.push(1);
                    }
                    self.write(item, value);
                }
                if is_bounded {
                    self.push(0);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::encode_field, *};

    #[test]
    fn keys_sort_as_their_values_do() {
        for (ty, ascending) in [
            ("i16", json!([-32768, -1, 0, 1, 256, 32767])),
            ("u64", json!([0, 255, 256, u64::MAX])),
            ("f32", json!([-1e30, -1.5, 0.0, 1e-30, 2.0])),
            ("string<16>", json!(["", "a", "a\0", "aaaaaaaa", "aaaaaaaaa", "aaaaaaab", "é"])),
            ("list<u8, 3>", json!([[], [0], [0, 0], [1]])),
            ("option<i8>", json!([null, -128, 0])),
            ("struct{a: string<2>, b: i8}", json!([{"a": "x", "b": 9}, {"a": "xa", "b": -9}])),
        ] {
            let ty: FieldType = ty.parse().unwrap();
            let key = |value| {
                let mut bytes = vec![0; ty.size()];
                encode_field(&ty, value, &mut bytes).unwrap();
                Key::new(&ty, &bytes)
            };
            let keys: Vec<Key> = ascending.as_array().unwrap().iter().map(key).collect();
            assert!(keys.is_sorted_by(|a, b| a < b), "{ty}");
        }
        let float = |it: f32| Key::new(&"f32".parse().unwrap(), &it.to_le_bytes());
        assert_eq!((float(-0.0), float(-f32::NAN)), (float(0.0), float(f32::NAN)));
        assert!(float(f32::INFINITY) < float(f32::NAN));
    }
}
