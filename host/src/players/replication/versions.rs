//! The present value of each section that anybody sees, and its records. Each is compared and encoded
//! once for all clients that share a base.

use std::{rc::Rc, sync::Arc};

use foldhash::HashMap;

use super::{
    bits::{BitWriter, Bits},
    delta::Delta,
    interest::Subject,
    shapes::{PageShapes, Shape, Shapes, WHOLE_ENTITY, place_of},
};
use crate::data::{
    replication::{ReplicationSchema, Scene},
    schema::{Audience, Entity},
    world::{Generation, Location, RowTable},
};

/// The records of one version that are kept, each against another base.
const MAX_RECORDS: usize = 32;
const NO_SLOT: u32 = u32::MAX;

/// A section's fields at one time. A client's view holds the last that it has acknowledged.
pub(super) struct Version {
    /// No other has it, and it is never 0.
    pub id: u64,
    pub entity: Entity,
    pub shape: Rc<Shape>,
    pub bytes: Box<[u8]>,
}

impl Version {
    /// Whether a change from `base` can lead to it. If not, it goes whole.
    #[inline]
    pub(super) fn can_follow(&self, base: &Self) -> bool {
        Rc::ptr_eq(&self.shape, &base.shape)
    }
}

/// Where a section's rows were, and how they stood, when it was last compared.
#[derive(Clone, Copy, PartialEq)]
struct Source {
    at: Location,
    page_version: u64,
    basis: u64,
}

/// A section as one audience sees it.
#[derive(Default)]
struct Present {
    compared_in: u64,
    id: u64,
    version: Option<Rc<Version>>,
    /// By the id of the base, or 0 for a whole. `None` stands for one that is too long to have been written.
    records: Vec<(u64, Option<Bits>)>,
    source: Option<Source>,
}

/// One section of one entity.
#[derive(Default)]
struct Slot {
    section: u32,
    entity: Entity,
    /// By audience.
    present: [Present; 3],
}

/// The last pass over a view that holds a slot, or 0 if it is free, and its handle there. These are
/// apart from the slots, as every pass goes through them.
#[derive(Clone, Copy, Default)]
struct Holder {
    pass: u64,
    handle: u32,
}

/// The last record of one word that a slot gave. The next client mostly needs the same, and finds it
/// here without following the slot's pointers.
#[derive(Clone, Copy, Default)]
struct LastWord {
    base: u64,
    version: u64,
    word: u64,
    len: u8,
}

/// A section that a player sees.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Seen {
    pub slot: u32,
    pub audience: Audience,
    pub version: u64,
    pub importance: f32,
    pub is_limited: bool,
}

#[derive(Default)]
pub(super) struct Versions {
    /// Counts the changes of schema after which no earlier version holds.
    pub view: u64,
    schema: Arc<ReplicationSchema>,
    generation: Option<Generation>,
    /// Counts the changes of those two, across which pages' versions cannot be compared.
    basis: u64,
    scene: u64,
    pass: u64,
    first_pass_of_scene: u64,
    last_id: u64,
    slots: Vec<Slot>,
    /// By slot.
    holders: Vec<Holder>,
    last_words: Vec<LastWord>,
    free: Vec<u32>,
    by_key: HashMap<(Entity, u32), u32>,
    shapes: Shapes,
    /// For this scene: the shapes of the resources and then of each page, once they are needed.
    pages: Vec<Option<PageShapes>>,
    /// For this scene: where each row's slots begin in `row_slots`, which has one for each section.
    rows: RowTable<Option<u32>>,
    resources: Option<u32>,
    row_slots: Vec<u32>,
    /// For this scene: what the last visit to a row found and for which audience, if that was one section of the game's.
    visited: RowTable<Option<(Audience, Seen)>>,
    gathered: Vec<u8>,
    writer: BitWriter,
}

impl Versions {
    /// Starts on a scene. Every view must have had a pass in the one before, or its slots are freed.
    pub(super) fn begin(&mut self, scene: &Scene) {
        let is_same = Arc::ptr_eq(&self.schema, &scene.schema);
        if self.view == 0 || !(is_same || self.schema.has_the_fields_of(&scene.schema)) {
            *self = Self { view: self.view + 1, ..Self::default() };
        }
        let has_moved = self.generation.replace(scene.generation) != Some(scene.generation);
        self.basis += u64::from(has_moved || !is_same);
        self.schema = scene.schema.clone();
        for ((number, slot), holder) in (0..).zip(&mut self.slots).zip(&mut self.holders) {
            if (1..self.first_pass_of_scene).contains(&holder.pass) {
                self.by_key.remove(&(slot.entity, slot.section));
                self.free.push(number);
                (*slot, *holder) = Default::default();
            }
        }
        self.scene += 1;
        self.pass += 1;
        self.first_pass_of_scene = self.pass;
        self.pages.clear();
        self.pages.resize_with(scene.pages.len() + 1, || None);
        self.rows.clear();
        self.visited.clear();
        self.resources = None;
        self.row_slots.clear();
    }

    /// Starts a pass over one view, which must then [hold](Self::hold) all its slots.
    pub(super) fn begin_pass(&mut self) {
        self.pass += 1;
    }

    #[inline]
    pub(super) fn hold(&mut self, slot: u32, handle: u32) {
        self.holders[slot as usize] = Holder { pass: self.pass, handle };
    }

    /// Brings a subject's sections up to date and gives each to `see`, with its handle if the view of
    /// the present pass holds it. `see` answers with its handle. A section that `is_wanted` declines is not read.
    #[inline]
    pub(super) fn visit(
        &mut self,
        scene: &Scene,
        (subject, audience): (Subject, Audience),
        is_whole: bool,
        is_wanted: impl FnMut(&Shape) -> bool,
        mut see: impl FnMut(Seen, Option<u32>) -> u32,
    ) {
        match subject.filter(|_| !is_whole).and_then(|at| self.visited.get(at)) {
            Some((visited_for, seen)) if visited_for == audience => {
                self.holders[seen.slot as usize].pass_to(self.pass, seen, &mut see)
            }
            _ => self.visit_afresh(scene, (subject, audience), is_whole, is_wanted, see),
        }
    }

    #[inline(never)]
    fn visit_afresh(
        &mut self,
        scene: &Scene,
        (subject, audience): (Subject, Audience),
        is_whole: bool,
        mut is_wanted: impl FnMut(&Shape) -> bool,
        mut see: impl FnMut(Seen, Option<u32>) -> u32,
    ) {
        let Self { slots, pages, shapes, row_slots, .. } = self;
        let page = pages[subject.map_or(0, |at| at.page as usize + 1)]
            .get_or_insert_with(|| shapes.of_page(scene, subject.map(|at| at.page)));
        let count = page.sections.len();
        let first = subject.map_or(self.resources, |at| self.rows.get(at)).unwrap_or_else(|| {
            let first = row_slots.len() as u32;
            row_slots.resize(row_slots.len() + count, NO_SLOT);
            match subject {
                Some(at) => self.rows.set(at, Some(first)),
                None => self.resources = Some(first),
            }
            first
        });
        for place in if is_whole { count - 1..count } else { 0..count - 1 } {
            let section = &page.sections[place];
            let Some(shape) = &section.shapes[place_of(audience)] else { continue };
            if section.is_limited && !is_wanted(shape) {
                continue;
            }
            let number = &mut row_slots[first as usize + place];
            if *number == NO_SLOT {
                let id = |at: Location| scene.pages[at.page as usize].ids[usize::from(at.row)];
                let (entity, section) = (Entity(subject.map_or(0, id)), section.number);
                *number = *self.by_key.entry((entity, section)).or_insert_with(|| {
                    let number = self.free.pop().unwrap_or(slots.len() as u32);
                    slots.resize_with(slots.len().max(number as usize + 1), Slot::default);
                    self.holders.resize(slots.len(), Holder::default());
                    self.last_words.resize(slots.len(), LastWord::default());
                    slots[number as usize] = Slot { entity, section, ..Slot::default() };
                    number
                });
            }
            let slot = &mut slots[*number as usize];
            let present = &mut slot.present[place_of(shape.audience)];
            if std::mem::replace(&mut present.compared_in, self.scene) != self.scene {
                // Resources are few, and are compared in every scene.
                let source =
                    subject.map(|at| Source { at, page_version: page.version, basis: self.basis });
                if source.is_none() || std::mem::replace(&mut present.source, source) != source {
                    self.gathered.clear();
                    shape.gather(scene, subject.unwrap_or(Location::RESOURCE), &mut self.gathered);
                    if present.differs(shape, &self.gathered, section.number == WHOLE_ENTITY) {
                        self.last_id += 1;
                        let (id, shape, bytes) =
                            (self.last_id, shape.clone(), self.gathered[..].into());
                        present.set(Version { id, entity: slot.entity, shape, bytes });
                    }
                }
            }
            let seen = Seen {
                slot: *number,
                audience: shape.audience,
                version: present.id,
                importance: if section.is_limited {
                    page.limited_importance
                } else {
                    page.importance
                },
                is_limited: section.is_limited,
            };
            self.holders[*number as usize].pass_to(self.pass, seen, &mut see);
            if let Some(at) = subject.filter(|_| count == 2 && !is_whole && !section.is_limited) {
                self.visited.set(at, Some((audience, seen)));
            }
        }
    }

    /// The present version of a section that has been visited in this scene.
    #[inline]
    pub(super) fn version(&self, slot: u32, audience: Audience) -> &Rc<Version> {
        let present = &self.slots[slot as usize].present[place_of(audience)];
        present.version.as_ref().expect("a visit has made it")
    }

    /// The record from `base` to the present `version`, if another client has needed it and it fits a word.
    #[inline]
    pub(super) fn known_word(
        &mut self,
        (slot, audience): (u32, Audience),
        base: u64,
        version: u64,
    ) -> Option<(u64, usize)> {
        let last = &mut self.last_words[slot as usize];
        if (last.base, last.version) != (base, version) {
            let records = &self.slots[slot as usize].present[place_of(audience)].records;
            let &(_, Some(Bits::Short { word, len })) = records.iter().find(|it| it.0 == base)?
            else {
                return None;
            };
            *last = LastWord { base, version, word, len };
        }
        Some((last.word, last.len.into()))
    }

    /// The record that leads from `base` to the present version, or `None` if it is over `limit` bits.
    /// `write` may stop once it has passed the limit.
    #[inline]
    pub(super) fn record(
        &mut self,
        (slot, audience): (u32, Audience),
        base: Option<&Version>,
        limit: usize,
        write: impl FnOnce(&Version, Option<&Version>, usize, &mut BitWriter),
    ) -> Option<Bits> {
        let present = &mut self.slots[slot as usize].present[place_of(audience)];
        let (version, records) = (present.version.as_ref()?, &mut present.records);
        let key = base.map_or(0, |it| it.id);
        let place = records.iter().position(|it| it.0 == key);
        match place.map(|it| &records[it].1) {
            Some(Some(bits)) => return (bits.len() <= limit).then(|| bits.clone()),
            Some(None) if limit < usize::MAX => return None,
            _ => {}
        }
        write(version, base, limit, &mut self.writer);
        let bits = (self.writer.len() <= limit).then(|| self.writer.take());
        self.writer.clear();
        match place.or((records.len() == MAX_RECORDS).then_some(key as usize % MAX_RECORDS)) {
            Some(place) => records[place] = (key, bits.clone()),
            None => records.push((key, bits.clone())),
        }
        bits
    }
}

impl Holder {
    #[inline(always)]
    fn pass_to(&mut self, pass: u64, seen: Seen, see: &mut impl FnMut(Seen, Option<u32>) -> u32) {
        *self = Self { pass, handle: see(seen, (self.pass == pass).then_some(self.handle)) };
    }
}

impl Present {
    /// Protocol 1 `is_exact`: it has no precision.
    fn differs(&self, shape: &Rc<Shape>, bytes: &[u8], is_exact: bool) -> bool {
        let Some(old) = self.version.as_ref().filter(|it| Rc::ptr_eq(&it.shape, shape)) else {
            return true;
        };
        shape.fields().any(|it| {
            let precision = it.field.precision.filter(|_| !is_exact);
            let (old, new) = (&old.bytes[it.at.clone()], &bytes[it.at.clone()]);
            it.field
                .ty
                .as_ref()
                .is_some_and(|ty| Delta { precision, limit: 0 }.differs(ty, old, new))
        })
    }

    fn set(&mut self, version: Version) {
        self.id = version.id;
        self.version = Some(Rc::new(version));
        self.records.clear();
    }
}
