//! Reading the world by name, for tools and tests. Systems have faster ways.

use serde::Serialize;
use serde_json::Value;

use super::{Archetype, FrozenWorld, Location, World};
use crate::data::schema::{Catalog, DataId, DataKind, Entity, FieldType, HookFallback, Layout};

/// What the world holds under one name.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Schema {
    /// A component, a resource or an event.
    pub kind: DataKind,
    /// One with `:` in it is private to a system or plugin.
    pub name: String,
    /// In the order that they are stored in.
    pub fields: Vec<SchemaField>,
    /// The entities that have it, or the events that wait.
    pub rows: usize,
    /// If it is an event that systems may hook, what becomes of one that a hook misses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<HookFallback>,
}

/// One field of a [`Schema`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SchemaField {
    /// Its present name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: FieldType,
    /// What a new row has there.
    pub default: Value,
    /// Whether entities can be found by it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub indexed: bool,
    /// Whether no two entities may have one value there, other than the default.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unique: bool,
}

impl World {
    /// How many entities there are. A timer counts as one.
    pub fn entity_count(&self) -> usize {
        self.locations.len()
    }

    /// Whether the entity exists.
    pub fn contains(&self, entity: Entity) -> bool {
        self.locate(entity).is_some()
    }

    /// All entities, in id order.
    pub fn entities(&self) -> Vec<Entity> {
        self.freeze().located_entities().into_iter().map(|(entity, _)| entity).collect()
    }

    /// All of an entity's components, as an object by name.
    pub fn entity(&self, entity: Entity) -> Option<Value> {
        let at = self.locate(entity)?;
        components(&self.catalog, self.archetype_at(at), |data| self.decode(data, at))
    }

    /// Every name that the world holds, in order, also those that no plugin declares any more.
    pub fn schemas(&self) -> Vec<Schema> {
        self.freeze().schemas()
    }

    /// The events of one name that some consumer has yet to take, oldest first.
    pub fn waiting_events(&self, event: &str) -> Vec<Value> {
        let Some(data) = self.find(DataKind::Event, event) else { return Vec::new() };
        self.queue(data).waiting_rows().map(|row| self.catalog.layout(data).decode(&row)).collect()
    }

    /// The entities that have a component, in id order.
    pub fn entities_with(&self, component: &str) -> Vec<Entity> {
        let Some(data) = self.find(DataKind::Component, component) else { return Vec::new() };
        let mut entities: Vec<Entity> =
            self.pages_with(data).flat_map(|it| self.ids(it.page).iter().copied()).collect();
        entities.sort_unstable();
        entities
    }

    /// All stored fields of an entity's component, as an object. Ids come as decimal strings.
    pub fn component(&self, entity: Entity, component: &str) -> Option<Value> {
        self.decode(self.find(DataKind::Component, component)?, self.locate(entity)?)
    }

    /// All stored fields of a resource, as an object. A private one is named `plugin/system:name`.
    pub fn resource(&self, resource: &str) -> Option<Value> {
        self.decode(self.find(DataKind::Resource, resource)?, Location::RESOURCE)
    }

    fn find(&self, kind: DataKind, name: &str) -> Option<DataId> {
        self.catalog.id(name).filter(|&data| self.catalog.layout(data).kind == kind)
    }

    fn decode(&self, data: DataId, at: Location) -> Option<Value> {
        self.columns(data).row(at).map(|row| self.catalog.layout(data).decode(row))
    }
}

impl FrozenWorld {
    /// See [`World::schemas`].
    pub(crate) fn schemas(&self) -> Vec<Schema> {
        let describe = |(data, layout): (DataId, &Layout)| {
            let (mut fields, defaults) = (layout.fields.clone(), layout.decode(&layout.defaults));
            fields.sort_by_key(|field| field.offset);
            let fields = fields.into_iter().map(|it| SchemaField {
                default: defaults[&it.name].clone(),
                indexed: layout.indexes.contains_key(&it.name),
                unique: layout.indexes.get(&it.name) == Some(&true),
                name: it.name,
                ty: it.ty,
            });
            let rows = match layout.kind {
                DataKind::Component => self.pages_with(data).map(|page| self.ids(page).len()).sum(),
                DataKind::Event => self.queue(data).waiting(),
                _ => 1,
            };
            Schema {
                kind: layout.kind,
                name: layout.name.clone(),
                fields: fields.collect(),
                rows,
                hooks: layout.hooks.map(|it| it.fallback),
            }
        };
        self.catalog().by_name().map(describe).collect()
    }

    /// The components of the entity at this place, as an object by name.
    #[cfg(feature = "net")]
    pub(crate) fn components_at(&self, at: Location) -> Option<Value> {
        components(self.catalog(), self.archetype_at(at), |data| self.decode(data, at))
    }

    /// The fields of one row, as an object.
    #[cfg(feature = "net")]
    pub(crate) fn decode(&self, data: DataId, at: Location) -> Option<Value> {
        self.columns(data).row(at).map(|row| self.catalog().layout(data).decode(row))
    }
}

fn components(
    catalog: &Catalog,
    archetype: &Archetype,
    decode: impl Fn(DataId) -> Option<Value>,
) -> Option<Value> {
    let named = |&data: &DataId| Some((catalog.layout(data).name.clone(), decode(data)?));
    archetype.components.iter().map(named).collect()
}
