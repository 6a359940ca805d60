//! Events that clients send, which are *commands*, and events that go to them, which are *messages*.

use std::{ops::Range, sync::Arc};

use serde_json::{Value, json};

use super::ReplicationSchema;
use crate::data::{
    schema::{Audience, DataId, Entity, FieldType, builtin},
    world::{Grid, Location, Point, World},
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EventField {
    pub name: String,
    pub ty: FieldType,
    /// In a stored row.
    pub span: Range<usize>,
    pub precision: Option<f64>,
    /// For a command, what a client sends if it has no value, so that an older one goes on working.
    pub default: Option<Vec<u8>>,
}

/// An event, with the fields of it that cross the wire.
#[derive(Clone, Debug)]
pub(crate) struct ClientEvent {
    pub data: DataId,
    pub name: Arc<str>,
    pub fields: Vec<EventField>,
}

impl ClientEvent {
    /// As clients are told of it.
    pub(crate) fn listed(&self) -> Value {
        let field = |EventField { name, ty, precision, default, .. }: &EventField| {
            let mut listed = json!({"field": name, "type": ty.to_string()});
            if let Some(step) = precision {
                listed["precision"] = json!(step);
            }
            if let Some(stored) = default {
                let mut bytes = Vec::new();
                super::plain::write_value(ty, stored, &mut bytes);
                listed["default"] = hex::encode(bytes).into();
            }
            listed
        };
        json!({"name": self.name, "fields": self.fields.iter().map(field).collect::<Value>()})
    }
}

pub(crate) struct MessageKind {
    pub event: ClientEvent,
    pub audience: Audience,
    /// The offset in a stored row of the entity that it is about.
    pub about: Option<usize>,
}

/// What decides who gets a message about an entity.
#[derive(Debug, Default)]
pub(crate) struct Subject {
    pub owner: Option<u32>,
    pub realm: Entity,
    pub point: Option<Point>,
    /// The groups that it and its ancestors name.
    pub visible_only_to: Vec<Entity>,
    pub always_visible_to: Vec<Entity>,
}

impl Subject {
    /// `None` if the entity is not there.
    pub(crate) fn of(world: &World, entity: Entity, grid: Option<&Grid>) -> Option<Self> {
        let named = |component: &str, at: Location| -> Option<Entity> {
            world.columns(world.catalog().id(component)?).row(at).map(bytemuck::pod_read_unaligned)
        };
        let at = world.locate(entity)?;
        let mut subject = Self {
            owner: entity.player_id().or_else(|| named(builtin::OWNER, at)?.player_id()),
            realm: named(builtin::IN_REALM, at).unwrap_or_default(),
            point: grid.and_then(|grid| {
                let positions = world.columns(grid.position);
                grid.read(world.line_of(entity).find_map(|it| positions.row(world.locate(it)?))?)
            }),
            ..Self::default()
        };
        for at in world.line_of(entity).filter_map(|it| world.locate(it)) {
            subject.visible_only_to.extend(named(builtin::VISIBLE_ONLY_TO, at));
            subject.always_visible_to.extend(named(builtin::ALWAYS_VISIBLE_TO, at));
        }
        Some(subject)
    }
}

/// One event on its way to clients.
pub(crate) struct Message {
    pub schema: Arc<ReplicationSchema>,
    /// Among the schema's messages.
    pub place: usize,
    /// As it is stored.
    pub row: Vec<u8>,
    /// `None` until its entity has been found. For a message about no entity it is empty.
    pub subject: Option<Subject>,
    /// Whether a limited plugin sent it, so that it is dropped first.
    pub is_limited: bool,
}

impl Message {
    pub(crate) fn kind(&self) -> &MessageKind {
        &self.schema.messages[self.place]
    }

    /// Takes its subject from the world as it is now. If the entity has gone, the last one stands.
    pub(crate) fn find_subject(&mut self, world: &World) {
        let read = |at: usize| bytemuck::pod_read_unaligned(&self.row[at..][..size_of::<Entity>()]);
        let found = match self.kind().about.map(read) {
            None => Some(Subject::default()),
            Some(entity) => Subject::of(world, entity, self.schema.grid.as_ref()),
        };
        self.subject = found.or(self.subject.take());
    }
}
