//! The bytes of a frame.

use crate::data::schema::{FieldType, stored_length};

pub(super) const FRAME: u8 = 1;

/// What a record does to the entity under its handle.
#[derive(Clone, Copy)]
pub(super) enum Record {
    Change = 0,
    Whole = 1,
    Remove = 2,
}

impl Record {
    pub(super) fn begin(self, handle: u32, out: &mut Vec<u8>) {
        varint(u64::from(handle) << 2 | self as u64, out);
    }
}

pub(super) fn varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

/// A stored value without its padding and unused room.
pub(super) fn value(ty: &FieldType, stored: &[u8], out: &mut Vec<u8>) {
    match ty {
        FieldType::Scalar(_) | FieldType::Enum(_) => out.extend_from_slice(stored),
        FieldType::Option(inner) => {
            out.push(stored[0]);
            if stored[0] != 0 {
                value(inner, &stored[ty.align()..], out);
            }
        }
        FieldType::Struct(it) => {
            for member in &*it.members {
                value(&member.ty, &stored[member.span.clone()], out);
            }
        }
        FieldType::Array(item, _) => values(item, stored, out),
        FieldType::String(_) | FieldType::Bytes(_) | FieldType::List(..) => {
            varint(stored_length(stored) as u64, out);
            values(ty.items().0, ty.used_items(stored), out);
        }
    }
}

/// A value after a count of its bytes.
pub(super) fn wrapped_value(ty: &FieldType, stored: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    value(ty, stored, out);
    let end = out.len();
    varint((end - start) as u64, out);
    out[start..].rotate_left(end - start);
}

fn values(ty: &FieldType, stored: &[u8], out: &mut Vec<u8>) {
    if matches!(ty, FieldType::Scalar(_)) {
        return out.extend_from_slice(stored);
    }
    for stored in stored.chunks_exact(ty.size()) {
        value(ty, stored, out);
    }
}
