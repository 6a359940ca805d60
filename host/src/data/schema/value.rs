//! Rows as JSON, for settings, injected events and inspection.

use serde_json::Value;

use super::{Entity, FieldType, Layout, Scalar, number::read_float};
use crate::util::text::{printable, suggest};

impl Layout {
    pub(crate) fn decode(&self, row: &[u8]) -> Value {
        let fields = self.fields.iter();
        fields
            .map(|field| (field.name.clone(), decode_field(&field.ty, &row[field.span()])))
            .collect()
    }

    /// One stored row from an object. Fields that it leaves out take their defaults.
    pub(crate) fn encode(&self, object: &Value) -> Result<Vec<u8>, String> {
        self.encode_over(self.defaults.clone(), object)
    }

    /// One stored row from its fields' bytes: a whole scalar, or the contents of a string or bytes,
    /// of which as much is kept as fits.
    pub(crate) fn assemble(&self, values: &[(&str, &[u8])]) -> Vec<u8> {
        let mut row = self.defaults.clone();
        for (field, bytes) in
            values.iter().filter_map(|&(name, bytes)| Some((self.field(name)?, bytes)))
        {
            let (out, mut bytes) = (&mut row[field.span()], bytes);
            if matches!(field.ty, FieldType::Scalar(_)) {
                out.copy_from_slice(bytes);
                continue;
            }
            bytes = &bytes[..bytes.len().min(field.ty.items().1)];
            if matches!(field.ty, FieldType::String(_)) {
                bytes = bytes.utf8_chunks().next().map_or(&[], |whole| whole.valid().as_bytes());
            }
            out[..4].copy_from_slice(&(bytes.len() as u32).to_le_bytes());
            out[4..][..bytes.len()].copy_from_slice(bytes);
        }
        row
    }

    /// A stored row with the object's fields written over it.
    pub(crate) fn encode_over(&self, mut row: Vec<u8>, object: &Value) -> Result<Vec<u8>, String> {
        let Value::Object(object) = object else {
            return Err(format!("`{}` takes an object of its fields", self.name));
        };
        for (name, value) in object {
            let Some(field) = self.field(name) else {
                let (shown, remedy) = (printable(name, 80), suggest(name, self.field_names()));
                return Err(format!("`{}` has no field `{shown}`; {remedy}", self.name));
            };
            encode_field(&field.ty, value, &mut row[field.span()])
                .map_err(|why| format!("field `{name}` of `{}`: {why}", self.name))?;
        }
        Ok(row)
    }
}

pub(crate) fn decode_field(ty: &FieldType, bytes: &[u8]) -> Value {
    // As text, since ids use more bits than a JavaScript number has.
    decode_portable(ty, bytes, &|entity| entity.to_string().into())
}

/// A value for another world, in which `id` stands in for each entity.
pub(crate) fn decode_portable(ty: &FieldType, bytes: &[u8], id: &dyn Fn(Entity) -> Value) -> Value {
    let decode_field = |ty, bytes| decode_portable(ty, bytes, id);
    match ty {
        FieldType::Scalar(Scalar::Entity) => id(bytemuck::pod_read_unaligned(bytes)),
        FieldType::Scalar(scalar) => decode_scalar(*scalar, bytes),
        FieldType::Enum(it) => it.0[usize::from(bytes[0])].clone().into(),
        FieldType::Option(_) if bytes[0] == 0 => Value::Null,
        FieldType::Option(value) => decode_field(value, &bytes[ty.align()..]),
        FieldType::Struct(it) => (it.members.iter())
            .map(|it| (it.name.clone(), decode_field(&it.ty, &bytes[it.span.clone()])))
            .collect(),
        FieldType::String(_) => String::from_utf8_lossy(ty.used_items(bytes)).into(),
        FieldType::Array(..) | FieldType::Bytes(_) | FieldType::List(..) => {
            let item = ty.items().0;
            ty.used_items(bytes)
                .chunks_exact(item.size())
                .map(|it| decode_field(item, it))
                .collect()
        }
    }
}

fn decode_scalar(scalar: Scalar, bytes: &[u8]) -> Value {
    match scalar {
        Scalar::Bool => (bytes[0] != 0).into(),
        Scalar::U64 => (scalar.read_integer(bytes) as u64).into(),
        Scalar::F32 | Scalar::F64 => match read_float(bytes) {
            number if number.is_finite() => number.into(),
            number => number.to_string().into(),
        },
        _ => (scalar.read_integer(bytes) as i64).into(),
    }
}

/// Writes the canonical bytes of a value over another's. Members of a struct that it leaves out stay.
pub(crate) fn encode_field(ty: &FieldType, value: &Value, out: &mut [u8]) -> Result<(), String> {
    encode(ty, value, out, false)
}

/// Like [`encode_field`], and takes all that an earlier world could have held: floats that are not
/// finite, and arrays that have since grown.
pub(crate) fn encode_portable(ty: &FieldType, value: &Value, out: &mut [u8]) -> Result<(), String> {
    encode(ty, value, out, true)
}

fn encode(ty: &FieldType, value: &Value, out: &mut [u8], is_portable: bool) -> Result<(), String> {
    let encode_field = |ty, value, out: &mut [u8]| encode(ty, value, out, is_portable);
    let encode_items = |item: &FieldType, values: &[Value], out: &mut [u8]| {
        let mut slots = values.iter().zip(out.chunks_exact_mut(item.size()));
        slots.try_for_each(|(value, slot)| encode(item, value, slot, is_portable))
    };
    let mismatch = || {
        format!(
            "{} does not fit {}",
            printable(&value.to_string(), 60),
            printable(&ty.to_string(), 200)
        )
    };
    match (ty, value) {
        (FieldType::Scalar(Scalar::F32), Value::String(text)) if is_portable => {
            out.copy_from_slice(&text.parse::<f32>().map_err(|_| mismatch())?.to_le_bytes());
        }
        (FieldType::Scalar(Scalar::F64), Value::String(text)) if is_portable => {
            out.copy_from_slice(&text.parse::<f64>().map_err(|_| mismatch())?.to_le_bytes());
        }
        (FieldType::Scalar(scalar), _) => {
            let bits = scalar_bits(*scalar, out.len(), value).ok_or_else(mismatch)?;
            out.copy_from_slice(&bits.to_le_bytes()[..out.len()]);
        }
        (FieldType::Enum(it), Value::String(name)) => {
            out[0] = it.place_of(name).ok_or_else(|| {
                format!(
                    "it has no variant `{}`; {}",
                    printable(name, 80),
                    suggest(name, it.variants())
                )
            })?;
        }
        (FieldType::Option(_), Value::Null) => out.fill(0),
        (FieldType::Option(inner), _) => {
            out[0] = 1;
            encode_field(inner, value, &mut out[ty.align()..])?;
        }
        (FieldType::Struct(it), Value::Object(object)) => {
            for (name, value) in object {
                let member = it.member(name).ok_or_else(|| {
                    let remedy = suggest(name, it.members().map(|it| it.0));
                    format!("it has no member `{}`; {remedy}", printable(name, 80))
                })?;
                encode_field(&member.ty, value, &mut out[member.span.clone()])
                    .map_err(|why| format!("in `{name}`, {why}"))?;
            }
        }
        (FieldType::String(capacity) | FieldType::Bytes(capacity), Value::String(text))
            if text.len() <= *capacity as usize =>
        {
            begin_bounded(ty, text.len(), out)[..text.len()].copy_from_slice(text.as_bytes());
        }
        (FieldType::Array(item, count), Value::Array(items))
            if items.len() == *count as usize || (is_portable && items.len() < *count as usize) =>
        {
            encode_items(item, items, out)?;
        }
        (FieldType::Bytes(capacity) | FieldType::List(_, capacity), Value::Array(items))
            if items.len() <= *capacity as usize =>
        {
            encode_items(ty.items().0, items, begin_bounded(ty, items.len(), out))?;
        }
        _ => return Err(mismatch()),
    }
    Ok(())
}

/// Gives a string, bytes or list its length, and gives the room for its items, zeroed.
fn begin_bounded<'a>(ty: &FieldType, length: usize, out: &'a mut [u8]) -> &'a mut [u8] {
    out.fill(0);
    out[..4].copy_from_slice(&(length as u32).to_le_bytes());
    &mut out[ty.align()..]
}

fn scalar_bits(scalar: Scalar, size: usize, value: &Value) -> Option<u64> {
    let unused = 64 - 8 * size;
    match scalar {
        Scalar::Bool => value.as_bool().map(u64::from),
        Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64 => {
            value.as_u64().filter(|&n| n << unused >> unused == n)
        }
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
            value.as_i64().filter(|&n| n << unused >> unused == n).map(|n| n as u64)
        }
        Scalar::F32 => {
            Some(value.as_f64()? as f32).filter(|n| n.is_finite()).map(|n| n.to_bits().into())
        }
        Scalar::F64 => value.as_f64().map(f64::to_bits),
        Scalar::Entity => value.as_u64().or_else(|| value.as_str()?.parse().ok()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::View, *};

    fn layout() -> Layout {
        let view = View::event("e")
            .define("small", -1i8)
            .define("at", [0f32; 2])
            .define("who", super::super::Entity::NONE)
            .define_as("tags", "list<string<4>, 2>".parse().unwrap())
            .define_as("gear", "struct{slot: enum{head, hand}, gem: option<u8>}".parse().unwrap());
        Layout::of_view(&view)
    }

    #[test]
    fn values_round_trip_and_missing_fields_take_defaults() {
        let given = json!({"at": [1.5, -2.0], "who": "281474976710657", "tags": ["é", "abcd"]});
        let mut expected = given.clone();
        expected["small"] = json!(-1);
        expected["gear"] = json!({"slot": "head", "gem": null});
        assert_eq!(layout().decode(&layout().encode(&given).unwrap()), expected);
    }

    #[test]
    fn values_that_do_not_fit_are_refused_by_field() {
        for (given, complaint) in [
            (json!({"small": 128}), "field `small` of `e`: 128 does not fit i8"),
            (json!({"at": [1]}), "[1] does not fit [f32; 2]"),
            (json!({"at": [1e300, 0]}), "does not fit f32"),
            (json!({"tags": ["abcde"]}), "\"abcde\" does not fit string<4>"),
            (json!({"smal": 1}), "did you mean `small`?"),
            (
                json!({"gear": {"slot": "hnad"}}),
                "in `slot`, it has no variant `hnad`; did you mean `hand`?",
            ),
            (json!({"gear": {"gme": 1}}), "did you mean `gem`?"),
            (json!(3), "takes an object"),
        ] {
            let error = layout().encode(&given).unwrap_err();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
