//! Keeps what was last sent of each entity that anybody sees, and writes the difference.

use std::{ops::Range, sync::Arc};

use foldhash::HashMap;
use serde_json::Value;

use super::{
    interest::{Interest, Subject, Visible},
    wire::{self, Record},
};
use crate::data::{
    replication::{Field, Scene},
    schema::{Audience, Entity},
    world::{Location, RowTable},
};

/// Past this size a frame brings no more whole entities. They come with the next ones.
const FULL_FRAME_BYTES: usize = 1 << 20;

/// An entity in a client's view.
#[derive(Clone, Copy)]
struct Known {
    handle: u32,
    audience: Audience,
    entity: Entity,
}

/// What one client has been sent.
#[derive(Default)]
pub(crate) struct Viewer {
    /// By handle.
    known: Vec<Known>,
    /// The scene of its last frame.
    synced: u64,
}

/// An entity under its handle. Times count scenes.
#[derive(Default)]
struct Slot {
    entity: Entity,
    /// The parts that it has, and their fields' bytes end to end, now and one scene before.
    parts: Vec<u32>,
    bytes: Vec<u8>,
    previous: Vec<u8>,
    seen_at: u64,
    changed_at: u64,
    /// When it was last new, or gained or lost a part, so that it had to be sent whole.
    reshaped_at: u64,
    /// Its records in the present scene, by audience: a change, and the whole.
    records: [[Option<Range<usize>>; 2]; 4],
}

#[derive(Default)]
pub(crate) struct Encoder {
    now: u64,
    listing: Arc<Vec<Value>>,
    interest: Interest,
    slots: Vec<Slot>,
    handles: HashMap<Entity, u32>,
    free: Vec<u32>,
    /// Each entity's handle, once somebody has seen it in this scene.
    handle_of: RowTable<Option<u32>>,
    records: Vec<u8>,
    visible: Vec<Visible>,
    wanted: Vec<Known>,
}

impl Encoder {
    pub(crate) fn begin(&mut self, scene: &Scene) {
        let is_same_schema =
            std::mem::replace(&mut self.listing, scene.schema.listing.clone()) == self.listing;
        let Self { handles, slots, free, now, .. } = self;
        handles.retain(|_, &mut handle| {
            let stays = is_same_schema && slots[handle as usize].seen_at == *now;
            if !stays {
                free.push(handle);
            }
            stays
        });
        self.now += 1;
        self.interest.index(scene);
        self.handle_of.clear();
        self.records.clear();
    }

    /// The frame that brings a client up to date, however many scenes it has missed.
    pub(crate) fn frame(
        &mut self,
        scene: &Scene,
        player: u32,
        last_input: u32,
        viewer: &mut Viewer,
    ) -> Vec<u8> {
        let (mut visible, mut wanted) =
            (std::mem::take(&mut self.visible), std::mem::take(&mut self.wanted));
        self.interest.visible_to(scene, player, &mut visible);
        wanted.clear();
        for &Visible { subject, audience, .. } in &visible {
            let handle = self.refresh(scene, subject);
            wanted.push(Known { handle, audience, entity: self.slots[handle as usize].entity });
        }
        wanted.sort_unstable_by_key(|it| it.handle);

        let mut out = Vec::with_capacity(16 + 12 * wanted.len());
        out.push(wire::FRAME);
        for it in [scene.tick, scene.multiplier.into(), last_input.into()] {
            wire::varint(it, &mut out);
        }
        let mut rest = wanted.iter().peekable();
        viewer.known.retain(|old| {
            while rest.next_if(|new| new.handle < old.handle).is_some() {}
            let stays =
                rest.peek().is_some_and(|new| (new.handle, new.entity) == (old.handle, old.entity));
            if !stays {
                Record::Remove.begin(old.handle, &mut out);
            }
            stays
        });
        let mut kept = viewer.known.iter().peekable();
        wanted.retain(|new| {
            let (old, slot) =
                (kept.next_if(|old| old.handle == new.handle), &self.slots[new.handle as usize]);
            let is_comparable = old.is_some_and(|old| old.audience == new.audience);
            if old.is_none() && out.len() > FULL_FRAME_BYTES {
                return false;
            }
            if !is_comparable || slot.changed_at > viewer.synced {
                let whole =
                    !is_comparable || viewer.synced + 1 < self.now || slot.reshaped_at == self.now;
                out.extend_from_slice(self.record(scene, new, whole));
            }
            true
        });
        std::mem::swap(&mut viewer.known, &mut wanted);
        viewer.synced = self.now;
        self.visible = visible;
        self.wanted = wanted;
        out
    }

    /// Reads a subject into its slot, once a scene, and gives its handle.
    fn refresh(&mut self, scene: &Scene, subject: Subject) -> u32 {
        if let Some(handle) = subject.and_then(|at| self.handle_of.get(at)) {
            return handle;
        }
        let id = |at: Location| Entity(scene.pages[at.page as usize].ids[usize::from(at.row)]);
        let (entity, at) =
            (subject.map_or(Entity::NONE, id), subject.unwrap_or(Location::RESOURCE));
        let mut reshaped = false;
        let handle = *self.handles.entry(entity).or_insert_with(|| {
            reshaped = true;
            self.free.pop().unwrap_or_else(|| {
                self.slots.push(Slot::default());
                self.slots.len() as u32 - 1
            })
        });
        let slot = &mut self.slots[handle as usize];
        if slot.seen_at == self.now {
            return handle;
        }
        std::mem::swap(&mut slot.bytes, &mut slot.previous);
        slot.bytes.clear();
        let mut count = 0;
        for (number, (part, columns)) in (0..).zip(scene.schema.parts.iter().zip(&scene.columns)) {
            let Some(row) =
                columns.row(at).filter(|_| part.is_resource == (entity == Entity::NONE))
            else {
                continue;
            };
            for field in &part.fields {
                slot.bytes.extend_from_slice(&row[field.span.clone()]);
            }
            if slot.parts.get(count) != Some(&number) {
                slot.parts.truncate(count);
                slot.parts.push(number);
                reshaped = true;
            }
            count += 1;
        }
        reshaped |= slot.parts.len() > count;
        slot.parts.truncate(count);
        if reshaped || slot.bytes != slot.previous {
            slot.changed_at = self.now;
        }
        if reshaped {
            slot.reshaped_at = self.now;
        }
        slot.entity = entity;
        slot.seen_at = self.now;
        slot.records = Default::default();
        if let Some(at) = subject {
            self.handle_of.set(at, Some(handle));
        }
        handle
    }

    /// An entity's record for one audience, encoded once a scene. It is empty for a change to no field
    /// that the audience sees.
    fn record(
        &mut self,
        scene: &Scene,
        &Known { handle, audience, entity }: &Known,
        whole: bool,
    ) -> &[u8] {
        let (Slot { parts, bytes, previous, records, .. }, out) =
            (&mut self.slots[handle as usize], &mut self.records);
        let span = records[audience as usize][usize::from(whole)].get_or_insert_with(|| {
            let start = out.len();
            if whole { Record::Whole } else { Record::Change }.begin(handle, out);
            if whole {
                out.extend_from_slice(&entity.0.to_le_bytes());
            }
            let (header_end, mut offset) = (out.len(), 0);
            for Field { number, ty, is_wrapped, span, audience: theirs } in
                parts.iter().flat_map(|&it| &scene.schema.parts[it as usize].fields)
            {
                let at = offset..offset + span.len();
                offset = at.end;
                if *theirs >= audience && (whole || bytes[at.clone()] != previous[at.clone()]) {
                    wire::varint((*number).into(), out);
                    match ty {
                        Some(ty) if *is_wrapped => wire::wrapped_value(ty, &bytes[at], out),
                        Some(ty) => wire::value(ty, &bytes[at], out),
                        None => {}
                    }
                }
            }
            if whole || out.len() > header_end {
                out.push(0)
            } else {
                out.truncate(start)
            }
            start..out.len()
        });
        &out[span.clone()]
    }
}
