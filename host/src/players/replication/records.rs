//! Chooses what goes into a frame of protocol 2.

use std::{ops::Range, rc::Rc};

use super::{
    bits::{BitWriter, Bits},
    delta::{Delta, write_entity},
    shapes::{ShapePart, place_of},
    versions::{Version, Versions},
    view::{Entry, Needs, Pieces, View},
};

/// A longer record goes in pieces, so that it neither passes a datagram nor takes a whole frame.
const MAX_RECORD_BITS: usize = 8 * 512;
const LEAST_PIECE_BYTES: usize = 64;
/// About what a record's handle and its share of a run's header take.
const RECORD_OVERHEAD_BITS: usize = 5;
/// No update is shorter, with that.
const LEAST_RECORD_BITS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Removal = 1,
    Whole = 2,
    Change = 3,
    Piece = 4,
}

/// What the records of a run share. Runs are sent in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Run {
    /// What the player owns comes first.
    is_of_others: bool,
    pub kind: Kind,
    /// The packet that brought a change's base, or 0 if that is the client's newest version.
    pub base_in: u64,
    pub rest: u16,
}

impl Run {
    fn of(kind: Kind) -> Self {
        Self { is_of_others: true, kind, base_in: 0, rest: 0 }
    }
}

pub(super) enum Content {
    Removal,
    Version(Rc<Version>),
    Piece { serial: u64, span: Range<usize> },
}

pub(super) struct Record {
    pub run: Run,
    pub handle: u32,
    pub bits: Bits,
    pub content: Content,
}

/// The run that most of a frame is: others' entities that change in every frame, from one base. It is
/// written as it is chosen, which spares making and sorting a [`Record`] for each.
#[derive(Default)]
pub(super) struct UsualRun {
    /// `None` while it is empty.
    pub run: Option<Run>,
    pub handles: Vec<u32>,
    pub bits: BitWriter,
    /// So that it fits one packet.
    pub most_bits: usize,
}

impl UsualRun {
    fn clear(&mut self) {
        self.run = None;
        self.handles.clear();
        self.bits.clear();
    }
}

/// Fills one frame.
pub(super) struct Chooser<'a> {
    pub view: &'a mut View,
    pub versions: &'a mut Versions,
    pub records: &'a mut Vec<Record>,
    pub usual: &'a mut UsualRun,
    /// The fate of each packet up to this one is known.
    pub settled: u64,
    pub piece_bytes: usize,
    pub last_serial: &'a mut u64,
}

impl Chooser<'_> {
    /// Takes all removals, and the updates that fit `bytes`. Says whether it had to leave any out.
    pub(super) fn choose(&mut self, needs: &mut Needs, bytes: usize) -> bool {
        let removal = |&handle: &u32| Record {
            run: Run::of(Kind::Removal),
            handle,
            bits: Bits::EMPTY,
            content: Content::Removal,
        };
        self.usual.clear();
        self.records.extend(needs.removals.iter().map(removal));
        let (removals, all) = (self.records.len(), 8 * bytes);
        let room = all.saturating_sub(removals * 2 * RECORD_OVERHEAD_BITS).max(1);
        if needs.updates.len() * LEAST_RECORD_BITS <= room && self.take_all(needs, room) {
            return false;
        }
        self.records.truncate(removals);
        self.usual.clear();
        self.take_by_priority(needs, room)
    }

    /// The usual case, which needs no sorting.
    fn take_all(&mut self, needs: &Needs, mut room: usize) -> bool {
        needs.updates.iter().all(|&(handle, _)| {
            let bits = self.take_usual(handle).or_else(|| {
                let record = self.short_record(handle)?;
                Some(self.take(handle, Some(record), 1).0)
            });
            bits.and_then(|bits| room.checked_sub(bits)).map(|left| room = left).is_some()
        })
    }

    /// Adds a record to the usual run, if it belongs there and is written already. Gives the bits that it took.
    #[inline]
    fn take_usual(&mut self, handle: u32) -> Option<usize> {
        let entry = self
            .view
            .get(handle)
            .filter(|it| it.pieces.is_none() && !it.is_owned && it.rest == 0)?;
        let (word, len) = self.versions.known_word(
            (entry.slot, entry.audience),
            entry.base.as_ref()?.id,
            entry.version,
        )?;
        let base_in = entry.base_packet(self.settled);
        let UsualRun { run, handles, bits, most_bits } = &mut *self.usual;
        if bits.len() + len >= *most_bits
            || run.get_or_insert(Run { base_in, ..Run::of(Kind::Change) }).base_in != base_in
        {
            return None;
        }
        bits.number((handle - handles.last().map_or(0, |it| it + 1)).into(), 1);
        bits.bits(word, len);
        handles.push(handle);
        Some(len + RECORD_OVERHEAD_BITS)
    }

    /// Long records and limited plugins' data have only a part of the frame while the game's short
    /// ones wait, so that neither can hold up what moves. They get all that those leave.
    fn take_by_priority(&mut self, needs: &mut Needs, all: usize) -> bool {
        needs.sort_by_priority();
        // By whether it is a limited plugin's, and whether it is long.
        let mut shares = [[all, all / 4], [all / 4, all / 8]].map(|it| it.map(|bits| bits.max(1)));
        let (mut room, mut put_off) = (all, Vec::new());
        for &(handle, _) in &needs.updates {
            if room == 0 {
                return true;
            }
            let is_limited = self.view.get(handle).is_some_and(|it| it.is_limited);
            let record = self.short_record(handle);
            let share = &mut shares[usize::from(is_limited)][usize::from(record.is_none())];
            let (bits, is_done) = self.take(handle, record, room.min(*share));
            (room, *share) = (room.saturating_sub(bits), share.saturating_sub(bits));
            if !is_done {
                put_off.push(handle);
            }
        }
        put_off.into_iter().any(|handle| {
            let record = self.short_record(handle);
            let (bits, is_done) = self.take(handle, record, room);
            room = room.saturating_sub(bits);
            !is_done
        })
    }

    /// Takes a short record, or else pieces of a long one, if there is any room. Gives the bits that
    /// it took, and whether nothing more can be sent for that handle.
    fn take(&mut self, handle: u32, short: Option<Record>, room: usize) -> (usize, bool) {
        match short {
            _ if room == 0 => (0, false),
            None => self.take_pieces(handle, room),
            Some(record) => {
                let bits = record.bits.len() + RECORD_OVERHEAD_BITS;
                self.records.push(record);
                (bits, true)
            }
        }
    }

    /// `None` if it is long.
    #[inline]
    fn short_record(&mut self, handle: u32) -> Option<Record> {
        let entry = self.view.get(handle).filter(|it| it.pieces.is_none())?;
        let version = self.versions.version(entry.slot, entry.audience).clone();
        let base = entry.base_for(&version);
        let bits = self.versions.record(
            (entry.slot, entry.audience),
            base,
            MAX_RECORD_BITS,
            write_record,
        )?;
        let mut run = Run { is_of_others: !entry.is_owned, ..Run::of(Kind::Whole) };
        if base.is_some() {
            let base_in = entry.base_packet(self.settled);
            run = Run { kind: Kind::Change, base_in, rest: entry.rest, ..run };
        }
        Some(Record { run, handle, bits, content: Content::Version(version) })
    }

    fn take_pieces(&mut self, handle: u32, room: usize) -> (usize, bool) {
        let Some(entry) = self.view.get(handle) else { return (0, true) };
        // A long record's base is the client's newest version, which is not known while any is on its way.
        if entry.pieces.is_none() && entry.sent_in <= self.settled {
            *self.last_serial += 1;
            entry.pieces = long_record(entry, self.versions, *self.last_serial).map(Box::new);
        }
        let Some(Pieces { serial, bytes, unsent, .. }) = entry.pieces.as_deref_mut() else {
            return (0, true);
        };
        let (mut taken, mut out) = (0, BitWriter::default());
        while taken < room
            && let Some(Range { start, end }) = unsent.pop()
        {
            let most = ((room - taken) / 8).clamp(LEAST_PIECE_BYTES, self.piece_bytes);
            let span = start..end.min(start + most);
            if span.end < end {
                unsent.push(span.end..end);
            }
            out.number(*serial, 4);
            out.number(bytes.len() as u64, 10);
            out.number(span.start as u64, 10);
            out.number(span.len() as u64, 8);
            out.bytes(&bytes[span.clone()]);
            taken += out.len() + RECORD_OVERHEAD_BITS;
            let content = Content::Piece { serial: *serial, span };
            self.records.push(Record {
                run: Run::of(Kind::Piece),
                handle,
                bits: out.take(),
                content,
            });
        }
        (taken, unsent.is_empty())
    }
}

fn long_record(entry: &Entry, versions: &mut Versions, serial: u64) -> Option<Pieces> {
    let version = versions.version(entry.slot, entry.audience).clone();
    let (base, mut out) = (entry.base_for(&version), BitWriter::default());
    out.bits(if base.is_some() { Kind::Change } else { Kind::Whole } as u64, 3);
    out.append(&versions.record((entry.slot, entry.audience), base, usize::MAX, write_record)?);
    let bytes = out.into_bytes();
    let all = 0..bytes.len();
    Some(Pieces { serial, version, unacknowledged_bytes: bytes.len(), unsent: vec![all], bytes })
}

fn write_record(version: &Version, base: Option<&Version>, limit: usize, out: &mut BitWriter) {
    let zeros;
    let shape = &*version.shape;
    let old = match base {
        Some(base) => &base.bytes[..],
        None => {
            write_entity(version.entity, out);
            out.bits(place_of(shape.audience) as u64, 2);
            out.number(shape.parts.len() as u64 - 1, 0);
            let mut next = 0;
            for part in &shape.parts {
                out.number((part.place - next) as u64, 0);
                next = part.place + 1;
            }
            zeros = vec![0; shape.bytes];
            &zeros[..]
        }
    };
    for part in &shape.parts {
        write_part(part, (old, &version.bytes[..]), limit, out);
    }
}

/// Writes one component of a record. `old` and `new` are the bytes of two versions.
#[inline(always)]
pub(super) fn write_part(
    part: &ShapePart,
    (old, new): (&[u8], &[u8]),
    limit: usize,
    out: &mut BitWriter,
) {
    let mut fields = part
        .fields
        .iter()
        .filter_map(|it| {
            let delta = Delta { precision: it.field.precision, limit };
            Some((delta, it.field.ty.as_ref()?, &old[it.at.clone()], &new[it.at.clone()]))
        })
        .peekable();
    if fields.peek().is_none() {
        return;
    }
    let has_changed = fields.clone().any(|(delta, ty, old, new)| delta.differs(ty, old, new));
    out.flag(has_changed);
    for (delta, ty, old, new) in fields.filter(|_| has_changed) {
        delta.write_if_changed(ty, old, new, out);
    }
}
