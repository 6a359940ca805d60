//! Measures which components one client's frame is made of.
//!
//! Records are encoded once and shared, and do not say where a component's bits end. So a sample
//! encodes them again, and frames that are not sampled pay nothing.

use super::{
    bits::BitWriter,
    records::{Content, Record, UsualRun, write_part},
    shapes::ShapePart,
    versions::{Version, Versions},
    view::View,
};

#[derive(Default)]
pub(crate) struct FrameSample {
    /// By the part's place in the schema.
    bits: Vec<u64>,
}

impl FrameSample {
    /// Each part's place in the schema, with the bits that it took.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (usize, u64)> {
        self.bits.iter().copied().enumerate().filter(|&(_, bits)| bits > 0)
    }

    pub(super) fn add(&mut self, part: &ShapePart, bits: usize) {
        if self.bits.len() <= part.place {
            self.bits.resize(part.place + 1, 0);
        }
        self.bits[part.place] += bits as u64;
    }

    /// Measures the records that were chosen for a frame of protocol 2, before they are sent.
    pub(super) fn add_chosen(
        &mut self,
        (view, versions): (&mut View, &Versions),
        records: &[Record],
        usual: &UsualRun,
    ) {
        for record in records {
            let Some(entry) = view.get(record.handle) else { continue };
            match (&record.content, &entry.pieces) {
                (Content::Version(version), _) => self.add_record(version, entry.base_for(version)),
                (Content::Piece { span, .. }, Some(pieces)) => {
                    self.add_piece(&pieces.version, 8 * span.len());
                }
                _ => {}
            }
        }
        for &handle in &usual.handles {
            let Some(entry) = view.get(handle) else { continue };
            let version = versions.version(entry.slot, entry.audience);
            self.add_record(version, entry.base_for(version));
        }
    }

    fn add_record(&mut self, version: &Version, base: Option<&Version>) {
        let zeros = vec![0; if base.is_some() { 0 } else { version.shape.bytes }];
        let (old, mut out) = (base.map_or(&zeros[..], |it| &it.bytes[..]), BitWriter::default());
        for part in &version.shape.parts {
            write_part(part, (old, &version.bytes[..]), usize::MAX, &mut out);
            self.add(part, out.len());
            out.clear();
        }
    }

    /// A long record is too costly to encode again, so its parts share a piece by their sizes.
    fn add_piece(&mut self, version: &Version, bits: usize) {
        for part in &version.shape.parts {
            let bytes: usize = part.fields.iter().map(|it| it.at.len()).sum();
            self.add(part, bits * bytes / version.shape.bytes.max(1));
        }
    }
}
