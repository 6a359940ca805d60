//! The frames of protocol 1, which assumes that all of them arrive. `docs/protocol-1.md` gives the format.

use super::{
    bits::BitWriter,
    sample::FrameSample,
    shapes::ShapeField,
    versions::{Version, Versions},
    view::{Needs, Sent, View},
};
use crate::data::replication::{
    SceneTime,
    plain::{write_value, write_varint, write_wrapped_value},
};

const FRAME: u8 = 1;
/// The most that stock clients take in a message.
pub(crate) const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Room for a frame's header, and a record's.
const HEADER_BYTES: usize = 64;
const MAX_RECORD_BYTES: usize = MAX_MESSAGE_BYTES - HEADER_BYTES;

/// What a record does to the entity under its handle.
#[derive(Clone, Copy)]
enum Kind {
    Change = 0,
    Whole = 1,
    Removal = 2,
}

struct Frames {
    header: Vec<u8>,
    done: Vec<Vec<u8>>,
    open: BitWriter,
    /// The start of the last record.
    head: Vec<u8>,
}

impl Frames {
    /// Begins a record, in another frame if this one has no room for its `bytes`.
    fn begin(&mut self, kind: Kind, handle: u32, bytes: usize) -> &mut BitWriter {
        self.head.clear();
        write_varint(u64::from(handle) << 2 | kind as u64, &mut self.head);
        if self.has_records() && self.open.len() / 8 + self.head.len() + bytes > MAX_MESSAGE_BYTES {
            let full = std::mem::replace(&mut self.open, BitWriter::after(self.header.clone()));
            self.done.push(full.into_bytes());
        }
        self.open.bytes(&self.head);
        &mut self.open
    }

    fn has_records(&self) -> bool {
        self.open.len() > 8 * self.header.len()
    }

    /// Writes an entity that is too large for a frame as a record for each field.
    fn write_by_field(&mut self, handle: u32, version: &Version, base: Option<&Version>) {
        for (place, field) in changed_fields(version, base).enumerate() {
            let (is_whole, mut record) = (base.is_none() && place == 0, Vec::new());
            if is_whole {
                record.extend(version.entity.0.to_le_bytes());
            }
            write_field(field, version, &mut record);
            record.push(0);
            let kind = if is_whole { Kind::Whole } else { Kind::Change };
            self.begin(kind, handle, record.len()).bytes(&record);
        }
    }
}

/// Sends what a view needs, as far as a frame has room. There are more frames only for what cannot
/// be put off or fitted into one, and none if `is_optional` and nothing has changed.
pub(super) fn write(
    (view, versions): (&mut View, &mut Versions),
    needs: &mut Needs,
    (time, last_input): (SceneTime, u32),
    is_optional: bool,
    mut sample: Option<&mut FrameSample>,
) -> Vec<Vec<u8>> {
    if is_optional && needs.removals.is_empty() && needs.updates.is_empty() {
        return Vec::new();
    }
    let mut header = vec![FRAME];
    for it in [time.tick, time.multiplier.into(), last_input.into()] {
        write_varint(it, &mut header);
    }
    let mut frames = Frames {
        open: BitWriter::after(header.clone()),
        header,
        done: Vec::new(),
        head: Vec::new(),
    };
    for &handle in &needs.removals {
        frames.begin(Kind::Removal, handle, 0);
        view.release(handle);
    }
    needs.sort_by_priority();
    for (place, &(handle, _)) in needs.updates.iter().enumerate() {
        let Some(entry) = view.get(handle) else { continue };
        let version = versions.version(entry.slot, entry.audience).clone();
        let base = entry.base_for(&version);
        let record =
            versions.record((entry.slot, entry.audience), base, 8 * MAX_RECORD_BYTES, write_record);
        let bytes = record.as_ref().map_or(MAX_RECORD_BYTES, |it| it.len() / 8);
        if place > 0
            && (!frames.done.is_empty() || frames.open.len() / 8 + bytes > MAX_RECORD_BYTES)
        {
            break;
        }
        if let Some(sample) = &mut sample {
            measure(&version, base, sample);
        }
        match record {
            Some(record) => {
                let kind = if base.is_some() { Kind::Change } else { Kind::Whole };
                frames.begin(kind, handle, bytes).append(&record);
            }
            None => frames.write_by_field(handle, &version, base),
        }
        entry.note_sent(Sent::Version(version.id), 0);
        entry.base = Some(version);
    }
    frames.done.push(frames.open.into_bytes());
    frames.done
}

fn changed_fields<'a>(
    version: &'a Version,
    base: Option<&'a Version>,
) -> impl Iterator<Item = &'a ShapeField> {
    version.shape.fields().filter(move |it| has_changed(it, version, base))
}

fn has_changed(field: &ShapeField, version: &Version, base: Option<&Version>) -> bool {
    base.is_none_or(|base| base.bytes[field.at.clone()] != version.bytes[field.at.clone()])
}

/// Adds the size of each component in a record to a sample.
fn measure(version: &Version, base: Option<&Version>, sample: &mut FrameSample) {
    let mut written = Vec::new();
    for part in &version.shape.parts {
        for field in part.fields.iter().filter(|it| has_changed(it, version, base)) {
            write_field(field, version, &mut written);
        }
        sample.add(part, 8 * written.len());
        written.clear();
    }
}

fn write_record(version: &Version, base: Option<&Version>, _limit: usize, out: &mut BitWriter) {
    let mut record = Vec::new();
    if base.is_none() {
        record.extend(version.entity.0.to_le_bytes());
    }
    for field in changed_fields(version, base) {
        write_field(field, version, &mut record);
    }
    record.push(0);
    out.bytes(&record);
}

fn write_field(
    ShapeField { field, number, at, .. }: &ShapeField,
    version: &Version,
    out: &mut Vec<u8>,
) {
    write_varint((*number).into(), out);
    match &field.ty {
        Some(ty) if field.is_wrapped() => write_wrapped_value(ty, &version.bytes[at.clone()], out),
        Some(ty) => write_value(ty, &version.bytes[at.clone()], out),
        None => {}
    }
}
