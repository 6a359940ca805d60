//! The versions of some components of one entity: those that a change may start from, and those that
//! are still to be shown.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use super::{
    EntityId, ProtocolError, Value,
    bits::{Reader, Result},
    schema::{Field, Named},
};

/// No version that is this many packets older than another can be a base.
const WINDOW: u64 = 64;
/// The most time that one change is spread over, in seconds.
const MAX_GAP: f64 = 2.0;
/// How much of the way a section's delay comes down at each update.
const DELAY_DECAY: f64 = 0.25;

/// The components of a section, with the fields that this player sees.
pub(super) struct Shape {
    components: Vec<(Arc<str>, Range<usize>)>,
    fields: Vec<Field>,
}

impl Shape {
    pub(super) fn new<'a>(components: impl Iterator<Item = &'a Named>, audience: u64) -> Self {
        let mut shape = Self { components: Vec::new(), fields: Vec::new() };
        for Named { name, fields, .. } in components {
            let start = shape.fields.len();
            shape.fields.extend(fields.iter().filter(|it| it.audience >= audience).cloned());
            shape.components.push((name.clone(), start..shape.fields.len()));
        }
        shape
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.components.iter().map(|it| &*it.0)
    }

    #[inline]
    fn read(&self, values: &mut [Value], reader: &mut Reader<'_>) -> Result<()> {
        for (_, span) in self.components.iter().filter(|it| !it.1.is_empty()) {
            if !reader.flag()? {
                continue;
            }
            for (field, value) in self.fields[span.clone()].iter().zip(&mut values[span.clone()]) {
                if reader.flag()? {
                    *value = field.ty.read(field.precision, value, reader)?;
                }
            }
        }
        Ok(())
    }
}

/// When a packet came. Times are in seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Arrival {
    pub packet: u64,
    pub now: f64,
    /// When its frame would have come over an even link.
    pub due: f64,
    /// How much later than that frames have been coming.
    pub jitter: f64,
    pub frame_period: f64,
}

pub(super) struct Version {
    packet: u64,
    due: f64,
    /// When interpolation reaches it.
    shown_at: f64,
    pub shape: Arc<Shape>,
    values: Vec<Value>,
}

impl Version {
    pub(super) fn component(&self, name: &str) -> Option<Value> {
        let (_, span) = self.shape.components.iter().find(|it| *it.0 == *name)?;
        let names = self.shape.fields[span.clone()].iter().map(|it| it.name.clone());
        Some(Value::Struct(names.zip(self.values[span.clone()].iter().cloned()).collect()))
    }
}

/// What a record starts from.
pub(super) enum Start {
    Zero(Arc<Shape>),
    /// The version that is this many packets old, or with 0 the newest. It had been at rest until
    /// `rest` frames ago, unless that is 0.
    Version {
        base: u64,
        rest: u64,
    },
}

pub(super) struct Section {
    pub entity: EntityId,
    /// Oldest first, and never empty after a record.
    versions: VecDeque<Version>,
    /// How far in the past it is shown: about the time between its updates.
    delay: f64,
}

impl Section {
    pub(super) fn new(entity: EntityId) -> Self {
        Self { entity, versions: VecDeque::new(), delay: 0.0 }
    }

    pub(super) fn newest(&self) -> Option<&Version> {
        self.versions.back()
    }

    /// Reads a record's fields, and makes a version of them.
    #[inline]
    pub(super) fn read(
        &mut self,
        start: Start,
        arrival: &Arrival,
        reader: &mut Reader<'_>,
    ) -> Result<()> {
        let (base_packet, rest) = match start {
            Start::Zero(_) => (0, 0),
            Start::Version { base: 0, rest } => (self.newest().map_or(0, |it| it.packet), rest),
            Start::Version { base, rest } => (arrival.packet.saturating_sub(base), rest),
        };
        let (needed_from, mut values) =
            (base_packet.max(arrival.packet.saturating_sub(WINDOW)), Vec::new());
        while self
            .versions
            .get(1)
            .is_some_and(|next| next.packet <= needed_from && next.shown_at <= arrival.now)
        {
            values = self.versions.pop_front().map(|it| it.values).unwrap_or_default();
        }
        values.clear();
        let shape = match start {
            Start::Zero(shape) => {
                values.extend(shape.fields.iter().map(|it| it.ty.zero()));
                shape
            }
            Start::Version { .. } => {
                let base = self.versions.iter().rev().find(|it| it.packet == base_packet);
                let base = base.ok_or_else(|| {
                    ProtocolError::new("a change starts from a version that never came")
                })?;
                values.extend_from_slice(&base.values);
                base.shape.clone()
            }
        };
        shape.read(&mut values, reader)?;
        let shown_at = self.schedule(arrival, rest);
        self.versions.push_back(Version {
            packet: arrival.packet,
            due: arrival.due,
            shown_at,
            shape,
            values,
        });
        Ok(())
    }

    /// When to reach a new version: just after the next one should have come, so that there is always
    /// something to head for.
    #[inline]
    fn schedule(&mut self, arrival: &Arrival, rest: u64) -> f64 {
        let Some(last) = self.versions.back_mut() else { return arrival.now };
        let gap =
            if rest > 0 { rest as f64 * arrival.frame_period } else { arrival.due - last.due };
        let gap = gap.clamp(0.0, MAX_GAP);
        self.delay = gap.max(self.delay + (gap - self.delay) * DELAY_DECAY);
        last.shown_at = last.shown_at.max(arrival.now);
        (arrival.due + self.delay + arrival.frame_period / 2.0 + arrival.jitter)
            .max(last.shown_at + gap / 2.0)
    }

    pub(super) fn interpolate(&self, name: &str, now: f64) -> Option<Value> {
        let newest = self.newest()?.component(name)?;
        let next = self.versions.partition_point(|it| it.shown_at <= now).max(1);
        let Some((from, to)) = self.versions.get(next - 1).zip(self.versions.get(next)) else {
            return Some(newest);
        };
        let share = ((now - from.shown_at) / (to.shown_at - from.shown_at)).max(0.0);
        let between = from.component(name).zip(to.component(name));
        Some(between.map_or(newest, |(from, to)| from.blend(&to, share)))
    }
}
