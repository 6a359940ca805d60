//! Values as whole bytes, which is how protocol 1 sends fields and how clients send commands.

use serde_json::Value;

use crate::data::schema::{FieldType, Scalar, decode_field, read_float, stored_length};

pub(crate) fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(crate) fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..63).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// A stored value without its padding and unused room.
pub(crate) fn write_value(ty: &FieldType, stored: &[u8], out: &mut Vec<u8>) {
    match ty {
        FieldType::Scalar(_) | FieldType::Enum(_) => out.extend_from_slice(stored),
        FieldType::Option(inner) => {
            out.push(stored[0]);
            if stored[0] != 0 {
                write_value(inner, &stored[ty.align()..], out);
            }
        }
        FieldType::Struct(it) => {
            for member in &*it.members {
                write_value(&member.ty, &stored[member.span.clone()], out);
            }
        }
        FieldType::Array(item, _) => write_values(item, stored, out),
        FieldType::String(_) | FieldType::Bytes(_) | FieldType::List(..) => {
            write_varint(stored_length(stored) as u64, out);
            write_values(ty.items().0, ty.used_items(stored), out);
        }
    }
}

/// A value after a count of its bytes.
pub(crate) fn write_wrapped_value(ty: &FieldType, stored: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    write_value(ty, stored, out);
    let end = out.len();
    write_varint((end - start) as u64, out);
    out[start..].rotate_left(end - start);
}

fn write_values(ty: &FieldType, stored: &[u8], out: &mut Vec<u8>) {
    if matches!(ty, FieldType::Scalar(_)) {
        return out.extend_from_slice(stored);
    }
    for stored in stored.chunks_exact(ty.size()) {
        write_value(ty, stored, out);
    }
}

/// A client's value, unless it is unsound. A float must be finite, as NaN passes every comparison
/// that a game guards itself with.
pub(crate) fn read_value(ty: &FieldType, bytes: &mut &[u8]) -> Option<Value> {
    Some(match ty {
        FieldType::Scalar(scalar) => {
            let raw = bytes.split_off(..ty.size())?;
            let is_sound = match scalar {
                Scalar::Bool => raw[0] <= 1,
                Scalar::F32 | Scalar::F64 => read_float(raw).is_finite(),
                _ => true,
            };
            is_sound.then(|| decode_field(ty, raw))?
        }
        FieldType::Enum(it) => it.variants().nth((*bytes.split_off_first()?).into())?.into(),
        FieldType::Option(inner) => match bytes.split_off_first()? {
            0 => Value::Null,
            1 => read_value(inner, bytes)?,
            _ => return None,
        },
        FieldType::Struct(it) => {
            let members = it.members().map(|(name, ty)| Some((name, read_value(ty, bytes)?)));
            members.collect::<Option<_>>()?
        }
        FieldType::Array(item, count) => {
            (0..*count).map(|_| read_value(item, bytes)).collect::<Option<_>>()?
        }
        FieldType::String(_) | FieldType::Bytes(_) | FieldType::List(..) => {
            let (item, capacity) = ty.items();
            let count = read_varint(bytes).filter(|&it| it <= capacity as u64)? as usize;
            match ty {
                FieldType::String(_) => str::from_utf8(bytes.split_off(..count)?).ok()?.into(),
                _ => (0..count).map(|_| read_value(item, bytes)).collect::<Option<_>>()?,
            }
        }
    })
}
