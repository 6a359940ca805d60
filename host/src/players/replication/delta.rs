//! Values as their differences from earlier ones, for protocol 2.

use super::bits::BitWriter;
use crate::data::schema::{Entity, FieldType, Scalar, read_float, stored_length};

/// The most steps of a precision that a float has. Differences then fit a JavaScript number.
const MAX_STEPS: f64 = (1u64 << 50) as f64;
/// Items that are compared at once, as most of a large array stays the same.
const BLOCK_ITEMS: usize = 64;

/// How the values of one field are compared and written.
#[derive(Clone, Copy)]
pub(super) struct Delta {
    pub precision: Option<f64>,
    /// Writing may stop once the writer holds more bits than this.
    pub limit: usize,
}

/// NaN counts as 0.
#[inline]
fn steps(stored: &[u8], precision: f64) -> i64 {
    (read_float(stored) / precision).clamp(-MAX_STEPS, MAX_STEPS).round() as i64
}

#[inline]
fn write_difference(difference: i64, out: &mut BitWriter) {
    out.number((difference << 1 ^ difference >> 63) as u64, 4);
}

#[inline]
fn read_bits(stored: &[u8]) -> u64 {
    stored.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub(super) fn write_entity(Entity(id): Entity, out: &mut BitWriter) {
    // Players have the last lane, which the wrap makes the shortest.
    out.number(((id >> 48) as u16).wrapping_add(1).into(), 2);
    out.number(id << 16 >> 16, 12);
}

impl Delta {
    /// Whether a client would see a difference between two stored values.
    #[inline]
    pub(super) fn differs(self, ty: &FieldType, old: &[u8], new: &[u8]) -> bool {
        old != new && self.precision.is_none_or(|step| self.differs_by_a_step(step, ty, old, new))
    }

    fn differs_by_a_step(self, step: f64, ty: &FieldType, old: &[u8], new: &[u8]) -> bool {
        match ty {
            FieldType::Scalar(Scalar::F32 | Scalar::F64) => steps(old, step) != steps(new, step),
            FieldType::Option(inner) => {
                old[0] != new[0] || self.differs(inner, &old[ty.align()..], &new[ty.align()..])
            }
            FieldType::Struct(it) => it.members.iter().any(|member| {
                self.differs(&member.ty, &old[member.span.clone()], &new[member.span.clone()])
            }),
            FieldType::Array(item, _) | FieldType::List(item, _) => {
                let (old, new) = (ty.used_items(old), ty.used_items(new));
                old.len() != new.len() || self.next_change(item, old, new, 0).is_some()
            }
            _ => true,
        }
    }

    /// The first item from `start` on that differs.
    fn next_change(self, item: &FieldType, old: &[u8], new: &[u8], start: usize) -> Option<usize> {
        let size = item.size();
        let blocks = [old, new].map(|it| it[start * size..].chunks(BLOCK_ITEMS * size));
        let [old, new] = blocks;
        old.zip(new).enumerate().filter(|(_, (old, new))| old != new).find_map(
            |(block, (old, new))| {
                let mut items = old.chunks(size).zip(new.chunks(size));
                let place = items.position(|(old, new)| self.differs(item, old, new))?;
                Some(start + block * BLOCK_ITEMS + place)
            },
        )
    }

    /// Writes a bit that says whether a value has changed, and if so the value.
    #[inline]
    pub(super) fn write_if_changed(
        self,
        ty: &FieldType,
        old: &[u8],
        new: &[u8],
        out: &mut BitWriter,
    ) {
        let differs = self.differs(ty, old, new);
        out.flag(differs);
        if differs {
            self.write(ty, old, new, out);
        }
    }

    /// Stored values are zero where they hold nothing, so `old` always serves as the earlier value.
    pub(super) fn write(self, ty: &FieldType, old: &[u8], new: &[u8], out: &mut BitWriter) {
        match ty {
            FieldType::Scalar(scalar) => self.write_scalar(*scalar, old, new, out),
            FieldType::Enum(it) => {
                out.bits(new[0].into(), it.variants().count().next_power_of_two().ilog2() as usize);
            }
            FieldType::Option(inner) => {
                out.flag(new[0] != 0);
                if new[0] != 0 {
                    self.write(inner, &old[ty.align()..], &new[ty.align()..], out);
                }
            }
            FieldType::Struct(it) => {
                for member in &*it.members {
                    let span = || member.span.clone();
                    self.write_if_changed(&member.ty, &old[span()], &new[span()], out);
                }
            }
            FieldType::String(_) => {
                out.number(stored_length(new) as u64, 3);
                out.bytes(ty.used_items(new));
            }
            FieldType::Array(item, _) => self.write_items(item, old, new, out),
            FieldType::Bytes(_) | FieldType::List(..) => {
                out.number(stored_length(new) as u64, 3);
                let items = ty.used_items(new);
                self.write_items(ty.items().0, &old[ty.align()..][..items.len()], items, out);
            }
        }
    }

    #[inline]
    fn write_scalar(self, scalar: Scalar, old: &[u8], new: &[u8], out: &mut BitWriter) {
        match (scalar, self.precision) {
            (Scalar::Bool, _) => out.flag(new[0] != 0),
            (Scalar::Entity, _) => write_entity(Entity(read_bits(new)), out),
            (Scalar::F32 | Scalar::F64, Some(step)) => {
                write_difference(steps(new, step) - steps(old, step), out);
            }
            (Scalar::U8 | Scalar::I8 | Scalar::F32 | Scalar::F64, _) => {
                out.bits(read_bits(new), 8 * new.len());
            }
            _ => {
                let unused = 64 - 8 * new.len();
                let difference = read_bits(new).wrapping_sub(read_bits(old));
                write_difference((difference << unused) as i64 >> unused, out);
            }
        }
    }

    fn write_items(self, item: &FieldType, old: &[u8], new: &[u8], out: &mut BitWriter) {
        let (size, mut end) = (item.size(), 0);
        while let Some(start) = self.next_change(item, old, new, end) {
            let items = old[start * size..].chunks(size).zip(new[start * size..].chunks(size));
            // Each takes a bit at least, so this many are sure to pass the limit.
            let run = items.take_while(|(old, new)| self.differs(item, old, new)).take(self.limit);
            let count = run.clone().count();
            out.number(count as u64, 0);
            out.number((start - end) as u64, 0);
            for (old, new) in run {
                self.write(item, old, new, out);
                if out.len() > self.limit {
                    return;
                }
            }
            end = start + count;
        }
        out.number(0, 0);
    }
}
