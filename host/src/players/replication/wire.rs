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
    let item = ty.items().0;
    let items = match ty {
        FieldType::Scalar(_) => return out.extend_from_slice(stored),
        FieldType::Array(..) => stored,
        _ => {
            varint(stored_length(stored) as u64, out);
            &stored[ty.align()..][..stored_length(stored) * item.size()]
        }
    };
    match item {
        FieldType::Scalar(_) => out.extend_from_slice(items),
        _ => {
            for stored in items.chunks_exact(item.size()) {
                value(item, stored, out);
            }
        }
    }
}
