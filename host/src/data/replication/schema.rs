//! Which fields and events a release shares with clients, and how they are told of them.

use std::{ops::Range, sync::Arc};

use serde_json::{Value, json};

use super::{ClientEvent, MessageKind};
use crate::data::{
    schema::{Audience, DataId, FieldType},
    world::Grid,
};

/// A component with more replicated bytes than this is a section of its own, so that sending it
/// does not hold up the rest of its entity.
const SMALL_PART_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    /// Empty for a tag.
    pub name: String,
    /// `None` for a tag.
    pub ty: Option<FieldType>,
    /// In a stored row.
    pub span: Range<usize>,
    pub audience: Audience,
    pub precision: Option<f64>,
}

impl Field {
    /// Whether protocol 1 puts its value inside a `bytes`, so that a client which knows no structs,
    /// enums or options can pass over it.
    pub(crate) fn is_wrapped(&self) -> bool {
        self.ty.as_ref().is_some_and(is_rich)
    }

    fn listed(&self, component: &str) -> Value {
        let ty = self.ty.as_ref().map_or("tag".to_owned(), FieldType::to_string);
        json!({"component": component, "field": self.name, "type": ty, "audience": self.audience})
    }
}

fn is_rich(ty: &FieldType) -> bool {
    match ty {
        FieldType::Array(item, _) | FieldType::List(item, _) => is_rich(item),
        _ => matches!(ty, FieldType::Struct(_) | FieldType::Enum(_) | FieldType::Option(_)),
    }
}

/// The replicated fields of one component or resource.
pub(crate) struct Part {
    pub data: DataId,
    pub name: String,
    pub is_resource: bool,
    /// The limited plugin whose data it is.
    pub limited_owner: Option<Arc<str>>,
    pub importance: Option<f64>,
    pub fields: Vec<Field>,
}

impl Part {
    fn is_large(&self) -> bool {
        self.fields.iter().map(|it| it.span.len()).sum::<usize>() > SMALL_PART_BYTES
    }

    /// Its fields as protocol 1 lists them.
    pub(crate) fn first_listing(&self) -> impl Iterator<Item = Value> {
        self.fields.iter().map(|field| {
            let mut listed = field.listed(&self.name);
            if field.is_wrapped() {
                listed["holds"] = listed["type"].take();
                listed["type"] = format!("bytes<{}>", field.span.len()).into();
            }
            listed
        })
    }

    fn listing(&self) -> impl Iterator<Item = Value> {
        self.fields.iter().map(|field| {
            let mut listed = field.listed(&self.name);
            if let Some(precision) = field.precision {
                listed["precision"] = precision.into();
            }
            listed
        })
    }
}

/// All that a release shares with clients.
#[derive(Default)]
pub(crate) struct ReplicationSchema {
    pub parts: Vec<Part>,
    /// For each part, the section of an entity that it travels in. The game's small parts have 0.
    pub sections: Vec<u32>,
    /// `None` unless something goes to those nearby.
    pub grid: Option<Grid>,
    /// The fields as clients are told of them, under protocol 2 and under protocol 1.
    pub listing: Vec<Value>,
    pub first_listing: Vec<Value>,
    /// Both are in the order of their names.
    pub commands: Vec<ClientEvent>,
    pub messages: Vec<MessageKind>,
    pub message_listing: Vec<Value>,
}

impl ReplicationSchema {
    pub(crate) fn new(
        parts: Vec<Part>,
        commands: Vec<ClientEvent>,
        messages: Vec<MessageKind>,
        grid: Option<Grid>,
    ) -> Self {
        let section = |(place, part): (usize, &Part)| match &part.limited_owner {
            _ if part.is_large() => place as u32 + 1,
            None => 0,
            owner => {
                let first =
                    parts.iter().position(|it| it.limited_owner == *owner && !it.is_large());
                first.unwrap_or(place) as u32 + 1
            }
        };
        Self {
            sections: parts.iter().enumerate().map(section).collect(),
            listing: parts.iter().flat_map(Part::listing).collect(),
            first_listing: parts.iter().flat_map(Part::first_listing).collect(),
            message_listing: messages.iter().map(|it| it.event.listed()).collect(),
            parts,
            grid,
            commands,
            messages,
        }
    }

    /// Whether what clients were sent under one still holds under the other.
    pub(crate) fn has_the_fields_of(&self, other: &Self) -> bool {
        (&self.listing, &self.sections) == (&other.listing, &other.sections)
    }

    pub(crate) fn command(&self, name: &str) -> Option<&ClientEvent> {
        let place = self.commands.binary_search_by(|it| (*it.name).cmp(name)).ok()?;
        Some(&self.commands[place])
    }

    /// The place among the messages, of an event that is one.
    pub(crate) fn message_place(&self, event: DataId) -> Option<usize> {
        self.messages.iter().position(|it| it.event.data == event)
    }

    /// All that a client can be sent or send, for generating its types.
    pub(crate) fn to_json(&self) -> Value {
        let names = self.parts.iter().filter(|it| it.is_resource).map(|it| &it.name);
        let weighed = self.parts.iter().filter_map(|it| Some((&it.name, it.importance?)));
        json!({
            "fields": self.listing,
            "resources": names.collect::<Vec<_>>(),
            "importances": weighed.collect::<Value>(),
            "commands": self.commands.iter().map(ClientEvent::listed).collect::<Value>(),
            "messages": self.message_listing,
        })
    }
}
