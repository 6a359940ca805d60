//! The part of the world that players are sent.
//!
//! The tick thread only shares pages with a [`Scene`]. Turning it into frames is for `players`.

use std::{ops::Range, sync::Arc, time::Duration};

use serde_json::{Value, json};

use crate::{
    config::DoorSettings,
    data::{
        schema::{Audience, Catalog, DataId, DataKind, FieldType, builtin},
        world::{Columns, Generation, Grid, Page, World},
    },
};

/// One field that some view replicates. An empty name is the tag.
pub(crate) struct Replicated<'a> {
    pub data: DataId,
    pub field: &'a str,
    pub audience: Audience,
}

pub(crate) struct Field {
    /// On the wire, from 1.
    pub number: u32,
    /// `None` for a tag.
    pub ty: Option<FieldType>,
    /// Whether its value goes inside a `bytes`, so that a client which knows no structs, enums or
    /// options can pass over it.
    pub is_wrapped: bool,
    pub span: Range<usize>,
    pub audience: Audience,
}

/// The replicated fields of one component or resource.
pub(crate) struct Part {
    data: DataId,
    pub is_resource: bool,
    pub fields: Vec<Field>,
}

/// All that a release replicates.
#[derive(Default)]
pub(crate) struct ReplicationSchema {
    pub parts: Vec<Part>,
    /// `None` unless some field goes to those nearby.
    pub grid: Option<Grid>,
    /// The fields as clients are told of them.
    pub listing: Arc<Vec<Value>>,
}

impl ReplicationSchema {
    /// The fields of one name must follow each other.
    pub(crate) fn new<'a>(
        fields: impl Iterator<Item = Replicated<'a>>,
        catalog: &Catalog,
        grid: Option<Grid>,
    ) -> Self {
        let (mut parts, mut listing) = (Vec::<Part>::new(), Vec::new());
        for (number, Replicated { data, field, audience }) in (1..).zip(fields) {
            let layout = catalog.layout(data);
            let (ty, span) = layout.field(field).map(|it| (it.ty.clone(), it.span())).unzip();
            let spelt = ty.as_ref().map_or("tag".to_owned(), FieldType::to_string);
            let mut listed = json!({"component": layout.name, "field": field, "type": spelt, "audience": audience});
            let (span, is_wrapped) = (span.unwrap_or_default(), ty.as_ref().is_some_and(is_rich));
            if is_wrapped {
                listed["holds"] = listed["type"].take();
                listed["type"] = format!("bytes<{}>", span.len()).into();
            }
            listing.push(listed);
            let field = Field { number, ty, is_wrapped, span, audience };
            match parts.last_mut() {
                Some(part) if part.data == data => part.fields.push(field),
                _ => parts.push(Part {
                    data,
                    is_resource: layout.kind == DataKind::Resource,
                    fields: vec![field],
                }),
            }
        }
        Self { parts, grid, listing: listing.into() }
    }
}

fn is_rich(ty: &FieldType) -> bool {
    match ty {
        FieldType::Array(item, _) | FieldType::List(item, _) => is_rich(item),
        _ => matches!(ty, FieldType::Struct(_) | FieldType::Enum(_) | FieldType::Option(_)),
    }
}

/// The replicated part of the world after one tick. It shares its rows with the world.
pub(crate) struct Scene {
    pub schema: Arc<ReplicationSchema>,
    pub tick: u64,
    pub multiplier: u32,
    /// Between ticks, before the multiplier.
    pub interval: Duration,
    pub generation: Generation,
    pub pages: Vec<Page>,
    /// One for each part.
    pub columns: Vec<Columns>,
    pub positions: Columns,
    pub owners: Columns,
    pub observers: Columns,
    pub realms: Columns,
    pub radius: f64,
    pub most_entities: usize,
}

impl Scene {
    pub(crate) fn of(
        world: &World,
        schema: &Arc<ReplicationSchema>,
        settings: &DoorSettings,
        tick: u64,
        multiplier: u32,
        interval: Duration,
    ) -> Self {
        let share =
            |data: Option<DataId>| data.map(|data| world.columns(data).clone()).unwrap_or_default();
        let [owners, observers, realms] = [builtin::OWNER, builtin::OBSERVER, builtin::IN_REALM]
            .map(|name| share(world.catalog().id(name)));
        Self {
            schema: schema.clone(),
            tick,
            multiplier,
            interval,
            generation: world.generation(),
            pages: if schema.parts.is_empty() { Vec::new() } else { world.pages().to_vec() },
            columns: schema.parts.iter().map(|part| share(Some(part.data))).collect(),
            positions: share(schema.grid.as_ref().map(|grid| grid.position)),
            owners,
            observers,
            realms,
            radius: schema.grid.as_ref().map_or(1.0, |grid| grid.cell_size * settings.view_cells),
            most_entities: settings.view_entities as usize,
        }
    }
}
