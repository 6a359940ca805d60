//! Turns the world into each client's frames. `docs/protocol.md` gives the format.
//!
//! The tick thread only shares pages with a [`Scene`]. All else happens on the encoder's thread,
//! where an entity is compared and encoded once however many clients see it.

mod encoder;
mod interest;
mod wire;

use std::{ops::Range, sync::Arc, time::Duration};

pub(crate) use encoder::{Encoder, Viewer};
use serde_json::{Value, json};

use crate::{
    config::DoorSettings,
    schema::{Audience, Catalog, DataId, DataKind, FieldType, builtin},
    world::{Columns, Grid, Ids, World},
};

/// One field that some view replicates. An empty name is the tag.
pub(crate) struct Replicated<'a> {
    pub data: DataId,
    pub field: &'a str,
    pub audience: Audience,
}

struct Field {
    /// On the wire, from 1.
    number: u32,
    /// A tag has none.
    ty: Option<FieldType>,
    span: Range<usize>,
    audience: Audience,
}

/// The replicated fields of one component or resource.
struct Part {
    data: DataId,
    is_resource: bool,
    fields: Vec<Field>,
}

/// All that a release replicates.
#[derive(Default)]
pub(crate) struct Prospectus {
    parts: Vec<Part>,
    /// There if any field goes to those nearby.
    grid: Option<Grid>,
    /// The fields as clients are told of them.
    listing: Arc<Vec<Value>>,
}

impl Prospectus {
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
            listing.push(json!({"component": layout.name, "field": field, "type": spelt, "audience": audience}));
            if parts.last().is_none_or(|last| last.data != data) {
                parts.push(Part {
                    data,
                    is_resource: layout.kind == DataKind::Resource,
                    fields: Vec::new(),
                });
            }
            let field = Field { number, ty, span: span.unwrap_or_default(), audience };
            parts
                .last_mut()
                .into_iter()
                .zip([field])
                .for_each(|(part, field)| part.fields.push(field));
        }
        Self { parts, grid, listing: listing.into() }
    }

    pub(crate) fn listing(&self) -> &Arc<Vec<Value>> {
        &self.listing
    }
}

/// The replicated part of the world after one tick. It shares its rows with the world.
pub(crate) struct Scene {
    pub prospectus: Arc<Prospectus>,
    tick: u64,
    multiplier: u32,
    /// Between ticks, before the multiplier.
    pub interval: Duration,
    ids: Vec<Ids>,
    /// One for each part.
    columns: Vec<Columns>,
    positions: Columns,
    owners: Columns,
    observers: Columns,
    realms: Columns,
    radius: f64,
    most_entities: usize,
}

impl Scene {
    pub(crate) fn of(
        world: &World,
        prospectus: &Arc<Prospectus>,
        settings: &DoorSettings,
        (tick, multiplier, interval): (u64, u32, Duration),
    ) -> Self {
        let share =
            |data: Option<DataId>| data.map(|data| world.columns(data).clone()).unwrap_or_default();
        let [owners, observers, realms] = [builtin::OWNER, builtin::OBSERVER, builtin::IN_REALM]
            .map(|name| share(world.catalog().id(name)));
        Self {
            prospectus: prospectus.clone(),
            tick,
            multiplier,
            interval,
            ids: if prospectus.parts.is_empty() { Vec::new() } else { world.share_ids() },
            columns: prospectus.parts.iter().map(|part| share(Some(part.data))).collect(),
            positions: share(prospectus.grid.as_ref().map(|grid| grid.position)),
            owners,
            observers,
            realms,
            radius: prospectus
                .grid
                .as_ref()
                .map_or(1.0, |grid| grid.cell_size * settings.view_cells),
            most_entities: settings.view_entities as usize,
        }
    }
}
