//! What one client has been sent, and what it most needs next.

use std::{ops::Range, rc::Rc};

use super::{
    interest::Visible,
    shapes::Shape,
    versions::{Seen, Version, Versions},
};
use crate::data::{replication::Scene, schema::Audience};

/// The most that limited plugins' sections hold in one view, since the server keeps a version of each.
const MAX_LIMITED_BYTES: usize = 8 << 20;
/// What a section counts for against that, beyond its fields.
const SECTION_BYTES: usize = 256;

/// What was last sent under a handle, and is not known to be lost.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Sent {
    #[default]
    Nothing,
    Version(u64),
    Removal,
}

/// A long record that is on its way.
pub(super) struct Pieces {
    pub serial: u64,
    pub version: Rc<Version>,
    pub bytes: Vec<u8>,
    pub unsent: Vec<Range<usize>>,
    pub unacknowledged_bytes: usize,
}

/// A section in a client's view. It keeps its handle until its removal is acknowledged.
pub(super) struct Entry {
    pub slot: u32,
    pub audience: Audience,
    pub is_limited: bool,
    pub is_owned: bool,
    pub is_leaving: bool,
    /// The id of its present version.
    pub version: u64,
    /// What a frame adds to its priority. It is 0 until a pass has seen it.
    weight: f32,
    pub priority: f32,
    /// If it had stood still, the frames since then.
    pub rest: u16,
    pub sent: Sent,
    pub sent_in: u64,
    /// The last version that the client is known to have, and the packet that brought it.
    pub base: Option<Rc<Version>>,
    pub base_in: u64,
    /// Acknowledgements of packets before this one no longer concern it.
    pub since: u64,
    pub pieces: Option<Box<Pieces>>,
}

impl Entry {
    /// Stops counting on anything that was sent before the packet `next`.
    pub(super) fn start_over(&mut self, next: u64) {
        (self.sent, self.base, self.pieces, self.since) = (Sent::Nothing, None, None, next);
    }

    /// The base of a change to `version`, unless it has to go whole.
    #[inline]
    pub(super) fn base_for(&self, version: &Version) -> Option<&Version> {
        self.base.as_deref().filter(|it| version.can_follow(it))
    }

    /// The packet that brought its base, or 0 if that is the client's newest version. The fate of each
    /// packet up to `settled` is known.
    #[inline]
    pub(super) fn base_packet(&self, settled: u64) -> u64 {
        if self.sent_in > settled { self.base_in } else { 0 }
    }

    #[inline]
    pub(super) fn note_sent(&mut self, sent: Sent, packet: u64) {
        (self.sent, self.sent_in, self.priority, self.rest) = (sent, packet, 0.0, 0);
    }

    #[inline]
    fn is_due(&self, repeats_owned: bool) -> bool {
        match &self.pieces {
            Some(pieces) => !pieces.unsent.is_empty(),
            None if repeats_owned && self.is_owned => {
                self.sent != Sent::Version(self.version)
                    || self.base.as_ref().is_none_or(|it| it.id != self.version)
            }
            None => self.sent != Sent::Version(self.version),
        }
    }
}

/// What a view needs in one frame, in the order of handles.
#[derive(Default)]
pub(super) struct Needs {
    pub removals: Vec<u32>,
    /// Each with its priority.
    pub updates: Vec<(u32, f32)>,
}

impl Needs {
    pub(super) fn sort_by_priority(&mut self) {
        // Positive floats are in the order of their bits.
        self.updates.sort_unstable_by_key(|it| u64::from(!it.1.to_bits()) << 32 | u64::from(it.0));
    }
}

/// How a view is sent.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// Whether an entity is one section, as in protocol 1.
    pub is_whole: bool,
    /// Whether what the player owns goes in every frame until it is acknowledged. It then always
    /// agrees with the processed input that comes with it, whatever is lost.
    pub repeats_owned: bool,
    pub next_packet: u64,
}

#[derive(Default)]
pub(super) struct View {
    /// By handle.
    entries: Vec<Option<Entry>>,
    free: Vec<u32>,
}

impl View {
    #[inline]
    pub(super) fn get(&mut self, handle: u32) -> Option<&mut Entry> {
        self.entries.get_mut(handle as usize)?.as_mut()
    }

    pub(super) fn entries(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut().flatten()
    }

    pub(super) fn release(&mut self, handle: u32) {
        self.entries[handle as usize] = None;
        self.free.push(handle);
    }

    /// Keeps its slots alive. A frame that the client skips needs nothing else.
    pub(super) fn hold(&self, versions: &mut Versions) {
        versions.begin_pass();
        for (handle, entry) in (0..).zip(&self.entries) {
            if let Some(entry) = entry {
                versions.hold(entry.slot, handle);
            }
        }
    }

    /// Takes in what the player sees now, and raises the priority of all that the client lacks.
    pub(super) fn update(
        &mut self,
        scene: &Scene,
        visible: &[Visible],
        versions: &mut Versions,
        terms: Terms,
        needs: &mut Needs,
    ) {
        self.hold(versions);
        let mut limited_bytes = 0;
        let mut has_room = |shape: &Shape| {
            limited_bytes += shape.bytes + SECTION_BYTES;
            limited_bytes <= MAX_LIMITED_BYTES
        };
        for it in visible {
            versions.visit(
                scene,
                (it.subject, it.audience),
                terms.is_whole,
                &mut has_room,
                #[inline(always)]
                |seen, handle| self.see(it, (seen, handle), terms.next_packet),
            );
        }

        needs.removals.clear();
        needs.updates.clear();
        for (handle, entry) in (0..).zip(&mut self.entries) {
            let Some(entry) = entry else { continue };
            let weight = std::mem::take(&mut entry.weight);
            if weight == 0.0 {
                if !std::mem::replace(&mut entry.is_leaving, true) {
                    entry.start_over(terms.next_packet);
                }
                if entry.sent != Sent::Removal {
                    needs.removals.push(handle);
                }
            } else if entry.is_due(terms.repeats_owned) {
                entry.priority += weight;
                entry.rest +=
                    u16::from((1..u16::MAX).contains(&entry.rest) && entry.priority > weight);
                needs.updates.push((handle, entry.priority));
            } else {
                entry.rest = 1;
            }
        }
    }

    /// Gives the section's handle. One that is seen again in a pass keeps its first audience, which is the narrowest.
    #[inline(always)]
    fn see(
        &mut self,
        visible: &Visible,
        (seen, handle): (Seen, Option<u32>),
        next_packet: u64,
    ) -> u32 {
        let handle = handle.unwrap_or_else(|| self.add(seen, next_packet));
        let Some(entry) = self.get(handle) else { return handle };
        if entry.weight == 0.0 {
            let holds_hidden_fields = |it: &Pieces| it.version.shape.audience < seen.audience;
            if std::mem::take(&mut entry.is_leaving)
                || entry.pieces.as_deref().is_some_and(holds_hidden_fields)
            {
                entry.start_over(next_packet);
            }
            entry.is_owned = visible.audience == Audience::Owner && !seen.is_limited;
            (entry.audience, entry.version) = (seen.audience, seen.version);
        }
        entry.weight = entry.weight.max(visible.weight * seen.importance);
        handle
    }

    #[cold]
    fn add(&mut self, seen: Seen, next_packet: u64) -> u32 {
        let handle = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.entries.len() as u32 - 1
        });
        self.entries[handle as usize] = Some(Entry {
            slot: seen.slot,
            audience: seen.audience,
            is_limited: seen.is_limited,
            is_owned: false,
            is_leaving: false,
            version: 0,
            weight: 0.0,
            priority: 0.0,
            rest: 0,
            sent: Sent::Nothing,
            sent_in: 0,
            base: None,
            base_in: 0,
            since: next_packet,
            pieces: None,
        });
        handle
    }
}
