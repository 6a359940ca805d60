//! The packets of protocol 2, and what becomes of them. `docs/protocol.md` gives the format.
//!
//! A client applies no packet that another has overtaken, and its reports cover all that are on their
//! way. So the server comes to know of each packet whether it was applied, and never has to guess.

use std::{collections::VecDeque, time::Duration};

use super::{
    bits::{BitWriter, number_len},
    pace::{FrameTime, Pace},
    records::{Chooser, Content, Kind, Record, Run, UsualRun},
    sample::FrameSample,
    versions::Versions,
    view::{Needs, Sent, Terms, View},
};
use crate::data::replication::{SceneTime, plain::write_varint};

const PING: u8 = 0;
const PACKET: u8 = 3;
const ENDS_FRAME: u8 = 1;
const WANTS_REPORT: u8 = 2;
const HAS_PROCESSED_INPUT: u8 = 4;

/// The datagrams that can be on their way, which is as many as a report covers.
const WINDOW: u64 = 64;
/// Room for the longest record or piece, with the headers.
pub(crate) const LEAST_DATAGRAM_BYTES: usize = 640;
const DATAGRAM_PIECE_BYTES: usize = 480;
const PACKET_HEADER_BITS: usize = 8 * 48;
/// Room for a run's header, and for the end of the packet.
const HEADER_BITS: usize = 160;
const STREAM_PACKET_BYTES: usize = 64 << 10;
const STREAM_PIECE_BYTES: usize = 16 << 10;
/// A stream loses nothing, so its reports serve only to measure delay.
const STREAM_REPORT_PERIOD: Duration = Duration::from_millis(100);
/// A stream that shows no delay is asked less often, since each report is a read for the server.
const UNCONGESTED_REPORT_PERIOD: Duration = Duration::from_millis(400);

/// Which packets a client has applied.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ack {
    /// The highest number that it has heard of.
    pub packet: u64,
    /// Bit i is for the packet i below that.
    pub applied: u64,
}

impl Ack {
    fn has(self, packet: u64) -> bool {
        self.packet - packet < WINDOW && self.applied >> (self.packet - packet) & 1 == 1
    }
}

/// What a frame says besides its records.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub view: u64,
    pub time: SceneTime,
    pub received_input: u32,
    pub processed_input: u32,
}

/// Asks a client for a report, in which all packets up to `last_packet` that have not come are lost.
fn ping(last_packet: u64) -> Vec<u8> {
    let mut ping = vec![PING];
    write_varint(last_packet, &mut ping);
    ping
}

struct Unreported {
    packet: u64,
    handle: u32,
    content: Content,
}

/// Sends one client its view.
#[derive(Default)]
pub(super) struct Sender {
    /// `None` on a stream, where what is sent counts as acknowledged.
    datagram_bytes: Option<usize>,
    last_packet: u64,
    last_serial: u64,
    /// The packets up to this one have been reported on.
    reported: u64,
    /// Oldest first. On a stream it has only removals, which a resumed client may turn out to lack.
    unreported: VecDeque<Unreported>,
    asked_at: Option<Duration>,
    pace: Pace,
}

impl Sender {
    pub(super) fn terms(&self) -> Terms {
        let repeats_owned = self.datagram_bytes.is_some();
        Terms { is_whole: false, repeats_owned, next_packet: self.last_packet + 1 }
    }

    /// For when the client is to forget its view.
    pub(super) fn forget_records(&mut self) {
        self.unreported.clear();
    }

    pub(super) fn acknowledge(&mut self, view: &mut View, ack: Ack) {
        if ack.packet <= self.last_packet {
            let is_stream = self.datagram_bytes.is_none();
            self.settle(view, ack.packet, |packet| is_stream || ack.has(packet));
        }
    }

    /// Goes on over another connection. `ack` is the last word on the one before.
    pub(super) fn connect(&mut self, view: &mut View, ack: Ack, datagram_bytes: Option<usize>) {
        self.acknowledge(view, ack);
        if self.datagram_bytes.is_none() {
            for entry in view.entries().filter(|it| it.sent_in > ack.packet && !it.is_leaving) {
                entry.start_over(self.last_packet + 1);
            }
        }
        self.settle(view, self.last_packet, |_| false);
        (self.datagram_bytes, self.asked_at, self.pace) = (datagram_bytes, None, Pace::default());
    }

    fn settle(&mut self, view: &mut View, last: u64, was_applied: impl Fn(u64) -> bool) {
        while let Some(sent) = self.unreported.pop_front_if(|it| it.packet <= last) {
            if was_applied(sent.packet) { arrive(view, sent) } else { lose(view, sent) }
        }
        self.reported = self.reported.max(last);
    }

    /// The bytes for this frame, if it is to be sent.
    pub(super) fn allowance(&mut self, time: FrameTime, budget: u32) -> Option<usize> {
        let bytes = self.pace.allowance(time, budget, self.reported)?;
        let Some(size) = self.datagram_bytes else { return Some(bytes) };
        let free = (self.reported + WINDOW - self.last_packet) as usize;
        (free > 0).then(|| bytes.min(free * size))
    }

    /// What stands in for a frame that is not sent. Without it, a window of lost datagrams would stay shut.
    pub(super) fn probe(&self) -> Option<Vec<u8>> {
        self.datagram_bytes
            .filter(|_| self.reported < self.last_packet)
            .map(|_| ping(self.last_packet))
    }

    /// The packets of a frame of about `bytes`.
    pub(super) fn frame(
        &mut self,
        (view, versions): (&mut View, &mut Versions),
        (needs, records, usual): (&mut Needs, &mut Vec<Record>, &mut UsualRun),
        header: Header,
        (bytes, now): (usize, Duration),
        sample: Option<&mut FrameSample>,
    ) -> Vec<Vec<u8>> {
        let (settled, piece_bytes) = match self.datagram_bytes {
            Some(_) => (self.reported, DATAGRAM_PIECE_BYTES),
            None => (self.last_packet, STREAM_PIECE_BYTES),
        };
        usual.most_bits = self.packet_bits() - 2 * HEADER_BITS - PACKET_HEADER_BITS;
        let last_serial = &mut self.last_serial;
        let mut chooser =
            Chooser { view, versions, records, usual, settled, piece_bytes, last_serial };
        let is_short = chooser.choose(needs, bytes);
        records.sort_by_key(|it| (it.run, it.handle));
        if let Some(sample) = sample {
            sample.add_chosen((&mut *view, &*versions), records, usual);
        }

        let (mut packets, mut rest) = (Vec::new(), records.drain(..));
        while packets.is_empty()
            || ((rest.len() > 0 || !usual.handles.is_empty()) && self.has_room())
        {
            self.last_packet += 1;
            let mut out = self.begin_packet(header, packets.is_empty(), bytes);
            while let count @ 1.. = self.write_run(rest.as_slice(), &mut out) {
                for record in rest.by_ref().take(count) {
                    self.note_sent(view, record);
                }
            }
            if rest.len() == 0 && out.len() + HEADER_BITS + usual.bits.len() <= self.packet_bits() {
                self.write_usual_run(usual, (view, versions), &mut out);
            }
            out.bits(0, 3);
            packets.push(out.into_bytes());
        }
        for Record { handle, content, .. } in rest {
            if matches!(content, Content::Piece { .. }) {
                lose(view, Unreported { packet: self.last_packet, handle, content });
            }
        }

        self.pace.note_frame(packets.iter().map(Vec::len).sum(), is_short);
        let period = if self.pace.is_uncongested() {
            UNCONGESTED_REPORT_PERIOD
        } else {
            STREAM_REPORT_PERIOD
        };
        let wants_report =
            self.datagram_bytes.is_some() || self.asked_at.is_none_or(|it| now - it >= period);
        if wants_report {
            self.asked_at = Some(now);
            self.pace.await_report(self.last_packet, now);
        }
        if let Some(last) = packets.last_mut() {
            last[1] |= ENDS_FRAME | if wants_report { WANTS_REPORT } else { 0 };
        }
        packets
    }

    fn packet_bits(&self) -> usize {
        8 * self.datagram_bytes.unwrap_or(STREAM_PACKET_BYTES)
    }

    fn has_room(&self) -> bool {
        self.datagram_bytes.is_none() || self.last_packet < self.reported + WINDOW
    }

    fn begin_packet(&self, header: Header, is_first: bool, frame_bytes: usize) -> BitWriter {
        let Header { view, time, received_input, processed_input } = header;
        let mut bytes = Vec::with_capacity(frame_bytes.min(2048) + 64);
        bytes.extend([PACKET, if is_first { HAS_PROCESSED_INPUT } else { 0 }]);
        let numbers =
            [view, self.last_packet, time.tick, time.multiplier.into(), received_input.into()];
        for number in numbers.into_iter().chain(is_first.then_some(processed_input.into())) {
            write_varint(number, &mut bytes);
        }
        BitWriter::after(bytes)
    }

    /// Writes as many of the first records as share a run and fit the packet, and gives their count.
    fn write_run(&self, records: &[Record], out: &mut BitWriter) -> usize {
        let Some(Record { run, .. }) = records.first() else { return 0 };
        let limit = self.packet_bits();
        let (mut end, mut next) = (out.len() + HEADER_BITS, 0);
        // Two pieces of one handle need a run each, as handles rise within one.
        let fitting = records.iter().take_while(|it| {
            let Some(gap) = it.handle.checked_sub(next).filter(|_| it.run == *run) else {
                return false;
            };
            (end, next) = (end + number_len(gap.into(), 1) + it.bits.len(), it.handle + 1);
            end <= limit
        });
        let count = fitting.count();
        if count == 0 {
            return 0;
        }
        self.begin_run(*run, count, out);
        next = 0;
        for record in &records[..count] {
            out.number((record.handle - next).into(), 1);
            out.append(&record.bits);
            next = record.handle + 1;
        }
        count
    }

    fn begin_run(&self, run: Run, count: usize, out: &mut BitWriter) {
        out.bits(run.kind as u64, 3);
        out.number(count as u64 - 1, 2);
        if run.kind == Kind::Change {
            out.number(if run.base_in == 0 { 0 } else { self.last_packet - run.base_in }, 0);
            out.number(run.rest.into(), 0);
        }
    }

    fn write_usual_run(
        &mut self,
        usual: &mut UsualRun,
        (view, versions): (&mut View, &Versions),
        out: &mut BitWriter,
    ) {
        let (Some(run), packet) = (usual.run.take(), self.last_packet) else { return };
        self.begin_run(run, usual.handles.len(), out);
        out.append_all(&usual.bits);
        for handle in usual.handles.drain(..) {
            let Some(entry) = view.get(handle) else { continue };
            let version = versions.version(entry.slot, entry.audience).clone();
            entry.note_sent(Sent::Version(entry.version), packet);
            if self.datagram_bytes.is_some() {
                self.unreported.push_back(Unreported {
                    packet,
                    handle,
                    content: Content::Version(version),
                });
            } else {
                (entry.base, entry.base_in) = (Some(version), packet);
            }
        }
    }

    #[inline]
    fn note_sent(&mut self, view: &mut View, Record { handle, content, .. }: Record) {
        let (Some(entry), packet) = (view.get(handle), self.last_packet) else { return };
        match &content {
            Content::Removal => entry.note_sent(Sent::Removal, packet),
            Content::Version(version) => entry.note_sent(Sent::Version(version.id), packet),
            // It keeps its priority until it is whole, so that long records go one after another.
            Content::Piece { .. } => entry.sent_in = packet,
        }
        let sent = Unreported { packet, handle, content };
        if self.datagram_bytes.is_some() || matches!(sent.content, Content::Removal) {
            self.unreported.push_back(sent);
        } else {
            arrive(view, sent);
        }
    }
}

#[inline]
fn arrive(view: &mut View, Unreported { packet, handle, content }: Unreported) {
    let Some(entry) = view.get(handle).filter(|it| it.since <= packet) else { return };
    match content {
        Content::Removal => view.release(handle),
        Content::Version(version) => (entry.base, entry.base_in) = (Some(version), packet),
        Content::Piece { serial, span } => {
            let whole = entry.pieces.take_if(|it| {
                it.unacknowledged_bytes -= if it.serial == serial { span.len() } else { 0 };
                it.unacknowledged_bytes == 0
            });
            if let Some(pieces) = whole {
                entry.note_sent(Sent::Version(pieces.version.id), packet);
                (entry.base, entry.base_in) = (Some(pieces.version), packet);
            }
        }
    }
}

fn lose(view: &mut View, Unreported { packet, handle, content }: Unreported) {
    let Some(entry) = view.get(handle).filter(|it| it.since <= packet) else { return };
    match (content, &mut entry.pieces) {
        (Content::Piece { serial, span }, Some(pieces)) if pieces.serial == serial => {
            pieces.unsent.push(span);
        }
        (Content::Removal | Content::Version(_), _) if entry.sent_in == packet => {
            entry.sent = Sent::Nothing;
        }
        _ => {}
    }
}
