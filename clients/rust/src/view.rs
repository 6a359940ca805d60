//! What a player sees, and how packets change it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use super::{
    Entity, EntityId, Event, ProtocolError, Resource, Schema, Value,
    bits::{Reader, Result},
    schema::Named,
    section::{Arrival, Section, Shape, Start},
    types::read_entity,
};

const REMOVAL: u64 = 1;
const WHOLE: u64 = 2;
const CHANGE: u64 = 3;
const PIECE: u64 = 4;
const RESOURCES: EntityId = EntityId(0);
/// Far above what a server sends.
const MAX_HANDLES: usize = 1 << 24;
const MAX_RECORD_BYTES: usize = 1 << 28;

/// How much of a frame's lateness is taken for the link's own delay.
const CLOCK_WEIGHT: f64 = 0.1;
/// How much of the jitter is left after each frame.
const JITTER_DECAY: f64 = 0.98;
/// A frame that is this many seconds off its time sets the clock anew.
const MAX_JITTER: f64 = 0.25;

struct Pieces {
    serial: u64,
    bytes: Vec<u8>,
    missing: usize,
}

/// The entities and resources that a player sees.
#[derive(Default)]
pub struct View {
    schema: Option<Schema>,
    /// The server's number for it.
    pub(super) number: u64,
    components: Vec<Named>,
    /// By audience, and the components' places.
    shapes: HashMap<(u64, Vec<usize>), Arc<Shape>>,
    /// By handle.
    sections: Vec<Option<Section>>,
    pieces: HashMap<usize, Pieces>,
    handles: HashMap<EntityId, Vec<usize>>,
    /// The entities that have come or gone in this frame, each with whether it was there before.
    touched: BTreeMap<EntityId, bool>,
    tick: u64,
    multiplier: u32,
    pub(super) last_input: u32,
    arrival: Arrival,
    is_mid_frame: bool,
    /// The time that it is interpolated for, in seconds.
    pub(super) now: f64,
}

impl View {
    /// `None` until the first frame is near.
    pub fn schema(&self) -> Option<Schema> {
        self.schema
    }

    /// The tick of the latest frame. An entity that is far away may be from an earlier one.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// How many times slower than usual the ticks come.
    pub fn multiplier(&self) -> u32 {
        self.multiplier.max(1)
    }

    /// The sequence number of the last input that the player's own entities reflect.
    pub fn last_input(&self) -> u32 {
        self.last_input
    }

    /// In no order.
    pub fn entities(&self) -> impl Iterator<Item = Entity<'_>> {
        let all = self.handles.iter().filter(|it| *it.0 != RESOURCES);
        all.map(|(&id, handles)| Entity::new(id, handles, self))
    }

    /// An entity, if it is in view.
    pub fn entity(&self, id: EntityId) -> Option<Entity<'_>> {
        self.find(id).filter(|_| id != RESOURCES)
    }

    /// The player's own entity, if it has replicated fields.
    pub fn own(&self) -> Option<Entity<'_>> {
        self.entity(self.schema?.player)
    }

    /// A resource, as its type.
    pub fn resource<T: Resource>(&self) -> Option<T> {
        self.resource_named(T::NAME)?.to()
    }

    /// A resource, as a struct of its fields.
    pub fn resource_named(&self, name: &str) -> Option<Value> {
        self.find(RESOURCES)?.component(name)
    }

    fn find(&self, id: EntityId) -> Option<Entity<'_>> {
        Some(Entity::new(id, self.handles.get(&id)?, self))
    }

    pub(super) fn section(&self, handle: usize) -> Option<&Section> {
        self.sections.get(handle)?.as_ref()
    }

    /// Says whether it had to forget its entities.
    pub(super) fn set_schema(
        &mut self,
        number: u64,
        schema: Schema,
        components: Vec<Named>,
    ) -> bool {
        let is_new = number != self.number;
        if is_new {
            *self = Self {
                number,
                components,
                last_input: self.last_input,
                now: self.now,
                ..Self::default()
            };
        }
        self.schema = Some(schema);
        is_new
    }

    /// Notes when a packet has come, and works out when it was due.
    pub(super) fn begin_packet(&mut self, packet: u64, tick: u64, multiplier: u32, now: Duration) {
        let (now, old) = (now.as_secs_f64(), self.arrival);
        self.arrival = Arrival { packet, now, ..old };
        if std::mem::replace(&mut self.is_mid_frame, true) && tick == self.tick {
            return;
        }
        let Some(schema) = self.schema else { return };
        let tick_period = f64::from(multiplier) / schema.pace;
        let expected = old.due + tick.saturating_sub(self.tick) as f64 * tick_period;
        self.arrival.frame_period = tick_period * f64::from(schema.frame_divisor);
        self.arrival.due = now;
        if tick > self.tick && (now - expected).abs() < MAX_JITTER {
            self.arrival.due = expected + (now - expected) * CLOCK_WEIGHT;
        }
        self.arrival.jitter = (old.jitter * JITTER_DECAY).max(now - self.arrival.due);
        (self.tick, self.multiplier) = (tick, multiplier);
    }

    pub(super) fn end_frame(&mut self) -> Event {
        self.is_mid_frame = false;
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (id, was_there) in std::mem::take(&mut self.touched) {
            match (was_there, self.handles.contains_key(&id)) {
                _ if id == RESOURCES => {}
                (false, true) => added.push(id),
                (true, false) => removed.push(id),
                _ => {}
            }
        }
        Event::Frame { added, removed }
    }

    /// Gives the number of records.
    pub(super) fn read_runs(&mut self, reader: &mut Reader<'_>) -> Result<u64> {
        let mut records = 0;
        while let kind @ 1.. = reader.bits(3)? {
            let count = reader.size(2, MAX_HANDLES)? + 1;
            let (base, rest) =
                if kind == CHANGE { (reader.number(0)?, reader.number(0)?) } else { (0, 0) };
            let mut next = 0;
            for _ in 0..count {
                let handle = next + reader.size(1, MAX_HANDLES.saturating_sub(next))?;
                next = handle + 1;
                if kind == PIECE {
                    self.read_piece(handle, reader)?;
                } else {
                    self.read_record(kind, handle, Start::Version { base, rest }, reader)?;
                }
            }
            records += count as u64;
        }
        Ok(records)
    }

    /// `start` is for a change.
    #[inline]
    fn read_record(
        &mut self,
        kind: u64,
        handle: usize,
        start: Start,
        reader: &mut Reader<'_>,
    ) -> Result<()> {
        if !self.pieces.is_empty() {
            self.pieces.remove(&handle);
        }
        let start = match kind {
            CHANGE => start,
            WHOLE => Start::Zero(self.read_whole_header(handle, reader)?),
            REMOVAL => {
                self.remove(handle);
                return Ok(());
            }
            _ => return Err(ProtocolError::new("a record is of no known kind")),
        };
        let section = self.sections.get_mut(handle).and_then(Option::as_mut);
        let section =
            section.ok_or_else(|| ProtocolError::new("a change is for a handle that is free"))?;
        section.read(start, &self.arrival, reader)
    }

    fn read_whole_header(&mut self, handle: usize, reader: &mut Reader<'_>) -> Result<Arc<Shape>> {
        let (entity, audience, most) =
            (read_entity(reader)?, reader.bits(2)?, self.components.len());
        let mut places = Vec::new();
        for _ in 0..=reader.size(0, most)? {
            let place = places.last().map_or(0, |last| last + 1) + reader.size(0, most)?;
            places.push(
                Some(place)
                    .filter(|&it| it < most)
                    .ok_or_else(|| ProtocolError::new("the schema has no such component"))?,
            );
        }
        self.sections.resize_with(self.sections.len().max(handle + 1), || None);
        if self.sections[handle].is_none() {
            self.sections[handle] = Some(Section::new(entity));
            self.touched.entry(entity).or_insert(self.handles.contains_key(&entity));
            self.handles.entry(entity).or_default().push(handle);
        }
        let shape = self.shapes.entry((audience, places)).or_insert_with_key(|(_, places)| {
            Shape::new(places.iter().map(|&it| &self.components[it]), audience).into()
        });
        Ok(shape.clone())
    }

    fn remove(&mut self, handle: usize) {
        let Some(Section { entity, .. }) = self.sections.get_mut(handle).and_then(Option::take)
        else {
            return;
        };
        self.touched.entry(entity).or_insert(true);
        let handles = self.handles.entry(entity).or_default();
        handles.retain(|&it| it != handle);
        if handles.is_empty() {
            self.handles.remove(&entity);
        }
    }

    fn read_piece(&mut self, handle: usize, reader: &mut Reader<'_>) -> Result<()> {
        let (serial, total) = (reader.number(4)?, reader.size(10, MAX_RECORD_BYTES)?);
        let old =
            self.pieces.remove(&handle).filter(|it| (it.serial, it.bytes.len()) == (serial, total));
        let mut pieces =
            old.unwrap_or_else(|| Pieces { serial, bytes: vec![0; total], missing: total });
        let offset = reader.size(10, total)?;
        let count = reader.size(8, pieces.missing.min(total - offset))?;
        reader.fill(&mut pieces.bytes[offset..offset + count])?;
        pieces.missing -= count;
        if pieces.missing > 0 {
            self.pieces.insert(handle, pieces);
            return Ok(());
        }
        let reader = &mut Reader::new(&pieces.bytes);
        self.read_record(reader.bits(3)?, handle, Start::Version { base: 0, rest: 0 }, reader)
    }
}
